package tasks

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/remotetask/remote-task/engine"
	"github.com/remotetask/remote-task/events"
	"github.com/remotetask/remote-task/projections"
)

// maxReply is how many characters of a task's reply reach its parent.
const maxReply = 16000

// observe reports a task's outcome in the commit that settles it, and wakes whoever waits for a session.
func observe(tx *engine.Tx, s *engine.Session, e *events.Event) error {
	switch d := e.Data.(type) {
	case *events.InboxDiscarded:
		report(tx, s, "discarded")
	case *events.TurnEnd, *events.SessionStopped, *events.SessionResumed:
		report(tx, s, string(s.LastStopReason))
		if end, ok := d.(*events.TurnEnd); ok && end.Error != "" {
			dropOrders(tx, s)
		}
	case *events.SessionPaused, *events.ChildSettled:
	default:
		return nil
	}
	wakeWaiters(tx, s)
	return nil
}

func holds(prompts []projections.Prompt, messageID string) bool {
	return slices.ContainsFunc(prompts, func(p projections.Prompt) bool { return p.MessageID == messageID })
}

// report settles the parent's prompts that a task no longer holds. Those that one turn answered share a report.
func report(tx *engine.Tx, child *engine.Session, outcome string) {
	if child.Relation != events.Task {
		return
	}
	parent := tx.Employer(child)
	if parent == nil {
		return
	}
	reported := false
	for _, work := range parent.Active {
		if work.SessionID != child.ID || holds(child.Inbox, work.MessageID) || holds(child.Claimed, work.MessageID) {
			continue
		}
		if work.Report && !reported {
			reported = true
			tx.Emit(parent.ID, &events.InboxQueued{MessageID: engine.NewID(), Content: reportText(child, outcome), From: child.ID, Report: true})
		}
		tx.Emit(parent.ID, &events.ChildSettled{SessionID: child.ID, MessageID: work.MessageID, Outcome: outcome})
	}
}

// dropOrders discards what the parent has queued for a task that has failed. The task would hold it until
// somebody prompts it, and the parent would never hear.
func dropOrders(tx *engine.Tx, child *engine.Session) {
	for _, prompt := range child.Inbox {
		if child.Relation == events.Task && prompt.From == child.Parent {
			tx.Emit(child.ID, &events.InboxDiscarded{MessageID: prompt.MessageID})
		}
	}
}

func reportText(child *engine.Session, outcome string) string {
	heading := fmt.Sprintf("[Report from task %s, %q", child.ID, child.Title)
	if child.ExternalRef != "" {
		heading += fmt.Sprintf(", externalRef %q", child.ExternalRef)
	}
	switch {
	case outcome == "discarded":
		return heading + "]\nIt stopped or failed before it took up your message."
	case child.Error != "":
		return heading + "]\nIt failed: " + child.Error
	case outcome != string(events.EndTurn):
		heading += ", ended by: " + outcome
	}
	if len(child.Active) > 0 {
		heading += ", with tasks of its own still running"
	}
	return heading + "]\n" + cmp.Or(clipped(child.TurnReply), "(It wrote no reply.)")
}

func clipped(reply string) string {
	if cut := projections.Cut(reply, maxReply); len(cut) < len(reply) {
		return cut + "\n[The reply is cut here.]"
	}
	return reply
}
