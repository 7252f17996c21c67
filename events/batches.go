package events

import (
	"fmt"
	"runtime"
	"slices"
	"sync"
	"sync/atomic"
	"time"
)

const (
	maxBatch = 512
	// fairBatch is worth a sync by itself. Waiting for more would leave the cores nothing to do during it.
	fairBatch = 6
)

type job struct {
	commit *Commit
	alone  func() error // instead of commit
	err    error
	done   chan struct{}
}

// batcher is what a store does with the commits that are waiting.
type batcher interface {
	// write stores a batch in one transaction. A job that is refused before it has written anything gets its err, and costs
	// the others nothing. With an error, rolledBack says that nothing was stored, so that it is safe to try again.
	write(batch []*job) (rolledBack bool, err error)
	// rest is called between batches.
	rest()
}

// batches commits whatever is waiting as one transaction, with no timer: a batch is what arrived while
// the batch before it was being synced.
type batches struct {
	to       batcher
	observer atomic.Pointer[func(commits int, took time.Duration)]

	mu      sync.RWMutex // held for writing only to close jobs
	closed  bool
	jobs    chan *job
	stopped chan struct{}
}

func startBatches(to batcher) *batches {
	b := &batches{to: to, jobs: make(chan *job, maxBatch), stopped: make(chan struct{})}
	go b.run()
	return b
}

func (b *batches) submit(j *job) error {
	j.done = make(chan struct{})
	b.mu.RLock()
	if b.closed {
		b.mu.RUnlock()
		return fmt.Errorf("%w: it is closed", ErrUnwritable)
	}
	b.jobs <- j
	b.mu.RUnlock()
	<-j.done
	return j.err
}

func (b *batches) run() {
	defer close(b.stopped)
	var batch []*job
	for j := range b.jobs {
		if j.alone == nil {
			if batch = append(batch, j); len(b.jobs) == 0 && len(batch) < fairBatch {
				runtime.Gosched() // whoever is ready to run may be about to commit, and can then share this sync
			}
			if len(batch) < maxBatch && len(b.jobs) > 0 {
				continue
			}
		}
		b.commit(batch)
		clear(batch)
		batch = batch[:0]
		if j.alone != nil {
			j.err = j.alone()
			close(j.done)
		}
		b.to.rest()
	}
}

// commit stores a batch. If that fails, the jobs are tried one by one, and only those at fault fail.
func (b *batches) commit(batch []*job) {
	if len(batch) == 0 {
		return
	}
	began := time.Now()
	rolledBack, err := b.to.write(batch)
	if err != nil && rolledBack && len(batch) > 1 {
		for i := range batch {
			b.commit(batch[i : i+1])
		}
		return
	}
	if observe := b.observer.Load(); observe != nil && err == nil && slices.ContainsFunc(batch, func(j *job) bool { return j.err == nil }) {
		(*observe)(len(batch), time.Since(began))
	}
	for _, j := range batch {
		if err != nil {
			j.err = err
		}
		close(j.done)
	}
}

func (b *batches) close() {
	b.mu.Lock()
	defer b.mu.Unlock()
	if !b.closed {
		b.closed = true
		close(b.jobs)
	}
	<-b.stopped
}
