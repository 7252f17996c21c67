package events

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"runtime"
	"sync"
	"sync/atomic"
	"time"

	"github.com/remotetask/remote-task/migrations"
)

const (
	maxBatch = 512
	// batchesPerCheckpoint starts the WAL over before a light load has grown it far. A sync of blocks that the file
	// already has takes a third of the time of one that extends it. A heavy load reaches wal_autocheckpoint first.
	batchesPerCheckpoint = 64
)

// writerPragmas are set in this order, and read back, because SQLite ignores a pragma that it can't honour.
var writerPragmas = []struct{ name, value, readBack string }{
	{"journal_mode", "WAL", "wal"},
	{"synchronous", "FULL", "2"},
	{"secure_delete", "ON", "1"},
	{"wal_autocheckpoint", "4000", "4000"},
	{"journal_size_limit", "33554432", "33554432"},
	{"cache_size", "-4000", "-4000"},
}

type job struct {
	commit Commit
	alone  func(*writer) error // instead of commit
	err    error
	done   chan struct{}
}

// writer owns the one write connection. It commits whatever is waiting as one transaction, with no timer:
// a batch is what arrived while the batch before it was being synced.
type writer struct {
	db       *sql.DB
	conn     *sql.Conn
	prepared map[string]*sql.Stmt
	failing  atomic.Bool // from a failed commit until Healthy finds room
	observer atomic.Pointer[func(commits int, took time.Duration)]

	mu      sync.RWMutex // held for writing only to close jobs
	closed  bool
	jobs    chan *job
	stopped chan struct{}
}

func openWriter(ctx context.Context, dsn string) (*writer, error) {
	db, err := sql.Open("sqlite", dsn)
	if err != nil {
		return nil, err
	}
	db.SetMaxOpenConns(1)
	w := &writer{db: db, prepared: map[string]*sql.Stmt{}, jobs: make(chan *job, maxBatch), stopped: make(chan struct{})}
	if err := w.setUp(ctx); err != nil {
		return nil, errors.Join(err, db.Close())
	}
	go w.run()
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
	if err := migrations.Up(ctx, w.db); err != nil {
		return err
	}
	w.conn, err = w.db.Conn(ctx)
	return err
}

func (w *writer) submit(j *job) error {
	j.done = make(chan struct{})
	w.mu.RLock()
	if w.closed {
		w.mu.RUnlock()
		return fmt.Errorf("%w: it is closed", ErrUnwritable)
	}
	w.jobs <- j
	w.mu.RUnlock()
	<-j.done
	return j.err
}

func (w *writer) run() {
	defer close(w.stopped)
	var batch []*job
	batches := 0
	for j := range w.jobs {
		if j.alone == nil {
			if batch = append(batch, j); len(w.jobs) == 0 {
				runtime.Gosched() // whoever is ready to run may be about to commit, and can then share this sync
			}
			if len(batch) < maxBatch && len(w.jobs) > 0 {
				continue
			}
		}
		w.commit(batch)
		clear(batch)
		batch = batch[:0]
		if j.alone != nil {
			j.err = j.alone(w)
			close(j.done)
		}
		if batches++; batches%batchesPerCheckpoint == 0 {
			_ = w.exec(`PRAGMA wal_checkpoint(PASSIVE)`) // a later one does what this one couldn't
		}
	}
}

// commit stores a batch. A conflict is found before its job has written anything, so it costs the others
// nothing. After any other error the jobs are tried one by one, and only those at fault fail.
func (w *writer) commit(batch []*job) {
	if len(batch) == 0 {
		return
	}
	stored, began := false, time.Now()
	err := w.transaction(func() error {
		for _, j := range batch {
			if j.err = w.store(&j.commit); j.err != nil && !errors.Is(j.err, ErrConflict) {
				return j.err
			}
			stored = stored || j.err == nil
		}
		return nil
	})
	if err != nil && len(batch) > 1 {
		for i := range batch {
			w.commit(batch[i : i+1])
		}
		return
	}
	if observe := w.observer.Load(); observe != nil && err == nil && stored {
		(*observe)(len(batch), time.Since(began))
	}
	if err != nil {
		w.failing.Store(true)
	}
	for _, j := range batch {
		if err != nil {
			j.err = fmt.Errorf("%w: %w", ErrUnwritable, err)
		}
		close(j.done)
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
	// Blanking comes last, so that a projection can still read what it has to forget.
	for _, a := range c.Appends {
		for i := range a.Events {
			if err := w.blank(a.Stream, &a.Events[i]); err != nil {
				return err
			}
		}
	}
	return nil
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
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.closed {
		return nil
	}
	w.closed = true
	close(w.jobs)
	<-w.stopped
	var failures []error
	for _, statement := range w.prepared {
		failures = append(failures, statement.Close())
	}
	return errors.Join(append(failures, w.conn.Close(), w.db.Close())...)
}
