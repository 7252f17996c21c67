package client_test

import (
	"context"
	"iter"
	"log"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/remotetask/remote-task/engine/workspaces"
	"github.com/remotetask/remote-task/events/eventstest"

	"github.com/remotetask/remote-task/engine"
	"github.com/remotetask/remote-task/engine/delegation/future"
	"github.com/remotetask/remote-task/engine/delegation/tasks"
	"github.com/remotetask/remote-task/engine/demo"
	"github.com/remotetask/remote-task/engine/enginetest"
	"github.com/remotetask/remote-task/engine/model"
	"github.com/remotetask/remote-task/engine/tools"
	api "github.com/remotetask/remote-task/http"
	"github.com/remotetask/remote-task/http/client"
	"github.com/remotetask/remote-task/memory"
	"github.com/remotetask/remote-task/projections"
)

const token = "a-token-for-tests"

var quiet = slog.New(slog.DiscardHandler)

func apiOptions(e *engine.Engine) api.Options {
	return api.Options{Engine: e, Logger: quiet, Prefix: "/remote-task", MaxBodyBytes: 1 << 20}
}

// startDemo serves the demo provider and the real tools on a loopback port.
func startDemo() (url string, stop func()) {
	eventstest.AvoidMidnight()
	dir := got(os.MkdirTemp("", "client-example"))
	data := filepath.Join(dir, "data")
	store := got(projections.Open(context.Background(), data, tools.Projections...))
	models := got(model.NewCatalog(model.Config{Demo: demo.Provider{}, Getenv: func(string) string { return "" }}))
	e := engine.New(engine.Options{Store: store, Models: models, Logger: quiet, DefaultCwd: dir, DataDir: dir})
	set := tools.New(e, tools.Config{Environ: os.Environ(), DataDir: data})
	e.Use(set.Feature())
	if err := e.Start(); err != nil {
		log.Fatal(err)
	}
	server := httptest.NewUnstartedServer(api.New(apiOptions(e)))
	server.Config.ConnContext = api.ConnContext
	server.Start()
	return server.URL, func() {
		server.Close()
		e.Close()
		set.Close()
		models.Close()
		_ = store.Close()
		_ = os.RemoveAll(dir)
	}
}

// rig is a client of the real API, which wrap may stand in front of.
type rig struct {
	*enginetest.Rig
	*client.Client
	server *httptest.Server
}

func newRig(t *testing.T, wrap func(http.Handler) http.Handler) rig {
	var options api.Options
	var set *tools.Set
	r := rig{Rig: enginetest.New(t, enginetest.Config{
		Projections: append([]projections.Projection{memory.Projection}, tools.Projections...),
		Features: func(r *enginetest.Rig) []engine.Feature {
			options, set = apiOptions(r.Engine), tools.New(r.Engine, tools.Config{Environ: os.Environ(), DataDir: r.DataDir})
			options.Memory = memory.New(r.Engine, memory.Config{Logger: quiet, Global: true, Budget: 2000, MaxEntries: 400, RetryDelay: time.Hour})
			options.Workspaces = workspaces.New(r.Engine, workspaces.Config{Root: got(filepath.EvalSymlinks(t.TempDir()))})
			options.Futures, options.Tasks = future.New(r.Engine, future.Config{MaxSteps: 20, MaxDepth: 1}), tasks.New(r.Engine, tasks.Config{})
			return []engine.Feature{set.Feature(), options.Futures.Feature(), options.Memory.Feature()}
		},
	})}
	options.Token = func() (string, error) { return token, nil }
	var handler http.Handler = api.New(options)
	if wrap != nil {
		handler = wrap(handler)
	}
	r.server = httptest.NewServer(handler)
	t.Cleanup(r.server.Close)
	r.Client = got(client.New(r.server.URL, client.Options{Token: token}))
	return r
}

// got is for calls that are not expected to fail.
func got[Value any](value Value, err error) Value {
	if err != nil {
		panic(err)
	}
	return value
}

func all[Item any](items iter.Seq2[Item, error]) (list []Item) {
	for item, err := range items {
		list = append(list, got(item, err))
	}
	return list
}
