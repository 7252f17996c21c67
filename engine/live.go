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

// Live returns the session's attempt in flight, or nil.
func (e *Engine) Live(id string) *Live {
	e.mu.Lock()
	defer e.mu.Unlock()
	if r := e.runs[id]; r != nil && r.work != nil {
		return r.work.live
	}
	return nil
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
