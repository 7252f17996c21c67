package log

import (
	"errors"
	"fmt"
	"time"

	"github.com/remotetask/remote-task/events"
)

var (
	// ErrLocked means that another process writes to the log, and must not.
	ErrLocked = errors.New("another remote-task process is using it")
	// ErrClosed is what a read gets after Close.
	ErrClosed = errors.New("the event log is closed")
	// ErrConflict means that a stream has moved past the sequence number that an append expected.
	ErrConflict = errors.New("the stream has changed since it was read")
	// ErrUnwritable wraps a cause that may pass, such as a full disk or a database that can't be reached.
	ErrUnwritable = errors.New("the event log can't be written")
	// ErrRefused wraps the database's objection to a statement. Trying the same one again would not help.
	ErrRefused = errors.New("the database refused a statement")
	// ErrNotOwner means that a session's lease is another node's, or has been lost.
	ErrNotOwner = errors.New("this node does not own the session")
	// ErrLapsed is the ErrUnwritable of a node that may drive no session until it has renewed its own lease.
	ErrLapsed = fmt.Errorf("%w: this node's lease has run out", ErrUnwritable)

	errReadOnly = fmt.Errorf("%w: it is open for reading only", ErrUnwritable)
)

// Append adds Events to a stream whose last sequence number is Expect (0 while it is empty).
// Without events it only requires that the stream has not changed.
type Append struct {
	Stream string
	Expect int64
	Events []events.Event

	// Lease is set on a driver's appends to a shared log.
	Lease *Lease
	// Wake, in a shared log, adds a job for the session to the commit, unless that leaves it with an owner.
	Wake bool
}

// Lease is a driver's hold on a session. The commit must find the session at Epoch or, if that is 0, free.
// It sets Epoch to what the next one must find.
type Lease struct {
	Epoch int64
	// Keep holds the session after the commit. Otherwise the commit frees it.
	Keep bool
}

// Statement is a change to a projection, to be made in the commit of the events that cause it.
type Statement struct {
	SQL  string
	Args []any
}

// Precondition is a query that must find no row, or the commit conflicts. While it runs, no other node commits to the
// stream named Lock, or with a precondition of that name. It guards only against other nodes, so SQLite leaves it out.
type Precondition struct {
	Lock string
	Statement
}

// Commit is stored whole or not at all.
type Commit struct {
	Appends       []Append
	Blobs         []string
	Statements    []Statement
	Preconditions []Precondition
	// Stored, if set, is called once the commit is on disk, before any reader is woken. The commit took effect after began.
	Stored func(began time.Time)

	began time.Time
}

// Commit returns once c is on disk. It takes no context, because a write that was cancelled may
// have committed all the same.
func (l *Log) Commit(c Commit) error {
	if l.batches == nil {
		return errReadOnly
	}
	if err := l.store.Commit(&c); err != nil {
		return err
	}
	if c.Stored != nil {
		c.Stored(c.began)
	}
	for _, a := range c.Appends {
		if len(a.Events) > 0 {
			l.Wake(a.Stream)
		}
	}
	return nil
}

// Exec runs statements in a transaction.
type Exec func(statements ...Statement) error

// Exclusive runs work in one transaction of its own, while every commit waits.
func (l *Log) Exclusive(work func(Exec) error) error {
	if l.batches == nil {
		return errReadOnly
	}
	return l.store.Exclusive(work)
}

// Scrub removes what it can of erased data from the database's files: from SQLite's, every trace.
// tables are those besides events that may hold any.
func (l *Log) Scrub(tables ...string) error {
	if l.batches == nil {
		return errReadOnly
	}
	return l.store.Scrub(tables)
}

// Healthy returns nil if the log can be written.
func (l *Log) Healthy() error {
	if l.batches == nil {
		return errReadOnly
	}
	return l.store.Healthy()
}

// ObserveBatches has observe told of each batch of commits that is synced. It must not block.
func (l *Log) ObserveBatches(observe func(commits int, took time.Duration)) {
	if l.batches != nil {
		l.batches.observer.Store(&observe)
	}
}

// ErasureEdits returns the one edit that the log allows, for each erasure in c. The digest stays, so the chain can still
// be checked. They come last in the commit, so that a projection can still read what it has to forget.
func (c *Commit) ErasureEdits() (edits []Statement) {
	const blanking = `UPDATE events SET erased_digest = event_digest(CAST(data AS BLOB)), data = '{}' WHERE erased_digest IS NULL AND stream_id = ? AND `
	for _, a := range c.Appends {
		for i := range a.Events {
			if a.Events[i].ErasesStream() {
				edits = append(edits, Statement{SQL: blanking + `seq < ?`, Args: []any{a.Stream, a.Events[i].Seq}}, releaseHolds(a.Stream), askForSweep(a.Stream))
			}
			for _, seq := range a.Events[i].ErasedSeqs() {
				edits = append(edits, Statement{SQL: blanking + `seq = ?`, Args: []any{a.Stream, seq}})
			}
		}
	}
	return edits
}
