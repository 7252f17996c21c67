package simulation

import (
	"context"
	"slices"
	"unicode/utf8"

	"github.com/remotetask/remote-task/cmd/remote-task/internal/tables"
	"github.com/remotetask/remote-task/engine/replay"
	"github.com/remotetask/remote-task/events"
	"github.com/remotetask/remote-task/events/log"
	"github.com/remotetask/remote-task/events/stores"
)

// logbook is the whole log after a run.
type logbook struct {
	ids     []string
	streams map[string][]*events.Event
	// sessions are those that have not been erased.
	sessions []string
	erased   map[string]bool
}

func (w *world) check(dir string) {
	ctx := context.Background()
	snapshot, err := stores.OpenSnapshot(ctx, dir)
	w.must(err)
	defer func() { w.note(snapshot.Close()) }()
	w.read(snapshot.Log)

	w.checkAcknowledged()
	w.checkEffects()
	w.checkRequests()
	w.checkSchedules()
	for _, id := range w.log.sessions {
		w.checkOutcomes(snapshot.Log, id)
		w.checkCalls(id)
		w.checkClientCalls(id)
		w.checkChildren(id)
	}
	w.checkCursors(snapshot.Log)

	totals, err := replay.All(ctx, snapshot.Log, nil)
	w.must(err)
	if totals.Divergence != nil || int(totals.Sessions) != len(w.log.sessions) {
		w.violate("replay", "%d of %d sessions replayed: %v", totals.Sessions, len(w.log.sessions), totals.Divergence)
	}
	report, err := replay.Verify(ctx, snapshot, tables.All, replay.VerifyOptions{})
	w.must(err)
	for _, finding := range report.Findings {
		w.violate("projections", "%+v", finding)
	}
}

func (w *world) read(log *log.Log) {
	b := &logbook{streams: map[string][]*events.Event{}, erased: map[string]bool{}}
	for e, err := range log.All(context.Background()) {
		w.must(err)
		w.must(e.Decode())
		if b.streams[e.Stream] == nil {
			b.ids = append(b.ids, e.Stream)
		}
		b.streams[e.Stream] = append(b.streams[e.Stream], e)
		if _, ok := e.Data.(*events.SessionErased); ok {
			b.erased[e.Stream] = true
		}
		w.meet("event")
		w.meet(sortOf(e))
	}
	b.sessions = slices.DeleteFunc(slices.Clone(b.ids), func(id string) bool { return !events.IsSession(id) || b.erased[id] })
	w.log = b
}

// history returns a session's events, after those that it inherits.
func (b *logbook) history(id string) []*events.Event {
	own := b.streams[id]
	if fork := own[0].Data.(*events.SessionCreated).Fork; fork != nil {
		return slices.Concat(b.history(fork.SessionID)[:fork.Seq], own)
	}
	return own
}

// sortOf names an event finely enough to tell which paths the runs have taken.
func sortOf(e *events.Event) string {
	var detail string
	switch d := e.Data.(type) {
	case *events.SessionCreated:
		detail = string(d.Relation)
	case *events.SessionInterrupted:
		detail = string(d.Cause)
	case *events.SessionPaused:
		detail = string(d.Reason)
	case *events.InboxQueued:
		if detail = string(d.Mode); d.Report {
			detail = "report"
		}
	case *events.InboxDiscarded:
		if d.Delivered {
			detail = "delivered"
		}
	case *events.StepFailed:
		if d.Overflow {
			detail = "overflow"
		}
	case *events.ToolResult:
		detail = string(d.Outcome)
	case *events.WaitClosed:
		detail = string(d.Outcome)
	case *events.TurnEnd:
		detail = string(d.StopReason)
	}
	if detail == "" {
		return string(e.Type)
	}
	return string(e.Type) + " " + detail
}

// checkCursors: each stream is projected to its end, and each session distilled without gap or overlap.
func (w *world) checkCursors(log *log.Log) {
	var rows []struct {
		Projection, Stream string
		Seq                int64
	}
	w.must(log.Select(&rows, `SELECT projection, stream_id AS stream, seq FROM projection_cursors
		UNION ALL SELECT 'sessions', session_id, CAST(status ->> 'seq' AS INTEGER) FROM sessions`))
	projected, distilled := map[string]int64{}, map[string]int64{}
	for _, row := range rows {
		if row.Projection == "distill" {
			distilled[row.Stream] = row.Seq
		} else {
			projected[row.Stream] = row.Seq
		}
	}
	pieces := map[string][]*events.MemoryDistilled{}
	for id, stream := range w.log.streams {
		if head := stream[len(stream)-1].Seq; projected[id] != head {
			w.violate("cursors", "stream %s ends at %d, and its cursor is at %d", id, head, projected[id])
		}
		for _, e := range stream {
			if d, ok := e.Data.(*events.MemoryDistilled); ok {
				pieces[d.SessionID] = append(pieces[d.SessionID], d)
			}
		}
	}
	for _, id := range w.log.sessions {
		slices.SortFunc(pieces[id], func(a, b *events.MemoryDistilled) int { return int(a.DoneChars - b.DoneChars) })
		last := new(events.MemoryDistilled)
		for _, piece := range pieces[id] {
			if said := w.log.said(id, piece); piece.DoneChars != said || piece.DoneChars == last.DoneChars || piece.FromSeq <= last.ToSeq {
				w.violate("cursors", "session %s: the piece %+v ends after %d characters, and follows %+v", id, *piece, said, *last)
			}
			last = piece
		}
		if distilled[id] != last.ToSeq || last.ToSeq > projected[id] {
			w.violate("cursors", "session %s is distilled through %d, and its cursor is at %d", id, last.ToSeq, distilled[id])
		}
	}
}

// said counts the characters that people and the model have said in a session, up to a distiller's cursor.
func (b *logbook) said(id string, cursor *events.MemoryDistilled) (characters int64) {
	prompts := map[string]string{}
	for _, e := range b.streams[id] {
		var text string
		switch d := e.Data.(type) {
		case *events.InboxQueued:
			if d.From == "" {
				prompts[d.MessageID] = d.Content
			}
		case *events.InboxClaimed:
			text = prompts[d.MessageID]
		case *events.AssistantMessage:
			text = d.Content
		}
		if e.Seq > cursor.ToSeq && text != "" {
			return characters + int64(utf8.RuneCountInString(text[:min(cursor.Offset, len(text))]))
		}
		characters += int64(utf8.RuneCountInString(text))
	}
	return characters
}
