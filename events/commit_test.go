package events

import (
	"context"
	"errors"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/remotetask/remote-task/events/eventstest"
)

// batch hands commits to the writer while it is busy, so that they share a transaction, in order.
func batch(t *testing.T, log *Log, commits ...Commit) (errs []error) {
	t.Helper()
	var jobs []*job
	must(t, log.batches.submit(&job{alone: func() error {
		for _, c := range commits {
			jobs = append(jobs, &job{commit: &c, done: make(chan struct{})})
			log.batches.jobs <- jobs[len(jobs)-1]
		}
		return nil
	}}))
	for _, j := range jobs {
		<-j.done
		errs = append(errs, j.err)
	}
	return errs
}

func TestARejectedCommitDoesNotFailItsNeighbours(t *testing.T) {
	t.Parallel()
	log := open(t, eventstest.Place(t, t.TempDir()))
	first := func(stream string) Append { return say(t, stream, Head{}, "a") }
	withStatement := func(stream, query string) Commit {
		return Commit{Appends: []Append{first(stream)}, Blobs: []string{stream}, Statements: []Statement{{SQL: query}}}
	}
	got := batch(t, log,
		commitOf(first("a")),
		commitOf(first("a")),
		commitOf(first("lost"), first("a")),
		commitOf(first("lost"), Append{Stream: "a", Expect: 7}),
		commitOf(first("b"), Append{Stream: "a", Expect: 1}))
	got = append(got, batch(t, log,
		commitOf(first("c")),
		withStatement("d", `INSERT INTO missing VALUES (1)`),
		commitOf(first("d")), // it would conflict only with what was rolled back
		withStatement("lost", `INSERT OR ROLLBACK INTO blobs VALUES ('h', NULL)`),
		commitOf(first("c")),
		commitOf(first("e")))...)
	want := []error{nil, ErrConflict, ErrConflict, ErrConflict, nil, nil, ErrUnwritable, nil, ErrUnwritable, ErrConflict, nil}
	// PostgreSQL tells a statement at fault from a database that can't be written.
	if !slices.EqualFunc(got, want, func(got, want error) bool {
		return errors.Is(got, want) || log.Shared() && errors.Is(want, ErrUnwritable) && got != nil && !errors.Is(got, ErrConflict)
	}) {
		t.Errorf("got %v\nwant %v", got, want)
	}
	if stored := text(t, log, `SELECT string_agg(stream_id, '' ORDER BY position) || (SELECT count(*) FROM blobs) FROM events`); stored != "abcde0" {
		t.Errorf("streams and blobs: %s", stored)
	}
}

func TestOneOfManyRacingAppendsWins(t *testing.T) {
	t.Parallel()
	log := open(t, eventstest.Place(t, t.TempDir()))
	woken, stop := log.Watch("s")
	defer stop()
	other, stopOther := log.Watch("other")
	defer stopOther()
	var all sync.WaitGroup
	var won atomic.Int32
	commit := commitOf(say(t, "s", Head{}, "a", "b"), Append{Stream: "other"})
	for range 20 {
		all.Go(func() {
			if err := log.Commit(commit); err == nil {
				won.Add(1)
			} else if !errors.Is(err, ErrConflict) {
				t.Error(err)
			}
		})
	}
	all.Wait()
	if won.Load() != 1 || len(woken) != 1 || len(other) != 0 {
		t.Errorf("%d won, and the watchers have %d and %d wake-ups", won.Load(), len(woken), len(other))
	}
}

func TestAFullDatabaseRefusesCommitsUntilThereIsRoom(t *testing.T) {
	t.Parallel()
	log := open(t, t.TempDir())
	limit := func(pages string) {
		must(t, log.Exclusive(func(exec Exec) error { return exec(Statement{SQL: `PRAGMA max_page_count = ` + pages}) }))
	}
	large := commitOf(say(t, "s", Head{}, strings.Repeat("x", 50_000)))
	limit("1")
	if err := log.Commit(large); !errors.Is(err, ErrUnwritable) || !strings.Contains(err.Error(), "full") {
		t.Fatalf("got %v", err)
	}
	limit("10000")
	must(t, log.Healthy())
	must(t, log.Commit(large))
}

func TestReadsArePagedWithNoGapOrRepeat(t *testing.T) {
	t.Parallel()
	log := open(t, eventstest.Place(t, t.TempDir()))
	const total = pageEvents + 5
	must(t, log.Commit(commitOf(say(t, "b", Head{}, make([]string, total)...), say(t, "a", Head{}, "x"))))

	for limit, wantMore := range map[int]bool{2: true, 3: false} {
		if page, more, err := log.Read("b", total-3, limit); err != nil || len(page) != limit || page[0].Seq != total-2 || more != wantMore {
			t.Errorf("limit %d: %d events, more %v, %v", limit, len(page), more, err)
		}
	}
	heads := map[string]Head{}
	for e, err := range log.All(t.Context()) {
		must(t, err)
		if e.Hash != e.ChainHash(heads[e.Stream].Hash) {
			t.Fatalf("%s breaks at %d", e.Stream, e.Seq)
		}
		heads[e.Stream] = e.Head()
	}
	if heads["a"].Seq != 1 || heads["b"].Seq != total {
		t.Errorf("All ended at %v", heads)
	}
	last := int64(1)
	for e, err := range log.Stream(t.Context(), "b", last, total-1) {
		if last++; err != nil || e.Seq != last || e.Data == nil {
			t.Fatalf("at %d: %+v, %v", last, e, err)
		}
	}
	if last != total-1 {
		t.Errorf("Stream ended at %d", last)
	}

	cancelled, cancel := context.WithCancel(t.Context())
	cancel()
	var failure error
	for _, failure = range log.Stream(cancelled, "a", 0, End) {
	}
	if !errors.Is(failure, context.Canceled) {
		t.Errorf("a cancelled read ended with %v", failure)
	}
}
