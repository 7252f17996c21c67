package model

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"time"

	"github.com/sashabaranov/go-openai"

	"github.com/remotetask/remote-task/events"
)

// Channel says which part of an answer a delta belongs to.
type Channel string

// The channels of an answer.
const (
	Text      Channel = "text"
	Reasoning Channel = "reasoning"
)

const (
	// usageGrace is how long a finished answer waits for its usage.
	usageGrace = 5 * time.Second
	// drainGrace is how long it then waits for the end of the body.
	drainGrace = 100 * time.Millisecond
)

// exchange is one request's state. It reaches the adapter through the request's context.
type exchange struct {
	body     []byte
	key      string
	sent     bool
	watchdog watchdog
	lines    dataLines
	reply    reply
}

// Stream sends body as it is, and returns the whole answer. It calls onDelta, if there is one, on the
// caller's goroutine for each piece of text or reasoning. Calls' ids may be empty or repeated.
// The error is ctx.Err() or an *Error. The transport may still read body after an early return,
// so the caller must not write to it again.
func (r *Route) Stream(ctx context.Context, body []byte, onDelta func(Channel, string)) (*events.AssistantMessage, error) {
	outline := r.outline(body)
	x := &exchange{body: body, key: r.key, reply: reply{onDelta: onDelta}}
	watched, cancel := context.WithCancel(ctx)
	defer cancel()
	x.watchdog.start(r.catalog.idle, r.catalog.total, cancel)
	defer x.watchdog.timer.Stop()

	err := x.run(context.WithValue(watched, exchangeKey{}, x), r.endpoint.client, outline)
	if ctx.Err() != nil {
		return nil, ctx.Err()
	}
	if err != nil {
		return nil, r.failure(x, err, watched.Err() != nil)
	}
	return x.reply.message(r.Price), nil
}

// outline is the request as go-openai sees it. It is never sent, but go-openai checks it against the rules
// of OpenAI's models, by name. Those rules don't hold for a like-named model elsewhere.
func (r *Route) outline(body []byte) *openai.ChatCompletionRequest {
	if r.endpoint.Dialect != dialectOpenAI {
		return &blankOutline
	}
	outline := &openai.ChatCompletionRequest{Model: r.Wire.Model, ReasoningEffort: r.options.effort}
	if outline.ReasoningEffort == "" {
		outline.ReasoningEffort, _ = r.endpoint.ExtraBody["reasoning_effort"].(string)
	}
	if t := r.options.temperature; t != nil && outline.ReasoningEffort != effortNone {
		outline.Temperature = float32(*t)
	}
	if bytes.Contains(body, []byte(`"tools":[{`)) {
		outline.Tools = []openai.Tool{{Type: openai.ToolTypeFunction}}
	}
	return outline
}

var blankOutline openai.ChatCompletionRequest

func (x *exchange) run(ctx context.Context, client *openai.Client, outline *openai.ChatCompletionRequest) error {
	stream, err := client.CreateChatCompletionStream(ctx, *outline)
	if err != nil {
		return err
	}
	defer func() { _ = stream.Close() }()
	for {
		data, err := stream.RecvRaw()
		if err == nil {
			err = x.reply.add(data)
		}
		switch {
		case err == nil:
			if x.reply.finishReason != "" {
				x.watchdog.hurry(usageGrace)
			}
		case errors.Is(err, io.EOF):
			x.watchdog.hurry(drainGrace)
			x.lines.drain()
			return x.reply.check()
		default:
			// A connection that breaks after the finish reason has cost at most the usage.
			if _, reported := errors.AsType[*Error](err); !reported && x.reply.finishReason != "" {
				return x.reply.check()
			}
			return err
		}
	}
}

func (r *Route) failure(x *exchange, err error, timedOut bool) *Error {
	e, described := errors.AsType[*Error](err)
	switch {
	case !x.sent:
		e = &Error{Message: fmt.Sprintf("can't take this request for %s: %s", r.Wire.Model, advice(err))}
	case described && (e.Status != 0 || !timedOut || x.reply.ended):
	case timedOut && x.watchdog.overdue():
		e = transient("did not finish within %s", r.catalog.total)
	case timedOut:
		e = transient("sent nothing for %s", r.catalog.idle)
	default:
		e = transient("sent a broken stream: %v", err)
	}
	secrets := longestFirst(append(r.catalog.Secrets(), r.key))
	e.Message = fmt.Sprintf("provider %q %s", r.endpoint.name, presentable(e.Message, secrets))
	return e
}

// advice says what to do about a request that go-openai refused to send.
func advice(err error) string {
	switch {
	case errors.Is(err, openai.ErrReasoningToolsRequireResponses):
		return `it calls tools while reasoning only in OpenAI's Responses API; choose another model, ` +
			`or reasoningEffort "none", or set tools: false for it`
	case errors.Is(err, openai.ErrReasoningSamplingUnsupported), errors.Is(err, openai.ErrReasoningModelLimitationsOther):
		return "its temperature is fixed; leave temperature out"
	case errors.Is(err, openai.ErrReasoningEffortUnsupported):
		return "it lacks this reasoningEffort; choose another, or leave it out"
	case errors.Is(err, openai.ErrChatCompletionInvalidModel):
		return "it is not a chat model; choose another"
	}
	return err.Error()
}
