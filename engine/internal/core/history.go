package core

import (
	"iter"
	"slices"

	"github.com/remotetask/remote-task/engine/internal/request"
	"github.com/remotetask/remote-task/events"
)

// entry is a message in an immutable list, newest first.
type entry struct {
	previous *entry
	seq      int64
	*request.Message
	// count and bytes cover this entry and all before it.
	count, bytes int
}

func newEntry(seq int64, message *request.Message) *entry {
	e := &entry{seq: seq, Message: message, count: 1, bytes: len(message.Content)}
	if reply := message.Reply; reply != nil {
		e.bytes += len(reply.Reasoning)
		for _, call := range reply.Calls {
			e.bytes += len(call.Arguments)
		}
	}
	return e
}

// push adds a copy of an entry that is in no list.
func (s *State) push(single *entry) {
	linked := *single
	if linked.previous = s.history; s.history != nil {
		linked.count += s.history.count
		linked.bytes += s.history.bytes
	}
	s.history, s.OwesReply = &linked, linked.Role != request.Assistant
}

// History returns the messages that the model sees, oldest first.
func (s *State) History() []*request.Message {
	if s.history == nil {
		return nil
	}
	messages := make([]*request.Message, s.history.count)
	for e := s.history; e != nil; e = e.previous {
		messages[e.count-1] = e.Message
	}
	return messages
}

// Weight estimates the bytes that s keeps alive.
func (s *State) Weight() int {
	weight := 1024
	if s.history != nil {
		weight += 2*s.history.bytes + 256*s.history.count
	}
	for _, p := range s.Inbox {
		weight += len(p.Content)
	}
	return weight
}

// UsedCallID reports whether the history has a call with that id.
func (s *State) UsedCallID(id string) bool {
	for e := s.history; e != nil; e = e.previous {
		if e.CallID == id {
			return true
		}
	}
	return false
}

// told is a list of the context messages in the history, newest first.
type told struct {
	previous *told
	seq      int64
	*events.ContextInjected
}

// Told yields the context messages of one kind that the model can see, newest first.
func (s *State) Told(kind string) iter.Seq[*events.ContextInjected] {
	return func(yield func(*events.ContextInjected) bool) {
		for t := s.told; t != nil; t = t.previous {
			if t.Kind == kind && !yield(t.ContextInjected) {
				return
			}
		}
	}
}

// LastTold returns the Refs of the latest context message of one kind, and whether there is one.
func (s *State) LastTold(kind string) ([]string, bool) {
	for message := range s.Told(kind) {
		return message.Refs, true
	}
	return nil, false
}

// WasTold reports whether a context message of one kind has ref among its Refs.
func (s *State) WasTold(kind, ref string) bool {
	for message := range s.Told(kind) {
		if slices.Contains(message.Refs, ref) {
			return true
		}
	}
	return false
}
