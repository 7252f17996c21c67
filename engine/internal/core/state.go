// Package core is the session, as pure functions of its log: Apply folds an event, and Next says what to do.
// Neither takes a context, a clock, randomness or a database.
package core

import (
	"slices"

	"github.com/remotetask/remote-task/engine/internal/request"
	"github.com/remotetask/remote-task/events"
	"github.com/remotetask/remote-task/projections"
)

// State is a session after some of its events. A copy is independent of the original, and cheap:
// the two share a history that only grows at the end.
type State struct {
	projections.Session
	history *entry
	told    *told
	// Began is when the system prompt was first rendered.
	Began int64

	// Calls are the latest step's, until each has its result. Messages that arrive meanwhile are held,
	// because a result must follow its call.
	Calls []Call
	held  []*entry

	// OwesReply says that the history ends with something that the model has not answered.
	OwesReply bool
	answered  bool // the turn's latest step has its answer
	truncated bool // that answer hit the token limit
	// Failures counts the step's failed attempts, and Crashes the crashes since the last progress.
	Failures, Crashes int
}

// Call is a tool call that its step is not yet done with.
type Call struct {
	events.Call
	// StartSeq is the place of the tool/call that it is running under, or 0.
	StartSeq int64
	ReadOnly bool
	result   *entry
}

// Apply folds one event into s.
func Apply(s *State, e *events.Event) {
	s.Session.Apply(e)
	switch d := e.Data.(type) {
	case *events.SessionCreated:
		s.Began = e.At
	case *events.SessionInterrupted:
		if d.Cause == events.Crash {
			s.Crashes++
		}
		s.Calls = slices.Clone(s.Calls)
		for i := range s.Calls {
			s.Calls[i].StartSeq = 0
		}
	case *events.TurnStart:
		s.Failures, s.Crashes, s.answered, s.truncated = 0, 0, false, false
	case *events.InboxClaimed:
		if i := len(s.Claimed) - 1; i >= 0 {
			s.say(newEntry(e.Seq, &request.Message{Role: request.User, Content: s.Claimed[i].Content}))
		}
	case *events.ContextInjected:
		s.told = &told{previous: s.told, seq: e.Seq, ContextInjected: d}
		s.say(newEntry(e.Seq, &request.Message{Role: request.User, Content: d.Content}))
	case *events.StepStart:
		s.answered = false
	case *events.StepFailed:
		s.Failures++
	case *events.AssistantMessage:
		s.reply(e.Seq, d)
	case *events.ToolCall:
		if call := s.editCall(d.CallID); call != nil {
			call.StartSeq, call.ReadOnly = e.Seq, d.ReadOnly
		}
	case *events.ToolResult:
		s.closeCall(e.Seq, d)
	}
}

func (s *State) say(message *entry) {
	if len(s.Calls) > 0 {
		s.held = append(slices.Clip(s.held), message)
		return
	}
	s.push(message)
}

func (s *State) reply(seq int64, d *events.AssistantMessage) {
	s.answered, s.truncated, s.OwesReply, s.Failures, s.Crashes = true, d.FinishReason == "length", false, 0, 0
	if d.Content == "" && len(d.Calls) == 0 {
		s.OwesReply = d.Interrupted
		return
	}
	message := &request.Message{Role: request.Assistant, Content: d.Content, Reply: d}
	if s.Step != nil {
		message.Provider = s.Step.Provider
	}
	s.push(newEntry(seq, message))
	s.Calls = make([]Call, len(d.Calls))
	for i, call := range d.Calls {
		s.Calls[i].Call = call
	}
}

// editCall returns the open call with that id, in a slice that no other copy of s shares, or nil.
func (s *State) editCall(id string) *Call {
	i := slices.IndexFunc(s.Calls, func(c Call) bool { return c.ID == id && c.result == nil })
	if i < 0 {
		return nil
	}
	s.Calls = slices.Clone(s.Calls)
	return &s.Calls[i]
}

// closeCall keeps a result until its step has them all, so that they enter the history in call order.
func (s *State) closeCall(seq int64, d *events.ToolResult) {
	call := s.editCall(d.CallID)
	if call == nil {
		return
	}
	call.StartSeq, call.result = 0, newEntry(seq, &request.Message{Role: request.Tool, Content: d.Content, CallID: d.CallID})
	if d.Outcome == "" {
		s.Crashes = 0
	}
	if len(s.OpenCalls()) > 0 {
		return
	}
	for _, call := range s.Calls {
		s.push(call.result)
	}
	for _, message := range s.held {
		s.push(message)
	}
	s.Calls, s.held = nil, nil
}

// OpenCalls returns the calls that have no result yet, in order.
func (s *State) OpenCalls() (open []Call) {
	for _, call := range s.Calls {
		if call.result == nil {
			open = append(open, call)
		}
	}
	return open
}

// InFlight reports whether the attempt or call that began at seq may still have its result.
func (s *State) InFlight(seq int64) bool {
	return s.StepSeq == seq || slices.ContainsFunc(s.Calls, func(c Call) bool { return c.StartSeq == seq })
}
