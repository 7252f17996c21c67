package engine

import (
	"context"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"github.com/remotetask/remote-task/events"
	peers "github.com/remotetask/remote-task/events/cluster"
	"github.com/remotetask/remote-task/events/session"
)

const (
	// A full node holds on to a job for roomPatience, and then leaves it to the others.
	roomPatience = 500 * time.Millisecond
	roomInterval = 10 * time.Millisecond
)

// node is the engine as a member of a cluster. A driver there takes its session's lease in the commit that announces
// work, and gives it up in the first that announces none.
type node struct {
	*Engine
	peers peers.Node

	relaysMu sync.Mutex
	relays   map[string]*relay

	purging      sync.Mutex
	purgeWaiting atomic.Bool
}

func newNode(e *Engine) *node {
	n := &node{Engine: e, relays: map[string]*relay{}}
	n.peers = e.store.NewNode(peers.Member{
		Logger: e.options.Logger, Take: n.take, Heard: n.heard, Lost: n.lost, Unfinished: e.store.Unfinished, Owned: n.owned, CatchUp: n.catchUp,
	})
	e.Use(Feature{Rule: Rule{BeforeStep: needDirectory}})
	return n
}

func (n *node) alone() bool { return false }

func (n *node) awaitLease(ctx context.Context) { n.peers.AwaitLease(ctx) }

func (n *node) owned(id string, seq int64) {
	if !n.refresh(id, seq) {
		n.wake(id) // a commit took the lease, and its answer was lost
	}
}

func (n *node) catchUp() {
	n.inBackground(func() {
		for _, follower := range n.followers {
			follower.CatchUp()
		}
	})
}

func (n *node) join() error {
	n.mu.Lock()
	n.mayDrive = true
	n.mu.Unlock()
	n.inBackground(n.purgeOwnFiles) // of what was erased while this node was away
	return n.peers.Join(n.stopping)
}

// inBackground has Close wait for do, which is left out once the engine has halted.
func (n *node) inBackground(do func()) {
	n.mu.Lock()
	defer n.mu.Unlock()
	if n.stopping.Err() == nil {
		n.drivers.Go(do)
	}
}

func (n *node) take(ctx context.Context, id string) (bool, error) {
	if status, err := n.store.Status(id); status == nil || status.Phase != session.Running {
		return true, err
	}
	for began := time.Now(); !n.wakeIfRoom(id); time.Sleep(roomInterval) {
		if ctx.Err() != nil || time.Since(began) > roomPatience {
			return false, ctx.Err()
		}
	}
	return true, nil
}

func (n *node) wakeIfRoom(id string) bool {
	n.mu.Lock()
	defer n.mu.Unlock()
	room := n.stopping.Err() == nil && (n.runs[id] != nil || len(n.runs) < n.options.MaxRunningSessions)
	if room {
		n.wakeLocked(id)
	}
	return room
}

func (n *node) heard(notice peers.Notice) {
	if notice.Tokens != nil {
		n.heardTokens(notice.Stream, notice.Tokens)
		return
	}
	n.refresh(notice.Stream, notice.Seq)
	if notice.Erased && !n.purgeWaiting.Swap(true) {
		n.inBackground(n.purgeOwnFiles)
	}
}

// refresh shows a session's driver another node's commits up to seq, and reports whether there is a driver.
func (n *node) refresh(id string, seq int64) bool {
	n.mu.Lock()
	r := n.runs[id]
	behind := r != nil && (r.latest == nil || r.latest.Seq < seq)
	n.mu.Unlock()
	if behind {
		if s, err := n.load(n.stopping, id, true); err == nil { // the next poll tries again
			n.settle(s, time.Time{})
		}
	}
	return r != nil
}

// lost cancels all the work in flight. Its outcomes would be refused.
func (n *node) lost() {
	n.mu.Lock()
	defer n.mu.Unlock()
	for _, r := range n.runs {
		if r.work != nil {
			r.work.cancel()
		}
	}
}

func (n *node) purgeOwnFiles() {
	n.purging.Lock()
	defer n.purging.Unlock()
	n.purgeWaiting.Store(false)
	if err := n.purgeFiles(); err != nil {
		n.options.Logger.Warn("can't remove erased text from this node's files", "error", err)
	}
}

// drivenElsewhere goes by the work in flight, which always has an owner or a job.
func (n *node) drivenElsewhere(s *Session) bool { return s.Begun() }

// prepare makes the commit depend on its preconditions and on the driver's lease, and queues a job for each session
// that it leaves with something to do.
func (n *node) prepare(tx *Tx) {
	for i, stream := range tx.streams {
		if i == 0 {
			stream.Preconditions = tx.preconditions
		}
		if r := tx.driver; r != nil && r.id == stream.Stream && (tx.hasWork || r.lease.Epoch != 0 || len(stream.Events) > 0) {
			r.lease.Keep = tx.hasWork
			stream.Lease = &r.lease
		}
		changed := len(stream.Events) > 0 || stream.Lease != nil
		stream.Wake = changed && stream.session != nil && session.Next(stream.session) != nil
	}
}

// needDirectory fails a turn on a node that lacks the session's files. A session outside any workspace, as
// an imported one is, can do without them until it calls a tool.
func needDirectory(tx *Tx, s *Session, _ *Step) {
	if _, err := directory(s.Home()); err == nil {
		return
	}
	workspace, err := tx.Store().Workspace(WorkspaceID(s.Home()))
	tx.fail(err)
	if workspace != nil || len(s.Calls) > 0 {
		tx.failTurn(s, events.Failure, fmt.Sprintf("the node that ran this turn has no directory %.200q: "+
			"workspaces must be on a file system that every node shares, at the same path", s.Home()))
	}
}
