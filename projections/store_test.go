package projections_test

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"go.uber.org/goleak"

	"github.com/remotetask/remote-task/events"
	"github.com/remotetask/remote-task/events/eventstest"
	"github.com/remotetask/remote-task/events/eventstest/expect"
	"github.com/remotetask/remote-task/events/log"
	"github.com/remotetask/remote-task/events/session"
	"github.com/remotetask/remote-task/projections"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

// idPrefix and one hex digit make a session's id.
const (
	idPrefix  = "00000000-0000-7000-8000-00000000000"
	sessionID = idPrefix + "0"
)

// fixture writes events one to a commit. The nth of a stream happens n seconds after 2023-11-14T22:13:20.123Z.
type fixture struct {
	*projections.Store
	t     *testing.T
	dir   string
	folds map[string]session.State
}

func newFixture(t *testing.T) *fixture {
	t.Parallel()
	f := &fixture{t: t, dir: eventstest.Place(t, t.TempDir()), folds: map[string]session.State{}}
	f.open()
	t.Cleanup(func() { expect.NoError(t, f.Close()) })
	return f
}

func (f *fixture) open(features ...projections.Projection) {
	f.t.Helper()
	store, err := projections.Open(f.t.Context(), f.dir, features...)
	expect.NoError(f.t, err)
	f.Store = store
}

func (f *fixture) write(stream string, all ...events.Data) {
	f.t.Helper()
	for _, data := range all {
		s := f.folds[stream]
		e, err := events.New(stream, s.Head, 1700000000123+1000*(s.Seq+1), data)
		expect.NoError(f.t, err)
		expect.NoError(f.t, f.Append([]projections.Write{{Append: log.Append{Stream: stream, Expect: s.Seq, Events: []events.Event{e}}, Before: &s}}, nil))
		s.Apply(&e)
		f.folds[stream] = s
	}
}

func (f *fixture) exec(query string) {
	f.t.Helper()
	expect.NoError(f.t, f.Exclusive(func(exec log.Exec) error { return exec(log.Statement{SQL: query}) }))
}

// expect compares the rows of SELECT columns FROM source, each as a JSON array without its brackets.
func (f *fixture) expect(columns, source string, want ...string) {
	f.t.Helper()
	var got []string
	row := `json_array(` + columns + `)`
	if f.Shared() {
		row = `replace(CAST(json_build_array(` + columns + `) AS text), ', ', ',')`
	}
	expect.NoError(f.t, f.Select(&got, `SELECT trim(`+row+`, '[]') FROM `+source))
	if !slices.Equal(got, want) {
		f.t.Errorf("%s:\n%s\nwant:\n%s", source, strings.Join(got, "\n"), strings.Join(want, "\n"))
	}
}

func TestEverythingButTheLogCanBeDropped(t *testing.T) {
	f := newFixture(t)
	f.writeAudited()
	f.write("ws-1", &events.WorkspaceSaved{Path: "/a", Goal: "old"}, &events.WorkspaceSaved{Path: "/a", Goal: "new"})
	f.write("ws-2", &events.WorkspaceSaved{Path: "/b"}, &events.WorkspaceDeleted{})
	drop := "DROP TABLE sessions, transcript, transcript_text, workspaces CASCADE"
	if !f.Shared() {
		var tables []string
		expect.NoError(t, f.Select(&tables, `SELECT name FROM pragma_table_list
			WHERE type IN ('table', 'virtual') AND name NOT IN ('events', 'blobs', 'contents', 'content_holds', 'content_links') AND name NOT LIKE 'sqlite%'`))
		drop = "DROP TABLE " + strings.Join(tables, "; DROP TABLE ")
	}
	for _, damage := range []string{
		drop,
		"UPDATE projection_versions SET version = 'older'; DELETE FROM transcript",
	} {
		f.exec(damage)
		expect.NoError(t, f.Close())
		f.open()
		f.expectAudited()
		f.expect(`workspace_id, goal`, `workspaces`, `"ws-1","new"`)
		f.expect(`stream_id, seq`, `projection_cursors WHERE projection = 'workspaces' ORDER BY 1`, `"ws-1",2`, `"ws-2",2`)
		f.expect(`session_id, CAST(status ->> 'seq' AS INTEGER)`, `sessions`, `"`+sessionID+`",18`)
	}
}

func TestCurrentProjectionsAreKeptAndAFailedRebuildChangesNothing(t *testing.T) {
	f := newFixture(t)
	f.write(sessionID, &events.SessionCreated{})
	f.exec(`UPDATE sessions SET phase = 'marked'`)
	cancelled, cancel := context.WithCancel(t.Context())
	cancel()
	if err := f.Rebuild(cancelled, nil); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
	expect.NoError(t, f.Close())
	f.open()
	f.expect(`phase`, `sessions`, `"marked"`)
}

func TestSessionsArePagedNewestFirst(t *testing.T) {
	f := newFixture(t)
	for id, last := range map[string]events.Data{
		"1": &events.InboxQueued{}, "2": &events.SessionStopped{}, "3": &events.SessionPaused{},
		"4": &events.SessionConfigured{Settings: events.Settings{Workspace: "ws-1"}}, "5": &events.InboxQueued{},
	} {
		f.write(idPrefix+id, &events.SessionCreated{}, last)
	}
	for filter, want := range map[*projections.Filter]string{
		{Limit: 2}:                         "54|31|",
		{Limit: 9}:                         "5431|",
		{Limit: 1, Phase: session.Running}: "5|1|",
		{Limit: 9, Phase: session.Stopped}: "2|",
		{Limit: 9, Phase: session.Idle}:    "4|",
		{Limit: 9, Workspace: "ws-1"}:      "4|",
		{Limit: 9, Workspace: "' OR ''='"}: "|",
	} {
		got := ""
		for more := true; more; {
			page, err := f.Sessions(*filter)
			expect.NoError(t, err)
			for _, status := range page.Sessions {
				got += strings.TrimPrefix(status.SessionID, idPrefix)
			}
			got, filter.Cursor, more = got+"|", page.NextCursor, page.NextCursor != ""
		}
		if got != want {
			t.Errorf("%+v: got %s, want %s", filter, got, want)
		}
	}
	if ids, err := f.Unfinished(); !slices.Equal(ids, []string{idPrefix + "1", idPrefix + "5"}) {
		t.Errorf("unfinished: %v, %v", ids, err)
	}
}

func TestAStreamOfNoKnownKindIsRefused(t *testing.T) {
	f := newFixture(t)
	err := f.Append([]projections.Write{{Append: eventstest.Say(t, "schedules", events.Head{}, "hello")}}, nil)
	expect.Contains(t, fmt.Sprint(err), `stream "schedules" is of no known kind`)
	f.expect(`count(*)`, `events`, `0`)
}

func TestMessagesArePaged(t *testing.T) {
	f := newFixture(t)
	f.writeAudited()
	for after, want := range map[int64]string{0: "[4 goal 5 it's 字] true", 9: "[11 denied 13 done] true", 11: "[13 done 17 again] false", 17: "[] false"} {
		page, more, err := f.Messages(sessionID, after, 2)
		expect.NoError(t, err)
		var got []string
		for _, m := range page {
			got = append(got, fmt.Sprint(m.Seq, " ", m.Content))
		}
		if fmt.Sprint(got, more) != want {
			t.Errorf("after %d: got %v %v, want %s", after, got, more, want)
		}
	}
}
