package events

import (
	"context"
	"errors"
	"log/slog"
	"strings"
	"testing"
	"time"

	"github.com/remotetask/remote-task/events/eventstest"
)

// idleMember takes no job, so that a test can count them.
func idleMember() Member {
	return Member{
		Logger: slog.New(slog.DiscardHandler), Take: func(context.Context, string) (bool, error) { return false, nil },
		Owned: func(string, int64) {}, Heard: func(Notice) {}, Lost: func() {}, CatchUp: func() {},
		Unfinished: func() ([]string, error) { return nil, nil },
	}
}

func join(t *testing.T, url string, member Member) (*Log, *Node) {
	t.Helper()
	log := open(t, url)
	node := log.NewNode(member)
	must(t, node.Join(t.Context()))
	return log, node
}

func expect(t *testing.T, what string, got, want error) {
	t.Helper()
	if !errors.Is(got, want) {
		t.Errorf("%s: got %v, want %v", what, got, want)
	}
}

// drive appends one event to stream s under a lease.
func drive(t *testing.T, log *Log, lease *Lease) error {
	t.Helper()
	head, err := log.Head("s")
	must(t, err)
	a := say(t, "s", head, "a")
	a.Lease, a.Wake = lease, true
	return log.Commit(commitOf(a))
}

func TestOnlyTheOwnerOfASessionDrivesIt(t *testing.T) {
	t.Parallel()
	url, lost := eventstest.Database(t), make(chan struct{}, 1)
	member := idleMember()
	member.Lost = func() { lost <- struct{}{} }
	one, oneNode := join(t, url, member)
	two, twoNode := join(t, url, idleMember())
	const jobs = `SELECT count(*) FROM river_job WHERE kind = 'wake'`

	first := &Lease{Keep: true}
	expect(t, "taking a free session", drive(t, one, first), nil)
	expect(t, "the owner's next append", drive(t, one, first), nil)
	expect(t, "taking an owned session", drive(t, two, &Lease{Keep: true}), ErrNotOwner)
	expect(t, "a command", drive(t, two, nil), nil)
	if got := text(t, one, jobs); got != "0" {
		t.Errorf("an owned session has %s jobs", got)
	}

	_, err := twoNode.endLeases(t.Context(), `SELECT node FROM nodes WHERE node <> $1`)
	must(t, err)
	<-lost
	second := &Lease{Keep: true}
	expect(t, "taking a dead node's session", drive(t, two, second), nil)
	expect(t, "the old owner's append", drive(t, one, first), ErrNotOwner)
	second.Keep = false
	expect(t, "giving it up", drive(t, two, second), nil)
	if got := text(t, one, jobs); got != "2" {
		t.Errorf("%s jobs, want one for the lease that ended and one for the session that was left with work", got)
	}

	for text(t, one, `SELECT count(*) FROM nodes`) != "2" {
		oneNode.AwaitLease(t.Context())
	}
	again := &Lease{Keep: true}
	expect(t, "taking it after coming back", drive(t, one, again), nil)
	expect(t, "an append under the same node's older epoch", drive(t, one, first), ErrNotOwner)
	if again.Epoch <= first.Epoch {
		t.Errorf("epoch %d follows %d", again.Epoch, first.Epoch)
	}
}

func TestALeaseEndsByTheDatabasesClock(t *testing.T) {
	t.Parallel()
	url := eventstest.Database(t)
	log, lease := open(t, url), &Lease{Keep: true}
	eventstest.Exec(t, url, `INSERT INTO nodes VALUES ('`+log.store.(*postgres).id+`', now() + interval '1 hour')`)
	must(t, drive(t, log, lease))
	eventstest.Exec(t, url, `UPDATE nodes SET expires_at = now()`)
	expect(t, "an append after the lease has run out", drive(t, log, lease), errLapsed)
}

func TestAJobCommitsWithItsEventsOrNotAtAll(t *testing.T) {
	t.Parallel()
	log := open(t, eventstest.Database(t))
	a := say(t, "s", Head{}, "a")
	a.Wake = true
	const stored = `SELECT (SELECT count(*) FROM events) || ' ' || (SELECT count(*) FROM river_job)`
	if err := log.Commit(Commit{Appends: []Append{a}, Statements: []Statement{{SQL: `SELECT 1 / 0`}}}); err == nil || text(t, log, stored) != "0 0" {
		t.Errorf("after %v, events and jobs: %s", err, text(t, log, stored))
	}
	expect(t, "an obstacle", log.Commit(Commit{Appends: []Append{a}, Obstacles: []Obstacle{{"key", Statement{SQL: `SELECT 1`}}}}), ErrConflict)
	if must(t, log.Commit(commitOf(a))); text(t, log, stored) != "1 1" {
		t.Errorf("events and jobs: %s", text(t, log, stored))
	}
}

func TestAReaderIsWokenThoughTheNoticeIsLost(t *testing.T) {
	t.Parallel()
	url := eventstest.Database(t)
	reader, _ := join(t, url, idleMember())
	woken, stop := reader.Watch("s")
	defer stop()
	must(t, open(t, url).Commit(commitOf(say(t, "s", Head{}, "a")))) // a log that is no node tells nobody
	select {
	case <-woken:
	case <-time.After(time.Minute):
		t.Error("the poll did not wake the reader")
	}
}

func TestAClaimLastsUntilItsReleaseOrItsProcess(t *testing.T) {
	t.Parallel()
	url := eventstest.Database(t)
	one, two := open(t, url), open(t, url)
	release, err := one.Claim(t.Context(), "work")
	must(t, err)
	ended, cancel := context.WithCancel(t.Context())
	cancel()
	_, err = two.Claim(ended, "work")
	expect(t, "a second claim", err, context.Canceled)
	release()
	_, err = two.Claim(t.Context(), "work")
	must(t, errors.Join(err, two.Close()))
	_, err = one.Claim(t.Context(), "work")
	must(t, err)
}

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
