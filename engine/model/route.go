package model

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/remotetask/remote-task/engine/model/protocol"
	"github.com/remotetask/remote-task/events"
)

const maxModelID = 256

// maxTools is the limit of OpenAI, and of most providers that copy its protocols.
var maxTools = map[string]int{"chat": 128, "responses": 128}

var efforts = []string{protocol.EffortNone, "minimal", "low", "medium", "high", "xhigh", "max"}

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
	Choice        events.Model
	Wire          events.Wire
	ContextWindow int
	// MaxTools is how many tools a request may offer, or 0 for any number.
	MaxTools int
	// Price is nil unless one is configured.
	Price *events.Price

	catalog  *Catalog
	endpoint *endpoint
	protocol protocol.Protocol
	options  protocol.Options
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
	options, err := e.options(choice)
	if err != nil {
		return nil, err
	}
	options.Model = spec.ID
	key, err := c.key(e)
	if err != nil {
		return nil, err
	}
	api := protocols[spec.API]
	wire, err := e.wire(api, choice, options)
	if err != nil {
		return nil, badRequest("model %q can't take these options: %v", spec.ID, err)
	}
	if spec.API != defaultProtocol {
		wire.Protocol = spec.API
	}
	wire.Provider, wire.Model = e.name, spec.ID
	wire.NoTools = spec.Tools != nil && !*spec.Tools
	known := e.learned.of(spec.ID)
	wire.Roles = known.roles
	spec.ContextWindow = cmp.Or(known.window, spec.ContextWindow)
	wire.NoImages = spec.Images != nil && !*spec.Images
	return &Route{
		Choice: choice, Wire: wire, ContextWindow: spec.ContextWindow, MaxTools: cmp.Or(e.MaxTools, maxTools[spec.API]), Price: spec.Price,
		catalog: c, endpoint: e, protocol: api, options: options, key: key,
	}, nil
}

// modelWire is the wire of a model that was chosen without options.
type modelWire struct {
	model string
	wire  events.Wire
}

// wire keeps its last answer, because each step resolves its model, and most choose the same one.
func (e *endpoint) wire(api protocol.Protocol, choice events.Model, options protocol.Options) (events.Wire, error) {
	if options.Effort != "" || options.MaxTokens != 0 || options.Temperature != nil {
		return api.Wire(options)
	}
	if last := e.lastWire.Load(); last != nil && last.model == choice.Model {
		return last.wire, nil
	}
	wire, err := api.Wire(options)
	if err == nil {
		e.lastWire.Store(&modelWire{choice.Model, wire})
	}
	return wire, err
}

func (e *endpoint) options(choice events.Model) (protocol.Options, error) {
	o := protocol.Options{
		Dialect: e.Dialect, ExtraBody: e.ExtraBody, Thinking: e.aliases[choice.Model].thinking,
		Effort: strings.ToLower(choice.ReasoningEffort), MaxTokens: choice.MaxTokens, Temperature: choice.Temperature,
	}
	if o.Effort == "off" {
		o.Effort = protocol.EffortNone
	}
	switch {
	case o.Effort != "" && !slices.Contains(efforts, o.Effort):
		return o, badRequest("reasoningEffort %.64q is not one of %s", choice.ReasoningEffort, strings.Join(efforts, ", "))
	case o.MaxTokens < 0:
		return o, badRequest("maxTokens must be positive, not %d", o.MaxTokens)
	case o.Temperature != nil && (*o.Temperature < 0 || *o.Temperature > 2):
		return o, badRequest("temperature must be from 0 to 2, not %g", *o.Temperature)
	}
	return o, nil
}

func badRequest(format string, args ...any) error {
	return &ChoiceError{"bad-request", fmt.Sprintf(format, args...)}
}

func (c *Catalog) unknownProvider(name string) error {
	names := slices.Sorted(maps.Keys(c.endpoints))
	return &ChoiceError{"unknown-provider", fmt.Sprintf("unknown provider %.64q; the providers are %s", name, strings.Join(names, ", "))}
}

func (e *endpoint) unknownModel(id string) error {
	return &ChoiceError{"unknown-model", fmt.Sprintf("provider %q has no model %q; its models are %s", e.name, id, e.modelIDs())}
}
