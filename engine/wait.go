package engine

import (
	"context"
	"time"

	"github.com/remotetask/remote-task/events/session"
	"github.com/remotetask/remote-task/projections"
)

// Status returns a session's status. With wait, it first gives a busy session that long to finish.
func (e *Engine) Status(ctx context.Context, id string, wait time.Duration) (status *session.Status, err error) {
	if wait <= 0 {
		return e.storedStatus(ctx, id)
	}
	watch := runWatch{engine: e, id: id, began: time.Now()}
	err = e.await(ctx, id, wait, func() (done bool, err error) {
		switch s := watch.look(); {
		case s == nil || !CallerOf(ctx).Sees(s.Owner):
			status, err = e.storedStatus(ctx, id)
		case s.Busy():
			status = nil
			return false, nil
		default:
			status = new(s.Status())
		}
		return err != nil || !status.Busy(), err
	})
	if status == nil && err == nil {
		return e.storedStatus(ctx, id)
	}
	return status, err
}

func (e *Engine) storedStatus(ctx context.Context, id string) (*session.Status, error) {
	status, err := e.store.Status(id)
	if err == nil && (status == nil || !CallerOf(ctx).Sees(status.Owner)) {
		return nil, noSession(id)
	}
	return status, err
}

// runWatch follows a running session without reading the store. The run's last state stays true after its driver has gone.
type runWatch struct {
	engine *Engine
	id     string
	began  time.Time
	looks  int
	run    *run
	seq    int64
}

// look returns a state that the session has had since the watch began, or a busy one whose end will wake the watcher.
// It returns nil if only the store can tell.
func (w *runWatch) look() *Session {
	e := w.engine
	e.mu.Lock()
	defer e.mu.Unlock()
	w.looks++
	current := e.runs[w.id]
	if current != nil {
		w.run = current
	}
	if w.run == nil || w.run.latest == nil {
		return nil
	}
	s := w.run.latest
	switch {
	case current == nil && (s.Seq <= w.seq || s.Phase() == session.Running):
		return nil
	case e.cluster.alone():
	case s.Busy():
		// Work in flight here ends with a wake-up. But a wake-up may be for another node's commit, which s lacks.
		if w.looks > 1 || !s.Begun() {
			return nil
		}
	case !w.run.currentAfter.After(w.began): // the caller may have seen another node's later commit
		return nil
	}
	w.seq = s.Seq
	return s
}

// Fate returns what has become of a prompt. With wait, it first gives the prompt that long to get its outcome.
func (e *Engine) Fate(ctx context.Context, id, messageID string, wait time.Duration) (fate *projections.Fate, err error) {
	err = e.await(ctx, id, wait, func() (bool, error) {
		status, err := e.storedStatus(ctx, id)
		if err != nil {
			return true, err
		}
		if fate, err = e.store.Fate(id, messageID); err == nil && fate == nil {
			err = Refuse(NotFound, "prompt-not-found", "the session has no prompt %.80q", messageID)
		}
		return err != nil || !status.Busy() || fate.State == projections.PromptDone || fate.State == projections.PromptDiscarded, err
	})
	return fate, err
}

// await calls look now and after each commit to stream, until it is satisfied, the time is up or ctx ends.
func (e *Engine) await(ctx context.Context, stream string, wait time.Duration, look func() (bool, error)) error {
	if wait <= 0 {
		_, err := look()
		return err
	}
	woken, stop := e.store.Watch(stream)
	defer stop()
	timeUp := time.NewTimer(wait)
	defer timeUp.Stop()
	for {
		if done, err := look(); done {
			return err
		}
		select {
		case <-woken:
		case <-timeUp.C:
			return nil
		case <-ctx.Done():
			return nil
		}
	}
}
