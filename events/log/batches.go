package log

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
	fairBatch = 12
)

// Job is a commit that waits for its batch.
type Job struct {
	Commit *Commit
	Err    error
	alone  func() error // instead of Commit
	done   chan struct{}
}

// BatchWriter is what a store does with the commits that are waiting.
type BatchWriter interface {
	// WriteBatch stores a batch in one transaction. A job that is refused before it has written anything gets its Err, and
	// costs the others nothing. With an error, rolledBack says that nothing was stored, so that it is safe to try again.
	WriteBatch(batch []*Job) (rolledBack bool, err error)
	// AfterBatch is called between batches.
	AfterBatch()
}

// Batches commits whatever is waiting as one transaction, with no timer: a batch is what arrived while
// the batch before it was being synced.
type Batches struct {
	to       BatchWriter
	observer atomic.Pointer[func(commits int, took time.Duration)]

	mu      sync.RWMutex // held for writing only to close jobs
	closed  bool
	jobs    chan *Job
	stopped chan struct{}
}

// StartBatches starts the goroutine that writes. Closing the Log that is given the result ends it.
func StartBatches(to BatchWriter) *Batches {
	b := &Batches{to: to, jobs: make(chan *Job, maxBatch), stopped: make(chan struct{})}
	go b.run()
	return b
}

// Commit returns once c has been stored or refused.
func (b *Batches) Commit(c *Commit) error { return b.submit(&Job{Commit: c}) }

// Between runs work between two batches.
func (b *Batches) Between(work func() error) error { return b.submit(&Job{alone: work}) }

func (b *Batches) submit(j *Job) error {
	j.done = make(chan struct{})
	b.mu.RLock()
	if b.closed {
		b.mu.RUnlock()
		return fmt.Errorf("%w: it is closed", ErrUnwritable)
	}
	b.jobs <- j
	b.mu.RUnlock()
	<-j.done
	return j.Err
}

func (b *Batches) run() {
	defer close(b.stopped)
	var batch []*Job
	for j := range b.jobs {
		if j.alone == nil {
			batch = append(batch, j)
			if len(b.jobs) == 0 && len(batch) < fairBatch {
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
			j.Err = j.alone()
			close(j.done)
		}
		b.to.AfterBatch()
	}
}

// commit stores a batch. If that fails, the jobs are tried one by one, and only those at fault fail.
func (b *Batches) commit(batch []*Job) {
	if len(batch) == 0 {
		return
	}
	began := time.Now()
	rolledBack, err := b.to.WriteBatch(batch)
	if err != nil && rolledBack && len(batch) > 1 {
		for i := range batch {
			b.commit(batch[i : i+1])
		}
		return
	}
	if observe := b.observer.Load(); observe != nil && err == nil && slices.ContainsFunc(batch, func(j *Job) bool { return j.Err == nil }) {
		(*observe)(len(batch), time.Since(began))
	}
	for _, j := range batch {
		if err != nil {
			j.Err = err
		}
		j.Commit.began = began
		close(j.done)
	}
}

func (b *Batches) close() {
	b.mu.Lock()
	defer b.mu.Unlock()
	if !b.closed {
		b.closed = true
		close(b.jobs)
	}
	<-b.stopped
}
