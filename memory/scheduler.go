package memory

import (
	"context"
	"slices"
	"sync"
	"time"
)

const (
	maxWorkers  = 32
	maxFailures = 10
	stopWait    = 45 * time.Second
)

// scheduler decides when sessions are distilled. It holds nothing that matters: the backlogs are in the log,
// and start finds them again.
type scheduler struct {
	memory  *Memory
	ctx     context.Context
	cancel  context.CancelFunc
	workers sync.WaitGroup

	mu     sync.Mutex
	jobs   map[string]*job
	queue  []*job
	active int
}

// job is a session that is queued, being distilled, or waiting on a timer.
type job struct {
	session  string
	stopped  bool
	running  bool
	again    bool // something was said while it ran
	failures int
	timer    *time.Timer
	done     chan struct{} // closed when it is neither queued nor running
}

func newScheduler(m *Memory) *scheduler {
	s := &scheduler{memory: m, jobs: map[string]*job{}}
	s.ctx, s.cancel = context.WithCancel(context.Background())
	return s
}

func (s *scheduler) start() {
	s.workers.Go(func() {
		for after := ""; s.ctx.Err() == nil; {
			ids, next, err := s.memory.store.Undistilled(after, s.memory.threshold())
			if err != nil {
				s.memory.config.Logger.Warn("can't look for sessions to distil", "error", err)
				select {
				case <-time.After(s.memory.config.RetryDelay):
				case <-s.ctx.Done():
				}
				continue
			}
			for _, id := range ids {
				s.schedule(id, false)
			}
			if after = next; after == "" {
				return
			}
		}
	})
}

func (s *scheduler) close() {
	s.mu.Lock()
	s.cancel()
	for _, j := range s.jobs {
		if j.timer != nil {
			j.timer.Stop()
		}
	}
	s.mu.Unlock()
	s.workers.Wait()
}

// schedule has a session looked at. A stop goes ahead of the queue, because a client waits for it.
func (s *scheduler) schedule(session string, stopped bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	j := s.jobs[session]
	switch {
	case j == nil:
		j = &job{session: session, stopped: stopped, done: make(chan struct{})}
		s.jobs[session] = j
		s.enqueue(j)
	case j.running:
		j.again, j.stopped = true, j.stopped || stopped
	case !stopped:
	case j.timer != nil:
		j.stopped = true
		s.expire(j)
	default:
		j.stopped = true
		s.queue = slices.DeleteFunc(s.queue, func(other *job) bool { return other == j })
		s.enqueue(j)
	}
}

// expire ends a job's wait on its timer.
func (s *scheduler) expire(j *job) {
	if j.timer != nil {
		j.timer.Stop()
		j.timer, j.done = nil, make(chan struct{})
		s.enqueue(j)
	}
}

func (s *scheduler) enqueue(j *job) {
	if j.stopped {
		s.queue = slices.Insert(s.queue, 0, j)
	} else {
		s.queue = append(s.queue, j)
	}
	if s.active < maxWorkers && s.ctx.Err() == nil {
		s.active++
		s.workers.Go(s.work)
	}
}

func (s *scheduler) work() {
	s.mu.Lock()
	defer s.mu.Unlock()
	for len(s.queue) > 0 && s.ctx.Err() == nil {
		j := s.queue[0]
		s.queue, j.running, j.again = s.queue[1:], true, false
		stopped := j.stopped
		s.mu.Unlock()
		wait, err := s.memory.distill(s.ctx, j.session, stopped)
		s.mu.Lock()
		j.running = false
		s.finish(j, wait, err)
	}
	s.active--
}

func (s *scheduler) finish(j *job, wait time.Duration, err error) {
	if err == nil {
		j.failures = 0
	} else if s.ctx.Err() == nil {
		s.memory.config.Logger.Warn("distilling failed, and will be tried again", "session", j.session, "error", err)
		// Past the limit it waits for the session's next turn, or for the next start.
		if j.failures++; j.failures <= maxFailures {
			wait = s.memory.config.RetryDelay << (j.failures - 1)
		}
	}
	if err == nil && j.again {
		s.enqueue(j)
		return
	}
	close(j.done)
	if wait == 0 || s.ctx.Err() != nil {
		delete(s.jobs, j.session)
		return
	}
	j.timer = time.AfterFunc(wait, func() {
		s.mu.Lock()
		defer s.mu.Unlock()
		s.expire(j)
	})
}

// Settle waits for the distilling that a stop has set off: 45 seconds at most, and not through retries.
func (m *Memory) Settle(ctx context.Context, session string) {
	s := m.distiller
	s.mu.Lock()
	j := s.jobs[session]
	if j == nil {
		s.mu.Unlock()
		return
	}
	done := j.done
	s.mu.Unlock()
	select {
	case <-done:
	case <-time.After(stopWait):
	case <-ctx.Done():
	case <-s.ctx.Done():
	}
}

// Backlog returns how many sessions are queued for distilling, being distilled, or held back by a timer.
func (m *Memory) Backlog() int {
	m.distiller.mu.Lock()
	defer m.distiller.mu.Unlock()
	return len(m.distiller.jobs)
}
