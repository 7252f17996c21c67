package core

import (
	"context"
	"fmt"
	"iter"
	"slices"

	"github.com/remotetask/remote-task/engine/internal/request"
	"github.com/remotetask/remote-task/events"
)

// Log is where Fold gets its events.
type Log interface {
	Read(stream string, after int64, limit int) ([]events.Event, bool, error)
	Stream(ctx context.Context, stream string, after, through int64) iter.Seq2[*events.Event, error]
}

// Fold applies the events of session id that s has not seen, up to through. For a fork, it begins with those it inherits.
func Fold(ctx context.Context, log Log, s *State, id string, through int64) error {
	if s.Seq == 0 {
		points, err := forkPoints(log, id)
		if err != nil {
			return err
		}
		for _, point := range slices.Backward(points) {
			if err := foldStream(ctx, log, s, point.SessionID, min(through, point.Seq)); err != nil {
				return err
			}
		}
	}
	return foldStream(ctx, log, s, id, through)
}

// forkPoints returns where a session was forked from, where that one was, and so on.
func forkPoints(log Log, id string) (points []*events.ForkPoint, err error) {
	for {
		first, _, err := log.Read(id, 0, 1)
		if err != nil || len(first) == 0 || first[0].Seq == 1 {
			return points, err
		}
		if err := first[0].Decode(); err != nil {
			return nil, err
		}
		created, ok := first[0].Data.(*events.SessionCreated)
		if !ok || created.Fork == nil {
			return points, nil
		}
		// Each point lies before the last, so not even a doctored log can make this go round.
		if len(points) > 0 && created.Fork.Seq >= points[len(points)-1].Seq {
			return nil, fmt.Errorf("stream %s, seq %d: the fork point is not before the stream's own events", id, first[0].Seq)
		}
		points, id = append(points, created.Fork), created.Fork.SessionID
	}
}

func foldStream(ctx context.Context, log Log, s *State, id string, through int64) error {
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
