package projections

import (
	"context"
	"errors"
	"os"
	"sync"
	"time"

	"golang.org/x/sync/semaphore"

	"github.com/remotetask/remote-task/projections/query"
)

const (
	concurrentQueries = 2
	// longWAL is twice the size that SQLite cuts the WAL back to, each time that it can start it over.
	longWAL = 64 << 20
)

var queryLimits = query.Limits{Time: 5 * time.Second, Rows: 10_000, Bytes: 8 << 20}

// ErrQueriesBusy means that other users' statements held every place for as long as one may run.
var ErrQueriesBusy = errors.New("too many SQL statements are running: try again")

// queryPlaces admits users' statements. Whoever holds every place knows that none of them pins the WAL.
type queryPlaces struct {
	once   sync.Once
	places *semaphore.Weighted
}

func (q *queryPlaces) take(ctx context.Context, n int64) (release func(), err error) {
	q.once.Do(func() { q.places = semaphore.NewWeighted(concurrentQueries) })
	return func() { q.places.Release(n) }, q.places.Acquire(ctx, n)
}

// Query runs a user's statement, within the server's limits.
func (s *Store) Query(ctx context.Context, req query.Request) (*query.Result, error) {
	// Statements that always overlap would never let the WAL start over, so with a long one they take turns.
	places := int64(1)
	if wal, err := os.Stat(s.Path() + "-wal"); !s.Shared() && err == nil && wal.Size() > longWAL {
		places = concurrentQueries
	}
	waiting, cancel := context.WithTimeoutCause(ctx, queryLimits.Time+time.Second, ErrQueriesBusy)
	defer cancel()
	release, err := s.queries.take(waiting, places)
	if err != nil {
		return nil, context.Cause(waiting)
	}
	defer release()
	if places > 1 {
		_ = s.Checkpoint() // a full disk must not keep anyone from reading
	}
	return query.Run(ctx, s.Path(), req, queryLimits)
}
