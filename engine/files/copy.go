package files

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/remotetask/remote-task/engine"
	"github.com/remotetask/remote-task/engine/internal/worktree"
	"github.com/remotetask/remote-task/events"
)

// These files lie beside a copy's folder, under its name.
const (
	// partialSuffix marks a copy that is being made or removed. What a crash leaves of such a copy is never read.
	partialSuffix = ".partial"
	// indexSuffix keeps git's index for a removed copy whose branch has stayed.
	indexSuffix = ".index"
)

const isolationKind = "isolation"

// Copies makes and removes the copies that isolated sessions work in. It goes before every feature whose context
// comes from a session's directory.
func (f *Files) Copies() engine.Feature {
	return engine.Feature{
		Context:  engine.ContextSource{Fetch: f.copyContext},
		Follower: copyRemover{finisher{queue: f.unneeded}},
		Eraser:   engine.Eraser{InFiles: f.removeErasedCopies},
	}
}

func (f *Files) copyContext(ctx context.Context, req engine.ContextRequest) ([]events.ContextInjected, error) {
	s := req.Session
	switch {
	case s.Isolation == nil:
		return nil, nil
	case req.Prompt != nil && !req.MayWait && !f.isReady(&s.Settings):
		return nil, engine.ErrSlow
	}
	// Without a prompt, this is a restore, which must not fail: the next prompt tries again, and says why.
	if err := f.ensureCopy(ctx, &s.Settings); err != nil && req.Prompt != nil {
		return nil, err
	}
	if told, _ := s.LastTold(isolationKind); len(told) > 0 && told[0] == s.Cwd {
		return nil, nil
	}
	content := "Your working directory is a copy of " + s.Isolation.Source + ", without the folders that git ignores. " +
		"Change only the copy. Your changes, committed or not, are merged back later, but for those to what git ignores."
	return []events.ContextInjected{{Kind: isolationKind, Content: content, Refs: []string{s.Cwd}}}, nil
}

// MakeCopy makes the copy that a session works in, if it has one that is not there.
func (f *Files) MakeCopy(ctx context.Context, id string) error {
	s, err := f.engine.Read(ctx, id)
	if err != nil {
		return err
	}
	return f.ensureCopy(ctx, &s.Settings)
}

// isReady reports whether a session's directory is no copy, or is a whole one of this server's. An imported session
// may name any directory as its copy, even one that another server still uses.
func (f *Files) isReady(settings *events.Settings) bool {
	if settings.Isolation == nil {
		return true
	}
	owner := f.copyOwner(settings.Cwd)
	return owner != "" && owner == settings.Isolation.SessionID && f.isWhole(settings)
}

func (f *Files) isWhole(settings *events.Settings) bool {
	folder := f.engine.CopyFolder(settings.Isolation.SessionID)
	// The mark is there before the folder comes or goes, so the folder is looked for on both sides of it.
	isThere := func() bool { return exists(settings.Cwd) || exists(folder) }
	return isThere() && !exists(folder+partialSuffix) && isThere()
}

func exists(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}

// lockCopy keeps everyone else, on any node, from making, merging or removing a session's copy.
// Whoever needs the lock of its source too takes that second.
func (f *Files) lockCopy(ctx context.Context, id string) (release func(), err error) {
	return f.takeTurn(ctx, "copy of "+id)
}

func (f *Files) ensureCopy(ctx context.Context, settings *events.Settings) error {
	if f.isReady(settings) {
		return nil
	}
	_, release, err := f.holdCopy(ctx, settings.Isolation.SessionID)
	if err == nil {
		release()
	}
	return err
}

// holdCopy locks a session's copy, makes it if it is not there, and returns the session.
func (f *Files) holdCopy(ctx context.Context, id string) (s *engine.Session, release func(), err error) {
	if release, err = f.lockCopy(ctx, id); err != nil {
		return nil, nil, err
	}
	s, err = f.engine.Read(ctx, id)
	switch {
	case err != nil:
	case !s.OwnsCopy():
		err = engine.Refuse(engine.Conflict, "session-erased", "the copy went with session %s, which has been erased", id)
	case !f.isReady(&s.Settings):
		if err = f.makeCopy(ctx, s); err != nil && ctx.Err() == nil {
			err = engine.Refuse(engine.Conflict, "copy-failed", "a copy of %s can't be made: %v", s.Isolation.Source, err)
		}
	}
	if err != nil {
		release()
		return nil, nil, err
	}
	return s, release, nil
}

// holdSource is holdCopy for a source that is a copy itself, and does nothing for any other.
func (f *Files) holdSource(ctx context.Context, s *engine.Session) (release func(), err error) {
	owner := f.copyOwner(s.Isolation.Source)
	if owner == "" || owner == s.ID {
		return func() {}, nil
	}
	_, release, err = f.holdCopy(ctx, owner)
	return release, err
}

// copyOwner returns the session whose copy holds a directory, or "".
func (f *Files) copyOwner(dir string) string {
	below, found := strings.CutPrefix(filepath.Clean(dir), f.engine.CopiesDir()+"/")
	if !found || f.engine.CopiesDir() == "" {
		return ""
	}
	id, _, _ := strings.Cut(below, "/")
	return id
}

func (f *Files) makeCopy(ctx context.Context, s *engine.Session) error {
	if f.copyOwner(s.Cwd) != s.ID || f.engine.CopyFolder(s.ID) == "" {
		return errors.New("it was on another server, so stop the session and restore it")
	}
	release, err := f.holdSource(ctx, s)
	if err != nil {
		return err
	}
	defer release()
	if err := engine.CheckDirectory(s.Isolation.Source); err != nil {
		return fmt.Errorf("%w; if the project has moved, restore the session into its new workspace", err)
	}
	start, err := f.startingFiles(ctx, s)
	if err != nil {
		return err
	}
	if start.problem != "" {
		return errors.New(start.problem)
	}
	folder, model := f.engine.CopyFolder(s.ID), f.modelOf(s)
	if err := clearCopy(folder); err != nil {
		return err
	}
	if err := os.MkdirAll(s.Cwd, 0o700); err != nil {
		return err
	}
	if err := f.writeTree(ctx, s.Cwd, start.tree); err != nil {
		return err
	}
	unrecorded, err := f.copyUnrecorded(ctx, model, s.Cwd, start.tree)
	if err != nil {
		return err
	}
	repository, found := worktree.Find(model)
	if found && s.Isolation.Branch != "" && filepath.Join(folder, repository.Subfolder) == s.Cwd {
		savedIndex, _ := os.ReadFile(folder + indexSuffix) // most have none
		if err := errors.Join(f.copyOuterFiles(repository, folder), repository.Add(folder, savedIndex)); err != nil {
			return err
		}
	}
	if err := f.logCopy(ctx, s.ID, unrecorded); err != nil {
		return err
	}
	return errors.Join(os.RemoveAll(folder+indexSuffix), os.Remove(folder+partialSuffix), syncFolder(filepath.Dir(folder)))
}

// modelOf returns the directory that gives a copy what no checkpoint holds, such as git's HEAD.
func (f *Files) modelOf(s *engine.Session) string {
	if s.Fork != nil {
		parent, _ := f.engine.Store().Status(s.Fork.SessionID) // without one, the source will do
		if parent != nil && parent.Isolation != nil && f.isReady(&events.Settings{Cwd: parent.Cwd, Isolation: parent.Isolation}) {
			return parent.Cwd
		}
	}
	return s.Isolation.Source
}

// startingFiles returns what a copy begins with: the files that the session's history ends with, if it has any.
func (f *Files) startingFiles(ctx context.Context, s *engine.Session) (start checkpoint, err error) {
	if s.FilesSeq != 0 {
		return f.lastCheckpoint(ctx, s)
	}
	if s.Fork != nil {
		if start, err = f.checkpointAtFork(ctx, s); start.seq != 0 || err != nil {
			return start, err
		}
	}
	return f.look(ctx, s.ID, s.Isolation.Source)
}

// logCopy records the copy as it has been made. If the session's history has a base for this source, that stays.
func (f *Files) logCopy(ctx context.Context, id string, unrecorded []events.FileStamp) error {
	s, err := f.engine.Read(ctx, id)
	if err != nil {
		return err
	}
	// What could not be copied is no change, so the checkpoint stands alone.
	now, news, err := f.capture(ctx, nil, s, checkpoint{}, nil)
	if err != nil {
		return err
	}
	if now.problem != "" {
		return errors.New(now.problem)
	}
	return f.engine.Update(ctx, id, func(tx *engine.Tx) error {
		s, err := tx.Session(id)
		if err != nil {
			return err
		}
		if s.Erased {
			return errors.New("the session has been erased")
		}
		for _, data := range news {
			tx.Emit(id, data)
		}
		copied := &events.FilesCopied{Source: s.Isolation.Source, BaseSeq: s.FilesSeq, Unrecorded: unrecorded}
		if s.HasBase() {
			copied.BaseSeq = s.BaseSeq
		}
		tx.Emit(id, copied)
		return nil
	})
}
