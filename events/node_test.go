package events

import (
	"context"
	"errors"
	"log/slog"
	"testing"
	"time"

	"github.com/remotetask/remote-task/events/eventstest"
)

// idleMember takes no job, so that a test can count them.
func idleMember() Member {
	return Member{
		Logger: slog.New(slog.DiscardHandler), Take: func(context.Context, string) (bool, error) { return false, nil },
		Owned: func(string, int64) {}, Heard: func(Notice) {}, Lost: func() {}, CatchUp: func() {},
		Unfinished: func() ([]string, error) { return nil, nil },
	}
}

func join(t *testing.T, url string, member Member) (*Log, *Node) {
	t.Helper()
	log := open(t, url)
	node := log.NewNode(member)
	must(t, node.Join(t.Context()))
	return log, node
}

func expect(t *testing.T, what string, got, want error) {
	t.Helper()
	if !errors.Is(got, want) {
		t.Errorf("%s: got %v, want %v", what, got, want)
	}
}

// drive appends one event to stream s under a lease.
func drive(t *testing.T, log *Log, lease *Lease) error {
	t.Helper()
	head, err := log.Head("s")
	must(t, err)
	a := say(t, "s", head, "a")
	a.Lease, a.Wake = lease, true
	return log.Commit(commitOf(a))
}

func TestOnlyTheOwnerOfASessionDrivesIt(t *testing.T) {
	t.Parallel()
	url, lost := eventstest.Database(t), make(chan struct{}, 1)
	member := idleMember()
	member.Lost = func() { lost <- struct{}{} }
	one, oneNode := join(t, url, member)
	two, twoNode := join(t, url, idleMember())
	const jobs = `SELECT count(*) FROM river_job WHERE kind = 'wake'`

	first := &Lease{Keep: true}
	expect(t, "taking a free session", drive(t, one, first), nil)
	expect(t, "the owner's next append", drive(t, one, first), nil)
	expect(t, "taking an owned session", drive(t, two, &Lease{Keep: true}), ErrNotOwner)
	expect(t, "a command", drive(t, two, nil), nil)
	if got := text(t, one, jobs); got != "0" {
		t.Errorf("an owned session has %s jobs", got)
	}

	_, err := twoNode.endLeases(t.Context(), `SELECT node FROM nodes WHERE node <> $1`)
	must(t, err)
	<-lost
	second := &Lease{Keep: true}
	expect(t, "taking a dead node's session", drive(t, two, second), nil)
	expect(t, "the old owner's append", drive(t, one, first), ErrNotOwner)
	second.Keep = false
	expect(t, "giving it up", drive(t, two, second), nil)
	if got := text(t, one, jobs); got != "2" {
		t.Errorf("%s jobs, want one for the lease that ended and one for the session that was left with work", got)
	}

	for text(t, one, `SELECT count(*) FROM nodes`) != "2" {
		oneNode.AwaitLease(t.Context())
	}
	again := &Lease{Keep: true}
	expect(t, "taking it after coming back", drive(t, one, again), nil)
	expect(t, "an append under the same node's older epoch", drive(t, one, first), ErrNotOwner)
	if again.Epoch <= first.Epoch {
		t.Errorf("epoch %d follows %d", again.Epoch, first.Epoch)
	}
}

func TestALeaseEndsByTheDatabasesClock(t *testing.T) {
	t.Parallel()
	url := eventstest.Database(t)
	log, lease := open(t, url), &Lease{Keep: true}
	eventstest.Exec(t, url, `INSERT INTO nodes VALUES ('`+log.store.(*postgres).id+`', now() + interval '1 hour')`)
	must(t, drive(t, log, lease))
	eventstest.Exec(t, url, `UPDATE nodes SET expires_at = now()`)
	expect(t, "an append after the lease has run out", drive(t, log, lease), ErrLapsed)
}

func TestAThawedNodeUsesNoConnectionThatWasEndedMeanwhile(t *testing.T) {
	t.Parallel()
	url := eventstest.Database(t)
	log, node := join(t, url, idleMember())
	must(t, node.workers.StopAndCancel(t.Context()))
	node.stop()
	node.running.Wait()
	freeze := func() {
		must(t, errors.Join(node.renew(t.Context()), log.Healthy())) // connections that were just used look sound
		node.renewed.Store(new(time.Now().Add(-leaseLength)))
		eventstest.Exec(t, url, `SELECT pg_terminate_backend(pid, 10000) FROM pg_stat_activity WHERE application_name = '`+applicationPrefix+node.p.id+`'`)
	}
	freeze()
	expect(t, "a commit before the next renewal", log.Commit(commitOf(say(t, "s", Head{}, "a"))), nil)
	freeze()
	expect(t, "the next renewal", node.renew(t.Context()), nil)
	expect(t, "a commit after it", log.Commit(commitOf(say(t, "t", Head{}, "a"))), nil)
}

func TestAJobCommitsWithItsEventsOrNotAtAll(t *testing.T) {
	t.Parallel()
	log := open(t, eventstest.Database(t))
	a := say(t, "s", Head{}, "a")
	a.Wake = true
	const stored = `SELECT (SELECT count(*) FROM events) || ' ' || (SELECT count(*) FROM river_job)`
	if err := log.Commit(Commit{Appends: []Append{a}, Statements: []Statement{{SQL: `SELECT 1 / 0`}}}); err == nil || text(t, log, stored) != "0 0" {
		t.Errorf("after %v, events and jobs: %s", err, text(t, log, stored))
	}
	expect(t, "an obstacle", log.Commit(Commit{Appends: []Append{a}, Obstacles: []Obstacle{{"key", Statement{SQL: `SELECT 1`}}}}), ErrConflict)
	if must(t, log.Commit(commitOf(a))); text(t, log, stored) != "1 1" {
		t.Errorf("events and jobs: %s", text(t, log, stored))
	}
}

func TestAReaderIsWokenThoughTheNoticeIsLost(t *testing.T) {
	t.Parallel()
	url := eventstest.Database(t)
	reader, _ := join(t, url, idleMember())
	woken, stop := reader.Watch("s")
	defer stop()
	must(t, open(t, url).Commit(commitOf(say(t, "s", Head{}, "a")))) // a log that is no node tells nobody
	select {
	case <-woken:
	case <-time.After(time.Minute):
		t.Error("the poll did not wake the reader")
	}
}

func TestAClaimLastsUntilItsReleaseOrItsProcess(t *testing.T) {
	t.Parallel()
	url := eventstest.Database(t)
	one, two := open(t, url), open(t, url)
	release, err := one.Claim(t.Context(), "work")
	must(t, err)
	ended, cancel := context.WithCancel(t.Context())
	cancel()
	_, err = two.Claim(ended, "work")
	expect(t, "a second claim", err, context.Canceled)
	release()
	_, err = two.Claim(t.Context(), "work")
	must(t, errors.Join(err, two.Close()))
	_, err = one.Claim(t.Context(), "work")
	must(t, err)
}
