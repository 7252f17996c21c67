package postgres

import (
	"context"
	"hash/fnv"
	"maps"
	"slices"

	"github.com/jackc/pgx/v5"

	"github.com/remotetask/remote-task/events/internal/pgtext"
	"github.com/remotetask/remote-task/events/log"
)

// Advisory locks have two numbers, and the first says what they are for. Streams share a few thousand,
// so that no commit can fill the server's table of locks.
const (
	logLock     = `28276, 0`
	streamLocks = `28277`
	lockBuckets = 4096
)

// admission is what a batch has locked and found, as the commits admitted so far have changed it.
type admission struct {
	node string
	// alive is whether the node's lease holds, and epoch what the sessions that it takes get.
	alive bool
	epoch int64

	logOpen bool
	busy    []int32
	streams map[string]*streamState
	blocked map[*log.Commit]bool
	granted map[*log.Lease]int64
}

type streamState struct {
	seq          int64
	owner        string
	epoch        int64
	leaseChanged bool
}

func bucket(name string) int32 {
	hash := fnv.New32a()
	_, _ = hash.Write([]byte(name))
	return int32(hash.Sum32() % lockBuckets)
}

func locksOf(c *log.Commit) (buckets []int32) {
	for _, a := range c.Appends {
		buckets = append(buckets, bucket(a.Stream))
	}
	for _, o := range c.Preconditions {
		buckets = append(buckets, bucket(o.Lock))
	}
	return buckets
}

// beginAndRead begins a transaction, locks what it can of a batch's streams, without waiting, and then reads them.
func (p *store) beginAndRead(ctx context.Context, conn *pgx.Conn, batch []*log.Job) (*admission, error) {
	s := &admission{node: p.id, streams: map[string]*streamState{}, blocked: map[*log.Commit]bool{}, granted: map[*log.Lease]int64{}}
	var locks []int32
	for _, j := range batch {
		locks = append(locks, locksOf(j.Commit)...)
		for _, a := range j.Commit.Appends {
			s.streams[a.Stream] = new(streamState)
		}
	}
	questions := new(pgx.Batch)
	questions.Queue(`BEGIN`)
	// The lock on the node's row keeps its lease from being ended before this commit is.
	questions.Queue(`SELECT pg_try_advisory_xact_lock_shared(`+logLock+`),
		ARRAY(SELECT n FROM unnest($1::int[]) n WHERE NOT pg_try_advisory_xact_lock(`+streamLocks+`, n)),
		EXISTS (SELECT FROM nodes WHERE node = $2 AND expires_at > clock_timestamp() FOR KEY SHARE)`, locks, p.id).
		QueryRow(func(row pgx.Row) error { return row.Scan(&s.logOpen, &s.busy, &s.alive) })
	questions.Queue(`SELECT nextval('epochs')`).QueryRow(func(row pgx.Row) error { return row.Scan(&s.epoch) })
	questions.Queue(`SELECT id, coalesce((SELECT max(seq) FROM events WHERE stream_id = id), 0), coalesce(node, ''), coalesce(epoch, 0)
		FROM unnest($1::text[]) id LEFT JOIN LATERAL (SELECT node, epoch FROM leases WHERE session_id = id LIMIT 1) lease ON true`,
		pgtext.EscapeEach(slices.Collect(maps.Keys(s.streams)))).Query(func(rows pgx.Rows) error {
		var id string
		var found streamState
		_, err := pgx.ForEachRow(rows, []any{&id, &found.seq, &found.owner, &found.epoch}, func() error {
			*s.streams[pgtext.Unescape(id)] = found
			return nil
		})
		return err
	})
	for _, j := range batch {
		for _, o := range j.Commit.Preconditions {
			query, args := translate(o.SQL, o.Args)
			questions.Queue(query, args...).Query(func(rows pgx.Rows) error {
				s.blocked[j.Commit] = s.blocked[j.Commit] || rows.Next()
				return nil
			})
		}
	}
	return s, conn.SendBatch(ctx, questions).Close()
}

// admit refuses a commit, or takes it into account.
func (s *admission) admit(c *log.Commit) error {
	if !s.logOpen || slices.ContainsFunc(locksOf(c), func(n int32) bool { return slices.Contains(s.busy, n) }) {
		return errBusy
	}
	for _, a := range c.Appends {
		if err := s.mayDrive(s.streams[a.Stream], a.Lease); err != nil {
			return err
		}
	}
	if s.blocked[c] || slices.ContainsFunc(c.Appends, func(a log.Append) bool { return s.streams[a.Stream].seq != a.Expect }) {
		return log.ErrConflict
	}
	for _, a := range c.Appends {
		stream := s.streams[a.Stream]
		if len(a.Events) > 0 {
			stream.seq = a.Events[len(a.Events)-1].Seq
		}
		switch {
		case a.Lease == nil:
			continue
		case !a.Lease.Keep && stream.owner != "":
			stream.owner, stream.epoch, stream.leaseChanged = "", 0, true
		case a.Lease.Keep && a.Lease.Epoch == 0:
			stream.owner, stream.epoch, stream.leaseChanged = s.node, s.epoch, true
		}
		s.granted[a.Lease] = stream.epoch
	}
	return nil
}

// mayDrive lets a node take a session again that it owns already, as it does after a commit whose answer was lost.
func (s *admission) mayDrive(stream *streamState, lease *log.Lease) error {
	switch {
	case lease == nil:
		return nil
	case stream.owner != "" && stream.owner != s.node, lease.Epoch != 0 && lease.Epoch != stream.epoch:
		return log.ErrNotOwner
	case !s.alive:
		return log.ErrLapsed
	}
	return nil
}

// unowned returns the sessions that commits leave with work and no owner.
func (s *admission) unowned(commits []*log.Commit) (sessions []string) {
	for _, c := range commits {
		for _, a := range c.Appends {
			if a.Wake && s.streams[a.Stream].owner == "" {
				sessions = append(sessions, a.Stream)
			}
		}
	}
	return sessions
}

func (s *admission) saveLeases(batch *pgx.Batch) {
	var taken, freed []string
	for id, stream := range s.streams {
		if stream.leaseChanged && stream.owner == "" {
			freed = append(freed, id)
		} else if stream.leaseChanged {
			taken = append(taken, id)
		}
	}
	if len(freed) > 0 {
		batch.Queue(`DELETE FROM leases WHERE session_id = ANY ($1)`, pgtext.EscapeEach(freed))
	}
	if len(taken) > 0 {
		batch.Queue(`INSERT INTO leases (session_id, node, epoch) SELECT unnest($1::text[]), $2, $3
			ON CONFLICT (session_id) DO UPDATE SET node = excluded.node, epoch = excluded.epoch`, pgtext.EscapeEach(taken), s.node, s.epoch)
	}
}
