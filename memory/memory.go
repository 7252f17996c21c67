// Package memory carries what one session learns to later ones. Entries are a projection of events in
// each workspace's stream and in the global one, so a rebuild calls no model.
package memory

import (
	"log/slog"
	"time"

	"github.com/remotetask/remote-task/engine"
	"github.com/remotetask/remote-task/events"
	"github.com/remotetask/remote-task/projections"
)

// Config sets up memory. No field has a default here.
type Config struct {
	Logger *slog.Logger
	// Global allows entries that every workspace sees.
	Global bool

	// Budget is the characters of entry text in one recall, and MaxEntries how many of a scope's newest
	// entries are recalled without matching the prompt.
	Budget, MaxEntries int

	// AutoDistill distils after a turn that leaves MinChars new characters, MinInterval or more after the last run.
	AutoDistill bool
	MinChars    int
	MinInterval time.Duration
	// Model distils instead of the session's, if it is set.
	Model events.Model
	// RetryDelay follows the first failure to distil, and doubles with each one after it.
	RetryDelay time.Duration
}

// Memory is the feature: a plugin for the engine, and the commands behind the routes.
type Memory struct {
	config    Config
	engine    *engine.Engine
	store     *projections.Store
	distiller *scheduler
}

// New returns the memory of e's sessions. It does nothing until its Plugin is in use.
func New(e *engine.Engine, config Config) *Memory {
	m := &Memory{config: config, engine: e, store: e.Store()}
	m.distiller = newScheduler(m)
	return m
}

// Plugin returns the two tools, the recall before each prompt, and the trigger for distilling.
func (m *Memory) Plugin() engine.Plugin {
	tools := m.tools()
	return engine.Plugin{
		Tools: func(settings *events.Settings) []*engine.Tool {
			if settings.NoMemory {
				return nil
			}
			return tools
		},
		Context:   m.recall,
		Committed: m.committed,
	}
}

// Start takes up, in the background, whatever an earlier process left undistilled.
func (m *Memory) Start() { m.distiller.start() }

// Close cancels the work in the background, and waits for it.
func (m *Memory) Close() { m.distiller.close() }

func (m *Memory) committed(appended []events.Event) {
	for i := range appended {
		switch e := &appended[i]; e.Data.(type) {
		case *events.SessionStopped:
			m.distiller.schedule(e.Stream, true)
		case *events.TurnEnd:
			if m.config.AutoDistill {
				m.distiller.schedule(e.Stream, false)
			}
		}
	}
}

// scopes returns the streams that a session in a workspace, or in none, reads: the workspace's first.
func (m *Memory) scopes(workspace string) (streams []string) {
	if workspace != "" {
		streams = append(streams, workspace)
	}
	if m.config.Global {
		streams = append(streams, events.GlobalStream)
	}
	return streams
}
