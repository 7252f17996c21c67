package engine

import (
	"encoding/json"
	"fmt"

	"github.com/remotetask/remote-task/events"
	"github.com/remotetask/remote-task/events/session"
)

// A call of a client tool is a wait. The commit that ends the wait also holds the call's result,
// so the result is stored once, and doesn't depend on the session still having the tool.

// askClient opens a wait for each of the step's calls that the client may run now.
func (tx *Tx) askClient(s *Session, offered []*Tool, open []session.Call) {
	deadline := tx.now.Add(clientToolTimeout(&s.Settings))
	for _, call := range open {
		next, refusal := tx.admit(s, offered, call)
		if refusal != "" || next.needs.Reason != "" || !next.tool.client {
			continue
		}
		if tx.refuseFurtherCall(s, call.ID, call.Name) {
			continue
		}
		tx.Emit(s.ID, &events.ToolCall{CallID: call.ID, Name: call.Name})
		tx.suspend(s, next, &events.WaitOpened{Kind: events.ToolWait, Arguments: string(next.Arguments), Deadline: deadline.UnixMilli()})
	}
}

// expire ends a wait whose deadline has passed.
func (tx *Tx) expire(s *Session, wait *events.WaitOpened) {
	if wait.Kind == events.ToolWait {
		tx.abandonExchange(s)
	}
	if s.Wait(wait.ID) == nil {
		return
	}
	tx.Emit(s.ID, &events.WaitClosed{ID: wait.ID, Outcome: events.TimedOut})
	if wait.Kind != events.ToolWait {
		return
	}
	content := fmt.Sprintf("The outcome is unknown: the application that runs this tool gave no result within %s. "+
		"Check whether it took effect before you repeat it.", clientToolTimeout(&s.Settings))
	tx.FinishCall(s, events.ToolResult{CallID: wait.CallID, Name: wait.Tool, Content: content, IsError: true, Outcome: events.Unknown})
}

// answerCall gives a client tool's call its result.
func (tx *Tx) answerCall(wait *events.WaitOpened, req *AnswerRequest) error {
	if req.Result == nil || req.hasPersonsFields() {
		return badRequest("this is a call of the client tool %q: answer it with result and, if it failed, isError, and with nothing else", wait.Tool)
	}
	asker, err := tx.Session(wait.SessionID)
	if err != nil {
		return err
	}
	if err := tx.engine.MayWorkIn(CallerOf(tx.ctx), &asker.Settings); err != nil {
		return err
	}
	tx.Emit(asker.ID, &events.WaitClosed{ID: wait.ID, Outcome: events.Answered, ResultSHA256: tx.resultDigest(req)})
	tx.FinishCall(asker, events.ToolResult{CallID: wait.CallID, Name: wait.Tool, Content: req.resultText(), IsError: req.IsError})
	return nil
}

func (req *AnswerRequest) hasPersonsFields() bool {
	return req.Approve != nil || req.Feedback != "" || req.Selected != nil || req.Answers != nil || req.Remember
}

// resultText is what the model is told: a string as it is, and any other value as JSON.
func (req *AnswerRequest) resultText() string {
	var text *string
	if json.Unmarshal(req.Result, &text) == nil && text != nil {
		return *text
	}
	compact, _ := events.Marshal(req.Result) // it was decoded from JSON
	return string(compact)
}

func (tx *Tx) resultDigest(req *AnswerRequest) string {
	return events.Digest(fmt.Appendf(nil, "%t %s", req.IsError, tx.engine.Redact(req.resultText())))
}

// answerClosed deals with an answer to a request that is not open. A result that is sent again is accepted,
// since its sender may not have heard that it arrived.
func (tx *Tx) answerClosed(s *Session, req *AnswerRequest) error {
	why := ""
	if req.Result != nil {
		closed, err := tx.Store().ClosedWait(s.ID, req.ID)
		switch {
		case err != nil:
			return err
		case closed == nil:
		case closed.ResultSHA256 == tx.resultDigest(req):
			return nil
		case closed.Outcome == events.TimedOut:
			why = ": its deadline has passed"
		case closed.Outcome == events.Withdrawn:
			why = ": a pause, a stop or an interrupt withdrew it"
		default:
			why = ": it has had another answer"
		}
	}
	return Refuse(Conflict, "request-closed", "the session has no open request %.80q%s", req.ID, why)
}
