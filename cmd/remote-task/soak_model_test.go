//go:build soak && linux

package main

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
	"time"
)

// soakModel is a provider that keeps nothing but counts. A prompt's first word chooses the reply,
// and its second is a tag that the reply repeats.
type soakModel struct {
	url             string
	distilled, held atomic.Int64
	// gate ends the replies to "hold".
	gate chan struct{}
}

func newSoakModel(t *testing.T) *soakModel {
	m := &soakModel{gate: make(chan struct{})}
	server := httptest.NewServer(m)
	t.Cleanup(server.Close)
	m.url = server.URL
	return m
}

func (m *soakModel) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	var request struct {
		Messages []struct{ Role, Content string }
		Tools    []struct{}
	}
	body, err := io.ReadAll(r.Body)
	if err != nil || json.Unmarshal(body, &request) != nil || len(request.Messages) == 0 {
		http.Error(w, "no messages", http.StatusBadRequest)
		return
	}
	w.Header().Set("Content-Type", "text/event-stream")
	out := soakReply{w: w, finish: "stop"}
	verb, tag := "", ""
	for _, message := range request.Messages {
		if order, ok := strings.CutPrefix(message.Content, "soak "); ok && message.Role == "user" {
			_, _ = fmt.Sscan(order, &verb, &tag)
		} else if message.Role == "tool" {
			verb = "say"
		}
	}
	switch {
	case len(request.Tools) == 0:
		n := m.distilled.Add(1)
		out.text(fmt.Sprintf(`{"entries":[{"kind":"fact","content":"Service s%[1]d listens on port p%[1]d."}],"summary":"Ports."}`, n%100))
	case verb == "bash":
		out.call("bash", fmt.Sprintf(`{"command":"echo %s >> ran.txt"}`, tag))
	case verb == "read":
		out.call("read", `{"file_path":"notes.txt"}`)
	case verb == "slow":
		for i := 0; i < 30 && r.Context().Err() == nil; i++ {
			out.text("word ")
			time.Sleep(10 * time.Millisecond)
		}
	case verb == "hold":
		out.text("holding ")
		m.held.Add(1)
		select {
		case <-m.gate:
		case <-r.Context().Done():
		}
	case verb == "large":
		out.text(strings.Repeat("many words ", 25_000))
	}
	if len(request.Tools) > 0 && out.finish == "stop" {
		out.text("answered " + tag)
	}
	fmt.Fprintf(w, "data: {\"choices\":[{\"delta\":{},\"finish_reason\":%q}],\"usage\":{\"prompt_tokens\":%d,\"completion_tokens\":9}}\n\ndata: [DONE]\n\n", out.finish, len(body)/4)
}

type soakReply struct {
	w      http.ResponseWriter
	finish string
}

func (r *soakReply) delta(members string) {
	fmt.Fprintf(r.w, "data: {\"choices\":[{\"delta\":{%s}}]}\n\n", members)
	_ = http.NewResponseController(r.w).Flush()
}

func (r *soakReply) text(text string) { r.delta(`"content":` + strconv.Quote(text)) }

func (r *soakReply) call(tool, arguments string) {
	r.finish = "tool_calls"
	r.delta(fmt.Sprintf(`"tool_calls":[{"index":0,"id":"call","type":"function","function":{"name":%q,"arguments":%q}}]`, tool, arguments))
}
