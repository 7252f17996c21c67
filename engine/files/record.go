package files

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"path/filepath"
	"slices"

	"github.com/remotetask/remote-task/engine"
	"github.com/remotetask/remote-task/engine/files/internal/tree"
	"github.com/remotetask/remote-task/events"
)

// eventChanges is the most changes in one event of a checkpoint.
const eventChanges = 1000

// errStale says that another checkpoint of the session came first.
var errStale = errors.New("the session's files have been recorded meanwhile")

// record brings a session's log up to date with its directory, and returns the files. ended, if any, is a call that
// has just ended.
func (f *Files) record(ctx context.Context, id string, ended *suspect) (checkpoint, error) {
	s, err := f.engine.Session(ctx, id)
	if err != nil {
		return checkpoint{}, err
	}
	turn := f.scanTurns.at(s.Cwd)
	defer turn.leave()
	if err := turn.take(ctx); err != nil {
		return checkpoint{}, err
	}
	return f.recordInTurn(ctx, turn, id, ended, "")
}

// recordInTurn is record for a caller that has the directory's turn. only, unless it is empty, is the one file
// that must be up to date.
func (f *Files) recordInTurn(ctx context.Context, turn *scanTurn, id string, ended *suspect, only string) (checkpoint, error) {
	for {
		now, err := f.tryRecord(ctx, turn, id, ended, only)
		if !errors.Is(err, errStale) {
			return now, err
		}
	}
}

func (f *Files) tryRecord(ctx context.Context, turn *scanTurn, id string, ended *suspect, only string) (checkpoint, error) {
	s, err := f.engine.Session(ctx, id)
	if err != nil || s.Erased {
		return checkpoint{}, err
	}
	if err := f.settleInTurn(ctx, turn, s.Cwd); err != nil {
		return checkpoint{}, err
	}
	last, err := f.lastCheckpoint(ctx, s)
	if err != nil || !f.isReady(&s.Settings) {
		return last, err
	}
	now, news, done := f.captureFile(ctx, s, last, ended, only)
	var upToDate *queue
	if !done {
		now, news, err = f.capture(ctx, turn, s, last, ended)
		upToDate = turn.queue
	}
	// The files of a copy that is being removed have not been deleted by anyone.
	if err != nil || !f.isReady(&s.Settings) {
		return last, err
	}
	if len(news) > 0 {
		f.scanTurns.outdate(upToDate)
		err = f.engine.Update(ctx, id, func(tx *engine.Tx) error {
			s, err := tx.Session(id)
			if err != nil {
				return err
			}
			if s.Erased || s.FilesSeq != last.seq {
				return errStale
			}
			for _, data := range news {
				tx.Emit(id, data)
			}
			now.seq = s.FilesSeq
			return nil
		})
	}
	if err == nil {
		f.latest.Add(id, now)
		f.suspects.remove(func(call *suspect) bool { return call.stream == id && call.overdue })
		f.suspects.noteWrites(id, ownPaths(now.dir, news))
	}
	return now, err
}

// settleInTurn returns errStale if it had to wait for a write. It gives up its turn meanwhile, since a writer may need one.
func (f *Files) settleInTurn(ctx context.Context, turn *scanTurn, dir string) error {
	if pending, err := f.engine.Store().PendingWrites(engine.WorkspaceID(dir)); len(pending) == 0 {
		return err
	}
	turn.yield()
	if err := f.settle(ctx, dir); err != nil {
		return err
	}
	return cmp.Or(turn.take(ctx), errStale)
}

// ownPaths returns where the changes are that some events put on calls.
func ownPaths(dir string, news []events.Data) (paths []string) {
	for _, data := range news {
		if changed, ok := data.(*events.FilesChanged); ok {
			paths = append(paths, absolutePaths(dir, changed.Changes)...)
		}
	}
	return paths
}

func absolutePaths(dir string, changes []events.FileChange) (paths []string) {
	for _, change := range changes {
		paths = append(paths, filepath.Join(dir, change.Path))
	}
	return paths
}

// capture scans a session's directory, stores the content that is new, and returns the events that lead there from last.
func (f *Files) capture(
	ctx context.Context, turn *scanTurn, s *engine.Session, last checkpoint, ended *suspect,
) (now checkpoint, news []events.Data, err error) {
	now = checkpoint{seq: last.seq, dir: s.Cwd, scannedInTurn: s.Turn}
	now.tree, err = f.snapshotInTurn(ctx, turn, s, last.loadedAt, func(found *tree.Tree) (named []string, err error) {
		if last.dir == s.Cwd && last.problem == "" {
			changes := tree.Diff(last.tree, found)
			last.empty.mark(changes)
			byAuthor := f.suspects.attribute(s.ID, changes, ended, last.unfinished)
			// Listings say many changes more briefly, but not who made them.
			if outside := len(byAuthor[author{}]); outside <= eventChanges || outside < len(changes) {
				news = changeEvents(byAuthor)
				return f.holdChanges(s.ID, changes)
			}
		}
		whole := &events.FilesRecorded{Dir: s.Cwd}
		news = []events.Data{whole}
		whole.Listings, named, err = f.putListings(s.ID, found)
		return named, err
	})
	now.empty = last.empty.with(f.scanner(s.Cwd).EmptyFolders(), ended != nil)
	if unfit, is := errors.AsType[unrecordable](err); is {
		now.problem, news, err = unfit.Error(), nil, nil
		if last.dir != now.dir || last.problem == "" {
			news = []events.Data{&events.FilesRecorded{Dir: now.dir, Problem: now.problem}}
		}
	}
	if len(news) == 0 && last.unfinished != (author{}) {
		news = []events.Data{&events.FilesRecorded{}} // so that later changes are not put on that call
	}
	return now, news, err
}

// changeEvents puts the changes from outside first. One scan changes a path once, so any order gives the same tree.
func changeEvents(byAuthor map[author][]events.FileChange) (news []events.Data) {
	inOrder := func(a, b author) int {
		return cmp.Or(cmp.Compare(a.callID, b.callID), cmp.Compare(a.sessionID, b.sessionID))
	}
	for _, by := range slices.SortedFunc(maps.Keys(byAuthor), inOrder) {
		for changes := range slices.Chunk(byAuthor[by], eventChanges) {
			if by == (author{}) {
				news = append(news, &events.FilesRecorded{Changes: changes})
			} else {
				news = append(news, &events.FilesChanged{CallID: by.callID, SessionID: by.sessionID, Changes: changes})
			}
		}
	}
	return news
}
