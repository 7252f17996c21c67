package model

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/remotetask/remote-task/events"
)

const maxModelID = 256

// ChoiceError is a choice of model that can't be met.
type ChoiceError struct {
	// Code is "unknown-provider", "unknown-model" or "bad-request".
	Code    string
	Message string
}

func (e *ChoiceError) Error() string { return e.Message }

// UnavailableError is a provider whose key is missing or unusable.
type UnavailableError struct {
	Message string
}

func (e *UnavailableError) Error() string { return e.Message }

// Route is a resolved choice of model. What its fields point to is shared, and must not be changed.
type Route struct {
	// Choice is the model as the client named it, with the defaults filled in.
	Choice events.Model
	// Wire is complete but for Encoder.
	Wire          events.Wire
	ContextWindow int
	// Price is nil unless one is configured.
	Price *events.Price

	catalog  *Catalog
	endpoint *endpoint
	options  options
	key      string
}

// Resolve finds the route for choice. Its error is a *ChoiceError or an *UnavailableError.
func (c *Catalog) Resolve(choice events.Model) (*Route, error) {
	choice.Provider = cmp.Or(choice.Provider, c.defaultProvider)
	e := c.endpoints[choice.Provider]
	if e == nil {
		return nil, c.unknownProvider(choice.Provider)
	}
	choice.Model = cmp.Or(choice.Model, e.defaultModel)
	if strings.TrimSpace(choice.Model) == "" {
		return nil, &ChoiceError{"unknown-model", fmt.Sprintf("name a model for provider %q", e.name)}
	}
	if len(choice.Model) > maxModelID {
		return nil, badRequest("model must be at most %d bytes long", maxModelID)
	}
	spec, ok := e.spec(choice.Model)
	if !ok {
		return nil, e.unknownModel(choice.Model)
	}
	o, err := optionsOf(choice)
	if err != nil {
		return nil, err
	}
	o.thinking = e.aliases[choice.Model].thinking
	key, err := c.key(e)
	if err != nil {
		return nil, err
	}
	fields := e.plainFields
	if o != (options{}) {
		if fields, err = e.encodeFields(o); err != nil {
			return nil, badRequest("the model's options can't be sent as JSON: %v", err)
		}
	}
	return &Route{
		Choice: choice,
		Wire: events.Wire{
			Provider:        e.name,
			Model:           spec.ID,
			Fields:          fields,
			AlwaysReasoning: e.Dialect == dialectDeepSeek,
			NoTools:         spec.Tools != nil && !*spec.Tools,
		},
		ContextWindow: spec.ContextWindow,
		Price:         spec.Price,
		catalog:       c,
		endpoint:      e,
		options:       o,
		key:           key,
	}, nil
}

func optionsOf(choice events.Model) (options, error) {
	o := options{effort: strings.ToLower(choice.ReasoningEffort), maxTokens: choice.MaxTokens, temperature: choice.Temperature}
	if o.effort == "off" {
		o.effort = effortNone
	}
	switch {
	case o.effort != "" && !slices.Contains(efforts, o.effort):
		return o, badRequest("reasoningEffort %.64q is not one of %s", choice.ReasoningEffort, strings.Join(efforts, ", "))
	case o.maxTokens < 0:
		return o, badRequest("maxTokens must be positive, not %d", o.maxTokens)
	case o.temperature != nil && (*o.temperature < 0 || *o.temperature > 2):
		return o, badRequest("temperature must be from 0 to 2, not %g", *o.temperature)
	}
	return o, nil
}

func badRequest(format string, args ...any) error {
	return &ChoiceError{"bad-request", fmt.Sprintf(format, args...)}
}

func (c *Catalog) unknownProvider(name string) error {
	return &ChoiceError{"unknown-provider", fmt.Sprintf("unknown provider %.64q; the providers are %s", name, strings.Join(c.names, ", "))}
}

func (e *endpoint) unknownModel(id string) error {
	return &ChoiceError{"unknown-model", fmt.Sprintf("provider %q has no model %q; its models are %s", e.name, id, e.modelIDs())}
}
