package engine

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/remotetask/remote-task/engine/internal/core"
	"github.com/remotetask/remote-task/events"
)

const maxParallelCalls = 16

// admitted is a call that may run.
type admitted struct {
	tool *Tool
	Call
}

// runTools deals with the first open call. If that is read-only, the read-only calls right after it go too.
func (tx *Tx) runTools(s *Session, open []core.Call) (plan, error) {
	offered, err := tx.offeredTools(s)
	if err != nil {
		return plan{}, err
	}
	first, refusal := admit(offered, open[0])
	if refusal != "" {
		tx.Emit(s.ID, &events.ToolResult{CallID: open[0].ID, Name: open[0].Name, Content: refusal, IsError: true, Outcome: events.NotRun})
		return plan{}, nil
	}
	if first.tool.Commit != nil {
		return plan{}, tx.commitCall(s, first)
	}
	batch := []admitted{first}
	for _, call := range open[1:min(len(open), maxParallelCalls)] {
		next, refusal := admit(offered, call)
		if refusal != "" || !first.tool.ReadOnly || !next.tool.ReadOnly {
			break
		}
		batch = append(batch, next)
	}
	return plan{work: tx.startCalls(s, batch)}, nil
}

// admit returns a call with its tool, or what to tell the model instead.
func admit(offered []*Tool, call core.Call) (admitted, string) {
	i := slices.IndexFunc(offered, func(t *Tool) bool { return t.Name == call.Name })
	if i < 0 {
		names := make([]string, len(offered))
		for i, tool := range offered {
			names[i] = tool.Name
		}
		return admitted{}, fmt.Sprintf("There is no tool %q. The tools are: [%s].", call.Name, strings.Join(names, ", "))
	}
	arguments, err := offered[i].check(call.Arguments)
	if err != nil {
		return admitted{}, fmt.Sprintf("Not run, because of bad arguments: %v. Call %s again with arguments that fit its schema.", err, call.Name)
	}
	return admitted{offered[i], Call{ID: call.ID, Arguments: arguments}}, ""
}

func (tx *Tx) commitCall(s *Session, call admitted) error {
	tx.Emit(s.ID, &events.ToolCall{CallID: call.ID, Name: call.tool.Name})
	call.Session = s
	result, err := call.tool.Commit(tx, call.Call)
	if err == nil {
		tx.finishCall(s, call, result)
	}
	return err
}

func (tx *Tx) startCalls(s *Session, batch []admitted) *work {
	first := s.Seq + 1
	for _, call := range batch {
		tx.Emit(s.ID, &events.ToolCall{CallID: call.ID, Name: call.tool.Name, ReadOnly: call.tool.ReadOnly})
	}
	caller, e := new(*s), tx.engine
	return &work{seq: first, perform: func(ctx context.Context) func(*Tx, *Session) {
		results := make([]*Result, len(batch))
		var calls sync.WaitGroup
		for i, call := range batch {
			call.Session = caller
			calls.Go(func() { results[i] = e.runCall(ctx, call) })
		}
		calls.Wait()
		return func(tx *Tx, s *Session) {
			for i, result := range results {
				if result != nil {
					tx.finishCall(s, batch[i], *result)
				}
			}
		}
	}}
}

// runCall returns nil for a call that was cancelled, since what it says then is no result.
func (e *Engine) runCall(ctx context.Context, call admitted) *Result {
	var result Result
	err := e.contain(func() (err error) {
		result, err = call.tool.Run(ctx, call.Call)
		return err
	})
	switch {
	case err == nil:
		return &result
	case ctx.Err() != nil:
		return nil
	}
	return &Result{Content: "Error: " + err.Error(), IsError: true}
}

func (tx *Tx) finishCall(s *Session, call admitted, result Result) {
	tx.Emit(s.ID, &events.ToolResult{CallID: call.ID, Name: call.tool.Name, Content: result.Content, IsError: result.IsError})
}
