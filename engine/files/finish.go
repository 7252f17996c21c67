package files

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"time"

	"github.com/remotetask/remote-task/engine"
	"github.com/remotetask/remote-task/engine/backoff"
	"github.com/remotetask/remote-task/engine/files/internal/place"
	"github.com/remotetask/remote-task/engine/follow"
	"github.com/remotetask/remote-task/events"
	"github.com/remotetask/remote-task/events/log"
	"github.com/remotetask/remote-task/projections"
)

// finisher takes up the writes that a crash or a full disk cut short. Its keys are workspaces.
type finisher struct {
	engine.Passive
	queue *follow.Queue
}

func (w finisher) Start() error { w.queue.Start(); return nil }
func (w finisher) CatchUp()     { w.queue.CatchUp() }
func (w finisher) Close()       { w.queue.Close() }

func (f *Files) newUnfinished() *follow.Queue {
	return follow.New(follow.Config{
		Name: "files", Logger: f.config.Logger, Workers: 1, Backoff: backoff.Policy{First: time.Second, Max: time.Minute},
		Scan: func(context.Context) ([]string, error) { return f.engine.Store().WorkspacesBeingWritten() },
		Work: func(ctx context.Context, job follow.Job) (time.Duration, error) {
			return 0, f.settleWorkspace(ctx, job.Key)
		},
	})
}

// settle returns once no write is under way in a directory, or left over there.
func (f *Files) settle(ctx context.Context, dir string) error {
	return f.settleWorkspace(ctx, engine.WorkspaceID(dir))
}

func (f *Files) settleWorkspace(ctx context.Context, workspace string) error {
	if pending, err := f.engine.Store().PendingWrites(workspace); len(pending) == 0 {
		return err
	}
	release, err := f.takeTurn(ctx, workspace)
	if err != nil {
		return err
	}
	defer release()
	_, err = f.finish(ctx, workspace)
	return err
}

// takeTurn keeps every other writer, on any node, out of a workspace's directory.
func (f *Files) takeTurn(ctx context.Context, workspace string) (release func(), err error) {
	mine := make(chan struct{})
	for {
		other, taken := f.turns.LoadOrStore(workspace, mine)
		if !taken {
			break
		}
		select {
		case <-other.(chan struct{}):
		case <-ctx.Done():
			return nil, ctx.Err()
		}
	}
	leave := func() {
		f.turns.Delete(workspace)
		close(mine)
	}
	unclaim, err := f.engine.Store().Claim(ctx, "files "+workspace)
	if err != nil {
		leave()
		return nil, err
	}
	return func() { unclaim(); leave() }, nil
}

// finish puts on disk what is committed for a workspace, whose turn the caller has, and returns the paths that it skipped.
// A client that hangs up doesn't stop it.
func (f *Files) finish(ctx context.Context, workspace string) (skipped []string, err error) {
	ctx = context.WithoutCancel(ctx)
	pending, err := f.engine.Store().PendingWrites(workspace)
	if err != nil {
		return nil, err
	}
	for _, write := range pending {
		writer, err := f.writerOf(ctx, write)
		if err != nil {
			return nil, err
		}
		if writer != nil {
			if skipped, err = f.place(write, writer); err != nil {
				return nil, engine.Refuse(engine.Unavailable, "files-unwritable",
					"the files are only partly written, and the server finishes them as soon as it can: %v", err)
			}
		}
		done := &events.FilesWritten{SessionID: write.SessionID, Seq: write.Seq, Skipped: len(skipped), Abandoned: writer == nil}
		if err := f.engine.Update(ctx, workspace, func(tx *engine.Tx) error { tx.Emit(workspace, done); return nil }); err != nil {
			return nil, err
		}
	}
	return skipped, nil
}

// writerOf returns the event of a write, or nil if that is called off.
func (f *Files) writerOf(ctx context.Context, write projections.PendingWrite) (events.FileWriter, error) {
	store := f.engine.Store()
	for e, err := range store.Salvage(ctx, events.GlobalStream, write.GlobalSeq, events.End) {
		if err != nil {
			return nil, err
		}
		if _, restored := e.Data.(*events.BackupRestored); restored {
			return nil, nil
		}
	}
	for e, err := range store.Salvage(ctx, write.SessionID, write.Seq-1, write.Seq) {
		if err != nil {
			return nil, err
		}
		if writer, ok := e.Data.(events.FileWriter); ok {
			return writer, nil
		}
	}
	return nil, nil
}

func (f *Files) place(write projections.PendingWrite, writer events.FileWriter) (skipped []string, err error) {
	dir, changes := writer.Writes()
	// It may only be waiting to be mounted.
	if err := engine.CheckDirectory(dir); err != nil {
		return nil, err
	}
	skipped, err = place.Changes{
		Dir:       dir,
		List:      slices.DeleteFunc(slices.Clone(changes), func(c events.FileChange) bool { return !f.mayWrite(dir, c.Path) }),
		Temporary: fmt.Sprintf(".remote-task-%s-%d", write.SessionID, write.Seq),
		Content: func(hash string) ([]byte, error) {
			content, err := f.engine.Store().Content(hash)
			if errors.Is(err, log.ErrNoContent) {
				return nil, fs.ErrNotExist
			}
			return content, err
		},
	}.Write()
	f.noteWrites(f.coordinatorOf(write.SessionID, writer), absolutePaths(dir, changes))
	if len(skipped) > 0 {
		f.config.Logger.Warn("some files were left as they were found", "session", write.SessionID, "seq", write.Seq, "files", len(skipped))
	}
	return skipped, err
}

// coordinatorOf returns the only session, if any, whose running call may be the cause of a write: a task's merge.
func (f *Files) coordinatorOf(id string, writer events.FileWriter) string {
	if _, isRewind := writer.(*events.FilesRewound); isRewind {
		return ""
	}
	status, _ := f.engine.Store().Status(id)
	if status == nil || status.Relation != events.Task {
		return ""
	}
	return status.Parent
}
