package sqlite

import (
	"context"
	"database/sql"
	"database/sql/driver"
	"errors"
	"fmt"
	"net/url"
	"strconv"
	"sync/atomic"

	"github.com/remotetask/remote-task/events"
	"github.com/remotetask/remote-task/events/log"
	"github.com/remotetask/remote-task/migrations"
)

// writerPragmas are set in this order, and read back, because SQLite ignores a pragma that it can't honour.
var writerPragmas = []struct{ name, value, readBack string }{
	{"fullfsync", "ON", "1"}, // on macOS, a plain fsync leaves the data in the drive's cache
	{"journal_mode", "WAL", "wal"},
	{"synchronous", "FULL", "2"},
	{"secure_delete", "ON", "1"},
	{"wal_autocheckpoint", "4000", "4000"},
	{"journal_size_limit", strconv.Itoa(keptWALBytes), strconv.Itoa(keptWALBytes)},
	{"cache_size", "-4000", "-4000"},
}

// writer owns SQLite's one write connection.
type writer struct {
	directConn
	guard   guard
	batches int
	// free returns the bytes that are free on the disk.
	free func() int64
	// committed, if set, is called after each transaction that commits.
	committed func()
	failing   atomic.Bool // from a failed commit until healthy finds room
}

func openWriter(ctx context.Context, path string) (*writer, error) {
	source := dsn(path, url.Values{"_pragma": {"synchronous(FULL)", "fullfsync(1)"}})
	db, err := sql.Open("sqlite", source)
	if err != nil {
		return nil, err
	}
	defer func() { _ = db.Close() }() // only the migrations use it
	conn, err := db.Driver().Open(source)
	if err != nil {
		return nil, err
	}
	w := &writer{directConn: directConn{conn: conn, prepared: map[string]directStatement{}}}
	w.free = func() int64 { return freeBytes(path) }
	if err := w.prepare(ctx, path, db); err != nil {
		return nil, errors.Join(err, w.close())
	}
	return w, nil
}

func (w *writer) prepare(ctx context.Context, path string, migrator *sql.DB) error {
	if err := w.setPragmas(); err != nil {
		return err
	}
	stamp, err := w.currentStamp()
	if err != nil {
		return err
	}
	if err := w.guard.watch(path, stamp); err != nil {
		return err
	}
	return migrations.SQLite.Up(ctx, migrator)
}

// close leaves the connection open if the files were replaced, or SQLite would copy the WAL into another database.
func (w *writer) close() error {
	if w.guard.database == nil {
		return w.directConn.close()
	}
	if err := w.guard.check(); errors.Is(err, errReplaced) {
		return err
	}
	return errors.Join(w.directConn.close(), w.guard.database.Close())
}

func (w *writer) setPragmas() error {
	// auto_vacuum takes effect only before the first page is written. Later it would begin a WAL that has no stamp.
	pages, err := w.value(`PRAGMA page_count`)
	if pages == int64(0) {
		err = w.exec(`PRAGMA auto_vacuum = INCREMENTAL`)
	}
	if err != nil {
		return err
	}
	for _, pragma := range writerPragmas {
		if err := w.exec("PRAGMA " + pragma.name + " = " + pragma.value); err != nil {
			return err
		}
		got, err := w.value("PRAGMA " + pragma.name)
		if err != nil {
			return err
		}
		if fmt.Sprint(got) != pragma.readBack {
			return fmt.Errorf("SQLite keeps %s at %v, not %s", pragma.name, got, pragma.value)
		}
	}
	return nil
}

func (w *writer) WriteBatch(batch []*log.Job) (rolledBack bool, err error) {
	err = w.transaction(func() error {
		for _, j := range batch {
			if j.Err = w.store(j.Commit); j.Err != nil && !errors.Is(j.Err, log.ErrConflict) {
				return j.Err
			}
		}
		return nil
	})
	err = classify(err)
	if len(batch) == 1 && errors.Is(err, log.ErrUnwritable) {
		w.failing.Store(true)
	}
	return true, err
}

func (w *writer) commit(work func() error) error {
	startsWAL, err := w.checkpoint("NOOP")
	if err != nil {
		return err
	}
	if err := w.exec(`BEGIN IMMEDIATE`); err != nil {
		return err
	}
	if startsWAL {
		err = w.restamp()
	}
	if err == nil {
		err = work()
	}
	if err == nil {
		err = w.exec(`COMMIT`)
	}
	if err != nil {
		_ = w.exec(`ROLLBACK`) // fails when SQLite has rolled back by itself
		return err
	}
	if w.committed != nil {
		w.committed()
	}
	return w.guard.check() // the files may have gone during the sync
}

func (w *writer) store(c *log.Commit) error {
	for _, a := range c.Appends {
		last, err := w.value(`SELECT coalesce(max(seq), 0) FROM events WHERE stream_id = ?`, a.Stream)
		if err != nil {
			return err
		}
		if last != a.Expect {
			return log.ErrConflict
		}
	}
	for _, content := range c.Blobs {
		if err := w.exec(`INSERT INTO blobs (hash, content) VALUES (?, ?)`, events.Digest([]byte(content)), content); err != nil {
			return err
		}
	}
	for _, a := range c.Appends {
		for i := range a.Events {
			if err := w.insert(a.Stream, &a.Events[i]); err != nil {
				return err
			}
		}
	}
	if err := w.execAll(c.Statements...); err != nil {
		return err
	}
	if err := w.noteErasure(c); err != nil {
		return err
	}
	return w.execAll(c.ErasureEdits()...)
}

// insert has OR FAIL, and calls no function such as nullif. Otherwise SQLite would copy each page that the statement
// changes, in case it had to undo the statement alone.
func (w *writer) insert(stream string, e *events.Event) error {
	var erasedDigest driver.Value
	if e.ErasedDigest != "" {
		erasedDigest = e.ErasedDigest
	}
	return w.exec(`INSERT OR FAIL INTO events (stream_id, seq, type, version, at, data, hash, erased_digest) VALUES (?, ?, ?, ?, ?, ?, ?, ?)`,
		stream, e.Seq, string(e.Type), int64(e.Version), e.At, string(e.JSON), e.Hash, erasedDigest)
}
