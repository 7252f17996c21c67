// Package schema checks JSON values against JSON Schemas, at a bounded cost: both come from outside.
package schema

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/santhosh-tekuri/jsonschema/v6"
	"github.com/santhosh-tekuri/jsonschema/v6/kind"
)

const (
	location = "mem:///schema"
	// maxParts bounds compiling, whose time grows with the square of the subschemas.
	maxParts = 5000
	// maxFaults is more than fit in a message.
	maxFaults = 50
)

// Schema is a compiled JSON Schema. It is safe for concurrent use.
type Schema struct {
	root  *jsonschema.Schema
	meter meter
}

// Compile compiles a JSON Schema that refers to nothing outside itself.
func Compile(text json.RawMessage) (*Schema, error) {
	document, err := jsonschema.UnmarshalJSON(bytes.NewReader(text))
	if err != nil {
		return nil, err
	}
	if parts, err := measure(document, 0); err != nil {
		return nil, err
	} else if parts > maxParts {
		return nil, fmt.Errorf("it has %d objects and booleans, and may have %d", parts, maxParts)
	}
	// A vocabulary is the library's one way to see every subschema, however it is reached.
	var all []*jsonschema.Schema
	compiler := jsonschema.NewCompiler()
	compiler.UseLoader(jsonschema.SchemeURLLoader{})
	compiler.AssertVocabs()
	compiler.RegisterVocabulary(&jsonschema.Vocabulary{URL: "mem:///meter", Compile: func(c *jsonschema.CompilerContext, _ map[string]any) (jsonschema.SchemaExt, error) {
		all = append(all, c.Enqueue(nil))
		return nil, nil
	}})
	if err := compiler.AddResource(location, document); err != nil {
		return nil, err
	}
	s := new(Schema)
	if s.root, err = compiler.Compile(location); err != nil {
		return nil, err
	}
	for _, part := range all {
		s.meter.attach(part)
	}
	return s, nil
}

// Probe finds references that loop or multiply. They compile, and show only when a value of the right type is checked.
func (s *Schema) Probe() error {
	for _, value := range []any{map[string]any{}, []any{}, "", 0, false} {
		err := s.meter.run(s.root, value, probeSteps)
		if errors.Is(err, errTooCostly) {
			return fmt.Errorf("its $refs multiply: checking an empty value takes more than %d steps", probeSteps)
		}
		if fault, ok := errors.AsType[*jsonschema.ValidationError](err); ok && loops(fault) {
			return errors.New("it has a $ref that leads back to itself without end")
		}
	}
	return nil
}

func loops(fault *jsonschema.ValidationError) bool {
	_, cycle := fault.ErrorKind.(*kind.RefCycle)
	return cycle || slices.ContainsFunc(fault.Causes, loops)
}

// Validate returns what is wrong with a decoded JSON value, in one line.
func (s *Schema) Validate(value any) error {
	if _, err := measure(value, 0); err != nil {
		return err
	}
	err := s.meter.run(s.root, value, maxSteps)
	fault, ok := errors.AsType[*jsonschema.ValidationError](err)
	if !ok {
		return err
	}
	keepFirst(fault, maxFaults)
	_, causes, _ := strings.Cut(fault.Error(), "\n")
	return fmt.Errorf("%.1000s", strings.TrimPrefix(strings.Join(strings.Fields(causes), " "), "- "))
}

// keepFirst cuts a tree of faults down to room causes, and returns the room that is left.
func keepFirst(fault *jsonschema.ValidationError, room int) int {
	for i, cause := range fault.Causes {
		if room == 0 {
			fault.Causes = fault.Causes[:i]
			break
		}
		room = keepFirst(cause, room-1)
	}
	return room
}
