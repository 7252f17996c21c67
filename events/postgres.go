package events

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgxpool"
	"github.com/jmoiron/sqlx"
	"github.com/riverqueue/river"
)

const (
	connectPatience = 5 * time.Second
	// queryPatience ends a request to a database that has gone silent.
	queryPatience = 30 * time.Second
	// applicationPrefix and a node's id name its connections, so that another node can end them.
	applicationPrefix = "remote-task "
)

// postgres is the store that nodes share.
type postgres struct {
	url    string
	id     string
	config *pgxpool.Config
	pool   *pgxpool.Pool
	db     *sqlx.DB // over pool

	// batches and jobs are nil when it is open for reading only.
	batches *batches
	jobs    *river.Client[pgx.Tx]
	node    atomic.Pointer[Node]
	claims  claims

	// pinned is a snapshot's connection, which then takes every query.
	pinned  *sqlx.Conn
	pinning sync.Mutex
}

func (p *postgres) read(dest any, query string, args []any, into func(querier, []any) error) error {
	bound := boundQuery{ctx: context.Background(), db: p.db}
	bound.sql, args = translate(query, args)
	if p.pinned != nil {
		p.pinning.Lock()
		defer p.pinning.Unlock()
		bound.db = p.pinned
	} else {
		var cancel context.CancelFunc
		bound.ctx, cancel = context.WithTimeout(bound.ctx, queryPatience)
		defer cancel()
	}
	err := into(bound, args)
	if err != nil && !errors.Is(err, sql.ErrNoRows) {
		return p.explain(err)
	}
	unescapeAll(dest)
	return err
}

// boundQuery is a querier. pgx prepares and caches statements by itself.
type boundQuery struct {
	ctx context.Context
	db  sqlx.QueryerContext
	sql string
}

func (q boundQuery) Select(dest any, args ...any) error {
	return sqlx.SelectContext(q.ctx, q.db, dest, q.sql, args...)
}

func (q boundQuery) Get(dest any, args ...any) error {
	return sqlx.GetContext(q.ctx, q.db, dest, q.sql, args...)
}

func (q boundQuery) Query(args ...any) (*sql.Rows, error) {
	return q.db.QueryContext(q.ctx, q.sql, args...) //nolint:sqlclosecheck // the caller's to close
}

// passingFaults are the classes of SQLSTATE that say nothing against the request: a lost connection, a standby,
// a login, a deadlock, a full disk, a lock, a shutdown and an I/O error.
var passingFaults = []string{"08", "25", "28", "3D", "40", "53", "55", "57", "58"}

// explain makes an ErrUnwritable of an error that may pass. Anyone may ask for the health, so the address stays out.
func (p *postgres) explain(err error) error {
	if err == nil {
		return nil
	}
	if refusal, ok := errors.AsType[*pgconn.PgError](err); ok {
		if !slices.Contains(passingFaults, refusal.Code[:2]) {
			return err
		}
		if refusal.SeverityUnlocalized == "ERROR" {
			return fmt.Errorf("%w: PostgreSQL: %s", ErrUnwritable, refusal.Message)
		}
	}
	p.pool.Reset() // the other connections are likely to have gone the same way
	return &unreachable{err}
}

type unreachable struct{ cause error }

func (u *unreachable) Error() string {
	if errors.Is(u.cause, context.DeadlineExceeded) {
		return ErrUnwritable.Error() + ": PostgreSQL did not answer in time"
	}
	return ErrUnwritable.Error() + ": PostgreSQL can't be reached"
}

func (u *unreachable) Unwrap() []error { return []error{ErrUnwritable, u.cause} }

func (p *postgres) healthy() error {
	ctx, cancel := context.WithTimeout(context.Background(), connectPatience)
	defer cancel()
	if err := p.pool.Ping(ctx); err != nil {
		return p.explain(err)
	}
	if p.lapsed() {
		return ErrLapsed
	}
	return nil
}

// lapsed reports whether this is a node that the others may have given up on.
func (p *postgres) lapsed() bool {
	n := p.node.Load()
	return n != nil && !n.alive()
}

// scrub frees the erased rows for reuse. Only VACUUM FULL would overwrite them, and that would stop every node.
func (p *postgres) scrub() error {
	if p.node.Load() == nil { // its commits have told no node, and they have files to remove
		if err := p.notify(context.Background(), Notice{Erased: true}); err != nil {
			return p.explain(err)
		}
	}
	_, err := p.pool.Exec(context.Background(), `VACUUM (SKIP_LOCKED, INDEX_CLEANUP ON) events, sessions, memory, memory_text, transcript_text, vectors`)
	return p.explain(err)
}

func (p *postgres) close() error {
	if p.pool == nil {
		return nil
	}
	if n := p.node.Swap(nil); n != nil {
		n.leave()
	}
	p.claims.close()
	var err error
	if p.pinned != nil {
		err = p.pinned.Close()
	}
	err = errors.Join(err, p.db.Close())
	p.pool.Close()
	return err
}
