package webhooks

import (
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/remotetask/remote-task/engine"
	"github.com/remotetask/remote-task/events"
)

const (
	workersPerLane = 8
	// faultWait follows a failure of our own, such as a log that can't be written.
	faultWait = 5 * time.Second
)

// lane is one endpoint's deliveries. A session has one worker at most, which keeps its events in order,
// and none while it waits to retry.
type lane struct {
	sender   *Sender
	endpoint Endpoint
	id       string

	mu sync.Mutex
	// sessions are those that are queued, being delivered or waiting to retry. True means woken since last looked at.
	sessions map[string]bool
	queue    []string
	active   int
}

func (l *lane) catchUp() {
	for after := ""; l.sender.ctx.Err() == nil; {
		ids, next, err := l.sender.engine.Store().Undelivered(l.id, after)
		if err != nil {
			l.sender.config.Logger.Warn("can't look for undelivered webhooks", "error", err)
			select {
			case <-time.After(faultWait):
			case <-l.sender.ctx.Done():
			}
			continue
		}
		for _, id := range ids {
			l.wake(id)
		}
		if after = next; after == "" {
			return
		}
	}
}

func (l *lane) wake(session string) {
	l.mu.Lock()
	defer l.mu.Unlock()
	_, known := l.sessions[session]
	if l.sessions[session] = true; !known {
		l.enqueue(session)
	}
}

func (l *lane) enqueue(session string) {
	if l.queue = append(l.queue, session); l.active < workersPerLane && l.sender.ctx.Err() == nil {
		l.active++
		l.sender.workers.Go(l.work)
	}
}

// drain empties the queue. Taking the lock after the cancel also means that no worker starts from here on.
func (l *lane) drain() {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.queue = nil
}

func (l *lane) work() {
	l.mu.Lock()
	defer l.mu.Unlock()
	for len(l.queue) > 0 && l.sender.ctx.Err() == nil {
		session := l.queue[0]
		l.queue, l.sessions[session] = l.queue[1:], false
		l.mu.Unlock()
		wait, err := l.deliver(session)
		if err != nil && l.sender.ctx.Err() == nil {
			l.sender.config.Logger.Warn("can't deliver webhooks", "session", session, "error", err)
			wait = faultWait
		}
		l.mu.Lock()
		switch {
		case wait > 0:
			time.AfterFunc(wait, func() {
				l.mu.Lock()
				defer l.mu.Unlock()
				l.enqueue(session)
			})
		case l.sessions[session]:
			l.queue = append(l.queue, session)
		default:
			delete(l.sessions, session)
		}
	}
	l.active--
}

// deliver sends what a session owes, in order, until nothing is left or the next attempt is some time away.
func (l *lane) deliver(session string) (wait time.Duration, err error) {
	s, store := l.sender, l.sender.engine.Store()
	release, err := store.Claim(s.ctx, "webhook "+l.id+" "+session)
	if err != nil {
		return 0, err
	}
	defer release()
	for skipped := int64(0); ; {
		next, err := store.NextDelivery(l.id, session, skipped)
		if next == nil {
			return 0, err
		}
		if wait := time.UnixMilli(next.RetryAt).Sub(s.engine.Now()); wait > 0 {
			return wait, nil
		}
		p, err := describe(store, session, next.Seq)
		if err != nil {
			return 0, err
		}
		if p == nil || len(l.endpoint.Events) > 0 && !slices.Contains(l.endpoint.Events, p.Type) {
			skipped = next.Seq
			continue
		}
		if err := l.attempt(p, next.Attempts+1); err != nil {
			return 0, err
		}
	}
}

// attempt posts a payload once, and logs how that went.
func (l *lane) attempt(p *payload, number int) error {
	s := l.sender
	body, err := events.Marshal(p)
	if err != nil {
		return err
	}
	record := &events.WebhookAttempted{Endpoint: l.id, SessionID: p.Data.SessionID, Seq: p.Data.Seq, Attempt: number}
	if failure := l.endpoint.post(s.ctx, s.client, fmt.Sprintf("msg_%s_%d", record.SessionID, record.Seq), body, time.Now()); failure != nil {
		if s.ctx.Err() != nil {
			return s.ctx.Err()
		}
		if record.Error = failure.Error(); number <= len(s.config.Delays) {
			record.RetryAt = s.engine.Now().Add(s.config.Delays[number-1]).UnixMilli()
		} else {
			s.config.Logger.Warn("gave up on a webhook", "endpoint", l.id, "session", record.SessionID, "seq", record.Seq, "error", failure)
		}
	}
	return s.engine.Update(s.ctx, events.WebhookStream, func(tx *engine.Tx) error {
		// A node that was frozen during the post must not take the cursor back from where others have brought it.
		tx.Guard(events.WebhookStream)
		owed, err := tx.Store().NextDelivery(l.id, record.SessionID, record.Seq-1)
		if owed != nil && owed.Seq == record.Seq {
			tx.Emit(events.WebhookStream, record)
		}
		return err
	})
}
