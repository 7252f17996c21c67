package http

import (
	"bytes"
	"encoding/json"
	"reflect"
	"slices"
	"strings"
)

// checkMembers refuses what encoding/json lets through with a loss: a member given twice, of which it keeps the
// last, and null among strings, which it makes "". text is valid JSON from just inside an object's brace, t is what
// that object was decoded into, and rest is what follows it.
//
// In a struct, letter case doesn't count, as it doesn't for the decoder. Elsewhere the names are the client's own,
// as in an outputSchema, and may differ in case alone.
func checkMembers(text []byte, t reflect.Type) (rest []byte, err error) {
	var quoted, name []byte
	// A struct has few fields, and unknown ones have been refused. Other objects may be huge.
	fields, keys := make([][]byte, 0, 16), map[string]bool{}
	for i, inArray := 0, false; ; i++ {
		switch text[i] {
		case '"':
			quoted = leadingString(text[i:])
			i += len(quoted) - 1
		case ':':
			var repeated bool
			if name = unquote(quoted); t.Kind() == reflect.Struct {
				repeated = slices.ContainsFunc(fields, func(field []byte) bool { return bytes.EqualFold(field, name) })
				fields = append(fields, name)
			} else {
				repeated, keys[string(name)] = keys[string(name)], true
			}
			if repeated {
				return nil, badRequest("the body has the member %.80q twice", name)
			}
		case '[', ']':
			inArray = text[i] == '['
		case 'n':
			if inArray && memberType(t, name).Kind() == reflect.String {
				return nil, badRequest("the items of %.80q must be strings, not null", name)
			}
		case '{':
			if text, err = checkMembers(text[i+1:], memberType(t, name)); err != nil {
				return nil, err
			}
			i = -1
		case '}':
			return text[i+1:], nil
		}
	}
}

// leadingString returns the JSON string that text starts with, and its quotes.
func leadingString(text []byte) []byte {
	for end := 1; ; {
		end += bytes.IndexByte(text[end:], '"') + 1
		if backslashes := end - 1 - len(bytes.TrimRight(text[:end-1], `\`)); backslashes%2 == 0 {
			return text[:end]
		}
	}
}

func unquote(quoted []byte) []byte {
	if bytes.IndexByte(quoted, '\\') < 0 {
		return quoted[1 : len(quoted)-1]
	}
	var text string
	_ = json.Unmarshal(quoted, &text)
	return []byte(text)
}

// memberType returns the type that one of t's members, or each of its items, was decoded into.
func memberType(t reflect.Type, name []byte) reflect.Type {
	switch t.Kind() {
	case reflect.Map:
		t = t.Elem()
	case reflect.Struct:
		for i := range t.NumField() {
			if tag, _, _ := strings.Cut(t.Field(i).Tag.Get("json"), ","); bytes.EqualFold([]byte(tag), name) {
				t = t.Field(i).Type
				break
			}
		}
	}
	for t.Kind() == reflect.Pointer || t.Kind() == reflect.Slice {
		t = t.Elem()
	}
	return t
}
