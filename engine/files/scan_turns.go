package files

import (
	"context"
	"sync"
	"time"

	"github.com/remotetask/remote-task/engine/files/internal/tree"
)

// scanTurns let one checkpoint of a directory be made at a time, from its scan to its commit. One scan serves all
// who were waiting when it began.
type scanTurns struct {
	mu     sync.Mutex
	queues map[string]*queue
}

type queue struct {
	taken   chan struct{}
	members int
	// found is what the last scan found, which began at scannedAt. A write that was noted at changedAt may be missing from it.
	found                *tree.Tree
	scannedAt, changedAt time.Time
}

// scanTurn is one goroutine's place in a directory's queue. It must leave in the end.
type scanTurn struct {
	scanTurns *scanTurns
	dir       string
	queue     *queue
	held      bool
	askedAt   time.Time
}

func (t *scanTurns) at(dir string) *scanTurn {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.queues == nil {
		t.queues = map[string]*queue{}
	}
	if t.queues[dir] == nil {
		t.queues[dir] = &queue{taken: make(chan struct{}, 1)}
	}
	t.queues[dir].members++
	return &scanTurn{scanTurns: t, dir: dir, queue: t.queues[dir]}
}

func (t *scanTurn) take(ctx context.Context) error {
	t.askedAt = time.Now()
	select {
	case t.queue.taken <- struct{}{}:
		t.held = true
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

// sharedScan returns what the last scan found, if it began after since and is as good as a new one, or nil.
func (t *scanTurn) sharedScan(since time.Time) *tree.Tree {
	t.scanTurns.mu.Lock()
	defer t.scanTurns.mu.Unlock()
	if q := t.queue; q.scannedAt.After(t.askedAt) && q.scannedAt.After(q.changedAt) && q.scannedAt.After(since) {
		return q.found
	}
	return nil
}

func (t *scanTurn) shareScan(found *tree.Tree, began time.Time) {
	t.scanTurns.mu.Lock()
	defer t.scanTurns.mu.Unlock()
	t.queue.found, t.queue.scannedAt = found, began
}

// outdate ends the sharing of the scans so far, or a command that began from one would be blamed for a write that it
// lacks. Directories may hold each other, so only the queue that is known to have the write, if any, is spared.
func (t *scanTurns) outdate(spared *queue) {
	t.mu.Lock()
	defer t.mu.Unlock()
	now := time.Now()
	for _, q := range t.queues {
		if q != spared {
			q.changedAt = now
		}
	}
}

func (t *scanTurn) yield() {
	if t.held {
		t.held = false
		<-t.queue.taken
	}
}

func (t *scanTurn) leave() {
	t.yield()
	t.scanTurns.mu.Lock()
	defer t.scanTurns.mu.Unlock()
	if t.queue.members--; t.queue.members == 0 {
		delete(t.scanTurns.queues, t.dir)
	}
}
