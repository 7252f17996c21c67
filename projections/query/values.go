package query

import (
	"bytes"
	"encoding/json"
	"math"

	"github.com/remotetask/remote-task/events"
)

// arguments returns params as the driver takes them. An integer never passes through a float.
func arguments(params []json.RawMessage) ([]any, error) {
	args := make([]any, len(params))
	for i, param := range params {
		decoder := json.NewDecoder(bytes.NewReader(param))
		decoder.UseNumber()
		err := decoder.Decode(&args[i])
		switch value := args[i].(type) {
		case nil, bool, string:
		case json.Number:
			if bytes.ContainsAny(param, ".eE") {
				args[i], err = value.Float64()
			} else {
				args[i], err = value.Int64()
			}
		default:
			return nil, refuse(codeInvalid, "params[%d] must be a string, a number, true, false or null", i)
		}
		if err != nil {
			return nil, refuse(codeInvalid, "params[%d] does not fit in 64 bits", i)
		}
	}
	return args, nil
}

// add appends a row and takes its size from room, or marks the result as truncated.
func (r *Result) add(values []any, room *int, limits Limits) (err error) {
	row := make([]json.RawMessage, len(values))
	for i, value := range values {
		if row[i], err = encode(value); err != nil {
			return err
		}
		if *room -= len(row[i]) + 1; *room < 0 {
			break
		}
	}
	if r.Truncated = *room < 0 || len(r.Rows) == limits.Rows; !r.Truncated {
		r.Rows = append(r.Rows, row)
	}
	return nil
}

func encode(value any) (json.RawMessage, error) {
	switch v := value.(type) {
	case []byte:
		return json.Marshal(struct {
			Base64 []byte `json:"base64"`
		}{append([]byte{}, v...)})
	case float64:
		if math.IsInf(v, 1) {
			return json.RawMessage(`{"real":"Infinity"}`), nil
		}
		if math.IsInf(v, -1) {
			return json.RawMessage(`{"real":"-Infinity"}`), nil
		}
	}
	return events.Marshal(value)
}
