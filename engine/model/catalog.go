package model

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"os"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/remotetask/remote-task/engine/model/gate"
	"github.com/remotetask/remote-task/engine/model/protocol"

	"golang.org/x/net/http/httpguts"

	"github.com/remotetask/remote-task/events"
)

// Catalog holds the providers and their connections. It is safe for concurrent use.
type Catalog struct {
	endpoints       map[string]*endpoint
	defaultProvider string
	idle, total     time.Duration
	probes          gate.Config
	getenv          func(string) string
	transport       *http.Transport
	observer        atomic.Pointer[func(Attempt)]
}

// endpoint is a validated provider, ready to be called.
type endpoint struct {
	preset
	name         string
	defaultModel string
	transport    http.RoundTripper
	learned      learned
	lastWire     atomic.Pointer[modelWire]
	gate         *gate.Gate
}

// NewCatalog validates config. A missing key is no error: it makes its provider unavailable.
func NewCatalog(config Config) (*Catalog, error) {
	if config.IdleTimeout < 0 || config.TotalTimeout < 0 {
		return nil, errors.New("the idle and total time-outs of model requests must not be negative")
	}
	c := &Catalog{
		endpoints:       map[string]*endpoint{},
		defaultProvider: config.DefaultProvider,
		idle:            cmp.Or(config.IdleTimeout, 2*time.Minute),
		total:           cmp.Or(config.TotalTimeout, 30*time.Minute),
		probes:          gate.Config{BaseDelay: config.BaseDelay, MaxDelay: config.MaxDelay},
		getenv:          config.Getenv,
		transport:       newTransport(),
	}
	if c.getenv == nil {
		c.getenv = os.Getenv
	}
	known := presets()
	for name, given := range config.Providers {
		known[name] = known[name].overriddenBy(given)
	}
	for _, name := range slices.Sorted(maps.Keys(known)) {
		if strings.TrimSpace(name) == "" {
			return nil, errors.New("providers: a provider's name must not be blank")
		}
		if err := c.add(name, known[name], c.transport); err != nil {
			return nil, err
		}
	}
	if config.Demo != nil {
		if err := c.addDemo(config.Demo); err != nil {
			return nil, err
		}
	}
	if err := c.setDefault(config); err != nil {
		return nil, err
	}
	return c, nil
}

func (c *Catalog) add(name string, p preset, transport http.RoundTripper) error {
	p.API = cmp.Or(p.API, p.homeAPI, defaultProtocol)
	p.Dialect = cmp.Or(p.Dialect, protocol.Generic)
	if err := p.validate(); err != nil {
		return fmt.Errorf("providers.%s.%w", name, err)
	}
	e := &endpoint{preset: p, name: name, transport: transport}
	e.gate = gate.New(gate.Config{MaxConcurrent: p.MaxConcurrent, BaseDelay: c.probes.BaseDelay, MaxDelay: c.probes.MaxDelay})
	if len(p.Models) > 0 {
		e.defaultModel = p.Models[0].ID
	}
	c.endpoints[name] = e
	return nil
}

func (c *Catalog) addDemo(transport http.RoundTripper) error {
	if c.endpoints[demoProvider] != nil {
		return fmt.Errorf("providers.%s: the name is taken by the scripted provider", demoProvider)
	}
	demo := Provider{BaseURL: "http://demo.invalid/v1", Models: []Spec{{ID: demoModel, Price: &events.Price{}}}}
	return c.add(demoProvider, preset{Provider: demo}, transport)
}

// firstWithKey returns the first preset whose key is set, or else the first of all, whose error says what to set.
func (c *Catalog) firstWithKey() string {
	for _, name := range keyedPresets {
		if strings.TrimSpace(c.getenv(c.endpoints[name].APIKeyEnv)) != "" {
			return name
		}
	}
	return keyedPresets[0]
}

func (c *Catalog) setDefault(config Config) error {
	if c.defaultProvider == "" {
		c.defaultProvider = c.firstWithKey()
	}
	e := c.endpoints[c.defaultProvider]
	if e == nil {
		return fmt.Errorf("defaultProvider: %w", c.unknownProvider(c.defaultProvider))
	}
	if config.DefaultModel != "" {
		if _, ok := e.spec(config.DefaultModel); !ok {
			return fmt.Errorf("defaultModel: %w", e.unknownModel(config.DefaultModel))
		}
		e.defaultModel = config.DefaultModel
	}
	if config.Demo != nil {
		c.defaultProvider = demoProvider
	} else if e.defaultModel == "" {
		return fmt.Errorf("defaultModel: is required, because provider %q lists no models", e.name)
	}
	return nil
}

// Close closes idle connections.
func (c *Catalog) Close() { c.transport.CloseIdleConnections() }

// key returns the current key of e, which is empty for a provider that needs none.
func (c *Catalog) key(e *endpoint) (string, error) {
	if e.APIKeyEnv == "" {
		return "", nil
	}
	key := strings.TrimSpace(c.getenv(e.APIKeyEnv))
	switch {
	case key == "":
		return "", &UnavailableError{fmt.Sprintf("provider %q needs a key: set %s in the server's environment", e.name, e.APIKeyEnv)}
	case !httpguts.ValidHeaderFieldValue(key):
		return "", &UnavailableError{fmt.Sprintf("the key in %s has a line break or another control character", e.APIKeyEnv)}
	}
	return key, nil
}

// Listing tells clients what they can choose. It holds no URL, header or key.
type Listing struct {
	Providers []ListedProvider `json:"providers"`
	Default   events.Model     `json:"default"`
	// ReasoningEfforts are the values that a model's reasoningEffort takes, from least to most.
	ReasoningEfforts []string `json:"reasoningEfforts"`
}

// ListedProvider is one provider of a Listing. Reason says why it is not available.
type ListedProvider struct {
	ID        string `json:"id"`
	Available bool   `json:"available"`
	Reason    string `json:"reason,omitempty"`
	Models    []Spec `json:"models"`
}

// List describes the providers, sorted by id. Available means that the key is set; no provider is called.
func (c *Catalog) List() Listing {
	listing := Listing{Default: events.Model{Provider: c.defaultProvider, Model: c.endpoints[c.defaultProvider].defaultModel}}
	listing.ReasoningEfforts = slices.Clone(efforts)
	for _, name := range slices.Sorted(maps.Keys(c.endpoints)) {
		e := c.endpoints[name]
		listed := ListedProvider{ID: name, Available: true, Models: append([]Spec{}, e.Models...)}
		if _, err := c.key(e); err != nil {
			listed.Available = false
			listed.Reason = err.Error()
		}
		if _, ok := findSpec(e.Models, e.defaultModel); !ok && e.defaultModel != "" {
			listed.Models = append(listed.Models, Spec{ID: e.defaultModel})
		}
		for i := range listed.Models {
			spec, _ := e.spec(listed.Models[i].ID)
			listed.Models[i].ContextWindow = cmp.Or(e.learned.of(spec.ID).window, spec.ContextWindow)
		}
		listing.Providers = append(listing.Providers, listed)
	}
	return listing
}

// KeyVariables returns the sorted names of the environment variables that may hold providers' keys,
// including a preset's own when the configuration names another.
func (c *Catalog) KeyVariables() []string {
	var names []string
	for _, p := range presets() {
		names = append(names, p.APIKeyEnv)
	}
	for _, e := range c.endpoints {
		names = append(names, e.APIKeyEnv)
	}
	slices.Sort(names)
	return slices.DeleteFunc(slices.Compact(names), func(name string) bool { return name == "" })
}

// minSecret keeps a value such as "1" from blanking out ordinary text.
const minSecret = 4

// Secrets returns the current keys and header values, longest first, which is the order to redact them in.
// It leaves out values of fewer than four bytes.
func (c *Catalog) Secrets() []string {
	var secrets []string
	for _, name := range c.KeyVariables() {
		secrets = append(secrets, strings.TrimSpace(c.getenv(name)))
	}
	for _, e := range c.endpoints {
		for name, value := range e.Headers {
			value = strings.TrimSpace(value)
			secrets = append(secrets, value)
			if _, token, ok := strings.Cut(value, " "); ok && strings.HasSuffix(strings.ToLower(name), "authorization") {
				secrets = append(secrets, token)
			}
		}
	}
	return longestFirst(secrets)
}

func longestFirst(secrets []string) []string {
	secrets = slices.DeleteFunc(secrets, func(s string) bool { return len(s) < minSecret })
	slices.SortFunc(secrets, func(a, b string) int { return cmp.Or(len(b)-len(a), strings.Compare(a, b)) })
	return slices.Compact(secrets)
}
