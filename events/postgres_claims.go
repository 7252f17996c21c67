package events

import (
	"context"
	"sync"
	"time"

	"github.com/jackc/pgx/v5"
)

const claimInterval = 50 * time.Millisecond

// claims are advisory locks on a connection of their own, so they end with the process or with its lease.
type claims struct {
	mu     sync.Mutex
	conn   *pgx.Conn
	closed bool
}

// Claim waits until no other process does the work that name stands for, and keeps them from it until release.
// A lost connection ends a claim unnoticed, so the work must bear being done twice. In SQLite it is had at once.
func (l *Log) Claim(ctx context.Context, name string) (release func(), err error) {
	p, shared := l.store.(*postgres)
	if !shared {
		return func() {}, nil
	}
	return p.claim(ctx, name)
}

func (p *postgres) claim(ctx context.Context, name string) (release func(), err error) {
	for {
		conn, err := p.tryClaim(name)
		if err != nil {
			return nil, p.explain(err)
		}
		if conn != nil {
			return func() {
				p.claims.mu.Lock()
				defer p.claims.mu.Unlock()
				_, _ = askLock(conn, `pg_advisory_unlock`, name) // a failure closes the connection, which frees it too
			}, nil
		}
		if !pause(ctx, claimInterval) {
			return nil, ctx.Err()
		}
	}
}

// tryClaim returns the connection that now holds the lock, or nil.
func (p *postgres) tryClaim(name string) (_ *pgx.Conn, err error) {
	c := &p.claims
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.closed {
		return nil, errClosed
	}
	if c.conn == nil || c.conn.IsClosed() {
		if c.conn, err = pgx.ConnectConfig(context.Background(), p.config.ConnConfig); err != nil {
			return nil, err
		}
	}
	if got, err := askLock(c.conn, `pg_try_advisory_lock`, name); !got {
		return nil, err
	}
	return c.conn, nil
}

func askLock(conn *pgx.Conn, function, name string) (done bool, err error) {
	ctx, cancel := context.WithTimeout(context.Background(), connectPatience)
	defer cancel()
	if err = conn.QueryRow(ctx, `SELECT `+function+`(hashtextextended($1, 0))`, escape(name)).Scan(&done); err != nil {
		_ = conn.Close(ctx)
	}
	return done, err
}

func (c *claims) close() {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.closed = true; c.conn != nil {
		_ = c.conn.Close(context.Background())
	}
}

// pause reports whether the time passed before ctx ended.
func pause(ctx context.Context, length time.Duration) bool {
	select {
	case <-ctx.Done():
		return false
	case <-time.After(length):
		return true
	}
}
