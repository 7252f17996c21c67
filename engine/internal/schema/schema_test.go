package schema

import (
	"fmt"
	"strings"
	"testing"

	"github.com/santhosh-tekuri/jsonschema/v6"
)

// doubling returns definitions of which the first takes 2^60 steps.
func doubling(keyword, first string) string {
	defs := `"definitions":{"d60":{}`
	for i := range 60 {
		defs += fmt.Sprintf(`,"d%d":{%s%q:[{"$ref":"#/definitions/d%[4]d"},{"$ref":"#/definitions/d%[4]d"}]}`, i, first, keyword, i+1)
		first = ""
	}
	return defs + "}"
}

func nested(depth int) string { return strings.Repeat("[", depth) + strings.Repeat("]", depth) }

func TestCostIsBounded(t *testing.T) {
	const start, costly = `"$ref":"#/definitions/d0"`, "more than 500000 steps"
	for name, c := range map[string]struct{ schema, value, want string }{
		"allOf doubles":      {`{` + start + `,` + doubling("allOf", "") + `}`, `1`, "$refs multiply"},
		"oneOf doubles":      {`{` + start + `,` + doubling("oneOf", "") + `}`, `1`, "$refs multiply"},
		"in draft 7":         {`{"$schema":"http://json-schema.org/draft-07/schema#","allOf":[{` + start + `}],` + doubling("allOf", "") + `}`, `1`, "$refs multiply"},
		"under not":          {`{"items":{"not":{` + start + `}},` + doubling("allOf", "") + `}`, `[1]`, costly},
		"with the value":     {`{"allOf":[{"items":{"$ref":"#"}},{"items":{"$ref":"#"}}]}`, nested(60), costly},
		"by a dynamic ref":   {`{"$ref":"b","$defs":{"a":{"$dynamicAnchor":"x",` + start + `},"b":{"$id":"b","$dynamicRef":"#x","$defs":{"x":{"$dynamicAnchor":"x"}}}},` + doubling("allOf", "") + `}`, `1`, "$refs multiply"},
		"many subschemas":    {`{"anyOf":[{}` + strings.Repeat(",true", maxParts) + `]}`, `1`, "may have 5000"},
		"a deep schema":      {`{"const":` + nested(maxNesting) + `}`, `1`, "128 levels"},
		"a deep value":       {`{}`, nested(maxNesting + 1), "128 levels"},
		"a huge bound":       {`{"minimum":1e999999}`, `1`, "exponent over 400"},
		"a huge number":      {`{"minimum":1}`, `1E-99999999999999999999`, "exponent over 400"},
		"a format":           {`{"$schema":"http://json-schema.org/draft-07/schema#","format":"date"}`, `"soon"`, "not valid date"},
		"the deepest value":  {`{"items":{"$ref":"#"}}`, nested(maxNesting), ""},
		"a long, plain list": {`{"items":{"properties":{"n":{"type":"number"}}}}`, `[` + strings.Repeat(`{"n":1.5e300},`, 5000) + `{}]`, ""},
	} {
		value, err := jsonschema.UnmarshalJSON(strings.NewReader(c.value))
		if err != nil {
			t.Fatal(err)
		}
		compiled, err := Compile([]byte(c.schema))
		if err == nil {
			err = compiled.Probe()
		}
		if err == nil {
			err = compiled.Validate(value)
		}
		if (err == nil) != (c.want == "") || !strings.Contains(fmt.Sprint(err), c.want) {
			t.Errorf("%s: got %v, want %q", name, err, c.want)
		}
	}
}
