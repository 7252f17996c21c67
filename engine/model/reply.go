package model

import (
	"cmp"
	"encoding/json"
	"fmt"
	"strings"

	"github.com/remotetask/remote-task/events"
)

const maxReply = 8 << 20

// reply gathers a stream's chunks into an answer.
type reply struct {
	onDelta         func(Channel, string)
	text, reasoning strings.Builder
	echoReasoning   bool
	calls           calls
	echo            echo
	finishReason    string
	usage           usage
	// size counts the bytes that are kept.
	size  int
	frame frame
	// ended says that the stream was read to its end, so a later time-out is not why it failed.
	ended bool
}

// add takes a data line that addFramed has left, and may keep it.
func (r *reply) add(data []byte) error {
	if err := r.decode(data); err != nil {
		return err
	}
	if r.size > maxReply {
		return &Error{Message: fmt.Sprintf("sent a reply of more than %d MiB", maxReply>>20)}
	}
	if len(r.calls) > maxCalls {
		return &Error{Message: fmt.Sprintf("sent more than %d tool calls in one reply", maxCalls)}
	}
	return nil
}

// addFramed takes a data line if it is only more text, and the reply has room for it. It keeps none of data.
func (r *reply) addFramed(data []byte) bool {
	text, ok := r.frame.match(data)
	if ok = ok && r.size+len(text) <= maxReply; ok {
		r.write(r.frame.channel, string(text))
	}
	return ok
}

func (r *reply) decode(data []byte) error {
	var c chunk
	if err := json.Unmarshal(data, &c); err != nil {
		return fmt.Errorf("a chunk can't be read: %w", err)
	}
	if present(c.Error) {
		return streamError(data)
	}
	if c.Usage != nil && *c.Usage != (usage{}) {
		r.usage = *c.Usage
	}
	if len(c.Choices) == 0 {
		return nil
	}
	choice := &c.Choices[0]
	if present(choice.Error) {
		return streamError(choice.Error)
	}
	r.finishReason = cmp.Or(choice.FinishReason, r.finishReason)

	d := &choice.Delta
	reasoning, member := d.Reasoning, `"reasoning"`
	if d.ReasoningContent != nil {
		r.echoReasoning = true
		reasoning, member = cmp.Or(*d.ReasoningContent, reasoning), `"reasoning_content"`
	}
	r.write(Reasoning, reasoning)
	r.write(Text, d.Content)
	r.write(Text, d.Refusal)
	for _, call := range d.Calls {
		r.size += r.calls.add(call)
	}
	r.size += r.echo.add(d.ReasoningDetails, d.ExtraContent)

	r.frame = frame{}
	switch {
	case len(d.Calls)+len(d.ReasoningDetails)+len(d.Refusal) > 0:
	case d.Content != "" && reasoning == "":
		r.frame = learnFrame(data, `"content"`, d.Content, Text)
	case d.Content == "" && reasoning != "" && (d.ReasoningContent == nil || d.Reasoning == ""):
		r.frame = learnFrame(data, member, reasoning, Reasoning)
	}
	return nil
}

func (r *reply) write(channel Channel, text string) {
	if text == "" {
		return
	}
	r.size += len(text)
	if channel == Text {
		r.text.WriteString(text)
	} else {
		r.reasoning.WriteString(text)
	}
	if r.onDelta != nil {
		r.onDelta(channel, text)
	}
}

// check says whether a stream that has ended gave an answer.
func (r *reply) check() error {
	r.ended = true
	switch r.finishReason {
	case "":
		return transient("ended the stream before a finish reason")
	case "error", "abort", "aborted", "insufficient_system_resource":
		return transient("gave up on the reply, with finish reason %q", r.finishReason)
	case "content_filter":
		return &Error{Message: `withheld the reply or a part of it, with finish reason "content_filter"`}
	case "length":
		return nil
	}
	if r.text.Len() == 0 && len(r.calls) == 0 {
		return transient("sent an empty reply")
	}
	return nil
}

func (r *reply) message(price *events.Price) *events.AssistantMessage {
	return &events.AssistantMessage{
		Content:       r.text.String(),
		Reasoning:     r.reasoning.String(),
		EchoReasoning: r.echoReasoning,
		Calls:         r.calls.finish(),
		Echo:          r.echo.encode(),
		FinishReason:  r.finishReason,
		Bill:          r.usage.bill(price),
	}
}
