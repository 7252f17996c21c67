package replay_test

import (
	"bytes"
	"fmt"
	"strings"
	"testing"

	"github.com/remotetask/remote-task/engine/enginetest"
	"github.com/remotetask/remote-task/engine/replay"
	"github.com/remotetask/remote-task/events"
	"github.com/remotetask/remote-task/events/eventstest/expect"
	"github.com/remotetask/remote-task/events/log"
	"github.com/remotetask/remote-task/events/stores"
)

func TestVerifyNamesThePlace(t *testing.T) {
	original := unpack(t, currentFixture)
	first := func(id string) string {
		return scalar[string](t, original, `SELECT min(seq) FROM events WHERE stream_id = ?`, id)
	}
	id, fork := titled(t, original, "paused"), titled(t, original, "fork of a fork")
	erased := scalar[string](t, original, `SELECT session_id FROM audit_sessions WHERE erased AND parent_id IS NOT NULL`)
	names := strings.NewReplacer("$IN", "stream_id = '"+id+"'", "$OF", "session_id = '"+id+"'", "$ID", id, "$FORK", fork, "$FIRST", first(fork),
		"$ERASED", erased, "$BLANK", first(erased), "$WS", scalar[string](t, original, `SELECT workspace_id FROM workspaces`),
		"$ROW", scalar[string](t, original, `SELECT min(seq) FROM transcript WHERE session_id = ?`, id))
	const blank = `UPDATE events SET erased_digest = event_digest(CAST(data AS BLOB)), `
	for _, c := range []struct{ name, statements, want string }{
		{"edited", `UPDATE events SET data = replace(data, 'port', 'sort') WHERE $IN AND seq = 2`, "events $ID 2: the event does not match its hash"},
		{"not JSON", `UPDATE events SET data = 'x' WHERE $IN AND seq = 1`, "events $ID 1: "},
		{"removed", `DELETE FROM events WHERE $IN AND seq = 4`, "events $ID 4: the event is missing"},
		{"first removed", `DELETE FROM events WHERE $IN AND seq = 1`, "events $ID 1: the event is missing"},
		{"reordered", `UPDATE events SET seq = -seq WHERE $IN AND seq IN (3, 4); UPDATE events SET seq = 7 + seq WHERE seq < 0`, "events $ID 3: the event does not match"},
		{"a fork's first", `UPDATE events SET at = 1 WHERE stream_id = '$FORK' AND seq = $FIRST`, "events $FORK $FIRST: the event does not match"},
		{"a fork's base removed", `DELETE FROM events WHERE stream_id = (SELECT base_id FROM sessions WHERE session_id = '$FORK')`, "events $FORK $FIRST: the fork's base"},
		{"an erased fork's first", `UPDATE events SET at = 1 WHERE stream_id = '$ERASED' AND seq = $BLANK`, "events $ERASED $BLANK: the event does not match"},
		{"blanked", blank + `data = '{}' WHERE $IN AND seq = 2`, "events $ID 2: the event is blank, and no erasure"},
		{"memory blanked", blank + `data = '{}' WHERE stream_id = '$WS' AND seq = 2`, "events $WS 2: the event is blank, and no erasure"},
		{"data in a blank", `UPDATE events SET data = '{"a":1}' WHERE stream_id = '$ERASED' AND seq = $BLANK`, "events $ERASED $BLANK: the event is marked as erased"},
		{"actor changed", `UPDATE events SET data = replace(data, '"actor":"ada"', '"actor":"eve"') WHERE $IN AND seq = 2`, "events $ID 2: the event does not match"},
		{"action's actor", `UPDATE actions SET actor = 'eve' WHERE $IN`, "actions $ID "},
		{"blob edited", `UPDATE blobs SET content = content || ' ' WHERE rowid = 1`, "blobs  0: blob "},
		{"blobs removed", `DELETE FROM blobs`, "events $ID 1: blob "},
		{"row edited", `UPDATE transcript SET role = 'tool' WHERE $OF AND seq = $ROW`, "transcript $ID $ROW: a row differs"},
		{"row removed", `DELETE FROM transcript WHERE $OF AND seq = $ROW`, "transcript $ID $ROW: a row is missing"},
		{"row added", `INSERT INTO transcript VALUES ('$ID', 999, 1, 'user', 'user', 2, 0)`, "transcript $ID 999: a row comes from no event"},
		{"status", `UPDATE sessions SET phase = 'failed' WHERE $OF`, "sessions $ID "},
		{"turn", `UPDATE turns SET model = 'other' WHERE $OF`, "turns $ID 3: a row differs"},
		{"cost", `UPDATE model_calls SET cost_usd = 0 WHERE $OF`, "model_calls $ID "},
		{"cursor", `DELETE FROM projection_cursors WHERE stream_id = '$WS'`, "projection_cursors $WS "},
		{"memory's text", `UPDATE memory_text SET content = 'Deploy by hand.' WHERE content LIKE 'Deploy%'`, "memory_text $WS 2: a row differs"},
		{"memory's index", `UPDATE memory_text_docsize SET sz = x'0909'`, "memory_text  0: "},
		{"view", `DROP VIEW audit_usage; CREATE TABLE audit_usage (cost_usd)`, "audit_usage  0: the view is missing, changed"},
		{"table dropped", `DROP TABLE turns`, "turns  0: the table is missing"},
		{"foreign trigger", `CREATE TRIGGER quiet BEFORE INSERT ON turns BEGIN SELECT RAISE(IGNORE); END`, "turns  0: the trigger quiet is not"},
	} {
		t.Run(c.name, func(t *testing.T) {
			t.Parallel()
			dir := clone(t, original)
			doctor(t, dir, names.Replace(c.statements))
			expect.Contains(t, findings(t, dir, replay.VerifyOptions{}), names.Replace(c.want))
			if c.name == "view" || c.name == "row added" {
				expect.NoError(t, openStore(t, dir).Rebuild(t.Context(), nil))
				sound(t, dir)
			}
		})
	}
	t.Run("trigger dropped", func(t *testing.T) {
		dir := clone(t, original)
		execute(t, dir, `DROP TRIGGER events_are_never_removed`)
		expect.Equal(t, "findings", findings(t, dir, replay.VerifyOptions{}), "events  0: the trigger events_are_never_removed is missing or changed\n")
	})
}

func TestSavedHeadsCatchWhatChainsCannot(t *testing.T) {
	original := unpack(t, currentFixture)
	id := titled(t, original, "paused")
	var options replay.VerifyOptions
	findings(t, original, replay.VerifyOptions{Head: func(head replay.Head) { options.Saved = append(options.Saved, head) }})
	log := readLog(t, clone(t, original))
	head, err := log.Head(id)
	expect.NoError(t, err)
	previous, err := log.HashAt(id, head.Seq-1)
	expect.NoError(t, err)
	insert := func(after events.Head) string {
		e, err := events.New(id, after, 1, &events.SessionStopped{})
		expect.NoError(t, err)
		return fmt.Sprintf(`REPLACE INTO events (stream_id, seq, type, version, at, data, hash) VALUES ('%s', %d, '%s', 1, 1, '{}', '%s')`, id, e.Seq, e.Type, e.Hash)
	}
	for _, c := range []struct{ name, statements, want string }{
		{"grown", insert(head), ""},
		{"re-hashed", insert(events.Head{Seq: head.Seq - 1, Hash: previous}), fmt.Sprintf("events %s %d: the hash is not the saved one", id, head.Seq)},
		{"truncated", `DELETE FROM events WHERE seq > 5 AND stream_id = '` + id + `'`, "events " + id + " 6: the stream has been truncated"},
		{"removed", `DELETE FROM events WHERE stream_id = '` + id + `'`, "the stream has been removed"},
	} {
		t.Run(c.name, func(t *testing.T) {
			dir := clone(t, original)
			doctor(t, dir, c.statements)
			expect.NoError(t, openStore(t, dir).Rebuild(t.Context(), nil))
			expect.Equal(t, "findings without heads", findings(t, dir, replay.VerifyOptions{}), "")
			found := findings(t, dir, options)
			expect.Contains(t, found, c.want)
			expect.Equal(t, "all is well", found == "", c.want == "")
		})
	}
}

func TestHeadFilesAsPeopleSaveThem(t *testing.T) {
	want := replay.Head{Stream: "ws-1a", Head: events.Head{Seq: 12, Hash: events.Digest(nil)}}
	var file bytes.Buffer
	expect.NoError(t, replay.WriteHeads(&file, []replay.Head{want}))
	clean := file.String()
	for _, text := range []string{
		clean, "\uFEFF" + strings.ReplaceAll(clean, "\n", "\r\n\r\n"), strings.ToUpper(clean), strings.TrimSpace(strings.ReplaceAll(clean, " ", " \t")),
	} {
		heads, err := replay.ReadHeads(strings.NewReader(text))
		expect.NoError(t, err)
		expect.Equal(t, "heads", fmt.Sprint(heads), fmt.Sprint([]replay.Head{want}))
	}
	for text, message := range map[string]string{"": "no heads", "#\r#": "CR alone", clean[:len(clean)-5]: "line 2: ", "\xff\xfe#\x00": "line 1: it is not UTF-8"} {
		_, err := replay.ReadHeads(strings.NewReader(text))
		refused(t, err, message)
	}
}

func TestASnapshotIgnoresLaterCommits(t *testing.T) {
	r := enginetest.New(t, enginetest.Config{Projections: features})
	id := r.Create("first")
	before := r.Wait(id).Seq
	snapshot, err := stores.OpenSnapshot(t.Context(), r.Place)
	expect.NoError(t, err)
	defer snapshot.Close()
	report, err := replay.Verify(t.Context(), snapshot, features, replay.VerifyOptions{Head: func(replay.Head) {
		// This comes after the last event is read, and before the projections are.
		if err := r.Engine.Stop(t.Context(), id); err != nil {
			t.Error(err)
		}
	}})
	expect.NoError(t, err)
	expect.Equal(t, "findings", len(report.Findings), 0)
	expect.Equal(t, "events seen", report.Events, before)
	expect.Equal(t, "events stored", r.Status(id).Seq, before+1)
	if !snapshot.Shared() { // there, the transaction is never committed
		refused(t, snapshot.Scratch(log.Statement{SQL: `DELETE FROM log.turns`}), "readonly")
	}
}
