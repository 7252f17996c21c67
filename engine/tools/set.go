package tools

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"github.com/remotetask/remote-task/engine"
	"github.com/remotetask/remote-task/engine/backoff"
	"github.com/remotetask/remote-task/engine/tools/internal/environ"
	"github.com/remotetask/remote-task/engine/tools/internal/instructions"
	"github.com/remotetask/remote-task/engine/tools/internal/scratch"
	"github.com/remotetask/remote-task/engine/tools/jobs"
	"github.com/remotetask/remote-task/engine/tools/sandbox"
	"github.com/remotetask/remote-task/events"
)

const (
	// processIdle and folderIdle are how long a session that runs no command keeps its sandbox's process, and its temp files.
	processIdle = 20 * time.Second
	folderIdle  = 10 * time.Minute

	expiryInterval = 5 * time.Second
	trimInterval   = time.Minute
)

// Set is the built-in tools of one server, with all that their commands run in.
type Set struct {
	engine.Passive
	engine  *engine.Engine
	config  Config
	places  *places
	machine func() *machine
	// upstream chooses among the operator's own proxies.
	upstream func(*url.URL) (*url.URL, error)
	// changing makes the check of a file and its replacement one step, among this server's sessions.
	changing [64]sync.Mutex

	instructions *instructions.Finder

	jobs  *jobs.Jobs
	boxes *scratch.Boxes
	// caches is nil if each session has its own.
	caches       *scratch.Caches
	warnOfCaches sync.Once

	stopUpkeep context.CancelFunc
	upkeep     sync.WaitGroup
}

// New returns the tools. They do nothing until their Feature is in use.
func New(e *engine.Engine, config Config) *Set {
	config.Logger = cmp.Or(config.Logger, slog.New(slog.DiscardHandler))
	if config.Detect == nil {
		config.Detect = sandbox.Detect
	}
	if config.AttachmentFolders == nil {
		config.AttachmentFolders = func(*engine.Session) []string { return nil }
	}
	s := &Set{engine: e, config: config, places: findPlaces(&config), upstream: upstreamProxy(config.Environ), stopUpkeep: func() {}}
	s.instructions = instructions.NewFinder()
	s.machine = sync.OnceValue(func() *machine { return inspectMachine(&config, s.places) })
	s.jobs = jobs.New(e, jobs.Config{Logger: config.Logger})
	s.boxes = scratch.NewBoxes(config.DataDir, func(home string) error { return s.machine().fillHome(s.places, home) })
	if config.Sandbox.CacheDir != "" {
		s.caches = &scratch.Caches{Base: sandbox.Physical(config.Sandbox.CacheDir), MaxBytes: config.Sandbox.MaxCacheBytes}
	}
	return s
}

// Feature offers the tools, and tells sessions of their project and their plan.
func (s *Set) Feature() engine.Feature {
	offered := []*engine.Tool{s.readTool(), s.writeTool(), s.editTool(), s.globTool(), s.grepTool(), s.bashTool()}
	for _, tool := range offered {
		s.addFolderInstructions(tool)
	}
	offered = slices.Concat(offered, s.jobs.Tools(), []*engine.Tool{todoTool(), askTool()})
	jobs := s.jobs.Feature()
	return engine.Feature{
		Tools:    func(*events.Settings) []*engine.Tool { return offered },
		Context:  engine.ContextSource{Fetch: s.context},
		Rule:     jobs.Rule,
		Follower: s,
		Eraser:   engine.Eraser{InFiles: func() error { return errors.Join(jobs.Eraser.InFiles(), s.purge()) }},
	}
}

func (s *Set) context(_ context.Context, req engine.ContextRequest) ([]events.ContextInjected, error) {
	folders := projectFolders(req.Session)
	top := folders[len(folders)-1]
	return slices.Concat(s.projectInstructions(req.Session, folders), s.branchContext(req.Session, top), planContext(req.Session)), nil
}

// Jobs returns the sessions' background jobs.
func (s *Set) Jobs() *jobs.Jobs { return s.jobs }

// Closed reports whether a physical path is the server's own, or among the home folder's dot-files. Unless dir, where
// a session works, is itself one of those dot-files, no tool reads such a path unasked.
func (s *Set) Closed(dir, path string) bool {
	guard := sandbox.Guard{Home: s.places.home}
	return liesIn(s.places.own, path) || guard.Hides(path) && !guard.Hides(dir)
}

// Guarded returns a test for the physical paths that a session in dir needs an approval to replace.
func (s *Set) Guarded(dir string) func(path string) bool {
	guard := s.places.writeGuard(dir)
	return guard.ProtectsPlace
}

// OwnFiles returns the server's own files, and those directly in its folders, to tell a link to one.
func (s *Set) OwnFiles() (own []os.FileInfo) {
	for _, path := range s.places.own {
		paths := []string{path}
		if info, err := os.Stat(path); err == nil && info.IsDir() {
			entries, _ := os.ReadDir(path)
			for _, entry := range entries {
				paths = append(paths, filepath.Join(path, entry.Name()))
			}
		}
		for _, path := range paths {
			if info, err := os.Stat(path); err == nil && info.Mode().IsRegular() {
				own = append(own, info)
			}
		}
	}
	return own
}

// UserExcludes returns the path of the file with the patterns that the user's git ignores everywhere, or "".
func (s *Set) UserExcludes() string {
	if path := s.places.gitSetting("core.excludesfile"); path != "" || s.places.home == "" {
		return path
	}
	configHome := environ.Variables(s.config.Environ).Get("XDG_CONFIG_HOME")
	return filepath.Join(cmp.Or(configHome, filepath.Join(s.places.home, ".config")), "git", "ignore")
}

// Confinement says in one line what confines commands.
func (s *Set) Confinement() (summary string, confined bool) {
	mode, err := s.config.Detect()
	if err != nil {
		return fmt.Sprintf("commands can't be confined, so each one needs an approval: %v", err), false
	}
	mechanism := "namespaces, Landlock and seccomp"
	if mode == sandbox.Landlock {
		mechanism = "Landlock and seccomp, without namespaces"
	}
	return fmt.Sprintf("commands run in a sandbox of %s; sandbox.network is %s", mechanism, cmp.Or(s.config.Sandbox.Network, AskNetwork)), true
}

// Start begins to clear away what idle sessions hold.
func (s *Set) Start() error {
	var ctx context.Context
	ctx, s.stopUpkeep = context.WithCancel(context.Background())
	s.upkeep.Go(func() {
		for backoff.Sleep(ctx, expiryInterval) == nil {
			s.boxes.Expire(processIdle, folderIdle)
		}
	})
	s.upkeep.Go(func() {
		for s.caches != nil && backoff.Sleep(ctx, trimInterval) == nil {
			s.caches.Trim()
		}
	})
	return s.jobs.Start()
}

// Committed removes the sandbox of a session that has stopped.
func (s *Set) Committed(appended []events.Event) {
	for i := range appended {
		if _, stopped := appended[i].Data.(*events.SessionStopped); stopped {
			s.boxes.Remove(appended[i].Stream)
		}
	}
}

// Close ends the background jobs, and removes the private folders.
func (s *Set) Close() {
	s.stopUpkeep()
	s.jobs.Close()
	s.boxes.Close()
	s.upkeep.Wait()
}

// purge returns once no erased session has a private folder. In a cluster, another node may have stopped it.
func (s *Set) purge() (err error) {
	for _, session := range s.boxes.Sessions() {
		status, failure := s.engine.Store().Status(session)
		if status != nil && status.Erased {
			s.boxes.Remove(session)
		}
		err = errors.Join(err, failure)
	}
	s.boxes.AwaitRemovals()
	return err
}
