package engine

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/santhosh-tekuri/jsonschema/v6"
	"github.com/santhosh-tekuri/jsonschema/v6/kind"

	"github.com/remotetask/remote-task/engine/internal/core"
	"github.com/remotetask/remote-task/events"
)

const (
	maxCorrections = 2
	schemaURL      = "mem:///schema"
)

// compileSchema compiles a JSON Schema that refers to nothing outside itself.
func compileSchema(text json.RawMessage) (*jsonschema.Schema, error) {
	document, err := jsonschema.UnmarshalJSON(bytes.NewReader(text))
	if err != nil {
		return nil, err
	}
	compiler := jsonschema.NewCompiler()
	compiler.UseLoader(jsonschema.SchemeURLLoader{})
	if err := compiler.AddResource(schemaURL, document); err != nil {
		return nil, err
	}
	return compiler.Compile(schemaURL)
}

// validate returns what is wrong with value, in one line.
func validate(schema *jsonschema.Schema, value any) error {
	err := schema.Validate(value)
	if err == nil {
		return nil
	}
	_, causes, _ := strings.Cut(err.Error(), "\n")
	return fmt.Errorf("%.1000s", strings.TrimPrefix(strings.Join(strings.Fields(causes), " "), "- "))
}

// checkOutputSchema returns the schema to log, which is none for null.
func checkOutputSchema(schema json.RawMessage) (json.RawMessage, error) {
	if schema == nil || string(schema) == "null" {
		return nil, nil
	}
	compiled, err := compileSchema(schema)
	if err != nil {
		return nil, badRequest("outputSchema is not a valid JSON Schema: %.500s", err.Error())
	}
	// A loop of references compiles, and shows only when a value of the right type is checked.
	for _, value := range []any{map[string]any{}, []any{}, "", 0, false} {
		if fault, ok := errors.AsType[*jsonschema.ValidationError](compiled.Validate(value)); ok && loops(fault) {
			return nil, badRequest("outputSchema has a $ref that leads back to itself without end")
		}
	}
	return schema, nil
}

func loops(fault *jsonschema.ValidationError) bool {
	_, cycle := fault.ErrorKind.(*kind.RefCycle)
	return cycle || slices.ContainsFunc(fault.Causes, loops)
}

func outputContext(_ *Tx, s *Session, prompt *events.InboxQueued) ([]events.ContextInjected, error) {
	var schema json.RawMessage
	if prompt != nil {
		schema = prompt.OutputSchema
	} else if _, told := s.LastTold("output"); !told {
		schema = s.OutputSchema()
	}
	if schema == nil {
		return nil, nil
	}
	return []events.ContextInjected{{Kind: "output", Content: "For this prompt only, your final reply must be one JSON value and nothing else, valid against this JSON Schema:\n" + string(schema)}}, nil
}

// endTurn closes a turn that has its answer, unless the answer must be corrected first.
func (tx *Tx) endTurn(s *Session, reason events.StopReason) {
	end := &events.TurnEnd{Turn: s.Turn, StopReason: reason}
	if schema := s.OutputSchema(); schema != nil {
		var err error
		if end.Output, err = readOutput(schema, s.Reply()); err != nil && s.Corrections < maxCorrections {
			tx.Emit(s.ID, &events.ContextInjected{Kind: core.CorrectionKind, Content: fmt.Sprintf("That reply doesn't fit the schema: %v. Reply again, with the JSON value alone.", err)})
			return
		} else if err != nil {
			end.StopReason, end.Error = events.Failure, fmt.Sprintf("the reply doesn't fit outputSchema after %d corrections: %v", maxCorrections, err)
		}
	}
	tx.Emit(s.ID, end)
}

var codeFence = regexp.MustCompile("(?s)```[a-zA-Z]*\\s*(.*)```")

func readOutput(schema json.RawMessage, reply string) (json.RawMessage, error) {
	if match := codeFence.FindStringSubmatch(reply); match != nil && !json.Valid([]byte(reply)) {
		reply = match[1]
	}
	value, err := jsonschema.UnmarshalJSON(strings.NewReader(reply))
	if err != nil {
		return nil, errors.New("it is not JSON")
	}
	compiled, err := compileSchema(schema)
	if err == nil {
		err = validate(compiled, value)
	}
	if err != nil {
		return nil, err
	}
	return json.RawMessage(reply), nil
}
