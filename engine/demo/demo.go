// Package demo is a scripted provider that needs no key and no network. It speaks the same protocol as a real one,
// and decides from the request alone, so sessions run through the real engine and tools.
package demo

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"strings"
	"time"
)

// bytesPerToken estimates usage, since no tokenizer is involved.
const bytesPerToken = 4

// Provider answers chat completion requests, with a pause of Pace between words.
type Provider struct{ Pace time.Duration }

type function struct {
	Name      string `json:"name"`
	Arguments string `json:"arguments,omitempty"`
}

type toolCall struct {
	Index    int      `json:"index"`
	Function function `json:"function"`
}

type message struct {
	Role    string     `json:"role,omitempty"`
	Content string     `json:"content,omitempty"`
	Calls   []toolCall `json:"tool_calls,omitempty"`
}

type request struct {
	Messages []message  `json:"messages"`
	Tools    []toolCall `json:"tools"`
}

func (p Provider) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	var req request
	body, err := io.ReadAll(r.Body)
	if err != nil || json.Unmarshal(body, &req) != nil || len(req.Messages) == 0 {
		http.Error(w, "the body is not a chat completion request", http.StatusBadRequest)
		return
	}
	w.Header().Set("Content-Type", "text/event-stream")
	send := func(delta message, finish string) {
		encoded, _ := json.Marshal(delta)
		_, _ = fmt.Fprintf(w, "data: {\"choices\":[{\"index\":0,\"delta\":%s,\"finish_reason\":%s}]}\n\n", encoded, finish)
		_ = http.NewResponseController(w).Flush()
	}
	reply := script(&req)
	for word := range strings.SplitAfterSeq(reply.Content, " ") {
		select {
		case <-time.After(p.Pace):
			send(message{Content: word}, "null")
		case <-r.Context().Done():
			return
		}
	}
	if len(reply.Calls) > 0 {
		send(message{Calls: reply.Calls}, `"tool_calls"`)
	} else {
		send(message{}, `"stop"`)
	}
	output, _ := json.Marshal(reply)
	_, _ = fmt.Fprintf(w, "data: {\"choices\":[],\"usage\":{\"prompt_tokens\":%d,\"completion_tokens\":%d}}\n\n",
		len(body)/bytesPerToken, len(output)/bytesPerToken)
	_, _ = fmt.Fprint(w, "data: [DONE]\n\n")
}
