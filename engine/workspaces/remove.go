package workspaces

import (
	"context"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/remotetask/remote-task/engine"
	"github.com/remotetask/remote-task/engine/internal/remove"
	"github.com/remotetask/remote-task/events/session"
)

// unregisteredSuffix marks, beside it, a kept folder that is about to be registered.
const unregisteredSuffix = ".unregistered"

// DeleteWithFiles unregisters a kept workspace, and removes its directory.
func (w *Workspaces) DeleteWithFiles(ctx context.Context, id string) error {
	workspace, err := w.engine.Workspace(id)
	if err != nil {
		return err
	}
	if !w.IsKept(workspace.Path) {
		return badRequest("the server deletes only the files of workspaces that it made, and %s is not one", workspace.Path)
	}
	if err := w.checkUnused(ctx, workspace.Path); err != nil {
		return err
	}
	// The files go first, so that a request that fails halfway can be repeated.
	if err := remove.Tree(workspace.Path); err != nil {
		return err
	}
	return w.engine.DeleteWorkspace(ctx, id)
}

// checkUnused refuses a directory that a session is at work in, or that a copy has yet to be merged into.
func (w *Workspaces) checkUnused(ctx context.Context, dir string) error {
	statuses, err := w.engine.Store().Mentioning(filepath.Base(dir))
	if err != nil {
		return err
	}
	isInside := func(path string) bool { return strings.HasPrefix(path+"/", dir+"/") }
	for _, s := range statuses {
		isCopy := s.Isolation != nil && (isInside(s.Isolation.Source) || isInside(s.Isolation.Origin))
		if !isCopy && !isInside(s.Cwd) {
			continue
		}
		hasJob := slices.ContainsFunc(s.Jobs, func(job session.Job) bool { return job.State == session.JobRunning })
		name := "session " + s.SessionID
		if !engine.CallerOf(ctx).Sees(s.Owner) {
			name = "another person's session"
		}
		if s.Phase == session.Running || hasJob {
			return engine.Refuse(engine.Conflict, "session-busy", "%s is at work on these files: wait for it, or stop it first", name)
		}
		unmerged, err := w.config.Unmerged(ctx, s.SessionID)
		if err != nil {
			return err
		}
		if unmerged {
			return engine.Refuse(engine.Conflict, "unmerged-work", "%s has work in its copy of these files: merge it, or erase the session first", name)
		}
	}
	return nil
}

// removeOrphans removes the folders that a crash kept from being registered, whose paths no client has been told.
// What fails is tried again the next time.
func (w *Workspaces) removeOrphans() {
	entries, _ := os.ReadDir(w.keptDir())
	for _, entry := range entries {
		dir, isMark := strings.CutSuffix(filepath.Join(w.keptDir(), entry.Name()), unregisteredSuffix)
		if !isMark {
			continue
		}
		if info, err := entry.Info(); err != nil || time.Since(info.ModTime()) < abandonedAfter {
			continue
		}
		head, err := w.engine.Store().Head(engine.WorkspaceID(dir))
		if err == nil && head.Seq == 0 {
			err = remove.Tree(dir)
		}
		if err == nil {
			_ = os.Remove(dir + unregisteredSuffix)
		}
	}
}
