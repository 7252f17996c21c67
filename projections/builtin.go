package projections

import (
	_ "embed"

	"github.com/remotetask/remote-task/events"
)

var (
	//go:embed schema/sessions.sql
	sessionTables string
	//go:embed schema/audit.sql
	auditViews string
	//go:embed schema/sqlite.sql
	sqliteTables string
	//go:embed schema/postgres.sql
	postgresTables string
	//go:embed schema/workspaces.sql
	workspaceTables string
)

// sessions holds what the engine itself reads. The rows that need a session's state are made by streamFold.
var sessions = Projection{
	Name:    "sessions",
	Version: 1,
	Schema:  Schema{Common: sessionTables + auditViews, SQLite: sqliteTables, Postgres: postgresTables},
	Fold:    foldKeysAndUsage,
	Erase:   eraseSession,
	Scrub:   []string{"sessions", "transcript_text"},
	Origins: map[string]Origin{
		"sessions":    {Seq: `(SELECT max(seq) FROM events WHERE stream_id = a.session_id)`},
		"turns":       {Seq: `(SELECT min(seq) FROM events WHERE stream_id = a.session_id AND type = 'turn/start' AND CAST(data ->> 'turn' AS INTEGER) = a.turn)`},
		"model_calls": {Stream: `coalesce(nullif(a.origin, ''), a.session_id)`},
	},
}

var workspaces = Projection{
	Name:    "workspaces",
	Schema:  Schema{Common: workspaceTables},
	Fold:    foldWorkspace,
	Origins: map[string]Origin{"approved_hosts": {Stream: `a.workspace_id`}},
}

// foldKeysAndUsage makes the rows that may come from outside a session's stream.
func foldKeysAndUsage(out *Batch, e *events.Event) {
	switch d := e.Data.(type) {
	case *events.RequestKeyed:
		out.Add(`INSERT INTO idempotency_keys (key, stream_id, seq) VALUES (?, ?, ?) ON CONFLICT DO NOTHING`, d.Key, e.Stream, e.Seq)
	case *events.MemoryDistilled:
		if d.Model != "" {
			out.modelCall(e, d.SessionID, 0, "distill", d.Provider, d.Model, d.Bill)
		}
	case *events.RerunBilled:
		out.modelCall(e, d.SessionID, 0, "rerun", d.Provider, d.Model, d.Bill)
		out.Add(`UPDATE model_calls SET payer = ? WHERE session_id = ? AND origin = ? AND seq = ?`, events.OwnerName(d.Owner), d.SessionID, e.Stream, e.Seq)
	case *events.SessionErased:
		out.erasedUsage(e, d)
	case *events.ScheduleDeleted:
		out.Add(`DELETE FROM idempotency_keys WHERE stream_id = ?`, e.Stream)
	case *events.MemoryErased:
		for _, seq := range d.Seqs {
			out.Add(`DELETE FROM model_calls WHERE session_id = ? AND origin = ? AND seq = ?`, d.SessionID, e.Stream, seq)
			out.Add(`DELETE FROM idempotency_keys WHERE stream_id = ? AND seq = ?`, e.Stream, seq)
		}
		out.modelCalls(d.SessionID, e.Stream, d.Calls...)
	}
}

func eraseSession(out *Batch, sessionID string) {
	if out.Postgres {
		out.Add(`DELETE FROM transcript_text WHERE session_id = ?`, sessionID)
	} else {
		out.Add(unindexSession, sessionID)
	}
	// The status is written afresh, because a rebuild learns the lineage only from the erasure.
	EraseFrom("sessions", "inbox", "transcript", "turns", "tool_calls", "job_exits")(out, sessionID)
	out.Add(`DELETE FROM model_calls WHERE session_id = ? AND origin = ''`, sessionID)
	out.Add(`DELETE FROM idempotency_keys WHERE stream_id = ?`, sessionID)
}
