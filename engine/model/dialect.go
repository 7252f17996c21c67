package model

import (
	"encoding/json"
	"maps"
)

const (
	dialectGeneric    = "generic"
	dialectDeepSeek   = "deepseek"
	dialectOpenAI     = "openai"
	dialectOpenRouter = "openrouter"

	effortNone = "none"
)

var (
	dialects = []string{dialectGeneric, dialectDeepSeek, dialectOpenAI, dialectOpenRouter}
	efforts  = []string{effortNone, "minimal", "low", "medium", "high", "xhigh", "max"}
)

// thinking is DeepSeek's switch for reasoning.
type thinking string

const (
	thinkingOn  thinking = "enabled"
	thinkingOff thinking = "disabled"
)

// options is what a choice asks of a provider, before it is put in the provider's dialect.
type options struct {
	effort      string
	maxTokens   int
	temperature *float64
	thinking    thinking
}

// members is a JSON object under construction.
type members map[string]any

// setIn sets one member of a nested object and keeps its others, without touching the configuration's map.
func (m members) setIn(object, name, value string) {
	nested := map[string]any{}
	if configured, ok := m[object].(map[string]any); ok {
		maps.Copy(nested, configured)
	}
	nested[name] = value
	m[object] = nested
}

// encodeFields makes events.Wire.Fields. A client's options beat extraBody, which beats our defaults.
func (p *Provider) encodeFields(o options) (json.RawMessage, error) {
	m := members{"stream_options": map[string]bool{"include_usage": true}}
	maps.Copy(m, p.ExtraBody)
	maps.DeleteFunc(m, func(_ string, value any) bool { return value == nil })

	if o.temperature != nil {
		m["temperature"] = *o.temperature
	}
	if o.maxTokens > 0 {
		name, other := "max_tokens", "max_completion_tokens"
		if p.Dialect == dialectOpenAI {
			name, other = other, name
		}
		m[name] = o.maxTokens
		delete(m, other)
	}
	switch {
	case o.effort == "":
	case p.Dialect == dialectOpenRouter:
		m.setIn("reasoning", "effort", o.effort)
	case p.Dialect != dialectDeepSeek:
		m["reasoning_effort"] = o.effort
	case o.effort == effortNone:
		o.thinking = thinkingOff
	default:
		m["reasoning_effort"], o.thinking = o.effort, thinkingOn
	}
	if p.Dialect == dialectDeepSeek && o.thinking != "" {
		m.setIn("thinking", "type", string(o.thinking))
		if o.thinking == thinkingOff {
			delete(m, "reasoning_effort")
		}
	}
	return json.Marshal(m)
}
