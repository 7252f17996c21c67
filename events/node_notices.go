package events

import (
	"context"
	"encoding/json"
	"strings"
	"sync"
	"time"

	"github.com/jackc/pgx/v5"
)

const (
	channel = "remote_task"
	// maxPayload is under PostgreSQL's limit of 8,000 bytes.
	maxPayload = 7900
	maxOutbox  = 1 << 16
	// sendInterval gathers notices. Transactions that notify commit one at a time, in the whole server.
	sendInterval = 3 * time.Millisecond
	pollInterval = time.Second
)

// Notice is what a node tells the others. It may be lost, so it only saves waiting for a poll.
type Notice struct {
	Stream string `json:"stream"`
	// Seq is where a commit has left the stream, and Stopped and Erased say what it did.
	Seq     int64 `json:"seq,omitempty"`
	Stopped bool  `json:"stopped,omitempty"`
	Erased  bool  `json:"erased,omitempty"`

	Tokens *Tokens `json:"tokens,omitempty"`
}

// Tokens asks a session's owner for what has streamed of an attempt, past the byte offsets, or is its answer.
type Tokens struct {
	StepSeq     int64 `json:"stepSeq"`
	TextAt      int   `json:"textAt"`
	ReasoningAt int   `json:"reasoningAt"`
	// AtOnce asks for an answer even if there is nothing new.
	AtOnce bool `json:"atOnce,omitempty"`

	Answer    bool   `json:"answer,omitempty"`
	Text      []byte `json:"text,omitempty"`
	Reasoning []byte `json:"reasoning,omitempty"`
	// More says that the owner has more than fitted.
	More bool `json:"more,omitempty"`
}

// MaxTokenBytes is the most that Text and Reasoning may each hold.
const MaxTokenBytes = 2700

type outbox struct {
	mu      sync.Mutex
	notices []Notice
	filled  chan struct{}
}

// Tell sends a notice to the other nodes, without waiting.
func (n *Node) Tell(notice Notice) {
	o := &n.outbox
	o.mu.Lock()
	defer o.mu.Unlock()
	if len(o.notices) < maxOutbox {
		o.notices = append(o.notices, notice)
	}
	select {
	case o.filled <- struct{}{}:
	default:
	}
}

func (n *Node) announce(c *Commit) {
	for _, a := range c.Appends {
		notice := Notice{Stream: a.Stream}
		for i := range a.Events {
			switch notice.Seq = a.Events[i].Seq; a.Events[i].Data.(type) {
			case *SessionStopped:
				notice.Stopped = true
			case *SessionErased, *MemoryErased:
				notice.Erased = true
			}
		}
		if notice.Seq != 0 {
			n.Tell(notice)
		}
	}
}

func (n *Node) deliver(ctx context.Context) {
	for pause(ctx, sendInterval) {
		select {
		case <-n.outbox.filled:
			_ = n.send(ctx) // the poll makes up for it
		case <-ctx.Done():
		}
	}
}

// send empties the outbox.
func (n *Node) send(ctx context.Context) error {
	n.outbox.mu.Lock()
	notices := n.outbox.notices
	n.outbox.notices = nil
	n.outbox.mu.Unlock()
	return n.p.notify(ctx, notices...)
}

// notify sends payloads of the sender's id, and then a line of JSON for each notice.
func (p *postgres) notify(ctx context.Context, notices ...Notice) error {
	var payloads [][]byte
	for _, notice := range notices {
		line, _ := json.Marshal(notice)
		if len(p.id)+len(line) >= maxPayload {
			continue
		}
		if len(payloads) == 0 || len(payloads[len(payloads)-1])+len(line) >= maxPayload {
			payloads = append(payloads, []byte(p.id))
		}
		last := &payloads[len(payloads)-1]
		*last = append(append(*last, '\n'), line...)
	}
	if len(payloads) == 0 {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, connectPatience)
	defer cancel()
	_, err := p.pool.Exec(ctx, `SELECT pg_notify('`+channel+`', convert_from(payload, 'UTF8')) FROM unnest($1::bytea[]) payload`, payloads)
	return err
}

// listen returns when its connection is lost.
func (n *Node) listen(ctx context.Context) error {
	conn, err := pgx.ConnectConfig(ctx, n.p.config.ConnConfig)
	if err != nil {
		return err
	}
	defer func() { _ = conn.Close(ctx) }()
	if _, err := conn.Exec(ctx, `LISTEN `+channel); err != nil {
		return err
	}
	for {
		message, err := conn.WaitForNotification(ctx)
		if err != nil {
			return err
		}
		sender, lines, _ := strings.Cut(message.Payload, "\n")
		if sender == n.p.id {
			continue
		}
		for line := range strings.Lines(lines) {
			var notice Notice
			if json.Unmarshal([]byte(line), &notice) != nil {
				continue
			}
			if n.member.Heard(notice); notice.Seq != 0 {
				n.log.wake(notice.Stream)
			}
		}
	}
}

// poller stands behind the notices: it looks where the streams end that this node owns, or has a reader of.
type poller struct {
	node *Node
	seen map[string]int64
}

func (p *poller) poll(context.Context) error {
	n := p.node
	var heads []struct {
		Stream string
		Owned  bool
		Seq    int64
	}
	if err := n.log.Select(&heads, `SELECT stream, owned, coalesce((SELECT max(seq) FROM events WHERE stream_id = stream), 0) AS seq
		FROM (SELECT session_id AS stream, true AS owned FROM leases WHERE node = ? UNION ALL SELECT unnest(?), false) streams`,
		n.p.id, escapeEach(n.log.watched())); err != nil {
		return err
	}
	seen := make(map[string]int64, len(heads))
	for _, head := range heads {
		if head.Owned {
			n.member.Owned(head.Stream, head.Seq)
		} else if seen[head.Stream] = head.Seq; p.seen[head.Stream] != head.Seq {
			n.log.wake(head.Stream)
		}
	}
	p.seen = seen
	return nil
}
