package events

import (
	"context"
	"errors"
	"fmt"
	"net/url"

	"github.com/jmoiron/sqlx"
)

// Snapshot is a log as it was at one moment, whatever a server writes meanwhile. While it is open the WAL
// can't shrink, and an erasure can't finish.
//
// It is one connection, whose main database is an empty scratch file that SQLite unlinks at once. The real
// one is attached, read-only, as "log". So a table's bare name means the stored table until the scratch has its own.
type Snapshot struct {
	*Log
}

// OpenSnapshot opens an existing log, beside a running server or without one.
func OpenSnapshot(ctx context.Context, dir string) (*Snapshot, error) {
	checked, err := OpenReadOnly(ctx, dir)
	if err != nil {
		return nil, err
	}
	if err := checked.Close(); err != nil {
		return nil, err
	}
	s := &Snapshot{&Log{dir: dir}}
	if s.reads, err = sqlx.Open("sqlite", "file:?_pragma=busy_timeout(10000)&_pragma=journal_mode(OFF)&_pragma=cache_size(-16000)"); err != nil {
		return nil, err
	}
	s.readers = startReaders(1)
	s.reads.SetMaxOpenConns(1)
	err = s.Scratch(
		Statement{SQL: `ATTACH ? AS log`, Args: []any{s.dsn(url.Values{"mode": {"ro"}})}},
		Statement{SQL: `BEGIN`},
		Statement{SQL: `SELECT max(position) FROM log.events`},
	)
	if err != nil {
		return nil, errors.Join(fmt.Errorf("data directory %s: %w", dir, err), s.Close())
	}
	return s, nil
}

// Scratch is an Exec that can write only to the scratch database.
func (s *Snapshot) Scratch(statements ...Statement) error {
	for _, statement := range statements {
		prepared, err := s.statement(statement.SQL) //nolint:sqlclosecheck // cached until the log closes
		if err != nil {
			return err
		}
		if _, err := prepared.Exec(statement.Args...); err != nil {
			return err
		}
	}
	return nil
}

// CopyTo writes a consistent copy of the database to an empty file, named by its absolute path.
func (l *Log) CopyTo(ctx context.Context, path string) error {
	// The read pool is query_only, which forbids this.
	db, err := sqlx.Open("sqlite", l.dsn(url.Values{"mode": {"ro"}}))
	if err != nil {
		return err
	}
	_, err = db.ExecContext(ctx, `VACUUM INTO ?`, path)
	return errors.Join(err, db.Close())
}
