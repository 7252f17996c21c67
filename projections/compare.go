package projections

import (
	"cmp"
	"context"
	"fmt"
	"iter"
	"slices"
	"strings"

	"github.com/remotetask/remote-task/events"
)

const findingsPerTable = 10

// Compare folds all, which are the snapshot's events, into its scratch database, and returns where the stored
// projections differ. The search index and its cursors are left out: they follow at their own pace.
func Compare(ctx context.Context, snapshot *events.Snapshot, all iter.Seq2[*events.Event, error]) (findings []events.Finding, err error) {
	if err := snapshot.Scratch(blankProjections()...); err != nil {
		return nil, err
	}
	if err := refold(all, snapshot.Scratch); err != nil {
		return nil, err
	}
	for _, o := range objects {
		var d struct{ Fresh, Stored string }
		if _, err := snapshot.Get(&d, `SELECT sql AS fresh, coalesce((SELECT sql FROM log.sqlite_schema WHERE name = ?1), '') AS stored
			FROM main.sqlite_schema WHERE name = ?1`, o.name); err != nil {
			return nil, err
		}
		var found []events.Finding
		switch {
		case d.Fresh != d.Stored:
			found = []events.Finding{{Table: o.name, Problem: "the " + strings.ToLower(o.kind) + " is missing, changed, or from another release"}}
		case o.kind == "TABLE" && !strings.Contains(strings.ReplaceAll(d.Fresh, " ", ""), `content=''`):
			found, err = compareTable(snapshot, o.name, strings.HasPrefix(d.Fresh, "CREATE VIRTUAL"))
		}
		if err = cmp.Or(err, ctx.Err()); err != nil {
			return nil, fmt.Errorf("table %s: %w", o.name, err)
		}
		findings = append(findings, found...)
	}
	return findings, nil
}

// table is what it takes to compare the two copies of a projection.
type table struct {
	name string
	// key and all are conditions that rows a and b are the same row, and equal in every column.
	key, all string
	// stream, seq and only are expressions over a: its place in the log, and whether it is compared at all.
	stream, seq, only string
}

func describe(snapshot *events.Snapshot, name string, fullText bool) (table, error) {
	type column struct {
		Name string
		PK   int
	}
	var columns []column
	if err := snapshot.Select(&columns, `SELECT name, pk FROM pragma_table_info(?, 'main')`, name); err != nil {
		return table{}, err
	}
	if fullText {
		columns = append(columns, column{"rowid", 1})
	}
	var key, all []string
	for _, c := range columns {
		if c.PK > 0 {
			key = append(key, fmt.Sprintf(`b.%q = a.%[1]q`, c.Name))
		} else {
			all = append(all, fmt.Sprintf(`+b.%q IS a.%[1]q`, c.Name)) // the + keeps the planner on the primary key
		}
	}
	first := func(otherwise string, names ...string) string {
		for _, name := range names {
			if slices.ContainsFunc(columns, func(c column) bool { return c.Name == name }) {
				return "a." + name
			}
		}
		return otherwise
	}
	t := table{
		name: name, key: strings.Join(key, " AND "), all: strings.Join(append(key, all...), " AND "),
		stream: first("''", "stream_id", "session_id", "workspace_id"), seq: first("0", "seq", "message_seq"), only: "1",
	}
	switch name {
	case "projection_cursors":
		t.only = `a.projection <> 'search'`
	case "sessions":
		t.seq = `(SELECT max(seq) FROM events WHERE stream_id = a.session_id)`
	case "turns":
		t.seq = `(SELECT min(seq) FROM events WHERE stream_id = a.session_id AND type = 'turn/start' AND data ->> 'turn' = a.turn)`
	case "model_calls":
		t.stream = `iif(a.origin = '', a.session_id, a.origin)`
	case "memory_uses":
		t.stream = `a.session_id`
	case "memory_text":
		t.stream, t.seq = `(SELECT stream_id FROM events WHERE position = a.rowid >> 28)`, `a.rowid & 0xFFFFFFF`
	}
	return t, nil
}

// unmatched selects the rows in one database that have no match in the other.
func (t table) unmatched(from, other, match, problem string) string {
	return fmt.Sprintf(`SELECT '%s' AS "table", coalesce(%s, '') AS stream, CAST(coalesce(%s, 0) AS INTEGER) AS seq, %s AS problem
		FROM %s.%[1]s a WHERE %[6]s AND NOT EXISTS (SELECT 1 FROM %s.%[1]s b WHERE %[8]s) LIMIT %d`,
		t.name, t.stream, t.seq, problem, from, t.only, other, match, findingsPerTable)
}

func compareTable(snapshot *events.Snapshot, name string, fullText bool) (findings []events.Finding, err error) {
	t, err := describe(snapshot, name, fullText)
	if err != nil {
		return nil, err
	}
	problem := `iif(EXISTS (SELECT 1 FROM log.` + name + ` b WHERE ` + t.key + `), 'a row differs from what the log gives', 'a row is missing')`
	if err := snapshot.Select(&findings, t.unmatched("main", "log", t.all, problem)); err != nil {
		return nil, err
	}
	// If every fresh row is stored, equal counts leave no room for another.
	var sameCount bool
	count := func(database string) string {
		return `(SELECT count(*) FROM ` + database + `.` + name + ` a` + strings.TrimSuffix(` WHERE `+t.only, ` WHERE 1`) + `)`
	}
	if _, err := snapshot.Get(&sameCount, `SELECT `+count("main")+` = `+count("log")); err != nil {
		return nil, err
	}
	if !sameCount || len(findings) > 0 {
		var extra []events.Finding
		if err := snapshot.Select(&extra, t.unmatched("log", "main", t.key, `'a row comes from no event'`)); err != nil {
			return nil, err
		}
		findings = append(findings, extra...)
	}
	if fullText && len(findings) == 0 {
		var verdict string
		if _, err = snapshot.Get(&verdict, `PRAGMA log.integrity_check(`+name+`)`); err == nil && verdict != "ok" {
			findings = append(findings, events.Finding{Table: name, Problem: verdict})
		}
	}
	return findings, err
}
