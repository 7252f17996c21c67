// Package scratch keeps what confined commands need besides their workspace, for no longer than they need it:
// each session's sandbox and private folder, and each workspace's caches.
package scratch

import (
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"syscall"
	"time"

	"github.com/remotetask/remote-task/engine/internal/remove"
	"github.com/remotetask/remote-task/engine/tools/sandbox"
	"github.com/remotetask/remote-task/events"
)

// Boxes holds a sandbox for each session that has lately run a confined command.
type Boxes struct {
	// Base is shared by all of this user's servers, so that hiding it hides every other session's folder.
	Base string
	// prefix marks the folders of the servers that use our data directory: this one, and any that crashed.
	prefix string
	// fillHome fills a new home folder.
	fillHome func(home string) error

	mu     sync.Mutex
	boxes  map[string]*Box
	swept  bool
	closed bool
	// removals are closed as each folder is gone.
	removals []chan struct{}
}

// Box is a session's sandbox, with its private folder.
type Box struct {
	*sandbox.Box
	Folder sandbox.Folder

	commands sync.WaitGroup
	// The rest is guarded by Boxes.mu.
	users    int
	lastUsed time.Time
	// files is how many the folder had when it was new.
	files int
}

// NewBoxes touches nothing until the first Use.
func NewBoxes(dataDir string, fillHome func(home string) error) *Boxes {
	return &Boxes{
		Base:     filepath.Join(sandbox.Physical(os.TempDir()), fmt.Sprintf("remote-task-%d", os.Geteuid())),
		prefix:   events.Digest([]byte(sandbox.Physical(dataDir)))[:10] + "-",
		fillHome: fillHome,
		boxes:    map[string]*Box{},
	}
}

// Use returns a session's box, which stays at least until done is called.
func (b *Boxes) Use(session string, mode sandbox.Mode) (box *Box, done func(), err error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.closed {
		return nil, nil, errors.New("the server is shutting down")
	}
	// The system may clean its temp folder at any time, so everything is checked again.
	if err := b.makeBase(); err != nil {
		return nil, nil, err
	}
	b.sweep()
	if box = b.boxes[session]; box == nil {
		// Short, because programs put sockets in it, whose paths must fit in about 100 bytes.
		folder := sandbox.Folder(filepath.Join(b.Base, b.prefix+events.Digest([]byte(session))[:12]))
		box = &Box{Box: sandbox.NewBox(mode, folder), Folder: folder}
		b.boxes[session] = box
	}
	if err := b.makeFolder(box); err != nil {
		return nil, nil, err
	}
	box.users++
	box.commands.Add(1)
	return box, func() {
		b.mu.Lock()
		defer b.mu.Unlock()
		box.users--
		box.lastUsed = time.Now()
		box.commands.Done()
	}, nil
}

func (b *Boxes) makeBase() error {
	if err := os.MkdirAll(b.Base, 0o700); err != nil {
		return err
	}
	info, err := os.Lstat(b.Base)
	if err != nil {
		return err
	}
	if !info.IsDir() || int(info.Sys().(*syscall.Stat_t).Uid) != os.Geteuid() {
		return fmt.Errorf("%s is not a folder of this user's; remove it, or set TMPDIR for the server", b.Base)
	}
	return nil
}

func (b *Boxes) makeFolder(box *Box) error {
	_, missing := os.Lstat(box.Folder.Home())
	if err := box.Folder.Make(); err != nil || missing == nil {
		return err
	}
	err := b.fillHome(box.Folder.Home())
	box.files = countFiles(box.Folder, 1000)
	return err
}

// countFiles stops once it has passed most.
func countFiles(folder sandbox.Folder, most int) (count int) {
	_ = filepath.WalkDir(string(folder), func(_ string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			count++
		}
		if count > most {
			return fs.SkipAll
		}
		return nil
	})
	return count
}

// sweep removes what a crash left behind.
func (b *Boxes) sweep() {
	if b.swept {
		return
	}
	b.swept = true
	entries, _ := os.ReadDir(b.Base)
	for _, entry := range entries {
		if strings.HasPrefix(entry.Name(), b.prefix) {
			trash := b.discard(filepath.Join(b.Base, entry.Name()))
			b.inBackground(func() { removeAll(trash) })
		}
	}
}

// discard frees a folder's path at once, and returns where the folder now is.
func (b *Boxes) discard(folder string) (trash string) {
	trash = filepath.Join(b.Base, b.prefix+rand.Text())
	if os.Rename(folder, trash) != nil {
		return folder
	}
	return trash
}

// Expire ends the process of each box that has run nothing for processIdle, and removes its folder too if the session
// has put no file there. Any other folder goes after folderIdle.
func (b *Boxes) Expire(processIdle, folderIdle time.Duration) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if _, err := os.Lstat(b.Base); err == nil && b.makeBase() == nil {
		b.sweep()
	}
	for session, box := range b.boxes {
		switch idle := time.Since(box.lastUsed); {
		case box.users > 0 || idle < processIdle:
		case idle >= folderIdle || countFiles(box.Folder, box.files) == box.files:
			b.removeLocked(session)
		default:
			box.Release()
		}
	}
}

// Remove removes a session's box in the background, once its commands have ended.
func (b *Boxes) Remove(session string) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.removeLocked(session)
}

func (b *Boxes) removeLocked(session string) {
	box := b.boxes[session]
	if box == nil {
		return
	}
	delete(b.boxes, session)
	trash := b.discard(string(box.Folder))
	b.inBackground(func() {
		box.commands.Wait()
		box.Release()
		removeAll(trash)
	})
}

// Sessions returns those that have a box.
func (b *Boxes) Sessions() []string {
	b.mu.Lock()
	defer b.mu.Unlock()
	return slices.Collect(maps.Keys(b.boxes))
}

// AwaitRemovals returns once the folders of the boxes that have been removed are gone.
func (b *Boxes) AwaitRemovals() {
	b.mu.Lock()
	removals := slices.Clone(b.removals)
	b.mu.Unlock()
	for _, removed := range removals {
		<-removed
	}
}

func (b *Boxes) inBackground(remove func()) {
	removed := make(chan struct{})
	b.removals = append(b.removals, removed)
	go func() {
		defer close(removed)
		remove()
		b.mu.Lock()
		defer b.mu.Unlock()
		b.removals = slices.DeleteFunc(b.removals, func(other chan struct{}) bool { return other == removed })
	}()
}

// Close removes every box, and waits for that.
func (b *Boxes) Close() {
	b.mu.Lock()
	b.closed = true
	for session := range b.boxes {
		b.removeLocked(session)
	}
	b.mu.Unlock()
	b.AwaitRemovals()
}

// removeAll leaves whatever it fails to remove for the next server.
func removeAll(folder string) { _ = remove.Tree(folder) }
