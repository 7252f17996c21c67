// Package enginetest runs an engine for a test, on a real database and a scripted provider. It can restart and
// crash the engine, and at the end it checks that the log explains everything that happened.
package enginetest

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"os"
	"path/filepath"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/remotetask/remote-task/engine"
	"github.com/remotetask/remote-task/engine/model"
	"github.com/remotetask/remote-task/engine/model/modeltest"
	"github.com/remotetask/remote-task/events"
	"github.com/remotetask/remote-task/events/eventstest"
	"github.com/remotetask/remote-task/events/sqlite"
	"github.com/remotetask/remote-task/projections"
)

// Provider is the name of the rig's default provider.
const Provider = "test"

const patience = 20 * time.Second

// Config sets up a Rig. Every field is optional, and the functions are called again at each restart.
type Config struct {
	// Options may change the options, which come filled in.
	Options func(*engine.Options)
	// Features is called once the rig has its new Engine and Store, before the engine starts.
	Features func(*Rig) []engine.Feature
	// Projections are those of the features in use.
	Projections []projections.Projection
	// Models are the provider's, and the first is the default. Without any, they are "small" and "large".
	Models []model.Spec
	// Providers are added to the rig's own.
	Providers map[string]model.Provider
	// ProbeDelay is the time between the probes of a provider that is down. The default is next to none.
	ProbeDelay time.Duration
	// RealProbes spaces them as a server does by default.
	RealProbes bool
}

// Rig is a running engine. Its methods fail the test on any error, so call them from the test's goroutine.
type Rig struct {
	// Engine and Store are replaced by each restart or crash.
	Engine *engine.Engine
	Store  *projections.Store
	Model  *modeltest.Server
	// Cwd is the default working directory, with its symlinks resolved.
	DataDir, Cwd string
	// Place is where the log is: DataDir, or a database.
	Place string

	t      testing.TB
	config Config
	offset atomic.Int64
	life   *life
	// doctored is set once the test has damaged the log.
	doctored bool
}

// noon is where every rig's clock starts, so that no test meets midnight by chance, or has two rigs on different days.
var noon = time.Now().UTC().Truncate(24 * time.Hour).Add(12 * time.Hour)

// New starts a rig. The test's cleanup shuts it down and runs Check.
func New(t testing.TB, config Config) *Rig {
	t.Helper()
	r := &Rig{t: t, config: config, DataDir: t.TempDir(), Model: modeltest.New(t)}
	var err error
	r.Cwd, err = filepath.EvalSymlinks(t.TempDir())
	r.must(err)
	if r.Place = eventstest.Place(t, r.DataDir); r.Place == r.DataDir {
		blank, err := blankDatabase()
		r.must(err)
		r.must(os.WriteFile(filepath.Join(r.DataDir, sqlite.FileName), blank, 0o600))
	}

	r.offset.Store(int64(time.Until(noon)))
	r.open()
	t.Cleanup(func() {
		defer func() { r.must(r.life.closeStore()) }()
		r.Engine.Close()
		if !t.Failed() && !r.doctored {
			r.Check()
		}
	})
	return r
}

// blankDatabase is made once, because migrating takes long under the race detector.
var blankDatabase = sync.OnceValues(func() (content []byte, err error) {
	dir, err := os.MkdirTemp("", "enginetest")
	if err != nil {
		return nil, err
	}
	defer func() { err = errors.Join(err, os.RemoveAll(dir)) }()
	store, err := projections.Open(context.Background(), dir)
	if err != nil {
		return nil, err
	}
	if err := store.Close(); err != nil {
		return nil, err
	}
	return os.ReadFile(store.Path())
})

// newCatalog is called at each start, since a process knows nothing of the gates of the last.
func (r *Rig) newCatalog() *model.Catalog {
	specs := r.config.Models
	if len(specs) == 0 {
		specs = []model.Spec{{ID: "small"}, {ID: "large"}}
	}
	providers := map[string]model.Provider{Provider: {BaseURL: r.Model.URL, Models: specs}}
	maps.Copy(providers, r.config.Providers)
	config := model.Config{
		Providers:       providers,
		BaseDelay:       cmp.Or(r.config.ProbeDelay, time.Microsecond),
		MaxDelay:        cmp.Or(r.config.ProbeDelay, 4*time.Millisecond),
		DefaultProvider: Provider,
		Getenv:          func(string) string { return "" },
	}
	if r.config.RealProbes {
		config.BaseDelay, config.MaxDelay = 0, 0
	}
	models, err := model.NewCatalog(config)
	r.must(err)
	r.t.Cleanup(models.Close)
	return models
}

func (r *Rig) open() {
	r.t.Helper()
	store, err := projections.Open(context.Background(), r.Place, r.config.Projections...)
	r.must(err)
	options := engine.Options{
		Store: store, Models: r.newCatalog(), DefaultCwd: r.Cwd, DataDir: r.DataDir, Now: r.Now,
		WorkspaceRoot: r.Cwd + "-root",
		CopiesDir:     filepath.Join(filepath.Dir(r.Cwd), filepath.Base(r.Cwd)+"-copies"),
		Retry:         engine.Retry{Attempts: new(5), BaseDelay: time.Millisecond, MaxDelay: 4 * time.Millisecond},
	}
	if r.config.Options != nil {
		r.config.Options(&options)
	}
	r.Store, r.Engine = store, engine.New(options)
	r.life = &life{engine: r.Engine, closeStore: sync.OnceValue(store.Close), crashed: make(chan struct{})}
	r.Engine.Use(OnCommit(r.life.committed))
	if r.config.Features != nil {
		r.Engine.Use(r.config.Features(r)...)
	}
	r.must(r.Engine.Start())
}

// Now is the engine's clock. It starts at noon UTC today, and runs at the usual speed.
func (r *Rig) Now() time.Time { return time.Now().Add(time.Duration(r.offset.Load())) }

// Advance moves the clock. A timer that is already set doesn't notice until the next restart.
func (r *Rig) Advance(by time.Duration) { r.offset.Add(int64(by)) }

func (r *Rig) must(err error) {
	r.t.Helper()
	if err != nil {
		r.t.Fatalf("enginetest: %v", err)
	}
}

// OnCommit returns a feature that hears of each commit, and does nothing else.
func OnCommit(hear func([]events.Event)) engine.Feature {
	return engine.Feature{Follower: listener{hear: hear}}
}

type listener struct {
	engine.Passive
	hear func([]events.Event)
}

func (l listener) Committed(appended []events.Event) {
	if l.hear != nil {
		l.hear(appended)
	}
}
