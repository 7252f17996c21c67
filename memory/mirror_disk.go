package memory

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"time"
)

const (
	// draftFile is the one name for a file in the making, so that the next write removes what a crash left.
	draftFile    = ".draft"
	maxSavedFile = 256 << 20
	// clockTick is the coarsest step of a file system's times.
	clockTick = 2 * time.Second
)

// readSaved returns a file's content, and its state from before the reading. Both are empty if it is missing.
func readSaved(path string) (string, os.FileInfo, error) {
	info, err := os.Stat(path)
	switch {
	case errors.Is(err, os.ErrNotExist):
		return "", nil, nil
	case err != nil:
		return "", nil, err
	case !info.Mode().IsRegular() || info.Size() > maxSavedFile:
		return "", info, brokenFile{fmt.Errorf("it must be a plain file of %d MiB at most", maxSavedFile>>20)}
	}
	content, err := os.ReadFile(path)
	return string(content), info, err
}

// writeAtomically dates the file back, so that an edit of the same size in the same tick of the clock shows in a stat.
func writeAtomically(path, text string) (os.FileInfo, error) {
	dir := filepath.Dir(path)
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return nil, err
	}
	draft := filepath.Join(dir, draftFile)
	if err := os.RemoveAll(draft); err != nil {
		return nil, err
	}
	file, err := os.OpenFile(draft, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return nil, err
	}
	_, err = file.WriteString(text)
	if err := errors.Join(err, file.Sync(), file.Close(), os.Chtimes(draft, time.Time{}, time.Now().Add(-clockTick))); err != nil {
		return nil, errors.Join(err, os.Remove(draft))
	}
	info, err := os.Stat(draft)
	if err != nil {
		return nil, err
	}
	return info, os.Rename(draft, path)
}

// swapIn puts the file at aside in path's place, and whatever was there at aside.
func swapIn(aside, path string) error {
	if exchange(aside, path) == nil {
		return nil
	}
	// Nothing is at path, or the system can't exchange files. A link never replaces one.
	if os.Link(aside, path) == nil {
		return os.Remove(aside)
	}
	draft := filepath.Join(filepath.Dir(path), draftFile)
	if err := os.Rename(aside, draft); err != nil {
		return err
	}
	// The second name keeps what is saved in place until the rename. Some file systems have no links.
	_ = os.Link(path, aside)
	return os.Rename(draft, path)
}
