package model

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"go.uber.org/goleak"

	"github.com/remotetask/remote-task/events"
)

const (
	testKey = "sk-test-0123456789"
	nowhere = "http://127.0.0.1:1/v1"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

func newCatalog(t testing.TB, config Config) *Catalog {
	t.Helper()
	if config.Getenv == nil {
		config.Getenv = func(string) string { return testKey + "\r\n" }
	}
	c, err := NewCatalog(config)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(c.Close)
	return c
}

func resolve(t testing.TB, c *Catalog, choice events.Model) *Route {
	t.Helper()
	route, err := c.Resolve(choice)
	if err != nil {
		t.Fatal(err)
	}
	return route
}

func TestBadConfigurationNamesTheKey(t *testing.T) {
	local := func(p Provider) Config { return Config{Providers: map[string]Provider{"ollama": p}} }
	for want, config := range map[string]Config{
		"providers.x.baseUrl: must be an http":   {Providers: map[string]Provider{"x": {}}},
		"ollama.baseUrl: must be an http":        local(Provider{BaseURL: "localhost:8080"}),
		"baseUrl: must have no user":             local(Provider{BaseURL: "http://me:" + testKey + "@127.0.0.1"}),
		"baseUrl: must end before":               local(Provider{BaseURL: nowhere + "/chat/completions"}),
		"apiKeyEnv: must be the name":            local(Provider{APIKeyEnv: testKey}),
		`dialect: "x" is not one of generic`:     local(Provider{Dialect: "x"}),
		`api: "x" is not one of chat`:            local(Provider{API: "x"}),
		"headers.A: the value has a line break":  local(Provider{Headers: map[string]string{"A": testKey + "\nB"}}),
		"headers.a: is given twice":              local(Provider{Headers: map[string]string{"A": "1", "a": "2"}}),
		"extraBody.messages: is reserved":        local(Provider{ExtraBody: map[string]any{"messages": 1}}),
		"models[0].id: is required":              local(Provider{Models: []Spec{{}}}),
		`models[1].id: "a" is listed twice`:      local(Provider{Models: []Spec{{ID: "a"}, {ID: "a"}}}),
		`models[0].api: "x" is not one of chat`:  local(Provider{Models: []Spec{{ID: "a", API: "x"}}}),
		"baseUrl: must end before /responses":    local(Provider{BaseURL: nowhere + "/responses/"}),
		"models[0].contextWindow":                local(Provider{Models: []Spec{{ID: "a", ContextWindow: -1}}}),
		"models[0].price.cacheWrite":             local(Provider{Models: []Spec{{ID: "a", Price: &events.Price{CacheWrite: -1}}}}),
		"models[0].price.output":                 local(Provider{Models: []Spec{{ID: "a", Price: &events.Price{Output: -1}}}}),
		`defaultProvider: unknown provider "x";`: {DefaultProvider: "x"},
		"defaultModel: is required":              {DefaultProvider: "ollama"},
		"time-outs":                              {IdleTimeout: -1},
	} {
		_, err := NewCatalog(config)
		if err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), testKey) {
			t.Errorf("got %v, want %q and no key", err, want)
		}
	}
}

func TestResolveSpeaksEachDialect(t *testing.T) {
	c := newCatalog(t, Config{Providers: map[string]Provider{
		"deepseek":   {BaseURL: nowhere},
		"openai":     {BaseURL: nowhere},
		"openrouter": {ExtraBody: map[string]any{"reasoning": map[string]any{"exclude": true}}},
		"local": {
			BaseURL: nowhere, ExtraBody: map[string]any{"temperature": 1, "top_k": 5, "stream_options": nil},
			Models: []Spec{{ID: "qwen", ContextWindow: 4096, Tools: new(false)}},
		},
	}})
	tuned := func(provider, effort string) events.Model {
		return events.Model{Provider: provider, Model: "m", ReasoningEffort: effort, MaxTokens: 9}
	}
	for _, test := range []struct {
		choice events.Model
		want   string
	}{
		{events.Model{}, `deepseek-flash 1000000 {"max_tokens":131072,U}`},
		{events.Model{Model: "deepseek-chat"}, `deepseek-flash 1000000 {"max_tokens":131072,U,"thinking":{"type":"disabled"}}`},
		{events.Model{Model: "deepseek-reasoner"}, `deepseek-flash 1000000 {"max_tokens":131072,U,"thinking":{"type":"enabled"}}`},
		{tuned("", "High"), `m 128000 {"max_tokens":9,"reasoning_effort":"high",U,"thinking":{"type":"enabled"}}`},
		{tuned("", "off"), `m 128000 {"max_tokens":9,U,"thinking":{"type":"disabled"}}`},
		{tuned("openai", "low"), `m 128000 {"max_completion_tokens":9,"reasoning_effort":"low",U}`},
		{tuned("openrouter", "low"), `m 128000 {"max_tokens":9,"reasoning":{"effort":"low","exclude":true},U}`},
		{tuned("openrouter", ""), `m 128000 {"max_tokens":9,"reasoning":{"exclude":true},U}`},
		{
			events.Model{Provider: "openrouter", Model: "anthropic/claude-x"},
			`anthropic/claude-x 200000 {"cache_control":{"type":"ephemeral"},"reasoning":{"exclude":true},U}`,
		},
		{events.Model{MaxTokens: 9}, `deepseek-flash 1000000 {"max_tokens":9,U}`},
		{tuned("ollama", "low"), `m 128000 {"max_tokens":9,"reasoning_effort":"low",U}`},
		{events.Model{Provider: "local", Temperature: new(0.0)}, `qwen 4096 {"temperature":0,"top_k":5}`},
	} {
		r := resolve(t, c, test.choice)
		want := strings.Replace(test.want, "U", `"stream_options":{"include_usage":true}`, 1)
		if got := fmt.Sprintf("%s %d %s", r.Wire.Model, r.ContextWindow, r.Wire.Fields); got != want {
			t.Errorf("got  %s\nwant %s", got, want)
		}
		if r.Wire.AlwaysReasoning != (r.Choice.Provider == "deepseek") || r.Wire.NoTools != (r.Choice.Model == "qwen") {
			t.Errorf("%+v gave the flags %+v", r.Choice, r.Wire)
		}
		if test.choice.Model != "" && r.Choice.Model != test.choice.Model {
			t.Errorf("the choice %q became %q", test.choice.Model, r.Choice.Model)
		}
	}
}

func TestAChoiceGetsNothingFromTheOneBefore(t *testing.T) {
	choices := []events.Model{
		{Model: "deepseek-chat"}, {Model: "deepseek-reasoner"}, {Model: "deepseek-reasoner", MaxTokens: 7},
		{Model: "deepseek-reasoner", ReasoningEffort: "none"}, {Model: "deepseek-reasoner", Temperature: new(0.5)},
	}
	used := newCatalog(t, Config{})
	for _, before := range choices {
		for _, choice := range choices {
			resolve(t, used, before)
			got, want := resolve(t, used, choice).Wire.Fields, resolve(t, newCatalog(t, Config{}), choice).Wire.Fields
			if string(got) != string(want) {
				t.Errorf("%+v after %+v has the fields %s, want %s", choice, before, got, want)
			}
		}
	}
}

func TestResolveRefuses(t *testing.T) {
	c := newCatalog(t, Config{
		Providers: map[string]Provider{"deepseek": {BaseURL: nowhere}, "local": {BaseURL: nowhere, Models: []Spec{{ID: "a"}}}},
		Getenv:    func(string) string { return "" },
	})
	for want, choice := range map[string]events.Model{
		`unknown-provider unknown provider "x"; the providers are anthropic, deepseek,`: {Provider: "x"},
		`unknown-model provider "local" has no model "x"; its models are a`:             {Provider: "local", Model: "x"},
		"unknown-model name a model":  {Provider: "ollama"},
		"bad-request temperature":     {Temperature: new(2.5)},
		"bad-request maxTokens":       {MaxTokens: -1},
		"bad-request reasoningEffort": {ReasoningEffort: "lots"},
	} {
		_, err := c.Resolve(choice)
		if e, ok := errors.AsType[*ChoiceError](err); !ok || !strings.HasPrefix(e.Code+" "+e.Message, want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
	_, err := c.Resolve(events.Model{})
	if e, ok := errors.AsType[*UnavailableError](err); !ok || !strings.Contains(e.Message, "DEEPSEEK_API_KEY") {
		t.Errorf("a missing key gave %v", err)
	}
}

func TestListingAndSecrets(t *testing.T) {
	c := newCatalog(t, Config{
		DefaultProvider: "openai", DefaultModel: "gpt-5",
		Providers: map[string]Provider{"openai": {APIKeyEnv: "MINE", Headers: map[string]string{"authorization": "Basic abcdef", "V": "1"}}},
		Getenv:    func(name string) string { return map[string]string{"MINE": testKey}[name] },
	})
	listing, err := json.Marshal(c.List())
	if err != nil {
		t.Fatal(err)
	}
	for _, want := range []string{
		`{"id":"deepseek","available":false,"reason":"provider \"deepseek\" needs a key: set DEEPSEEK_API_KEY`,
		`{"id":"ollama","available":true,"models":[]},{"id":"openai","available":true,"models":[{"id":"gpt-6.1-sol","contextWindow":272000},` +
			`{"id":"gpt-5","contextWindow":272000}]}`,
		`"default":{"provider":"openai","model":"gpt-5"}`,
	} {
		if !strings.Contains(string(listing), want) {
			t.Errorf("%s lacks %s", listing, want)
		}
	}
	if got := c.Secrets(); !slices.Equal(got, []string{testKey, "Basic abcdef", "abcdef"}) {
		t.Errorf("secrets: %q", got)
	}
	if got := c.KeyVariables(); !slices.Equal(got, []string{"ANTHROPIC_API_KEY", "DEEPSEEK_API_KEY", "GEMINI_API_KEY", "MINE", "OPENAI_API_KEY", "OPENROUTER_API_KEY"}) {
		t.Errorf("variables: %q", got)
	}
}
