package model

import (
	"context"
	"errors"
	"io"
	"net/http"
	"time"

	"github.com/remotetask/remote-task/engine/model/gate"
	"github.com/remotetask/remote-task/engine/model/protocol"
	"github.com/remotetask/remote-task/events"
)

const (
	// usageGrace is how long a finished answer waits for its usage.
	usageGrace = 5 * time.Second
	// drainGrace is how long it then waits for the end of the body.
	drainGrace = 100 * time.Millisecond
	maxDrain   = 64 << 10
)

// Attempt is how a request to a model went.
type Attempt struct {
	Provider, Model string
	Took            time.Duration
	Failed          bool
	Usage           events.Usage
}

// Observe has observer told of each request that was not cancelled. It must not block.
func (c *Catalog) Observe(observer func(Attempt)) { c.observer.Store(&observer) }

// Stream waits at the provider's gate, sends body as it is, and returns the whole answer.
// It calls onDelta, if there is one, on the caller's goroutine for each piece of text or reasoning.
// Calls' ids may be empty or repeated.
// The error is ctx.Err() or an *Error. The transport may still read body after an early return,
// so the caller must not write to it again.
func (r *Route) Stream(ctx context.Context, body []byte, onDelta func(Channel, string)) (*events.AssistantMessage, error) {
	x := &exchange{route: r, body: body, reply: reply{decoder: r.protocol.NewDecoder(), onDelta: onDelta}}
	var message *events.AssistantMessage
	var began time.Time
	failure := r.endpoint.admit(ctx, func(ticket *gate.Ticket) (failure *protocol.Failure) {
		began, x.ticket = time.Now(), ticket
		if message, failure = x.runAndLearn(ctx); failure != nil {
			failure.Outage, failure.Bill = x.providersFault(failure), x.reply.wasted(r)
		}
		return failure
	})
	if ctx.Err() != nil {
		return nil, ctx.Err()
	}
	if !began.IsZero() {
		r.observe(time.Since(began), message, failure)
	}
	if failure != nil {
		return nil, newError(r.endpoint.name, failure, longestFirst(append(r.catalog.Secrets(), r.key)))
	}
	return message, nil
}

func (r *Route) observe(took time.Duration, message *events.AssistantMessage, failure *protocol.Failure) {
	observer := r.catalog.observer.Load()
	if observer == nil {
		return
	}
	attempt := Attempt{Provider: r.Wire.Provider, Model: r.Wire.Model, Took: took, Failed: failure != nil}
	if message != nil {
		attempt.Usage = message.Usage
	} else {
		attempt.Usage = failure.Bill.Usage
	}
	(*observer)(attempt)
}

// exchange is one request and its reply. It is the HTTP client of the protocol's library.
type exchange struct {
	route    *Route
	body     []byte
	sent     bool
	ticket   *gate.Ticket
	frames   int
	stream   io.ReadCloser
	watchdog watchdog
	reply    reply
}

// run and its callers stay on the stack for as long as the reply takes, so they leave large values to other functions.
func (x *exchange) run(ctx context.Context) (*events.AssistantMessage, *protocol.Failure) {
	r := x.route
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	x.watchdog.start(r.catalog.idle, r.catalog.total, cancel)
	defer x.watchdog.timer.Stop()

	err := x.send(ctx)
	if err == nil {
		err = x.receive()
	}
	if err != nil {
		return nil, x.failureOf(err, ctx.Err() != nil)
	}
	return x.reply.message(r)
}

func (x *exchange) send(ctx context.Context) error {
	r := x.route
	return r.protocol.Send(ctx, protocol.Call{BaseURL: r.endpoint.BaseURL, Key: r.key, Model: r.Wire.Model, Options: r.options, Body: x.body, HTTP: x})
}

func (x *exchange) failureOf(err error, timedOut bool) *protocol.Failure {
	r := x.route
	failure, described := errors.AsType[*protocol.Failure](err)
	switch {
	case !x.sent:
		return permanent("can't take this request for %s: %v", r.Wire.Model, err)
	case described && (failure.Status != 0 || !timedOut):
		return failure
	case timedOut && x.watchdog.overdue():
		return retryable("did not finish within %s", r.catalog.total)
	case timedOut:
		return retryable("sent nothing for %s", r.catalog.idle)
	}
	return retryable("sent a broken stream: %v", err)
}

// Do sends the encoder's bytes in place of the library's, and keeps the reply's stream for receive.
func (x *exchange) Do(request *http.Request) (*http.Response, error) {
	x.sent = true
	request.ContentLength = int64(len(x.body))
	request.Body = bodyReader(x.body)
	request.GetBody = func() (io.ReadCloser, error) { return bodyReader(x.body), nil }
	response, err := x.route.endpoint.roundTrip(request)
	x.body = nil // a slow stream must not keep its request in memory
	if err != nil {
		return nil, err
	}
	x.stream = response.Body
	return &http.Response{StatusCode: response.StatusCode, Header: response.Header, Body: http.NoBody}, nil
}

// Read counts any byte of the reply as a sign of life, even a comment's.
func (x *exchange) Read(p []byte) (int, error) {
	x.watchdog.feed()
	return x.stream.Read(p)
}

func (x *exchange) receive() error {
	defer func() { _ = x.stream.Close() }()
	frames := newFrames(x)
	for {
		data, err := frames.next()
		if err == nil {
			err = x.reply.add(data)
		}
		switch {
		case err == nil:
			x.frames++
			if x.writing() {
				x.ticket.Answered()
			}
			if x.reply.finished {
				x.watchdog.shorten(usageGrace)
			}
		case errors.Is(err, io.EOF):
			// A connection is used again only if its body was read to the end.
			x.watchdog.shorten(drainGrace)
			_, _ = io.CopyN(io.Discard, x, maxDrain)
			return nil
		default:
			// A connection that breaks after the finish reason has cost at most the usage.
			if _, reported := errors.AsType[*protocol.Failure](err); !reported && x.reply.finished {
				return nil
			}
			return err
		}
	}
}
