package events

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
)

const (
	// lockPatience outlasts a frozen node's locks, which go with its lease.
	lockPatience = 2 * leaseLength
	maxLockWait  = 50 * time.Millisecond
)

var errBusy = fmt.Errorf("%w: another node holds a lock on it", ErrUnwritable)

// commit waits for another node's locks outside the batch, so that they hold nobody else up.
func (p *postgres) commit(c *Commit) error {
	began := time.Now()
	for wait := time.Millisecond; ; wait = min(2*wait, maxLockWait) {
		err := p.batches.submit(&job{commit: c})
		if !errors.Is(err, errBusy) || time.Since(began) > lockPatience {
			return err
		}
		time.Sleep(rand.N(wait))
	}
}

func (p *postgres) rest() {}

// write never calls a batch rolled back when the connection was lost: it may have committed.
func (p *postgres) write(batch []*job) (rolledBack bool, err error) {
	ctx, cancel := context.WithTimeout(context.Background(), queryPatience)
	defer cancel()
	var state *standing
	err = pgx.BeginFunc(ctx, p.pool, func(tx pgx.Tx) (err error) {
		if state, err = p.survey(ctx, tx, batch); err != nil {
			return err
		}
		var admitted []*Commit
		for _, j := range batch {
			if j.err = state.admit(j.commit); j.err == nil {
				admitted = append(admitted, j.commit)
			}
		}
		if err := p.addJobs(ctx, tx, wakeUps(state.unowned(admitted), urgent)); err != nil {
			return err
		}
		return tx.SendBatch(ctx, writes(admitted, state)).Close()
	})
	node := p.node.Load()
	if err != nil {
		refusal, answered := errors.AsType[*pgconn.PgError](err)
		if rolledBack = answered && refusal.SeverityUnlocalized == "ERROR"; !rolledBack && node != nil {
			node.unsure.Store(true)
		}
		return rolledBack, p.explain(err)
	}
	for lease, epoch := range state.granted {
		lease.Epoch = epoch
	}
	for _, j := range batch {
		if j.err == nil && node != nil {
			node.announce(j.commit)
		}
	}
	return false, nil
}

func writes(commits []*Commit, state *standing) *pgx.Batch {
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
	for _, c := range commits {
		queue(batch, c.Statements...)
		queue(batch, c.blankings()...)
	}
	state.saveLeases(batch)
	return batch
}

func addBlob(content string) Statement {
	return Statement{`INSERT OR IGNORE INTO blobs (hash, content) VALUES (?, ?)`, []any{Digest([]byte(content)), content}}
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

func (r *eventRows) add(stream string, e *Event) {
	r.streams, r.types, r.data = append(r.streams, escape(stream)), append(r.types, string(e.Type)), append(r.data, escape(string(e.JSON)))
	r.hashes, r.digests = append(r.hashes, e.Hash), append(r.digests, e.ErasedDigest)
	r.seqs, r.versions, r.times = append(r.seqs, e.Seq), append(r.versions, int64(e.Version)), append(r.times, e.At)
}

func (r *eventRows) arrays() []any {
	return []any{r.streams, r.seqs, r.types, r.versions, r.times, r.data, r.hashes, r.digests}
}

func (p *postgres) exclusive(work func(Exec) error) error {
	ctx := context.Background()
	return pgx.BeginFunc(ctx, p.pool, func(tx pgx.Tx) error {
		exec := execOn(tx.Conn())
		if err := exec(Statement{SQL: `SET LOCAL idle_in_transaction_session_timeout = 0; SELECT pg_advisory_xact_lock(` + logLock + `)`}); err != nil {
			return err
		}
		return work(exec)
	})
}
