package events

import (
	"context"
	"database/sql"
	"errors"
	"strings"
)

// ErrLocked means that another process writes to the log, and must not.
var ErrLocked = errors.New("another remote-task process is using it")

// store is the seam between a log and its database. Queries are written once, in SQLite's spelling
// of what both databases understand.
type store interface {
	// read has into fill dest from one of the program's own queries.
	read(dest any, query string, args []any, into func(prepared querier, args []any) error) error
	// commit returns once c is on disk.
	commit(c *Commit) error
	exclusive(work func(Exec) error) error
	scrub() error
	healthy() error
	close() error
}

// querier is a query that lacks only its arguments.
type querier interface {
	Select(dest any, args ...any) error
	Get(dest any, args ...any) error
	Query(args ...any) (*sql.Rows, error)
}

// Log is the event log. In a data directory, any number of processes may read it, and one writes.
// In PostgreSQL, any number write.
type Log struct {
	store store
	// batches is nil when the log is open for reading only.
	batches *batches
	watchers
}

// IsURL reports whether the place of a log is a PostgreSQL database, and not a data directory.
func IsURL(place string) bool {
	scheme, _, found := strings.Cut(place, "://")
	return found && (scheme == "postgres" || scheme == "postgresql")
}

// Open opens the log in a data directory or at a PostgreSQL URL for writing, and creates or migrates it.
func Open(ctx context.Context, place string) (*Log, error) {
	if IsURL(place) {
		return openPostgres(ctx, place, (*postgres).openForWriting, (*postgres).refuseUnfinishedMove)
	}
	return openSQLite(ctx, place)
}

// OpenReadOnly opens an existing log, beside a running server or without one.
func OpenReadOnly(ctx context.Context, place string) (*Log, error) {
	if IsURL(place) {
		return openPostgres(ctx, place, (*postgres).needLog)
	}
	return openSQLiteReadOnly(ctx, place)
}

// Shared reports whether the log is in PostgreSQL, where other processes may write to it at any time.
func (l *Log) Shared() bool {
	_, shared := l.store.(*postgres)
	return shared
}

// Close finishes the commits that are waiting, and lets go of the database.
func (l *Log) Close() error {
	if l.batches != nil {
		l.batches.close()
	}
	return l.store.close()
}
