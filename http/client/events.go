package client

import (
	"bufio"
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"iter"
	"net/http"
	"strconv"
	"strings"
	"time"
)

const (
	eventStream = "text/event-stream"
	// silence is three of the server's heartbeats. A stream that is quiet for longer is dead.
	silence = 45 * time.Second
)

// Event is an entry of a session's log or, with the Type "delta", a piece of a reply in progress.
type Event struct {
	Seq          int64           `json:"seq,omitempty"`
	Type         string          `json:"type"`
	Version      int             `json:"version,omitempty"`
	At           int64           `json:"at,omitempty"`
	Data         json.RawMessage `json:"data,omitempty"`
	Hash         string          `json:"hash,omitempty"`
	ErasedDigest string          `json:"erasedDigest,omitempty"`
	// Delta is set, and no other field but Type, for a piece of a reply.
	Delta *Delta `json:"delta,omitempty"`
}

// Delta is a piece of a reply. Deltas are not stored, so a reply that ends while the client is not connected
// lacks some or all of its own. The assistant/message event always has the whole text.
type Delta struct {
	// StepSeq is the step/start that the text belongs to. With a new one, the reply starts over.
	StepSeq int64 `json:"stepSeq"`
	Attempt int   `json:"attempt"`
	// Channel is text or reasoning, and Offset counts its code points before this piece.
	Channel string `json:"channel"`
	Offset  int    `json:"offset"`
	Text    string `json:"text"`
}

// Events yields a session's stored events past after, as far as they go now.
func (c *Client) Events(ctx context.Context, id string, after int64) iter.Seq2[Event, error] {
	return pages(0, func(_ int, last Event) ([]Event, bool, error) {
		page, err := call[struct {
			Events  []Event
			HasMore bool
		}](ctx, c, get(sessionPath(id)+"/events", parameters("after", max(after, last.Seq), "limit", maxPage)))
		return page.Events, page.HasMore, err
	})
}

// Follow yields a session's stored events past after, and then new events and deltas as they come. It reconnects by
// itself, skips no event, and repeats neither events nor text. It ends when the loop does, or else with an error:
// the context's, a refusal, or an outage longer than RetryFor.
func (c *Client) Follow(ctx context.Context, id string, after int64) iter.Seq2[Event, error] {
	return func(yield func(Event, error) bool) {
		f := follower{client: c, id: id, after: after, outage: outage{Options: &c.options}}
		for {
			err := f.connect(ctx, yield)
			if err == nil {
				return
			}
			if transient(err) || ctx.Err() != nil {
				err = f.outage.wait(ctx, err)
			}
			if err != nil {
				yield(Event{}, err)
				return
			}
		}
	}
}

// follower is what outlasts a connection.
type follower struct {
	client *Client
	id     string
	after  int64
	outage outage
	// step is the reply in progress, and had how many code points of each channel are yielded.
	step int64
	had  map[string]int
}

// connect reads one connection. It returns nil only if yield wants no more.
func (f *follower) connect(parent context.Context, yield func(Event, error) bool) (err error) {
	ctx, cancel := context.WithCancel(parent)
	watchdog := time.AfterFunc(silence, cancel)
	defer func() {
		if err != nil && ctx.Err() != nil && parent.Err() == nil {
			err = fmt.Errorf("the event stream was silent for %v: %w", silence, io.ErrUnexpectedEOF)
		}
		watchdog.Stop()
		cancel()
	}()
	r := get(sessionPath(f.id)+"/events", nil)
	r.header = http.Header{"Accept": {eventStream}, "Last-Event-Id": {strconv.FormatInt(f.after, 10)}}
	response, err := f.client.open(ctx, r)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	if !strings.HasPrefix(response.Header.Get("Content-Type"), eventStream) {
		return fmt.Errorf("the answer from %s is not an event stream", f.client.base)
	}
	f.outage.began = time.Time{}

	for lines := bufio.NewReader(response.Body); ; {
		watchdog.Reset(silence)
		name, data, err := readFrame(lines)
		if err != nil {
			return fmt.Errorf("the event stream broke: %w", io.ErrUnexpectedEOF)
		}
		// The time that the caller takes is not the server's silence.
		watchdog.Stop()
		event, fresh, err := f.decode(name, data)
		if err != nil || (fresh && !yield(event, nil)) {
			return err
		}
	}
}

// readFrame reads up to a blank line. A frame that is cut short is an error, and a heartbeat has no data.
func readFrame(lines *bufio.Reader) (name string, data []byte, err error) {
	for {
		line, err := lines.ReadBytes('\n')
		if line = bytes.TrimRight(line, "\r\n"); err != nil || len(line) == 0 {
			return name, data, err
		}
		switch field, value, _ := bytes.Cut(line, []byte(":")); string(field) {
		case "event":
			name = string(bytes.TrimSpace(value))
		case "data":
			data = append(data, value...)
		}
	}
}

// decode also reports whether the frame has anything new.
func (f *follower) decode(name string, data []byte) (e Event, fresh bool, err error) {
	if data == nil {
		return e, false, nil
	}
	if name != "delta" {
		err = json.Unmarshal(data, &e)
		f.after = e.Seq
		return e, true, err
	}
	var d Delta
	if err := json.Unmarshal(data, &d); err != nil {
		return e, false, err
	}
	if f.had == nil || d.StepSeq != f.step {
		f.step, f.had = d.StepSeq, map[string]int{}
	}
	// A new connection starts with the whole reply so far.
	text := []rune(d.Text)
	repeated := min(max(f.had[d.Channel]-d.Offset, 0), len(text))
	f.had[d.Channel] = max(f.had[d.Channel], d.Offset+len(text))
	d.Offset, d.Text = d.Offset+repeated, string(text[repeated:])
	return Event{Type: name, Delta: &d}, d.Text != "", nil
}
