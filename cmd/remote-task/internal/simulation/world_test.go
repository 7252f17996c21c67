package simulation

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/remotetask/remote-task/cmd/remote-task/internal/tables"
	"github.com/remotetask/remote-task/engine/model"
	"github.com/remotetask/remote-task/engine/model/modeltest"
	"github.com/remotetask/remote-task/events"
	"github.com/remotetask/remote-task/events/eventstest"
	"github.com/remotetask/remote-task/events/sqlite"
	"github.com/remotetask/remote-task/projections"
)

// world is one run: everything outside the server, which remembers what a crash makes the server forget.
type world struct {
	plan     plan
	root     string
	provider *modeltest.Server
	models   *model.Catalog
	life     atomic.Pointer[life]
	holds    holds
	serial   atomic.Int64
	cleanups []func()
	log      *logbook
	// downtimes counts the lives that have begun.
	downtimes atomic.Int64

	mu         sync.Mutex
	replies    []replyPlan
	distilled  int
	requests   []*request
	scheduled  []string
	effects    []effect
	journal    []string
	violations []string
	met        map[string]int
}

// errAbandoned unwinds a run that can't go on.
var errAbandoned = errors.New("the run is abandoned")

func simulate(t *testing.T, template []byte, p plan) (w *world) {
	eventstest.AvoidMidnight()
	w = &world{plan: p, replies: p.replies, met: map[string]int{}}
	defer func() {
		if cause := recover(); cause != nil && cause != any(errAbandoned) {
			panic(cause)
		}
		for _, cleanup := range slices.Backward(w.cleanups) {
			cleanup()
		}
	}()
	dir := w.setUp(t, template)
	for i := range p.lives {
		dir = w.live(dir, &p.lives[i])
	}
	w.comeToRest(dir)
	w.check(dir)
	return w
}

// setUp returns the first data directory.
func (w *world) setUp(t *testing.T, template []byte) (dir string) {
	var err error
	if w.root, err = os.MkdirTemp("/dev/shm", "simulation"); err != nil {
		w.root, err = os.MkdirTemp("", "simulation")
	}
	w.must(err)
	w.cleanups = append(w.cleanups, func() { w.note(os.RemoveAll(w.root)) })
	dir = filepath.Join(w.root, "data")
	w.must(os.Mkdir(dir, 0o700))
	w.must(os.WriteFile(filepath.Join(dir, sqlite.FileName), template, 0o600))

	w.provider = modeltest.New(providerTest{t, w})
	w.provider.Respond(w.respond)
	w.provider.SetWindow(w.plan.providerWindow)
	price := &events.Price{Input: 1, Output: 2}
	w.models, err = model.NewCatalog(model.Config{
		Providers: map[string]model.Provider{"test": {BaseURL: w.provider.URL, APIKeyEnv: "KEY", Models: []model.Spec{
			{ID: "small", ContextWindow: w.plan.window, Price: price}, {ID: "large", ContextWindow: 2 * w.plan.window, Price: price},
		}}},
		DefaultProvider: "test", Getenv: w.key,
	})
	w.must(err)
	w.cleanups = append(w.cleanups, w.models.Close)
	return dir
}

func blankDatabase(t *testing.T) []byte {
	store, err := projections.Open(context.Background(), t.TempDir(), tables.All...)
	if err == nil {
		err = store.Close()
	}
	if err != nil {
		t.Fatal(err)
	}
	content, err := os.ReadFile(store.Path())
	if err != nil {
		t.Fatal(err)
	}
	return content
}

// providerTest gives the provider a test that lasts one run.
type providerTest struct {
	testing.TB
	w *world
}

func (t providerTest) Cleanup(cleanup func()) { t.w.cleanups = append(t.w.cleanups, cleanup) }

func (t providerTest) Errorf(format string, args ...any) { t.w.violate("requests", format, args...) }

func (w *world) violate(invariant, format string, args ...any) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.violations = append(w.violations, "["+invariant+"] "+fmt.Sprintf(format, args...))
}

func (w *world) note(err error) {
	if err != nil {
		w.violate("errors", "%v", err)
	}
}

// must is for the run's own goroutine.
func (w *world) must(err error) {
	if w.note(err); err != nil {
		panic(errAbandoned)
	}
}

func (w *world) meet(what string) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.met[what]++
}

func (w *world) record(format string, args ...any) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.journal = append(w.journal, fmt.Sprintf(format, args...))
}

// dump is what happened, for a failure's message. The same seed may not take the same course again.
func (w *world) dump() string {
	var out strings.Builder
	out.WriteString(strings.Join(w.journal, "\n"))
	for i := 0; w.log != nil && i < len(w.log.ids); i++ {
		fmt.Fprintf(&out, "\n\nstream %s", w.log.ids[i])
		for _, e := range w.log.streams[w.log.ids[i]] {
			fmt.Fprintf(&out, "\n%4d %s %.260s", e.Seq, e.Type, e.JSON)
		}
	}
	return out.String()
}

// holds are the streams and tools that hang until the clients have sent some more commands.
type holds struct {
	mu   sync.Mutex
	open []hold
	over bool
}

type hold struct {
	commands int
	released chan struct{}
}

func (h *holds) add(commands int) <-chan struct{} {
	h.mu.Lock()
	defer h.mu.Unlock()
	released := make(chan struct{})
	if h.over {
		close(released)
	} else {
		h.open = append(h.open, hold{commands, released})
	}
	return released
}

func (h *holds) any() bool {
	h.mu.Lock()
	defer h.mu.Unlock()
	return len(h.open) > 0
}

// age counts a command against each hold. With over, it releases them all, and those to come.
func (h *holds) age(over bool) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.over = over
	var kept []hold
	for _, held := range h.open {
		if held.commands--; held.commands > 0 && !over {
			kept = append(kept, held)
		} else {
			close(held.released)
		}
	}
	h.open = kept
}
