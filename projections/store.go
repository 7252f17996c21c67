package projections

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"time"

	"golang.org/x/sync/semaphore"

	"github.com/remotetask/remote-task/events"
	"github.com/remotetask/remote-task/events/log"
	"github.com/remotetask/remote-task/events/session"
	"github.com/remotetask/remote-task/events/stores"
)

// Store is the log together with its projections.
type Store struct {
	*log.Log

	runner    *runner
	cache     cache
	indexing  sync.Mutex
	searching sync.Mutex
	// queries admits users' statements. Whoever holds all of it knows that none of them pins the WAL.
	queries *semaphore.Weighted
}

// New puts the built-in projections, and those of features, on an open log. It takes their tables as they are.
func New(l *log.Log, features ...Projection) *Store {
	return &Store{Log: l, runner: newRunner(l, features), queries: semaphore.NewWeighted(concurrentQueries)}
}

// Open opens the log in a data directory or at a PostgreSQL URL for writing. If a projection is missing, or of
// another version, all are rebuilt.
func Open(ctx context.Context, place string, features ...Projection) (*Store, error) {
	l, err := stores.Open(ctx, place)
	if err != nil {
		return nil, err
	}
	store := New(l, features...)
	store.cache.enabled = !l.Shared()
	if err := store.bringUpToDate(ctx); err != nil {
		_ = l.Close()
		return nil, err
	}
	return store, nil
}

// Write is an append.
type Write struct {
	log.Append
	// Before is the state that it continues, if the stream is a session's and has begun.
	Before *session.State
	// After has the state after each event. It may be left out, at the cost of folding them again.
	After []*session.State
	// Preconditions guard what the events were decided on, besides the streams.
	Preconditions []log.Precondition
}

// Append commits events, the blobs that they name, their projections and the cursors, all or none.
// stored, which may be nil, is the commit's Stored.
func (s *Store) Append(writes []Write, stored func(began time.Time), blobs ...string) error {
	commit := log.Commit{Blobs: blobs, Stored: stored}
	out := s.runner.newBatch(8)
	invalidates, emptiesIndex := false, false
	for i := range writes {
		w := &writes[i]
		kind := events.KindOf(w.Stream)
		if kind == events.UnknownKind && len(w.Events) > 0 {
			return fmt.Errorf("stream %.80q is of no known kind", w.Stream)
		}
		commit.Appends = append(commit.Appends, w.Append)
		commit.Preconditions = append(commit.Preconditions, w.Preconditions...)
		invalidates = invalidates || len(w.Events) > 0 && kind != events.SessionKind && kind != events.ScheduleKind && kind != events.RerunKind
		emptiesIndex = emptiesIndex || slices.ContainsFunc(w.Events, erasesDamaged)
		fold := streamFold{runner: s.runner, session: w.Before, stored: w.Before}
		for j := range w.Events {
			if len(w.After) == j {
				w.After = append(w.After, stateAfter(fold.session, &w.Events[j]))
			}
			fold.apply(out, &w.Events[j], w.After[j])
		}
		if err := fold.flush(out); err != nil {
			return err
		}
	}
	commit.Statements = out.statements
	if emptiesIndex {
		defer s.holdIndex()()
	}
	if invalidates {
		defer s.cache.invalidate()()
	}
	return s.Commit(commit)
}

// streamSeq is where an event is.
type streamSeq struct {
	Stream string `db:"stream_id"`
	Seq    int64
}

// Keyed returns the request that was made with an idempotency key, or nil.
func (s *Store) Keyed(key string) (*events.RequestKeyed, error) {
	var at streamSeq
	if found, err := s.Get(&at, `SELECT stream_id, seq FROM idempotency_keys CROSS JOIN events USING (stream_id, seq) WHERE key = ? ORDER BY position LIMIT 1`, key); !found {
		return nil, err
	}
	e, err := s.Event(at.Stream, at.Seq)
	if err != nil {
		return nil, err
	}
	keyed, _ := e.Data.(*events.RequestKeyed)
	return keyed, nil
}
