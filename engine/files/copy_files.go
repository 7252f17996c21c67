package files

import (
	"bytes"
	"context"
	"errors"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"syscall"

	"golang.org/x/sync/errgroup"

	"github.com/remotetask/remote-task/engine/files/internal/place"
	"github.com/remotetask/remote-task/engine/files/internal/tree"
	"github.com/remotetask/remote-task/engine/internal/remove"
	"github.com/remotetask/remote-task/engine/internal/worktree"
	"github.com/remotetask/remote-task/events"
)

// parallelWrites lets several files share one wait for the disk. Each is synced, since a merge would take a file
// that a power cut has emptied for the session's work.
const parallelWrites = 16

// outerFiles are those above a subfolder of a repository that bear on the work in it.
var outerFiles = []string{"AGENTS.md", "CLAUDE.md", ".gitignore", ".gitattributes"}

// writeTree puts the recorded files of a tree into an empty directory.
func (f *Files) writeTree(ctx context.Context, dir string, files *tree.Tree) error {
	root, err := os.OpenRoot(dir)
	if err != nil {
		return err
	}
	defer root.Close()
	writers, writing := errgroup.WithContext(ctx)
	writers.SetLimit(parallelWrites)
	for name, file := range files.Files() {
		if writing.Err() != nil {
			break
		}
		if file.SHA256 != "" && place.Valid(name) {
			writers.Go(func() error { return f.writeVersion(root, name, file) })
		}
	}
	return errors.Join(writers.Wait(), ctx.Err())
}

func (f *Files) writeVersion(root *os.Root, name string, file events.FileVersion) error {
	content, err := f.engine.Store().Content(file.SHA256)
	if err != nil {
		return err
	}
	perm := fs.FileMode(0o666)
	switch file.Mode {
	case events.Link:
		return errors.Join(root.MkdirAll(path.Dir(name), 0o777), root.Symlink(string(content), name))
	case events.Executable:
		perm = 0o777
	}
	return createFile(root, name, perm&^fs.FileMode(file.Readers.Denied()), bytes.NewReader(content))
}

func createFile(root *os.Root, name string, perm fs.FileMode, content io.Reader) error {
	if err := root.MkdirAll(path.Dir(name), 0o777); err != nil {
		return err
	}
	file, err := root.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, perm)
	if err != nil {
		return err
	}
	_, err = io.Copy(file, content)
	return errors.Join(err, file.Sync(), file.Close())
}

// copyUnrecorded copies from one directory to another what a tree omits: files that are too large, which it
// stamps, and small ignored files outside ignored folders, such as .env.
func (f *Files) copyUnrecorded(ctx context.Context, from, to string, files *tree.Tree) (stamps []events.FileStamp, err error) {
	var work, extras []string
	for name, file := range files.Files() {
		switch file.Omitted {
		case events.TooLarge:
			work = append(work, name)
		case events.Ignored:
			extras = append(extras, name)
		}
	}
	for _, name := range work {
		if err := errors.Join(ctx.Err(), f.copyFile(from, to, name)); err != nil {
			return nil, err
		}
		if stamp, found := stampFile(to, name); found {
			stamps = append(stamps, stamp)
		}
	}
	for _, name := range extras {
		if stamp, _ := stampFile(from, name); stamp.Size > f.config.MaxFileBytes {
			continue
		}
		if err := errors.Join(ctx.Err(), f.copyFile(from, to, name)); err != nil {
			return nil, err
		}
	}
	return stamps, nil
}

func (f *Files) copyOuterFiles(repository worktree.Repository, folder string) error {
	for above := repository.Subfolder; above != "."; {
		above = filepath.Dir(above)
		for _, name := range outerFiles {
			if err := f.copyFile(repository.Top, folder, filepath.Join(above, name)); err != nil {
				return err
			}
		}
	}
	return nil
}

// copyFile copies a regular file, unless the target has it. It passes over anything else, and what may not be read.
func (f *Files) copyFile(from, to, name string) error {
	source, info := f.openRegular(from, name)
	if source == nil {
		return nil
	}
	defer source.Close()
	root, err := os.OpenRoot(to)
	if err != nil {
		return err
	}
	defer root.Close()
	if _, err := root.Lstat(name); err == nil {
		return nil
	}
	if err := createFile(root, name, info.Mode().Perm(), source); err != nil {
		return err
	}
	return root.Chtimes(name, info.ModTime(), info.ModTime())
}

// openRegular returns nil unless a path leads without a link to a regular file that a session may read.
func (f *Files) openRegular(dir, name string) (*os.File, fs.FileInfo) {
	full := filepath.Join(dir, name)
	physical, _ := filepath.EvalSymlinks(full)
	info, err := os.Lstat(full)
	if err != nil || physical != full || !info.Mode().IsRegular() || !f.mayWrite(dir, name) {
		return nil, nil
	}
	if slices.ContainsFunc(f.config.OwnFiles(), func(own fs.FileInfo) bool { return os.SameFile(own, info) }) {
		return nil, nil
	}
	root, err := os.OpenRoot(dir)
	if err != nil {
		return nil, nil
	}
	defer root.Close()
	file, err := root.OpenFile(name, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return nil, nil
	}
	if opened, err := file.Stat(); err != nil || !os.SameFile(info, opened) {
		_ = file.Close()
		return nil, nil
	}
	return file, info
}

func stampFile(dir, name string) (stamp events.FileStamp, found bool) {
	info, err := os.Lstat(filepath.Join(dir, name))
	if err != nil {
		return stamp, false
	}
	return events.FileStamp{Path: name, Size: info.Size(), ModifiedAt: info.ModTime().UnixMicro()}, true
}

// clearCopy marks a copy as partial, and removes its worktree and its folder. The mark stays.
func clearCopy(folder string) error {
	if err := os.MkdirAll(filepath.Dir(folder), 0o700); err != nil {
		return err
	}
	if err := errors.Join(os.WriteFile(folder+partialSuffix, nil, 0o600), syncFolder(filepath.Dir(folder))); err != nil {
		return err
	}
	savedIndex, err := worktree.Remove(folder)
	if err == nil && len(savedIndex) > 0 {
		err = os.WriteFile(folder+indexSuffix, savedIndex, 0o600)
	}
	if err != nil {
		return err
	}
	return remove.Tree(folder)
}

func syncFolder(path string) error {
	folder, err := os.Open(path)
	if err != nil {
		return err
	}
	return errors.Join(folder.Sync(), folder.Close())
}
