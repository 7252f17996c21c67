package events

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"time"
)

const healthyRoom = 1 << 20

// ErrConflict means that a stream has moved past the sequence number that an append expected.
var ErrConflict = errors.New("the stream has changed since it was read")

// ErrUnwritable wraps the cause of a commit that the database could not take, such as a full disk.
var ErrUnwritable = errors.New("the event log can't be written")

// Append adds Events to a stream whose last sequence number is Expect (0 while it is empty).
// Without events it only requires that the stream has not changed.
type Append struct {
	Stream string
	Expect int64
	Events []Event
}

// Statement is a change to a projection, to be made in the commit of the events that cause it.
type Statement struct {
	SQL  string
	Args []any
}

// Commit is stored whole or not at all.
type Commit struct {
	Appends    []Append
	Blobs      []string
	Statements []Statement
	// Stored, if set, is called once the commit is on disk, before any reader is woken.
	Stored func()
}

// Commit returns once c is on disk. It takes no context, because a write that was cancelled may
// have committed all the same.
func (l *Log) Commit(c Commit) error {
	if err := l.submit(&job{commit: c}); err != nil {
		return err
	}
	if c.Stored != nil {
		c.Stored()
	}
	for _, a := range c.Appends {
		if len(a.Events) > 0 {
			l.wake(a.Stream)
		}
	}
	return nil
}

// Exec runs statements on the write connection.
type Exec func(statements ...Statement) error

// Exclusive runs work in one transaction of its own, while every commit waits.
func (l *Log) Exclusive(work func(Exec) error) error {
	return l.submit(&job{alone: func(w *writer) error {
		return w.transaction(func() error { return work(w.execAll) })
	}})
}

// Healthy returns nil if the log can be written. After a failed commit, it tries a write to find out.
func (l *Log) Healthy() error {
	if l.writer != nil && !l.writer.failing.Load() {
		return nil
	}
	if err := l.Commit(Commit{Statements: []Statement{{SQL: `PRAGMA user_version = 0`}}}); err != nil {
		return err
	}
	if err := l.findRoom(); err != nil {
		return fmt.Errorf("%w: %w", ErrUnwritable, err)
	}
	l.writer.failing.Store(false)
	return nil
}

// findRoom tries the disk itself. On a full one, a small commit still fits in the space that a failed one left in the WAL.
func (l *Log) findRoom() error {
	file, err := os.CreateTemp(l.dir, "room")
	if err == nil {
		err = os.Remove(file.Name())
		_, writing := file.Write(make([]byte, healthyRoom))
		err = cmp.Or(err, writing, file.Close())
	}
	if failure, ok := errors.AsType[*os.PathError](err); ok {
		return failure.Err // anyone may ask for the health, so the path stays out
	}
	return err
}

// ObserveBatches has observe told of each batch of commits that is synced. It must not block.
func (l *Log) ObserveBatches(observe func(commits int, took time.Duration)) {
	if l.writer != nil {
		l.writer.observer.Store(&observe)
	}
}

func (l *Log) submit(j *job) error {
	if l.writer == nil {
		return fmt.Errorf("%w: it is open for reading only", ErrUnwritable)
	}
	return l.writer.submit(j)
}
