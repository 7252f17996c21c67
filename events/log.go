package events

import (
	"context"
	"errors"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"sync"
	"syscall"

	"github.com/jmoiron/sqlx"
	"modernc.org/sqlite"

	"github.com/remotetask/remote-task/migrations"
)

// FileName is the database's name in the data directory.
const FileName = "remote-task.db"

const readConnections = 4

// ErrLocked means that another process writes to the data directory.
var ErrLocked = errors.New("another remote-task process is using it")

// Log is the event log in one data directory. Any number of processes may read it, and one writes.
type Log struct {
	dir      string
	lock     *os.File
	writer   *writer // nil when the log is open for reading only
	reads    *sqlx.DB
	readers  *readers
	prepared sync.Map // query -> *sqlx.Stmt
	watchers
}

// Open takes the data directory for writing, and creates or migrates its database.
func Open(ctx context.Context, dir string) (*Log, error) {
	log := &Log{dir: dir}
	if err := log.openForWriting(ctx); err != nil {
		return nil, errors.Join(fmt.Errorf("data directory %s: %w", dir, err), log.Close())
	}
	return log, nil
}

// OpenReadOnly opens an existing log, beside a running server or without one.
func OpenReadOnly(ctx context.Context, dir string) (*Log, error) {
	log := &Log{dir: dir}
	if _, err := os.Stat(log.Path()); err != nil {
		return nil, fmt.Errorf("data directory %s has no database: %w", dir, err)
	}
	if err := log.openReads(ctx); err != nil {
		return nil, errors.Join(fmt.Errorf("data directory %s: %w", dir, err), log.Close())
	}
	return log, nil
}

// Path returns the database's path.
func (l *Log) Path() string { return filepath.Join(l.dir, FileName) }

func (l *Log) openForWriting(ctx context.Context) (err error) {
	if err := os.MkdirAll(l.dir, 0o700); err != nil {
		return err
	}
	if l.lock, err = os.Open(l.dir); err != nil {
		return err
	}
	if err := syscall.Flock(int(l.lock.Fd()), syscall.LOCK_EX|syscall.LOCK_NB); errors.Is(err, syscall.EWOULDBLOCK) {
		return ErrLocked
	} else if err != nil {
		return err
	}
	// SQLite gives the WAL and its index the mode of the database, so making it first keeps all three private.
	if file, err := os.OpenFile(l.Path(), os.O_CREATE|os.O_EXCL, 0o600); err == nil {
		if err := file.Close(); err != nil {
			return err
		}
	} else if !errors.Is(err, os.ErrExist) {
		return err
	}
	if err := l.openReads(ctx); err != nil {
		return err
	}
	if err := os.Chmod(l.Path(), 0o600); err != nil {
		return err
	}
	// fdatasync is as durable as fsync, and skips the timestamps. Where there is none, SQLite keeps fsync.
	_, _ = sqlite.Fdatasync(true)
	l.writer, err = openWriter(ctx, l.dsn(url.Values{}))
	return err
}

func (l *Log) openReads(ctx context.Context) (err error) {
	if l.reads, err = sqlx.Open("sqlite", l.dsn(url.Values{"_pragma": {"query_only(1)"}})); err != nil {
		return err
	}
	l.readers = startReaders(readConnections)
	l.reads.SetMaxOpenConns(readConnections)
	l.reads.SetMaxIdleConns(readConnections)
	if err := migrations.Check(ctx, l.reads.DB); err != nil {
		return fmt.Errorf("%s: %w", FileName, err)
	}
	return nil
}

func (l *Log) dsn(options url.Values) string {
	options.Add("_pragma", "busy_timeout(10000)")
	return "file:" + (&url.URL{Path: l.Path()}).EscapedPath() + "?" + options.Encode()
}

// Close finishes the commits that are waiting, and releases the data directory.
func (l *Log) Close() error {
	var failures []error
	if l.reads != nil {
		l.readers.close()
		failures = append(failures, l.reads.Close())
	}
	if l.writer != nil {
		failures = append(failures, l.writer.close())
	}
	if l.lock != nil {
		failures = append(failures, l.lock.Close())
	}
	return errors.Join(failures...)
}
