package model

import (
	"bytes"
	"cmp"
	"encoding/json"
	"unicode/utf8"

	"github.com/remotetask/remote-task/events"
)

// chunk is one data line, with the members that go-openai's own type drops.
type chunk struct {
	Choices []struct {
		Delta        delta           `json:"delta"`
		FinishReason string          `json:"finish_reason"`
		Error        json.RawMessage `json:"error"`
	} `json:"choices"`
	Usage *usage          `json:"usage"`
	Error json.RawMessage `json:"error"`
}

type delta struct {
	Content          string            `json:"content"`
	Refusal          string            `json:"refusal"`
	ReasoningContent *string           `json:"reasoning_content"`
	Reasoning        string            `json:"reasoning"`
	ReasoningDetails []json.RawMessage `json:"reasoning_details"`
	ExtraContent     json.RawMessage   `json:"extra_content"`
	Calls            []callDelta       `json:"tool_calls"`
}

type usage struct {
	PromptTokens     int64 `json:"prompt_tokens"`
	CompletionTokens int64 `json:"completion_tokens"`
	CacheHitTokens   int64 `json:"prompt_cache_hit_tokens"`
	PromptDetails    struct {
		CachedTokens int64 `json:"cached_tokens"`
	} `json:"prompt_tokens_details"`
	CompletionDetails struct {
		ReasoningTokens int64 `json:"reasoning_tokens"`
	} `json:"completion_tokens_details"`
}

// bill never goes negative, whatever the provider counted, so a budget can only be spent.
func (u usage) bill(price *events.Price) events.Bill {
	used := events.Usage{
		InputTokens:     max(u.PromptTokens, 0),
		OutputTokens:    max(u.CompletionTokens, 0),
		ReasoningTokens: max(u.CompletionDetails.ReasoningTokens, 0),
	}
	used.CachedTokens = min(max(cmp.Or(u.PromptDetails.CachedTokens, u.CacheHitTokens), 0), used.InputTokens)
	if price != nil {
		used.CostUSD = (float64(used.InputTokens-used.CachedTokens)*price.Input +
			float64(used.CachedTokens)*price.CachedInput + float64(used.OutputTokens)*price.Output) / 1e6
	}
	return events.Bill{Usage: used, Price: price}
}

func present(value json.RawMessage) bool { return len(value) > 0 && string(value) != "null" }

// frame is the bytes around the text of a chunk that held nothing else. Most chunks differ from the one
// before only in their text, and comparing bytes costs a small fraction of decoding them.
type frame struct {
	before, after []byte
	channel       Channel
}

// learnFrame finds the frame of data, whose one piece of news was text, in the member whose quoted name
// is given. If there is any doubt about where the text is, the result matches nothing.
func learnFrame(data []byte, member, text string, channel Channel) frame {
	if bytes.Count(data, []byte(member)) != 1 {
		return frame{}
	}
	rest := data[bytes.Index(data, []byte(member))+len(member):]
	rest, quoted := bytes.CutPrefix(bytes.TrimLeft(rest, ": "), []byte(`"`))
	if !quoted || bytes.IndexByte(rest, '"') != len(text) || string(rest[:len(text)]) != text || !literal(rest[:len(text)]) {
		return frame{}
	}
	return frame{before: data[:len(data)-len(rest)], after: rest[len(text):], channel: channel}
}

// match returns the text of data, if data is this frame around a string without escapes.
func (f *frame) match(data []byte) ([]byte, bool) {
	rest, starts := bytes.CutPrefix(data, f.before)
	text, ends := bytes.CutSuffix(rest, f.after)
	return text, f.before != nil && starts && ends && literal(text)
}

// literal reports whether text means itself inside a JSON string.
func literal(text []byte) bool {
	for _, b := range text {
		if b < ' ' || b == '"' || b == '\\' {
			return false
		}
	}
	return utf8.Valid(text)
}
