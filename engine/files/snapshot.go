package files

import (
	"context"
	"errors"
	"maps"
	"slices"
	"time"

	"github.com/remotetask/remote-task/engine"
	"github.com/remotetask/remote-task/engine/files/internal/tree"
	"github.com/remotetask/remote-task/events"
)

// A scan's content goes to the store once there is this much of it. The store's indexes are by hash, so a large batch
// in that order writes each of their pages once, where small ones would write a page for every file.
const (
	batchBytes    = 16 << 20
	batchFiles    = 32_768
	batchListings = 128
)

// unrecordable is a fault of the directory, which is no reason to keep a session from its work.
type unrecordable struct{ error }

// snapshot scans a directory and stores its content for a stream. hold keeps what the caller's events will name
// of the tree, and returns its hashes. If some has been swept since an earlier scan read it, the files are read again.
func (f *Files) snapshot(ctx context.Context, stream, dir string, hold func(*tree.Tree) ([]string, error)) (*tree.Tree, error) {
	scanner := f.scanner(dir)
	for range 3 {
		batch := contentBatch{files: f, stream: stream, contents: map[string][]byte{}}
		found, err := scanner.Scan(ctx, batch.add)
		switch {
		case batch.err != nil || ctx.Err() != nil:
			return nil, errors.Join(batch.err, ctx.Err())
		case err != nil:
			return nil, unrecordable{err}
		}
		if err := batch.flush(); err != nil {
			scanner.Forget() // it takes what it has read to be stored
			return nil, err
		}
		if whole, err := f.holdTree(found, hold); whole || err != nil {
			return found, err
		}
		scanner.Forget()
	}
	return nil, errors.New("the files' content was swept as fast as it was stored")
}

// snapshotInTurn is snapshot for a session. With its directory's turn, it shares scans that began after since.
func (f *Files) snapshotInTurn(
	ctx context.Context, turn *scanTurn, s *engine.Session, since time.Time, hold func(*tree.Tree) ([]string, error),
) (*tree.Tree, error) {
	if turn == nil || turn.dir != s.Cwd { // the session may have moved while it waited
		return f.snapshot(ctx, s.ID, s.Cwd, hold)
	}
	if found := turn.sharedScan(since); found != nil {
		if whole, err := f.holdTree(found, hold); whole || err != nil {
			return found, err
		}
	}
	began := time.Now()
	found, err := f.snapshot(ctx, s.ID, s.Cwd, hold)
	if err == nil {
		turn.shareScan(found, began)
	}
	return found, err
}

// holdTree reports whether the store has all the content that hold names.
func (f *Files) holdTree(found *tree.Tree, hold func(*tree.Tree) ([]string, error)) (whole bool, err error) {
	named, err := hold(found)
	if err != nil {
		return false, err
	}
	missing, err := f.engine.Store().MissingContents(named)
	return len(missing) == 0, err
}

// putListings stores the listings of a tree, and returns them with the hashes of its files.
func (f *Files) putListings(stream string, found *tree.Tree) (listings []events.Listing, named []string, err error) {
	for batch := range slices.Chunk(found.Listings(), batchListings) {
		if err := f.engine.Store().PutListing(stream, batch...); err != nil {
			return nil, nil, err
		}
		for _, content := range batch {
			listings = append(listings, events.Listing{SHA256: events.Digest(content)})
		}
	}
	for _, file := range found.Files() {
		if file.SHA256 != "" {
			named = append(named, file.SHA256)
		}
	}
	return listings, named, nil
}

// holdChanges holds the content that changes lead to, and returns its hashes.
func (f *Files) holdChanges(stream string, changes []events.FileChange) (named []string, err error) {
	for _, change := range changes {
		if change.After.SHA256 != "" {
			named = append(named, change.After.SHA256)
		}
	}
	return named, f.engine.Store().HoldContents(stream, named)
}

// contentBatch stores what a scan reads, unless the store has it. Its first error sticks.
type contentBatch struct {
	files    *Files
	stream   string
	contents map[string][]byte
	size     int
	err      error
}

func (b *contentBatch) add(hash string, content []byte) error {
	b.contents[hash] = content
	if b.size += len(content); b.size >= batchBytes || len(b.contents) >= batchFiles {
		b.err = b.flush()
	}
	return b.err
}

func (b *contentBatch) flush() error {
	defer func() { b.contents, b.size = map[string][]byte{}, 0 }()
	e := b.files.engine
	missing, err := e.Store().MissingContents(slices.Sorted(maps.Keys(b.contents)))
	if len(missing) == 0 {
		return err
	}
	if err := e.Disk().MakeRoom(int64(b.size)); err != nil {
		return err
	}
	var contents [][]byte
	for _, hash := range missing {
		contents = append(contents, b.contents[hash])
	}
	return e.Store().PutContents(b.stream, contents...)
}
