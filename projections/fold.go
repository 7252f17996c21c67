package projections

import (
	"github.com/remotetask/remote-task/events"
	"github.com/remotetask/remote-task/events/session"
)

// streamFold turns one stream's events into rows. A row that changes often is held back until flush,
// so that a commit, or a rebuild, writes it once.
type streamFold struct {
	runner *runner
	// session is the state after the last event. It is nil for any other stream.
	session *session.State
	// stored is the state that the session's row was written from, or nil if there may be no row.
	stored  *session.State
	last    *events.Event
	prompts []promptRow
	turn    *turnRow
}

// stateAfter returns the state that follows from an event, or nil if its stream is no session's.
func stateAfter(before *session.State, e *events.Event) *session.State {
	if !events.IsSession(e.Stream) {
		return nil
	}
	after := new(session.State)
	if before != nil {
		*after = *before
	}
	after.Apply(e)
	return after
}

func (f *streamFold) apply(out *Batch, e *events.Event, after *session.State) {
	before := f.session
	if _, created := e.Data.(*events.SessionCreated); created || before == nil {
		before = new(session.State) // a rebuild doesn't have the state that a fork was made from
	}
	f.last, f.session = e, after
	if _, erased := e.Data.(*events.SessionErased); erased {
		f.prompts, f.turn = nil, nil
	}
	f.runner.fold(out, e)
	if after == nil {
		return
	}
	if before.Seq == 0 || after.Erased || after.Damage != nil {
		f.stored = nil
	}
	f.trackPrompts(before, e)
	f.trackTurn(out, e)
	out.transcript(f.session, e)
	out.toolCalls(before, f.session, e)
	out.usage(before, f.session, e)
}

func (f *streamFold) flush(out *Batch) error {
	if f.last == nil {
		return nil
	}
	last := f.last
	f.last = nil
	if !events.IsSession(last.Stream) {
		out.SetCursor(workspaces.Name, last.Stream, last.Seq)
		return nil
	}
	f.flushPrompts(out)
	f.flushTurn(out)
	// A session's cursor is the seq in its status.
	stored := f.stored
	f.stored = f.session
	return out.status(stored, f.session)
}
