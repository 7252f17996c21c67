package engine

import (
	"context"
	"errors"
	"fmt"
	"runtime"
	"runtime/debug"
	"time"

	"github.com/remotetask/remote-task/events"
	"github.com/remotetask/remote-task/events/log"
	"github.com/remotetask/remote-task/events/session"
)

const (
	maxCrashes     = 3
	unwritableWait = 500 * time.Millisecond
)

// plan is where advance left a session: with work to do, or waiting, perhaps until wakeAt.
type plan struct {
	work   *work
	wakeAt int64
}

// drive is a running session's goroutine. It does a piece of work, then commits the outcome together with
// the events that announce the next piece.
func (e *Engine) drive(r *run, w *work) {
	growStack()
	for {
		record := func(*Tx, *Session) {}
		if w != nil {
			e.cluster.awaitLease(w.ctx) // a node that was frozen since the commit must begin nothing
		}
		if w != nil && w.ctx.Err() == nil {
			record = e.perform(w)
		}
		next, seq := e.proceed(r, record)
		w = next.work
		if w == nil && e.retire(r, seq, next.wakeAt) {
			return
		}
	}
}

// growStack takes now the 16 KiB that decoding a reply needs. Left to itself, the stack would double three times, and
// be copied when it is deepest.
//
//go:noinline
func growStack() {
	var frame [8 << 10]byte
	runtime.KeepAlive(&frame)
}

// perform does w, and returns the function that logs its outcome.
func (e *Engine) perform(w *work) func(*Tx, *Session) {
	var record func(*Tx, *Session)
	if err := e.contain(func() error { record = w.perform(w.ctx); return nil }); err != nil {
		record = func(tx *Tx, s *Session) { tx.failTurn(s, events.Failure, err.Error()) }
	}
	wanted := w.wanted
	return func(tx *Tx, s *Session) {
		if wanted(s) {
			record(tx, s)
		}
	}
}

// proceed commits an outcome and what follows from it. While the log can't be written it keeps the outcome
// and tries again. Any other error fails the session, so that it is never running with nobody working on it.
func (e *Engine) proceed(r *run, record func(*Tx, *Session)) (next plan, seq int64) {
	for faults, waiting := 0, false; ; {
		windingDown := e.stopping.Err() != nil
		err := e.contain(func() error {
			return e.updateEvenDamaged(context.WithoutCancel(e.stopping), r.id, func(tx *Tx, s *Session) (err error) {
				tx.ctx = e.stopping
				record(tx, s)
				next, err = tx.advance(s)
				seq = s.Seq
				tx.drive(r, next.work)
				return err
			})
		})
		if err == nil {
			return next, seq
		}
		e.assign(r, nil)
		if errors.Is(err, log.ErrNotOwner) {
			r.lease = log.Lease{}
			return plan{}, events.End
		}
		if windingDown {
			return plan{}, events.End
		}
		if e.stopping.Err() != nil {
			continue // the shutdown cut short what followed the outcome, which can still commit alone
		}
		unwritable := errors.Is(err, log.ErrUnwritable)
		if !unwritable || !waiting { // once for each wait: the server's log may be on the full disk too
			e.options.Logger.Error("a session can't go on", "session", r.id, "error", err)
		}
		switch waiting = unwritable; {
		case unwritable:
			select {
			case <-time.After(unwritableWait):
			case <-e.stopping.Done():
			}
		case faults == 0:
			faults, record = 1, thenFail(record, err)
		case faults == 1: // the outcome itself is at fault
			faults, record = 2, func(tx *Tx, s *Session) { tx.failTurn(s, events.Failure, err.Error()) }
		default:
			return plan{}, events.End
		}
	}
}

// thenFail keeps an outcome, and the turn that it completes, from a fault in what follows.
func thenFail(record func(*Tx, *Session), fault error) func(*Tx, *Session) {
	return func(tx *Tx, s *Session) {
		record(tx, s)
		if end, complete := session.Next(s).(session.EndTurn); complete {
			tx.endTurn(s, end.Reason)
		}
		tx.failTurn(s, events.Failure, fault.Error())
	}
}

// contain turns a panic into an error: one bad session must not stop the rest.
func (e *Engine) contain(do func() error) (err error) {
	defer func() {
		if cause := recover(); cause != nil {
			e.options.Logger.Error("panic", "cause", cause, "stack", string(debug.Stack()))
			err = fmt.Errorf("internal error: %v", cause)
		}
	}()
	return do()
}

// advance does what the session needs, for as long as that takes only events.
func (tx *Tx) advance(s *Session) (next plan, err error) {
	defer tx.ActAs("")() // the session's own steps are no part of the command that they commit with
	for next == (plan{}) && err == nil && tx.err == nil {
		action := session.Next(s)
		if tx.engine.stopping.Err() != nil {
			tx.windDown(s, action)
			break
		}
		switch a := action.(type) {
		case nil:
			return plan{}, nil
		case session.Recover:
			tx.interrupt(s, events.Crash)
		case session.StartTurn:
			next, err = tx.startTurn(s, a.Prompt)
		case session.Claim:
			next, err = tx.claim(s, a.Prompt)
		case session.RunTools:
			if step := (Step{Calls: a.Calls}); tx.mayTake(s, &step) {
				next, err = tx.runTools(s, step.Calls)
			}
		case session.Expire:
			if a.Wait.Deadline > tx.now.UnixMilli() {
				return plan{wakeAt: a.Wait.Deadline}, nil
			}
			tx.expire(s, a.Wait)
		case session.CallModel:
			if tx.mayTake(s, &Step{}) {
				next, err = tx.callModel(s, a)
			}
		case session.EndTurn:
			tx.endTurn(s, a.Reason)
		}
	}
	return next, err
}

// mayTake shows a step to the rules. It reports false if one of them has changed the session, so that the step is stale.
func (tx *Tx) mayTake(s *Session, step *Step) bool {
	seq := s.Seq
	for i := range tx.engine.features {
		if beforeStep := tx.engine.features[i].Rule.BeforeStep; beforeStep != nil {
			beforeStep(tx, s, step)
		}
		if s.Seq != seq || tx.err != nil {
			return false
		}
	}
	return true
}

// windDown is advance during a shutdown: it begins nothing.
func (tx *Tx) windDown(s *Session, action session.Action) {
	switch a := action.(type) {
	case session.Recover:
		tx.interrupt(s, events.Shutdown)
	case session.EndTurn:
		tx.endTurn(s, a.Reason)
	}
}

// begin adds the session's first steps to a command's commit, if it can have a place at once.
// That saves the turn a sync. Otherwise the commit wakes it.
func (tx *Tx) begin(s *Session) error {
	if tx.commitOnly || session.Next(s) == nil || tx.engine.cluster.drivenElsewhere(s) {
		return nil
	}
	tx.started = tx.engine.reserve(s.ID)
	if tx.started == nil {
		return nil
	}
	next, err := tx.advance(s)
	if err != nil {
		return errCannotBegin // the command is sound, so it commits alone and the driver meets the error
	}
	tx.drive(tx.started, next.work)
	return nil
}

// drive makes the Tx a commit of r's driver, which does w next.
func (tx *Tx) drive(r *run, w *work) {
	tx.engine.assign(r, w)
	tx.driver, tx.hasWork = r, w != nil
}

// interrupt logs that the work in flight has lost its process.
func (tx *Tx) interrupt(s *Session, cause events.Cause) {
	for _, call := range s.OpenCalls() {
		if call.StartSeq != 0 && !call.ReadOnly {
			tx.standIn(s, call, events.Unknown)
		}
	}
	tx.Emit(s.ID, &events.SessionInterrupted{Cause: cause})
	if s.Crashes >= maxCrashes {
		tx.failTurn(s, events.Interrupted, fmt.Sprintf("the server crashed %d times in a row while it worked on this turn", s.Crashes))
	}
}

// failTurn ends the turn, and the session waits for its next prompt.
func (tx *Tx) failTurn(s *Session, reason events.StopReason, message string) {
	if s.Phase() != session.Running {
		return
	}
	if !s.TurnOpen {
		// The fault lay in starting the turn. Its prompt is claimed all the same, or it would fail every later one too.
		tx.Emit(s.ID, &events.TurnStart{Turn: s.Turn + 1, Resumed: s.Unfinished})
		if len(s.Claimed) == 0 && len(s.Inbox) > 0 {
			tx.Emit(s.ID, &events.InboxClaimed{MessageID: s.Inbox[0].MessageID})
		}
	}
	tx.closeWork(s)
	tx.Emit(s.ID, &events.TurnEnd{Turn: s.Turn, StopReason: reason, Error: message})
}
