package files

import (
	"context"
	"iter"
	"time"

	"github.com/remotetask/remote-task/engine"
	"github.com/remotetask/remote-task/engine/files/internal/tree"
	"github.com/remotetask/remote-task/events"
	"github.com/remotetask/remote-task/events/session"
)

// checkpoint is a session's files, as its events up to seq give them. The zero checkpoint is from before the first.
type checkpoint struct {
	seq  int64
	dir  string
	tree *tree.Tree
	// problem says why they are unknown.
	problem string
	// unfinished is the call, if any, whose changes are yet to be found.
	unfinished author
	// empty is known only from this process's scans.
	empty emptyFolders
	// scannedInTurn is the turn in which this process last scanned the whole directory for the session, or 0.
	scannedInTurn int
	// loadedAt is set if it was read from the log. Another node may have made it, so only a later scan is as new.
	loadedAt time.Time
}

// timeline yields a session's events about its files, up to through, inherited ones first.
func (f *Files) timeline(ctx context.Context, id string, through int64) iter.Seq2[*events.Event, error] {
	return func(yield func(*events.Event, error) bool) {
		for e, err := range session.Events(ctx, f.engine.Store(), id, through) {
			if (err != nil || e.IsAboutFiles()) && !yield(e, err) {
				return
			}
		}
	}
}

// checkpointAt returns a session's files after the event at seq.
func (f *Files) checkpointAt(ctx context.Context, id string, seq int64) (at checkpoint, err error) {
	var listings []events.Listing
	var changes []events.FileChange
	for e, err := range f.timeline(ctx, id, seq) {
		if err != nil {
			return at, err
		}
		if recorded, ok := e.Data.(*events.FilesRecorded); ok && recorded.Dir != "" {
			at.dir, at.problem, listings, changes = recorded.Dir, recorded.Problem, recorded.Listings, nil
		}
		at.unfinished = author{}
		if changed, ok := e.Data.(*events.FilesChanged); ok && changed.Unfinished && e.Stream == id {
			at.unfinished = author{changed.CallID, changed.SessionID}
		}
		at.seq, changes = e.Seq, append(changes, e.FileChanges()...)
	}
	at.tree, err = tree.Load(listings, f.engine.Store().Content)
	at.tree = at.tree.With(changes)
	return at, err
}

// lastCheckpoint returns the files as the log last knew them.
func (f *Files) lastCheckpoint(ctx context.Context, s *engine.Session) (checkpoint, error) {
	if last, _ := f.latest.Get(s.ID); last.seq == s.FilesSeq {
		return last, nil
	}
	last, err := f.checkpointAt(ctx, s.ID, s.FilesSeq)
	if err == nil {
		last.loadedAt = time.Now()
		f.latest.Add(s.ID, last)
	}
	return last, err
}
