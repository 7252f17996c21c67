package postgres

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/remotetask/remote-task/events"
	"github.com/remotetask/remote-task/events/cluster/pgnode"
	"github.com/remotetask/remote-task/events/internal/pgtext"
	"github.com/remotetask/remote-task/events/log"
)

const (
	// lockTimeout outlasts a frozen node's locks, which go with its lease.
	lockTimeout = 2 * pgnode.LeaseLength
	maxLockWait = 50 * time.Millisecond
)

var errBusy = fmt.Errorf("%w: another node holds a lock on it", log.ErrUnwritable)

// Commit waits for another node's locks outside the batch, so that they hold nobody else up.
func (p *store) Commit(c *log.Commit) error {
	began := time.Now()
	for wait := time.Millisecond; ; wait = min(2*wait, maxLockWait) {
		err := p.batches.Commit(c)
		if !errors.Is(err, errBusy) || time.Since(began) > lockTimeout {
			return err
		}
		time.Sleep(rand.N(wait))
	}
}

func (p *store) AfterBatch() {}

// WriteBatch never calls a batch rolled back when the connection was lost: it may have committed.
func (p *store) WriteBatch(batch []*log.Job) (rolledBack bool, err error) {
	ctx, cancel := context.WithTimeout(context.Background(), queryTimeout)
	defer cancel()
	var state *admission
	err = p.pool.AcquireFunc(ctx, func(conn *pgxpool.Conn) (err error) {
		if state, err = p.transact(ctx, conn.Conn(), batch); err != nil {
			_, _ = conn.Exec(ctx, `ROLLBACK`) // the pool drops a connection that is left in a transaction
		}
		return err
	})
	if err != nil {
		rolledBack = aborted(err)
		if !rolledBack {
			p.node.CommitInDoubt()
		}
		return rolledBack, p.classify(err)
	}
	for lease, epoch := range state.granted {
		lease.Epoch = epoch
	}
	for _, j := range batch {
		if j.Err == nil {
			p.node.Announce(j.Commit)
		}
	}
	return false, nil
}

// transact takes two round trips, because BEGIN goes with the reads, and COMMIT with the writes.
func (p *store) transact(ctx context.Context, conn *pgx.Conn, batch []*log.Job) (*admission, error) {
	state, err := p.beginAndRead(ctx, conn, batch)
	if err != nil {
		return nil, err
	}
	var admitted []*log.Commit
	for _, j := range batch {
		if j.Err = state.admit(j.Commit); j.Err == nil {
			admitted = append(admitted, j.Commit)
		}
	}
	if unowned := state.unowned(admitted); len(unowned) > 0 {
		// River wants a pgx.Tx, and this one stands for the transaction that has begun.
		tx, err := conn.BeginTx(ctx, pgx.TxOptions{BeginQuery: `SELECT`})
		if err == nil {
			err = p.node.Wake(ctx, tx, unowned)
		}
		if err != nil {
			return nil, err
		}
	}
	statements := writes(admitted, state)
	statements.Queue(`COMMIT`)
	return state, conn.SendBatch(ctx, statements).Close()
}

func writes(commits []*log.Commit, state *admission) *pgx.Batch {
	var blobs []string
	var rows eventRows
	for _, c := range commits {
		blobs = append(blobs, c.Blobs...)
		for _, a := range c.Appends {
			for i := range a.Events {
				rows.add(a.Stream, &a.Events[i])
			}
		}
	}
	batch := new(pgx.Batch)
	slices.Sort(blobs) // two nodes that add the same ones must not wait for each other
	for _, content := range slices.Compact(blobs) {
		queue(batch, addBlob(content))
	}
	if len(rows.streams) > 0 {
		batch.Queue(`INSERT INTO events (`+rowColumns+`) SELECT `+rowValues+` FROM unnest(`+rowArrays+`) e (`+rowColumns+`)`, rows.arrays()...)
	}
	queueCommits(batch, commits)
	state.saveLeases(batch)
	return batch
}

func addBlob(content string) log.Statement {
	return log.Statement{SQL: `INSERT INTO blobs (hash, content) VALUES (?, ?) ON CONFLICT DO NOTHING`, Args: []any{events.Digest([]byte(content)), content}}
}

const (
	rowColumns = `stream_id, seq, type, version, at, data, hash, erased_digest`
	rowValues  = `stream_id, seq, type, version, at, data, hash, nullif(erased_digest, '')`
	rowArrays  = `$1::text[], $2::bigint[], $3::text[], $4::bigint[], $5::bigint[], $6::text[], $7::text[], $8::text[]`
)

// eventRows holds events by column, so that one statement inserts them all.
type eventRows struct {
	streams, types, data, hashes, digests []string
	seqs, versions, times                 []int64
}

func (r *eventRows) add(stream string, e *events.Event) {
	r.streams, r.types, r.data = append(r.streams, pgtext.Escape(stream)), append(r.types, string(e.Type)), append(r.data, pgtext.Escape(string(e.JSON)))
	r.hashes, r.digests = append(r.hashes, e.Hash), append(r.digests, e.ErasedDigest)
	r.seqs, r.versions, r.times = append(r.seqs, e.Seq), append(r.versions, int64(e.Version)), append(r.times, e.At)
}

func (r *eventRows) arrays() []any {
	return []any{r.streams, r.seqs, r.types, r.versions, r.times, r.data, r.hashes, r.digests}
}

func (p *store) Exclusive(work func(log.Exec) error) error {
	ctx := context.Background()
	return pgx.BeginFunc(ctx, p.pool, func(tx pgx.Tx) error {
		exec := execOn(tx.Conn())
		if err := exec(log.Statement{SQL: `SET LOCAL idle_in_transaction_session_timeout = 0; SELECT pg_advisory_xact_lock(` + logLock + `)`}); err != nil {
			return err
		}
		return work(exec)
	})
}
