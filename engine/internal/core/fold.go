package core

import (
	"context"
	"iter"

	"github.com/remotetask/remote-task/engine/internal/request"
	"github.com/remotetask/remote-task/events"
)

// Log is where Fold gets its events.
type Log interface {
	Stream(ctx context.Context, stream string, after, through int64) iter.Seq2[*events.Event, error]
}

// Fold applies the events of session id that s has not seen, up to through.
func Fold(ctx context.Context, log Log, s *State, id string, through int64) error {
	for e, err := range log.Stream(ctx, id, s.Seq, through) {
		if err != nil {
			return err
		}
		Apply(s, e)
	}
	return nil
}

// Request returns the body of the attempt that step starts, given the state before it.
// The driver and every replay use this one function.
func Request(s *State, step *events.StepStart, blob func(hash string) (string, error)) ([]byte, error) {
	system, err := blob(s.SystemBlob)
	if err != nil {
		return nil, err
	}
	var tools string
	if s.ToolsBlob != "" {
		if tools, err = blob(s.ToolsBlob); err != nil {
			return nil, err
		}
	}
	messages := s.sent(step).messages()
	if step.Summarise != nil {
		messages = append(messages, &request.Message{Role: request.User, Content: step.Summarise.Instruction})
	}
	return request.Encode(step.Wire, system, tools, messages)
}
