package events

import (
	"context"
	"errors"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"
	"github.com/riverqueue/river"
)

const (
	// leaseLength is how long a silent node keeps its sessions, by the database's clock.
	leaseLength   = 8 * time.Second
	renewInterval = 500 * time.Millisecond
	// reapGrace gives the other nodes time to renew after an outage of the database, before this one ends their leases.
	reapGrace     = 2 * time.Second
	leavePatience = 2 * time.Second
)

// Member is what a node asks of its engine. Every field must be set.
type Member struct {
	Logger *slog.Logger
	// Take sets a session going, and reports false if there is no room for it.
	Take func(ctx context.Context, session string) (bool, error)
	// Owned is told every so often of each session that the node has the lease of, and where its stream ends.
	Owned func(session string, seq int64)
	// Heard gets what other nodes tell.
	Heard func(Notice)
	// Lost is called when the node's sessions have been given to others, before it takes any again.
	Lost func()
	// Unfinished returns the sessions that have work to do or a deadline to keep.
	Unfinished func() ([]string, error)
	// CatchUp looks in the log for what follows from commits that nobody may have heard of. It must not block.
	CatchUp func()
}

// Node is a process's place among those that run a shared log's sessions.
//
// Every unfinished session has a lease, a job, or a timer or a place in line on a node whose lease holds. When a node's lease
// ends, its sessions get jobs, and so does every other unfinished session that has no owner.
type Node struct {
	log    *Log
	p      *postgres
	member Member
	// renewals has one connection, so that a renewal waits behind no query.
	renewals *pgxpool.Pool
	workers  *river.Client[pgx.Tx]
	outbox   outbox

	// renewed is when the last renewal that succeeded was sent, and steady the start of the unbroken run that it ends.
	renewed, steady atomic.Pointer[time.Time]
	// unsure is set by a commit whose answer was lost.
	unsure atomic.Bool

	stop    context.CancelFunc
	running sync.WaitGroup
}

// NewNode returns this process's node in a shared log, or nil for any other. It does nothing until Join.
func (l *Log) NewNode(member Member) *Node {
	p, shared := l.store.(*postgres)
	if !shared {
		return nil
	}
	return &Node{log: l, p: p, member: member, outbox: outbox{filled: make(chan struct{}, 1)}}
}

// Join takes a lease, which lasts until the log is closed, and takes jobs until working ends.
func (n *Node) Join(working context.Context) (err error) {
	config := n.p.config.Copy()
	config.MinConns, config.MaxConns = 0, 1
	ctx := context.WithoutCancel(working)
	if n.renewals, err = pgxpool.NewWithConfig(ctx, config); err != nil {
		return err
	}
	ctx, n.stop = context.WithCancel(ctx)
	n.p.node.Store(n)
	if err := n.enter(ctx); err != nil {
		return err
	}
	n.running.Go(func() { n.repeat(ctx, "renew this node's lease", renewInterval, n.renew) })
	n.running.Go(func() { n.repeat(ctx, "look for dead nodes", renewInterval, n.reap) })
	n.running.Go(func() { n.repeat(ctx, "listen to the other nodes", renewInterval, n.listen) })
	n.running.Go(func() { n.repeat(ctx, "poll the log", pollInterval, (&poller{node: n}).poll) })
	n.running.Go(func() { n.deliver(ctx) })
	return n.startWorkers(working)
}

// repeat logs the first failure of each run of them.
func (n *Node) repeat(ctx context.Context, what string, interval time.Duration, do func(context.Context) error) {
	for failing := false; ctx.Err() == nil; pause(ctx, interval) {
		err := do(ctx)
		if err != nil && !failing && ctx.Err() == nil {
			n.member.Logger.Warn("can't "+what, "error", err)
		}
		failing = err != nil
	}
}

// enter adds the node's row. The first node also hands out whatever was left while there was none.
func (n *Node) enter(ctx context.Context) error {
	sent := time.Now()
	err := pgx.BeginFunc(ctx, n.renewals, func(tx pgx.Tx) error {
		var first bool
		if err := tx.QueryRow(ctx, `INSERT INTO nodes (node, expires_at) VALUES ($1, clock_timestamp() + $2)
			RETURNING NOT EXISTS (SELECT FROM nodes WHERE node <> $1 AND expires_at > clock_timestamp())`, n.p.id, leaseLength).Scan(&first); err != nil || !first {
			return err
		}
		return n.p.addJobs(ctx, tx, []river.InsertManyParams{{Args: sweep{}}})
	})
	if err == nil {
		n.renewed.Store(&sent)
	}
	return err
}

// renew also revives a lease that has run out, as long as no other node has ended it.
func (n *Node) renew(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, leaseLength/2)
	defer cancel()
	sent := time.Now()
	result, err := n.renewals.Exec(ctx, `UPDATE nodes SET expires_at = clock_timestamp() + $2 WHERE node = $1`, n.p.id, leaseLength)
	if err != nil {
		n.steady.Store(nil)
		return err
	}
	if !n.alive() {
		n.steady.Store(nil)
		n.p.pool.Reset() // another node may have ended its connections
	}
	if result.RowsAffected() == 0 {
		n.member.Logger.Warn("this node was silent past its lease, and its sessions have gone to others")
		n.member.Lost()
		return n.enter(ctx)
	}
	n.renewed.Store(&sent)
	n.steady.CompareAndSwap(nil, &sent)
	if n.unsure.Swap(false) {
		n.member.CatchUp()
	}
	return nil
}

// alive errs on the safe side: the database counts the lease from a later moment.
func (n *Node) alive() bool {
	renewed := n.renewed.Load()
	return renewed != nil && time.Since(*renewed) < leaseLength
}

// AwaitLease returns once the node's lease is known to hold, or ctx has ended.
func (n *Node) AwaitLease(ctx context.Context) {
	for !n.alive() && pause(ctx, claimInterval) {
	}
}

// reap ends the leases that have run out. A frozen node may hold locks, so its connections are ended first.
func (n *Node) reap(ctx context.Context) error {
	if steady := n.steady.Load(); steady == nil || time.Since(*steady) < reapGrace || !n.alive() {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, leaseLength)
	defer cancel()
	const expired = `SELECT node FROM nodes WHERE expires_at < clock_timestamp() AND node <> $1`
	var some bool
	if err := n.p.pool.QueryRow(ctx, `SELECT EXISTS (`+expired+`)`, n.p.id).Scan(&some); err != nil || !some {
		return err
	}
	// This fails for a node that logs in as another role. Its locks then last until its transaction times out.
	_, ending := n.p.pool.Exec(ctx, `SELECT pg_terminate_backend(pid, 1000) FROM pg_stat_activity
		WHERE application_name IN (SELECT $2 || node FROM (`+expired+`) dead)`, n.p.id, applicationPrefix)
	ended, err := n.endLeases(ctx, expired+` FOR UPDATE SKIP LOCKED`)
	if len(ended) > 0 && err == nil {
		n.member.Logger.Warn("took the sessions from silent nodes", "nodes", ended)
	}
	return errors.Join(ending, err)
}

// endLeases removes the nodes that a query selects, and hands out their work in the same transaction.
func (n *Node) endLeases(ctx context.Context, nodes string) (ended []string, err error) {
	err = pgx.BeginFunc(ctx, n.p.pool, func(tx pgx.Tx) error {
		if ended, err = texts(tx.Query(ctx, `DELETE FROM nodes WHERE node IN (`+nodes+`) RETURNING node`, n.p.id)); len(ended) == 0 {
			return err
		}
		sessions, err := texts(tx.Query(ctx, `DELETE FROM leases WHERE node = ANY ($1) RETURNING session_id`, ended))
		if err != nil {
			return err
		}
		return n.p.addJobs(ctx, tx, append(wakeUps(sessions, urgent), river.InsertManyParams{Args: sweep{}}))
	})
	return ended, err
}

func texts(rows pgx.Rows, err error) ([]string, error) {
	if err != nil {
		return nil, err
	}
	all, err := pgx.CollectRows(rows, pgx.RowTo[string])
	unescapeAll(&all)
	return all, err
}

func (n *Node) leave() {
	ctx, cancel := context.WithTimeout(context.Background(), leavePatience)
	defer cancel()
	if n.workers != nil {
		_ = n.workers.StopAndCancel(ctx) // the sweep covers any job that it still has
	}
	n.stop()
	n.running.Wait()
	n.renewals.Close()
	_ = n.send(ctx)
	if _, err := n.endLeases(ctx, `$1`); err != nil {
		n.member.Logger.Warn("can't hand this node's sessions over: they go on when its lease has run out", "error", err)
	}
}

// Alone returns ErrLocked while any other process is a node of a shared log.
func (l *Log) Alone() error {
	p, shared := l.store.(*postgres)
	if !shared {
		return nil
	}
	var node string
	if found, err := l.Get(&node, `SELECT node FROM nodes WHERE expires_at > clock_timestamp() AND node <> ? LIMIT 1`, p.id); !found {
		return err
	}
	return ErrLocked
}
