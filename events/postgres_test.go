package events

import (
	"strings"
	"testing"

	"github.com/remotetask/remote-task/events/eventstest"
)

func TestAnyBytesComeBackAndCanBeErased(t *testing.T) {
	t.Parallel()
	const odd = "nul \x00 latin \xe9 mark \uFFFF41 \\u0000 字"
	log := open(t, eventstest.Place(t, t.TempDir()))
	e := Event{Stream: "s", Seq: 1, Type: "inbox/queued", Version: 1, JSON: []byte(`{ "b":1,"content":"` + "\xe9\uFFFF00" + `\u0000\ud800\\u0000\ud83d\ude00", "a":1.50}`)}
	e.Hash = e.ChainHash("")
	must(t, log.Commit(Commit{Appends: []Append{{Stream: "s", Events: []Event{e}}}, Blobs: []string{odd}}))
	if content, err := log.Blob(Digest([]byte(odd))); content != odd {
		t.Errorf("the blob is %q, %v", content, err)
	}
	if stored, err := log.Event("s", 1); err != nil || string(stored.JSON) != string(e.JSON) {
		t.Errorf("the event is %+v, %v", stored, err)
	}
	if got := text(t, log, `SELECT data ->> 'content' FROM events`); !strings.HasSuffix(got, `\u0000😀`) {
		t.Errorf("SQL reads the content as %q", got)
	}
	if head, err := log.Head(odd); head.Seq != 0 || err != nil {
		t.Errorf("a stream with an odd name: %v, %v", head, err)
	}

	erasure, err := New("s", e.Head(), 1, &SessionErased{})
	must(t, err)
	must(t, log.Commit(commitOf(Append{Stream: "s", Expect: 1, Events: []Event{erasure}})))
	if blank, err := log.Event("s", 1); err != nil || string(blank.JSON) != "{}" || blank.ChainHash("") != e.Hash {
		t.Errorf("the erased event is %+v, %v", blank, err)
	}
}

func FuzzEscapedTextComesBack(f *testing.F) {
	f.Add("a\x00\xff\uFFFF00\uFFFD")
	f.Fuzz(func(t *testing.T, text string) {
		if stored := escape(text); unescape(stored) != text || strings.ToValidUTF8(stored, "") != stored || strings.Contains(stored, "\x00") {
			t.Errorf("%q is stored as %q", text, stored)
		}
	})
}

func TestPostgresRefusesEveryEditButErasure(t *testing.T) {
	t.Parallel()
	log := open(t, eventstest.Database(t))
	must(t, log.Commit(Commit{Appends: []Append{say(t, "s", Head{}, "secret")}, Blobs: []string{"blob", "blob"}}))
	for _, query := range []string{
		`UPDATE events SET data = '{}'`, `UPDATE events SET data = '{}', erased_digest = 'd', hash = 'h'`, `DELETE FROM events`, `TRUNCATE events`,
		`UPDATE blobs SET content = ''`, `DELETE FROM blobs`,
	} {
		if err := log.Commit(Commit{Statements: []Statement{{SQL: query}}}); err == nil || !strings.Contains(err.Error(), "append-only") {
			t.Errorf("%s: got %v", query, err)
		}
	}
}

func TestAnUnfitDatabaseIsRefusedWithTheCause(t *testing.T) {
	t.Parallel()
	empty, newer := eventstest.Database(t), eventstest.Database(t)
	must(t, open(t, newer).Commit(Commit{Statements: []Statement{{SQL: `INSERT INTO goose_db_version (version_id, is_applied) VALUES (999, true)`}}}))
	for url, cause := range map[string]string{
		empty: "holds no remote-task log", newer: "newer release", empty + "&synchronous_commit=off": "synchronous_commit is off",
		empty + "&pool_max_conns=1":                 "must be 2 or more",
		"postgres://user:hunter2@127.0.0.1:port/db": "can't be read",
	} {
		if _, err := OpenReadOnly(t.Context(), url); err == nil || !strings.Contains(err.Error(), cause) || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("got %v, want %q", err, cause)
		}
	}
}

func TestAnotherProgramsDatabaseIsLeftAlone(t *testing.T) {
	t.Parallel()
	for _, table := range []string{"sessions", "events"} {
		url := eventstest.Database(t)
		// The role's own schema comes first in the search path, and would hide the table from a look at that alone.
		eventstest.Exec(t, url, `CREATE TABLE `+table+` (id int); CREATE SCHEMA AUTHORIZATION CURRENT_USER`)
		_, opening := Open(t.Context(), url)
		_, moving := BeginMove(t.Context(), url)
		for _, err := range []error{opening, moving} {
			if err == nil || !strings.Contains(err.Error(), `another program's tables, such as ["`+table) {
				t.Errorf("beside a table named %s: %v", table, err)
			}
		}
		if _, err := OpenReadOnly(t.Context(), url); err == nil || !strings.Contains(err.Error(), "holds no remote-task log") {
			t.Errorf("reading beside a table named %s: %v", table, err)
		}
	}
}
