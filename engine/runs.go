package engine

import (
	"context"
	"time"

	"github.com/remotetask/remote-task/events/log"
	"github.com/remotetask/remote-task/events/session"
)

// run is a session's place among the running ones. Its fields are guarded by Engine.mu.
type run struct {
	id     string
	latest *Session // the newest committed state, once there has been a commit
	// latest was the newest state in the log at some moment after currentAfter, whatever other nodes have done.
	currentAfter time.Time
	work         *work
	woken        bool // something happened that the driver may not have seen
	// lease is the driver's own, and needs no lock.
	lease log.Lease
}

// work is I/O that a driver does between two commits: one model request, some tool calls, or slow context.
type work struct {
	// seq is the place of the event that began it.
	seq int64
	// wanted reports whether a later state still needs the work. If not, it is cancelled and its outcome is dropped.
	wanted func(*Session) bool
	// perform does the I/O. The function that it returns logs the outcome.
	perform func(ctx context.Context) func(*Tx, *Session)
	live    *Live

	ctx    context.Context
	cancel context.CancelFunc
}

// announced returns the work that the event at seq began, which is wanted for as long as that has no outcome.
func announced(seq int64, perform func(context.Context) func(*Tx, *Session)) *work {
	return &work{seq: seq, perform: perform, wanted: func(s *Session) bool { return s.InFlight(seq) }}
}

// running returns the state of a session that has a driver, so that the cache can't lose it.
func (e *Engine) running(id string) *Session {
	e.mu.Lock()
	defer e.mu.Unlock()
	if r := e.runs[id]; r != nil {
		return r.latest
	}
	return nil
}

// settle brings the drivers in line with a commit: it cancels work that the commit closed, and wakes
// a session that now has something to do.
func (e *Engine) settle(s *Session, committedAfter time.Time) {
	e.mu.Lock()
	defer e.mu.Unlock()
	r := e.runs[s.ID]
	switch {
	case r == nil && session.Next(s) != nil && !e.cluster.drivenElsewhere(s):
		e.wakeLocked(s.ID)
		if woken := e.runs[s.ID]; woken != nil {
			woken.latest, woken.currentAfter = s, committedAfter
		}
	case r != nil && (r.latest == nil || r.latest.Seq < s.Seq):
		r.latest, r.currentAfter = s, committedAfter
		if w := r.work; w != nil && s.Seq >= w.seq && !w.wanted(s) {
			w.cancel()
		}
	}
}

func (e *Engine) wake(id string) {
	e.mu.Lock()
	defer e.mu.Unlock()
	e.wakeLocked(id)
}

func (e *Engine) wakeLocked(id string) {
	if r := e.runs[id]; r != nil {
		r.woken = true
	} else if r := e.reserveLocked(id); r != nil {
		go e.drive(r, nil)
	} else if e.mayDrive && !e.enqueued[id] {
		e.enqueued[id], e.queue = true, append(e.queue, id)
	}
}

// reserve gives a place to a session that has none, if one is free. The caller must launch it.
func (e *Engine) reserve(id string) *run {
	e.mu.Lock()
	defer e.mu.Unlock()
	return e.reserveLocked(id)
}

func (e *Engine) reserveLocked(id string) *run {
	if !e.mayDrive || e.runs[id] != nil || len(e.runs) >= e.options.MaxRunningSessions || e.stopping.Err() != nil {
		return nil
	}
	e.runs[id] = &run{id: id}
	e.drivers.Add(1)
	return e.runs[id]
}

// launch starts the driver of a reserved run, on the work that its command committed. If the commit failed,
// the place is given back, unless another commit has since left something to do.
func (e *Engine) launch(r *run, committed bool) {
	e.mu.Lock()
	defer e.mu.Unlock()
	if !committed {
		e.assignLocked(r, nil)
		if r.latest == nil && !r.woken {
			e.releaseLocked(r)
			return
		}
	}
	go e.drive(r, r.work)
}

// assign makes w the run's work. That happens before the commit that announces w, so any later commit can cancel it.
func (e *Engine) assign(r *run, w *work) {
	e.mu.Lock()
	defer e.mu.Unlock()
	e.assignLocked(r, w)
}

func (e *Engine) assignLocked(r *run, w *work) {
	if r.work != nil {
		r.work.cancel()
	}
	r.work = w
	if w != nil {
		w.ctx, w.cancel = context.WithCancel(e.stopping)
	}
}

// retire gives up the run's place, unless something has happened since the driver saw seq. With wakeAt, a timer
// takes over. The timer is never stopped: waking a session that has nothing to do is harmless.
func (e *Engine) retire(r *run, seq, wakeAt int64) bool {
	e.mu.Lock()
	defer e.mu.Unlock()
	if (r.woken || r.latest != nil && r.latest.Seq > seq) && e.stopping.Err() == nil {
		r.woken = false
		return false
	}
	if wakeAt != 0 {
		id := r.id
		time.AfterFunc(time.UnixMilli(wakeAt).Sub(e.options.Now()), func() { e.wake(id) })
	}
	e.releaseLocked(r)
	return true
}

func (e *Engine) releaseLocked(r *run) {
	delete(e.runs, r.id)
	for len(e.queue) > 0 && len(e.runs) < e.options.MaxRunningSessions && e.stopping.Err() == nil {
		id := e.queue[0]
		e.queue = e.queue[1:]
		delete(e.enqueued, id)
		e.wakeLocked(id)
	}
	e.drivers.Done()
}
