// Package webhooks tells other programs when a turn ends or fails, and when a session waits for a person.
// Its progress is in the log, so delivery is at least once and in order for each session, through restarts.
package webhooks

import (
	"context"
	"log/slog"
	"net/http"
	"slices"
	"sync"
	"time"

	"github.com/remotetask/remote-task/engine"
	"github.com/remotetask/remote-task/events"
)

// Config sets up the deliveries. No field has a default here.
type Config struct {
	Logger    *slog.Logger
	Endpoints []Endpoint
	// Timeout bounds one attempt. Delays follow the failed ones in turn, and then the event is given up on.
	Timeout time.Duration
	Delays  []time.Duration
}

// Sender delivers to every endpoint, each at its own pace.
type Sender struct {
	config  Config
	engine  *engine.Engine
	client  *http.Client
	lanes   []*lane
	ctx     context.Context
	cancel  context.CancelFunc
	workers sync.WaitGroup
}

// New returns a sender that does nothing until its Plugin is in use and it is started.
func New(e *engine.Engine, config Config) *Sender {
	s := &Sender{config: config, engine: e, client: &http.Client{
		Timeout:       config.Timeout,
		Transport:     &http.Transport{Proxy: http.ProxyFromEnvironment, MaxIdleConnsPerHost: workersPerLane, IdleConnTimeout: time.Minute},
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}}
	s.ctx, s.cancel = context.WithCancel(context.Background())
	for _, endpoint := range config.Endpoints {
		s.lanes = append(s.lanes, &lane{sender: s, endpoint: endpoint, id: endpoint.id(), sessions: map[string]bool{}})
	}
	return s
}

// Plugin returns the hook that hears of commits.
func (s *Sender) Plugin() engine.Plugin {
	return engine.Plugin{CatchUp: s.catchUp, Committed: func(appended []events.Event) {
		if len(s.lanes) > 0 && slices.ContainsFunc(appended, notable) {
			for _, l := range s.lanes {
				l.wake(appended[0].Stream)
			}
		}
	}}
}

func notable(e events.Event) bool {
	switch e.Data.(type) {
	case *events.TurnEnd, *events.WaitOpened:
		return true
	}
	return false
}

// Start logs a change of endpoints, and takes up in the background what an earlier process left undelivered.
// Call it before the engine's Start, or a new endpoint would miss the first events.
func (s *Sender) Start() error {
	ids := []string{}
	for _, l := range s.lanes {
		ids = append(ids, l.id)
	}
	slices.Sort(ids)
	known, err := s.engine.Store().Webhooks()
	if err == nil && !slices.Equal(ids, known) {
		err = s.log(&events.WebhooksConfigured{Endpoints: ids})
	}
	if err != nil {
		return err
	}
	s.catchUp()
	return nil
}

func (s *Sender) catchUp() {
	for _, l := range s.lanes {
		s.workers.Go(l.catchUp)
	}
}

// Close cancels the attempts in flight, which the next start makes again.
func (s *Sender) Close() {
	s.cancel()
	for _, l := range s.lanes {
		l.drain()
	}
	s.workers.Wait()
	s.client.CloseIdleConnections()
}

// Backlog returns how many sessions have something on its way to an endpoint, counted once for each endpoint.
func (s *Sender) Backlog() (sessions int) {
	for _, l := range s.lanes {
		l.mu.Lock()
		sessions += len(l.sessions)
		l.mu.Unlock()
	}
	return sessions
}

func (s *Sender) log(data events.Data) error {
	return s.engine.Update(s.ctx, events.WebhookStream, func(tx *engine.Tx) error {
		tx.Emit(events.WebhookStream, data)
		return nil
	})
}
