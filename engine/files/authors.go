package files

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/remotetask/remote-task/engine"
	"github.com/remotetask/remote-task/events"
)

// author is a call. Its sessionID is set if a future session made it.
type author struct{ callID, sessionID string }

func authorOf(s *engine.Session, callID string) author {
	if s.ID == s.Principal {
		return author{callID: callID}
	}
	return author{callID, s.ID}
}

// suspect is a call on this node whose changes are not all recorded yet.
type suspect struct {
	author
	// stream is the session whose log gets its changes.
	stream, dir string
	// listed, unless it is nil, has the only paths that the call changed.
	listed map[string]bool
	// foreign has the paths that others have written meanwhile, as they left them: nil for one that they deleted.
	foreign map[string]os.FileInfo
	// overdue says that it has ended, and that the log could be told nothing.
	overdue bool
}

// mayOwn reports whether a change to a path may be the call's.
func (c *suspect) mayOwn(path string) bool {
	path = filepath.Join(c.dir, path)
	if c.listed != nil {
		return c.listed[path]
	}
	left, isForeign := c.foreign[path]
	if !isForeign {
		return true
	}
	now, _ := os.Lstat(path)
	if now == nil || left == nil {
		return now != nil || left != nil
	}
	return !os.SameFile(now, left) || !now.ModTime().Equal(left.ModTime()) || now.Size() != left.Size() || now.Mode() != left.Mode()
}

// suspects are in the order in which they began.
type suspects struct {
	mu    sync.Mutex
	calls []*suspect
}

func (s *suspects) add(call *suspect) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.calls = append(s.calls, call)
}

func (s *suspects) remove(isDone func(*suspect) bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.calls = slices.DeleteFunc(s.calls, isDone)
}

func (s *suspects) hasOverdue(stream string) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.ContainsFunc(s.calls, func(call *suspect) bool { return call.stream == stream && call.overdue })
}

// noteWrites tells the calls of sessions other than stream about paths that are not their doing.
func (s *suspects) noteWrites(stream string, paths []string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, call := range s.calls {
		for _, path := range paths {
			if call.stream != stream && strings.HasPrefix(path, strings.TrimSuffix(call.dir, "/")+"/") {
				call.foreign[path], _ = os.Lstat(path)
			}
		}
	}
}

// NoteWrites is for files that the server itself has just written or deleted, given by their physical paths.
// The changes are not put on a command that happens to be running there.
func (f *Files) NoteWrites(paths ...string) { f.noteWrites("", paths) }

func (f *Files) noteWrites(stream string, paths []string) {
	f.scanTurns.outdate(nil)
	f.suspects.noteWrites(stream, paths)
}

// attribute groups changes by the call that made them: the one that has just ended, or else one of the session's that
// is still running, or else the one that the log calls unfinished. The zero author has those from outside.
func (s *suspects) attribute(stream string, changes []events.FileChange, ended *suspect, unfinished author) map[author][]events.FileChange {
	s.mu.Lock()
	defer s.mu.Unlock()
	var candidates []*suspect
	if ended != nil {
		candidates = append(candidates, ended)
	}
	for _, call := range s.calls {
		if call.stream == stream {
			candidates = append(candidates, call)
		}
	}
	byAuthor := map[author][]events.FileChange{}
	for _, change := range changes {
		var by author
		if change.Before.Omitted != events.Ignored && change.After.Omitted != events.Ignored {
			by = unfinished
			if i := slices.IndexFunc(candidates, func(call *suspect) bool { return call.mayOwn(change.Path) }); i >= 0 {
				by = candidates[i].author
			}
		}
		byAuthor[by] = append(byAuthor[by], change)
	}
	return byAuthor
}
