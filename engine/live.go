package engine

import (
	"strings"
	"sync"

	"github.com/remotetask/remote-task/engine/model"
)

// Live is what has streamed of one attempt. It is never logged as it comes.
type Live struct {
	StepSeq int64
	Attempt int

	mu              sync.Mutex
	text, reasoning strings.Builder
	grown           chan struct{}
}

// Live returns the attempt that is in flight for a reader who has the session's events up to seq, or nil.
// After a commit the engine catches up a moment later than a reader may, and settled is false until it has.
func (e *Engine) Live(id string, seq int64) (live *Live, settled bool) {
	e.mu.Lock()
	defer e.mu.Unlock()
	r := e.runs[id]
	if r == nil || r.work == nil || r.work.live == nil || r.work.seq > seq {
		return nil, true
	}
	if r.work.seq == seq {
		return r.work.live, true
	}
	if r.latest == nil || r.latest.Seq < seq {
		return nil, false
	}
	if r.latest.StepSeq != r.work.seq {
		return nil, true
	}
	return r.work.live, true
}

// Read returns everything so far, and a channel that is closed when there is more.
func (l *Live) Read() (text, reasoning string, grown <-chan struct{}) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.grown == nil {
		l.grown = make(chan struct{})
	}
	return l.text.String(), l.reasoning.String(), l.grown
}

func (l *Live) add(channel model.Channel, text string) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if channel == model.Reasoning {
		l.reasoning.WriteString(text)
	} else {
		l.text.WriteString(text)
	}
	if l.grown != nil {
		close(l.grown)
		l.grown = nil
	}
}
