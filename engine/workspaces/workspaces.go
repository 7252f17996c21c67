// Package workspaces gets files into and out of workspaces, and makes the workspaces that the server keeps.
package workspaces

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/remotetask/remote-task/engine"
	"github.com/remotetask/remote-task/engine/internal/remove"
	"github.com/remotetask/remote-task/engine/internal/transfer"
	"github.com/remotetask/remote-task/projections"
)

// Timeout bounds one upload or clone.
const Timeout = 15 * time.Minute

// Config sets up Workspaces. A limit that is zero gets its default.
type Config struct {
	// Root is a physical path. Kept workspaces are in its folder "workspaces".
	Root string
	// MaxBytes bounds an upload or a clone as it travels, and MaxUnpackedBytes and MaxEntries what it unpacks to.
	MaxBytes, MaxUnpackedBytes int64
	MaxEntries                 int
	// Closed reports whether a path in the workspace at dir can be neither read nor changed.
	Closed func(dir, path string) bool
	// OwnFiles returns the server's own files, which are closed under any other name too.
	OwnFiles func() []os.FileInfo
	// Guarded returns the test for the paths in dir that can't be written, because they would run unconfined.
	Guarded func(dir string) func(path string) bool
	// Wrote, if set, hears of each path that a transfer has just written or deleted.
	Wrote func(paths ...string)
	// Unmerged, if set, reports whether a session has a copy with work that is not in its source.
	Unmerged func(ctx context.Context, id string) (bool, error)
}

// Workspaces are the transfers of one server.
type Workspaces struct {
	engine *engine.Engine
	config Config
}

// New touches no file: Root is made when it is first needed.
func New(e *engine.Engine, config Config) *Workspaces {
	if config.Wrote == nil {
		config.Wrote = func(...string) {}
	}
	config.MaxBytes = cmp.Or(config.MaxBytes, 1<<30)
	config.MaxUnpackedBytes = cmp.Or(config.MaxUnpackedBytes, 4<<30)
	config.MaxEntries = cmp.Or(config.MaxEntries, 200_000)
	if config.Closed == nil {
		config.Closed = func(string, string) bool { return false }
	}
	if config.Unmerged == nil {
		config.Unmerged = func(context.Context, string) (bool, error) { return false, nil }
	}
	if config.OwnFiles == nil {
		config.OwnFiles = func() []os.FileInfo { return nil }
	}
	if config.Guarded == nil {
		config.Guarded = func(string) func(string) bool { return func(string) bool { return false } }
	}
	return &Workspaces{engine: e, config: config}
}

// Request makes a kept workspace, which is empty unless Git is set.
type Request struct {
	Name        string
	Git         *Source
	Title, Goal *string
}

const maxNameLength = 50

var validName = regexp.MustCompile(`^[\pL\pN_][\pL\pM\pN_. -]*$`)

func (w *Workspaces) keptDir() string { return filepath.Join(w.config.Root, "workspaces") }

// IsKept reports whether path is the directory of a workspace that the server made.
func (w *Workspaces) IsKept(path string) bool { return filepath.Dir(path) == w.keptDir() }

// Create makes and registers a workspace. Each gets a folder of its own, so names need not differ.
func (w *Workspaces) Create(ctx context.Context, req Request) (projections.Workspace, error) {
	var none projections.Workspace
	if !validName.MatchString(req.Name) || utf8.RuneCountInString(req.Name) > maxNameLength {
		return none, badRequest("name must be 1 to %d letters, digits, spaces and _.- and start with a letter, a digit or _", maxNameLength)
	}
	dir := filepath.Join(w.keptDir(), strings.ReplaceAll(req.Name, " ", "-")+"-"+strings.ToLower(rand.Text()[:8]))

	// A repeat gets its first answer without a second clone.
	errFirst := errors.New("not a repeat")
	first, err := engine.Once(ctx, w.engine, engine.WorkspaceID(dir), func(*engine.Tx) (projections.Workspace, error) { return none, errFirst })
	if !errors.Is(err, errFirst) {
		return first, err
	}
	defer os.Remove(dir + unregisteredSuffix)
	if err := w.makeDirectory(ctx, dir, req.Git); err != nil {
		return none, err
	}
	title := cmp.Or(req.Title, &req.Name)
	saved, err := w.engine.SaveWorkspace(context.WithoutCancel(ctx), engine.WorkspaceRequest{Path: dir, Title: title, Goal: req.Goal})
	// The path differs if the same request has finished meanwhile.
	if err != nil || saved.Path != dir {
		_ = remove.Tree(dir)
	}
	return saved, err
}

// makeDirectory makes dir appear whole or not at all.
func (w *Workspaces) makeDirectory(ctx context.Context, dir string, source *Source) error {
	if err := os.MkdirAll(w.keptDir(), 0o700); err != nil {
		return err
	}
	sweep(w.keptDir())
	w.removeOrphans()
	staged, err := os.MkdirTemp(w.keptDir(), transfer.StagePrefix)
	if err != nil {
		return err
	}
	defer func() { _ = remove.Tree(staged) }()
	if source != nil {
		if err := w.clone(ctx, staged, *source); err != nil {
			return err
		}
	}
	if err := syncTree(staged); err != nil {
		return err
	}
	if err := os.WriteFile(dir+unregisteredSuffix, nil, 0o600); err != nil {
		return err
	}
	if err := os.Rename(staged, dir); err != nil {
		return err
	}
	return syncPath(w.keptDir())
}

func badRequest(format string, args ...any) error {
	return engine.Refuse(engine.Invalid, "bad-request", format, args...)
}

func tooLarge(format string, args ...any) error {
	return engine.Refuse(engine.TooLarge, "body-too-large", format, args...)
}
