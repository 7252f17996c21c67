package engine

import (
	"context"
	"errors"
	"time"

	"github.com/remotetask/remote-task/events"
	"github.com/remotetask/remote-task/events/log"
	"github.com/remotetask/remote-task/projections"
)

// errCannotBegin says that a command is sound, but the work that it would begin is not.
var errCannotBegin = errors.New("the session can't begin in this commit")

// update is what the tries of one Update share.
type update struct {
	engine *Engine
	// lock is the key in Engine.locks that the update holds, and unlock releases it.
	lock   string
	unlock func()
	// fresh is set after a conflict, which makes the cache suspect.
	fresh bool
	// commitOnly keeps a command from beginning the session's work, after a try at that has failed.
	commitOnly bool
	fetched    []fetchedContext
}

// Update calls decide and commits what it emitted, again and again until no conflict is in the way.
// Updates about the same stream, or the same tree of sessions, take turns.
func (e *Engine) Update(ctx context.Context, about string, decide func(*Tx) error) error {
	if s := e.known(about); s != nil {
		about = s.Top() // or a commit that spans a busy tree would never get its turn
	}
	u := &update{engine: e, lock: about, unlock: e.locks.acquire(about)}
	defer func() { u.unlock() }()
	for {
		tx := &Tx{update: u, ctx: ctx, now: e.options.Now(), actor: CallerOf(ctx).Actor()}
		switch err := tx.run(decide); {
		case errors.Is(err, log.ErrConflict):
			u.fresh = true
		case errors.Is(err, errCannotBegin), tx.started != nil && leaseRefused(err):
			u.commitOnly = true
		default:
			return err
		}
	}
}

// unlocked lets other updates commit while do runs. If one changes what this update has read, its commit conflicts.
func (u *update) unlocked(do func()) {
	u.unlock()
	defer func() { u.unlock = u.engine.locks.acquire(u.lock) }()
	do()
}

// leaseRefused reports whether a commit failed only for the lease that it asked for. A command can do without one.
func leaseRefused(err error) bool {
	return errors.Is(err, log.ErrNotOwner) || errors.Is(err, log.ErrLapsed)
}

// updateSession is Update for one session that exists.
func (e *Engine) updateSession(ctx context.Context, id string, decide func(*Tx, *Session) error) error {
	return e.Update(ctx, id, func(tx *Tx) error {
		s, err := tx.Session(id)
		if err != nil {
			return err
		}
		return decide(tx, s)
	})
}

func (tx *Tx) run(decide func(*Tx) error) error {
	committed := false
	defer func() {
		if tx.started != nil {
			tx.engine.launch(tx.started, committed)
		}
	}()
	err := decide(tx)
	if err == nil {
		err = tx.err
	}
	tx.engine.cluster.prepare(tx)
	writes, wrote := make([]projections.Write, len(tx.streams)), false
	for i, stream := range tx.streams {
		writes[i] = stream.Write
		wrote = wrote || len(stream.Events) > 0 || stream.Lease != nil
	}
	if err != nil || !wrote {
		return tx.unlessStale(err)
	}
	if err := tx.putContents(); err != nil {
		return err
	}
	return tx.engine.store.Append(writes, func(began time.Time) {
		committed = true
		tx.publish(began)
	}, tx.blobs...)
}

// unlessStale returns verdict, or a conflict if it was reached on a state that the log had left behind.
func (tx *Tx) unlessStale(verdict error) error {
	for _, stream := range tx.streams {
		head, err := tx.engine.store.Head(stream.Stream)
		if err != nil {
			return err
		}
		if head.Seq != stream.Expect {
			return log.ErrConflict
		}
	}
	return verdict
}

func (tx *Tx) publish(began time.Time) {
	e := tx.engine
	for _, content := range tx.blobs {
		e.blobs.put(events.Digest([]byte(content)), content)
	}
	for _, stream := range tx.streams {
		if len(stream.Events) == 0 {
			continue
		}
		if stream.session != nil {
			e.states.put(stream.session)
			e.settle(stream.session, began)
		}
		for _, follower := range e.followers {
			follower.Committed(stream.Events)
		}
	}
}

// Unlocked runs something slow that doesn't use the Tx, and meanwhile lets other updates commit.
// If one changes what the Tx has read, the update is decided again.
func (tx *Tx) Unlocked(do func()) { tx.unlocked(do) }
