package events

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"sync/atomic"

	"github.com/remotetask/remote-task/migrations"
)

// batchesPerCheckpoint starts the WAL over before a light load has grown it far. A sync of blocks that the file
// already has takes a third of the time of one that extends it. A heavy load reaches wal_autocheckpoint first.
const batchesPerCheckpoint = 64

// writerPragmas are set in this order, and read back, because SQLite ignores a pragma that it can't honour.
var writerPragmas = []struct{ name, value, readBack string }{
	{"journal_mode", "WAL", "wal"},
	{"synchronous", "FULL", "2"},
	{"secure_delete", "ON", "1"},
	{"wal_autocheckpoint", "4000", "4000"},
	{"journal_size_limit", "33554432", "33554432"},
	{"cache_size", "-4000", "-4000"},
}

// writer owns SQLite's one write connection.
type writer struct {
	db       *sql.DB
	conn     *sql.Conn
	prepared map[string]*sql.Stmt
	batches  int
	failing  atomic.Bool // from a failed commit until healthy finds room
}

func openWriter(ctx context.Context, dsn string) (*writer, error) {
	db, err := sql.Open("sqlite", dsn)
	if err != nil {
		return nil, err
	}
	db.SetMaxOpenConns(1)
	w := &writer{db: db, prepared: map[string]*sql.Stmt{}}
	if err := w.setUp(ctx); err != nil {
		return nil, errors.Join(err, db.Close())
	}
	return w, nil
}

func (w *writer) setUp(ctx context.Context) (err error) {
	// This takes effect only before the first page is written.
	if _, err := w.db.ExecContext(ctx, `PRAGMA auto_vacuum = INCREMENTAL`); err != nil {
		return err
	}
	for _, pragma := range writerPragmas {
		var got string
		if _, err := w.db.ExecContext(ctx, "PRAGMA "+pragma.name+" = "+pragma.value); err != nil {
			return err
		}
		if err := w.db.QueryRowContext(ctx, "PRAGMA "+pragma.name).Scan(&got); err != nil {
			return err
		}
		if got != pragma.readBack {
			return fmt.Errorf("SQLite keeps %s at %s, not %s", pragma.name, got, pragma.value)
		}
	}
	if err := migrations.SQLite.Up(ctx, w.db); err != nil {
		return err
	}
	w.conn, err = w.db.Conn(ctx)
	return err
}

func (w *writer) write(batch []*job) (rolledBack bool, err error) {
	err = w.transaction(func() error {
		for _, j := range batch {
			if j.err = w.store(j.commit); j.err != nil && !errors.Is(j.err, ErrConflict) {
				return j.err
			}
		}
		return nil
	})
	if err == nil {
		return false, nil
	}
	if len(batch) == 1 {
		w.failing.Store(true)
	}
	return true, fmt.Errorf("%w: %w", ErrUnwritable, err)
}

func (w *writer) rest() {
	if w.batches++; w.batches%batchesPerCheckpoint == 0 {
		_ = w.exec(`PRAGMA wal_checkpoint(PASSIVE)`) // a later one does what this one couldn't
	}
}

func (w *writer) transaction(work func() error) error {
	if err := w.exec(`BEGIN IMMEDIATE`); err != nil {
		return err
	}
	err := work()
	if err == nil {
		err = w.exec(`COMMIT`)
	}
	if err != nil {
		_ = w.exec(`ROLLBACK`) // fails when SQLite has rolled back by itself
	}
	return err
}

func (w *writer) store(c *Commit) error {
	for _, a := range c.Appends {
		last, err := w.lastSeq(a.Stream)
		if err != nil {
			return err
		}
		if last != a.Expect {
			return ErrConflict
		}
	}
	for _, content := range c.Blobs {
		if err := w.exec(`INSERT INTO blobs (hash, content) VALUES (?, ?)`, Digest([]byte(content)), content); err != nil {
			return err
		}
	}
	for _, a := range c.Appends {
		for i := range a.Events {
			e := &a.Events[i]
			if err := w.exec(`INSERT OR FAIL INTO events (stream_id, seq, type, version, at, data, hash, erased_digest) VALUES (?, ?, ?, ?, ?, ?, ?, nullif(?, ''))`,
				a.Stream, e.Seq, string(e.Type), int64(e.Version), e.At, string(e.JSON), e.Hash, e.ErasedDigest); err != nil {
				return err
			}
		}
	}
	if err := w.execAll(c.Statements...); err != nil {
		return err
	}
	return w.execAll(c.blankings()...)
}

func (w *writer) lastSeq(stream string) (last int64, err error) {
	statement, err := w.statement(`SELECT coalesce(max(seq), 0) FROM events WHERE stream_id = ?`) //nolint:sqlclosecheck // cached
	if err != nil {
		return 0, err
	}
	err = statement.QueryRow(stream).Scan(&last)
	return last, err
}

func (w *writer) execAll(statements ...Statement) error {
	for _, s := range statements {
		if err := w.exec(s.SQL, s.Args...); err != nil {
			return err
		}
	}
	return nil
}

func (w *writer) exec(query string, args ...any) error {
	statement, err := w.statement(query) //nolint:sqlclosecheck // cached
	if err != nil {
		return err
	}
	_, err = statement.Exec(args...)
	return err
}

func (w *writer) statement(query string) (*sql.Stmt, error) {
	if cached, ok := w.prepared[query]; ok {
		return cached, nil
	}
	prepared, err := w.conn.PrepareContext(context.Background(), query)
	if err == nil {
		w.prepared[query] = prepared
	}
	return prepared, err
}

func (w *writer) close() error {
	var failures []error
	for _, statement := range w.prepared {
		failures = append(failures, statement.Close())
	}
	return errors.Join(append(failures, w.conn.Close(), w.db.Close())...)
}
