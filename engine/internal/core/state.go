// Package core is the session, as pure functions of its log: Apply folds an event, and Next says what to do.
// Neither takes a context, a clock, randomness or a database.
package core

import (
	"cmp"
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
	seen    *seen
	notes   *note
	// Began is when the system prompt was first rendered.
	Began int64
	// Streams are those that the history comes from: any that the session was forked from, its own,
	// and those of the future sessions whose results it holds.
	Streams []string
	// Principal is the session's own id or, for a future session, that of the one that it acts as.
	Principal string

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
	// Corrections counts the replies that missed the output schema, and Repeats the steps in a row with the same calls.
	Corrections, Repeats int
	lastCalls            []events.Call

	// Overflow is the estimated size of a history that the provider has just refused as too long.
	Overflow, Overflows int
	OverflowError       string
	// Measured sets the provider's count of the last request beside our estimate of its history.
	Measured struct{ InputTokens, HistoryTokens int }
}

// CorrectionKind is the kind of context that asks for a reply again.
const CorrectionKind = "correction"

// Call is a tool call that its step is not yet done with.
type Call struct {
	events.Call
	// StartSeq is the place of the tool/call that it is running under, or 0.
	StartSeq int64
	ReadOnly bool
	// Approval ended its wait for one, and Answer the wait that the tool itself began.
	Approval, Answer *events.WaitClosed
	// Waited is the latest wait that has ended, of either sort.
	Waited *events.WaitOpened
	result *entry
}

// Apply folds one event into s.
func Apply(s *State, e *events.Event) {
	if d, ok := e.Data.(*events.WaitClosed); ok {
		s.closeWait(d)
	}
	s.Apply(e)
	switch d := e.Data.(type) {
	case *events.SessionCreated:
		s.Began, s.Streams = cmp.Or(s.Began, e.At), append(slices.Clip(s.Streams), e.Stream)
		if d.Relation != events.Future {
			s.Principal = e.Stream
		}
		s.notes = nil
		s.idleCalls()
		for i := range s.Calls {
			s.Calls[i].Approval, s.Calls[i].Answer, s.Calls[i].Waited = nil, nil, nil
		}
	case *events.SessionErased:
		*s = State{Session: s.Session}
	case *events.SessionInterrupted:
		if d.Cause == events.Crash {
			s.Crashes++
		}
		s.idleCalls()
	case *events.TurnStart:
		s.Failures, s.Crashes, s.answered, s.truncated = 0, 0, false, false
		s.Overflow, s.Overflows, s.Repeats, s.lastCalls = 0, 0, 0, nil
		if !d.Resumed {
			s.Corrections = 0
		}
	case *events.InboxClaimed:
		if i := len(s.Claimed) - 1; i >= 0 {
			prompt := newEntry(e.Seq, &request.Message{Role: request.User, Content: s.Claimed[i].Content})
			prompt.prompt = true
			s.say(prompt)
		}
	case *events.ContextInjected:
		s.told = &told{previous: s.told, seq: e.Seq, ContextInjected: d}
		s.say(newContext(e.Seq, d.Content))
		if d.Kind == CorrectionKind {
			s.Corrections++
		}
	case *events.ContextCompacted:
		s.compact(e.Seq, d)
	case *events.StepStart:
		s.answered = false
	case *events.StepFailed:
		if sent := s.sent(s.Step); d.Overflow && sent != nil {
			s.Overflow, s.Overflows, s.OverflowError = sent.tokens, s.Overflows+1, d.Error
		} else {
			s.Failures++
		}
	case *events.WaitOpened:
		if d.SessionID == s.ID {
			if call := s.editCall(d.CallID); call != nil {
				call.StartSeq = 0
			}
		}
	case *events.AssistantMessage:
		s.reply(e.Seq, d)
	case *events.ToolCall:
		if call := s.editCall(d.CallID); call != nil {
			call.StartSeq, call.ReadOnly = e.Seq, d.ReadOnly
		}
	case *events.ToolResult:
		s.closeCall(e.Seq, d)
	case events.Note:
		s.notes = &note{previous: s.notes, Stamp: Stamp{e.At, s.Turn}, Note: d}
		if started, ok := d.(*events.ChildStarted); ok && started.Relation == events.Future {
			s.Streams = append(slices.Clip(s.Streams), started.SessionID)
		}
	}
}

// idleCalls notes that nobody is running the open calls.
func (s *State) idleCalls() {
	s.Calls = slices.Clone(s.Calls)
	for i := range s.Calls {
		s.Calls[i].StartSeq = 0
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
	s.Overflow, s.Overflows = 0, 0
	s.Measured.InputTokens, s.Measured.HistoryTokens = int(d.Usage.InputTokens), s.HistoryTokens()
	if !slices.EqualFunc(d.Calls, s.lastCalls, func(a, b events.Call) bool { return a.Name == b.Name && a.Arguments == b.Arguments }) {
		s.Repeats = 0
	}
	s.Repeats, s.lastCalls = s.Repeats+1, d.Calls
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

func (s *State) closeWait(d *events.WaitClosed) {
	wait := s.Wait(d.ID)
	if wait == nil || wait.SessionID != s.ID {
		return
	}
	switch call := s.editCall(wait.CallID); {
	case call == nil:
	case wait.Kind == events.Approval:
		call.Approval, call.Waited = d, wait
	default:
		call.Answer, call.Waited = d, wait
	}
}

// closeCall keeps a result until its step has them all, so that they enter the history in call order.
func (s *State) closeCall(seq int64, d *events.ToolResult) {
	call := s.editCall(d.CallID)
	if call == nil {
		return
	}
	call.StartSeq, call.result = 0, newEntry(seq, &request.Message{Role: request.Tool, Content: d.Content, CallID: d.CallID})
	for _, file := range d.Files {
		s.seen = &seen{previous: s.seen, File: file}
	}
	if len(d.Refs) > 0 {
		s.told = &told{previous: s.told, seq: seq, ContextInjected: &events.ContextInjected{Kind: events.MemoryKind, Refs: d.Refs}}
	}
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

// Answered reports whether the turn's latest step has had its answer.
func (s *State) Answered() bool { return s.answered }

// InFlight reports whether the attempt or call that began at seq may still have its result.
func (s *State) InFlight(seq int64) bool {
	return s.StepSeq == seq || slices.ContainsFunc(s.Calls, func(c Call) bool { return c.StartSeq == seq })
}
