package tools

import (
	"crypto/rand"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"syscall"
)

// scratchSpace keeps a private folder for each session that has run a confined command.
type scratchSpace struct {
	// base is shared by all of this user's servers, so that hiding it hides every other session's folder.
	base string
	// prefix marks the folders of the servers that use our data directory: this one, and any that crashed.
	prefix string

	lock     sync.Mutex
	folders  map[string]*scratchFolder
	swept    bool
	closed   bool
	removals sync.WaitGroup
}

type scratchFolder struct {
	path     string
	commands sync.WaitGroup
}

func newScratchSpace(dataDir string) *scratchSpace {
	digest := sha256.Sum256([]byte(physicalPath(dataDir)))
	return &scratchSpace{
		base:    filepath.Join(physicalPath(os.TempDir()), fmt.Sprintf("remote-task-%d", os.Geteuid())),
		prefix:  fmt.Sprintf("%x-", digest[:5]),
		folders: map[string]*scratchFolder{},
	}
}

// use returns a session's folder, which stays at least until done is called.
func (s *scratchSpace) use(sessionID string) (path string, done func(), err error) {
	s.lock.Lock()
	defer s.lock.Unlock()
	if s.closed {
		return "", nil, errors.New("the server is shutting down")
	}
	// Everything is made again each time, since the system may clean its temp folder.
	if err := s.makeBase(); err != nil {
		return "", nil, err
	}
	s.sweep()
	folder := s.folders[sessionID]
	if folder == nil {
		// Short, because programs put sockets in it, whose paths must fit in about 100 bytes.
		folder = &scratchFolder{path: filepath.Join(s.base, s.prefix+rand.Text()[:10])}
		s.folders[sessionID] = folder
	}
	if err := os.MkdirAll(filepath.Join(folder.path, "tmp"), 0o700); err != nil {
		return "", nil, err
	}
	folder.commands.Add(1)
	return folder.path, folder.commands.Done, nil
}

func (s *scratchSpace) makeBase() error {
	if err := os.MkdirAll(s.base, 0o700); err != nil {
		return err
	}
	info, err := os.Lstat(s.base)
	if err != nil {
		return err
	}
	if !info.IsDir() || int(info.Sys().(*syscall.Stat_t).Uid) != os.Geteuid() {
		return fmt.Errorf("%s is not a folder of this user's; remove it, or set TMPDIR for the server", s.base)
	}
	return nil
}

// sweep removes what a crash left behind.
func (s *scratchSpace) sweep() {
	if s.swept {
		return
	}
	s.swept = true
	entries, _ := os.ReadDir(s.base)
	for _, entry := range entries {
		if strings.HasPrefix(entry.Name(), s.prefix) {
			s.remove(&scratchFolder{path: filepath.Join(s.base, entry.Name())})
		}
	}
}

func (s *scratchSpace) release(sessionID string) {
	s.lock.Lock()
	defer s.lock.Unlock()
	if folder := s.folders[sessionID]; folder != nil {
		delete(s.folders, sessionID)
		s.remove(folder)
	}
}

func (s *scratchSpace) close() {
	s.lock.Lock()
	for _, folder := range s.folders {
		s.remove(folder)
	}
	s.folders, s.closed = nil, true
	s.lock.Unlock()
	s.removals.Wait()
}

// remove leaves whatever it fails to remove for the next server's sweep.
func (s *scratchSpace) remove(folder *scratchFolder) {
	s.removals.Go(func() {
		folder.commands.Wait()
		if os.RemoveAll(folder.path) == nil {
			return
		}
		// Go's module cache, for one, is made of read-only folders.
		base, err := os.OpenRoot(s.base)
		if err != nil {
			return
		}
		defer base.Close()
		_ = fs.WalkDir(base.FS(), filepath.Base(folder.path), func(path string, entry fs.DirEntry, err error) error {
			if err == nil && entry.IsDir() {
				_ = base.Chmod(path, 0o700)
			}
			return nil
		})
		_ = os.RemoveAll(folder.path)
	})
}
