//go:build browser

// Package browser_test drives the console in headless Chromium, against a server in this process.
package browser_test

import (
	"context"
	"encoding/json"
	"fmt"
	"log/slog"
	"net/http/httptest"
	"os"
	"os/exec"
	"strings"
	"testing"
	"time"

	"github.com/chromedp/chromedp"

	"github.com/remotetask/remote-task/engine"
	"github.com/remotetask/remote-task/engine/agents"
	"github.com/remotetask/remote-task/engine/attachments"
	"github.com/remotetask/remote-task/engine/delegation/future"
	"github.com/remotetask/remote-task/engine/delegation/tasks"
	"github.com/remotetask/remote-task/engine/enginetest"
	"github.com/remotetask/remote-task/engine/files"
	"github.com/remotetask/remote-task/engine/model"
	"github.com/remotetask/remote-task/engine/model/modeltest"
	"github.com/remotetask/remote-task/engine/skills"
	"github.com/remotetask/remote-task/engine/tools"
	"github.com/remotetask/remote-task/engine/tools/jobs"
	"github.com/remotetask/remote-task/events"
	"github.com/remotetask/remote-task/events/eventstest"
	api "github.com/remotetask/remote-task/http"
	"github.com/remotetask/remote-task/memory"
	"github.com/remotetask/remote-task/projections"
)

// prefix is not the default, and has a ui of its own, so that nothing can depend on either.
const prefix = "/ui/agents"

const futureSteps = 4

// chromium is the one browser, in which each test has a profile of its own.
var chromium context.Context

func TestMain(m *testing.M) {
	if err := run(m); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

func run(m *testing.M) error {
	path, err := findChromium()
	if err != nil {
		return err
	}
	buildDir, err = os.MkdirTemp("", "remote-task-browser")
	if err != nil {
		return err
	}
	defer os.RemoveAll(buildDir)
	allocator, release := chromedp.NewExecAllocator(context.Background(), append(chromedp.DefaultExecAllocatorOptions[:],
		chromedp.ExecPath(path), chromedp.DisableGPU, chromedp.WindowSize(1200, 900),
		chromedp.Flag("no-sandbox", os.Geteuid() == 0), chromedp.Flag("accept-lang", "en-US"),
		chromedp.Flag("disable-background-networking", true), chromedp.Flag("disable-component-update", true), chromedp.Flag("disable-quic", true),
		chromedp.Flag("host-resolver-rules", "MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"),
	)...)
	defer release()
	var quit context.CancelFunc
	chromium, quit = chromedp.NewContext(allocator)
	defer quit()
	if err := chromedp.Do(chromium); err != nil {
		return fmt.Errorf("start %s: %w", path, err)
	}
	m.Run()
	return nil
}

func findChromium() (string, error) {
	names := []string{"chromium", "chromium-browser", "google-chrome"}
	for _, name := range names {
		if path, err := exec.LookPath(name); err == nil {
			return path, nil
		}
	}
	return "", fmt.Errorf("the browser tests need one of these on PATH: %s", strings.Join(names, ", "))
}

// rig is a server with every feature and a scripted model, and a tab to look at it.
type rig struct {
	*enginetest.Rig
	*tab
	server *httptest.Server
	memory *memory.Memory
	jobs   *jobs.Jobs
}

// newRig takes the server's token, or "" for none.
func newRig(t testing.TB, token string) *rig {
	t.Helper()
	logger := slog.New(slog.NewTextHandler(t.Output(), nil))
	options := api.Options{Skills: skills.New(nil, t.TempDir(), tasks.Skill), Logger: logger, Prefix: prefix, MaxBodyBytes: 1 << 20}
	if token != "" {
		options.Token = func() (string, error) { return token, nil }
	}
	eventstest.AvoidMidnight()
	var set *tools.Set
	below := enginetest.New(t, enginetest.Config{
		Projections: append([]projections.Projection{memory.Projection, agents.Projection}, tools.Projections...),
		Models:      []model.Spec{{ID: "small", ContextWindow: 1 << 22}, {ID: "large"}},
		Options:     func(o *engine.Options) { o.Now, o.MaxPermissions = time.Now, "danger-full-access" },
		Features: func(r *enginetest.Rig) []engine.Feature {
			set = tools.New(r.Engine, tools.Config{Environ: os.Environ(), DataDir: r.DataDir, SkillFolders: options.Skills.Folders})
			options.Engine, options.DefaultCwd = r.Engine, r.Cwd
			options.Memory = memory.New(r.Engine, memory.Config{Logger: logger, Global: true, Budget: 2000, MaxEntries: 400, RetryDelay: time.Second})
			options.Futures = future.New(r.Engine, future.Config{MaxSteps: futureSteps, MaxDepth: 1})
			options.Tasks = tasks.New(r.Engine, tasks.Config{
				ConfirmThreshold: 2, MaxDepth: 2, MaxBatch: 6, MaxDescendants: 50, MaxQueued: 5, TimeZone: time.UTC, TitleTypes: []string{"task"},
			})
			options.Agents = agents.New(r.Engine)
			options.Jobs = set.Jobs()
			options.Attachments = attachments.New(r.Engine, r.DataDir, logger)
			options.Files = files.New(r.Engine, files.Config{Logger: logger})
			return []engine.Feature{
				set.Feature(), options.Skills.Feature(r.Engine), options.Memory.Feature(), options.Futures.Feature(), options.Tasks.Feature(),
				options.Attachments.Feature(), options.Files.Feature(),
			}
		},
	})
	server := httptest.NewUnstartedServer(api.New(options))
	server.Config.ConnContext = api.ConnContext
	server.Start()
	t.Cleanup(func() {
		server.CloseClientConnections()
		server.Close()
	})
	return &rig{below, newTab(t, server.URL+prefix+"/ui/"), server, options.Memory, options.Jobs}
}

// unconfined starts a session whose commands need no approval, with or without Landlock.
func (r *rig) unconfined(req engine.CreateRequest) string {
	req.Permissions = events.Permissions("danger-full-access")
	return r.CreateWith(req).SessionID
}

type arguments map[string]any

func call(tool string, given arguments) modeltest.Reply {
	encoded, _ := json.Marshal(given)
	return modeltest.Reply{Calls: []modeltest.Call{{Name: tool, Arguments: string(encoded)}}}
}

func say(text string) modeltest.Reply { return modeltest.Reply{Text: text} }

// held returns a reply that stays open after its text, until release is called.
func held(reply modeltest.Reply) (_ modeltest.Reply, release func()) {
	hold := make(chan struct{})
	reply.Hold = hold
	return reply, func() { close(hold) }
}
