package reach

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"
	"time"
)

// File is a file or folder that a scope allows.
type File struct {
	// Path is absolute and has no symlinks. Name is what to call it in a result.
	Path, Name string
	// Info is nil if it doesn't exist.
	Info fs.FileInfo
	// Spilled says that it is a saved result, or the folder of them.
	Spilled bool

	root     *os.Root
	relative string
	// besideSecrets says that root also holds what may not be read.
	besideSecrets bool
	// parent is set for a file that a walk has met.
	parent *walkedFolder
}

// Open opens a regular file for reading. The end of ctx interrupts a read that waits, as some in /proc do.
func (f *File) Open(ctx context.Context) (io.ReadCloser, error) {
	switch {
	case f.Info == nil:
		return nil, fmt.Errorf("%s does not exist", f.Name)
	case f.Info.IsDir():
		return nil, fmt.Errorf("%s is a directory; list it with glob", f.Name)
	case !f.Info.Mode().IsRegular():
		return nil, fmt.Errorf("%s is not a regular file", f.Name)
	}
	file, err := f.open()
	if err != nil {
		return nil, err
	}
	return reader{file, context.AfterFunc(ctx, func() { _ = file.SetReadDeadline(time.Now()) })}, nil
}

type reader struct {
	io.ReadCloser
	unwatch func() bool
}

func (r reader) Close() error {
	r.unwatch()
	return r.ReadCloser.Close()
}

// open doesn't wait for a FIFO that has taken the place of what was checked, and refuses any such stand-in.
func (f *File) open() (*os.File, error) {
	if f.besideSecrets {
		folder, err := f.openFolder(false)
		if err != nil {
			return nil, err
		}
		defer folder.Close()
		if info, err := folder.Lstat(filepath.Base(f.relative)); err != nil || !os.SameFile(info, f.Info) {
			return nil, f.replaced()
		}
	}
	file, err := f.root.OpenFile(f.relative, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return nil, err
	}
	if info, err := file.Stat(); err != nil || !os.SameFile(info, f.Info) || info.Mode().Type() != f.Info.Mode().Type() {
		return nil, errors.Join(f.replaced(), err, file.Close())
	}
	return file, nil
}

func (f *File) replaced() error { return fmt.Errorf("%s was replaced just now; try again", f.Name) }

// openFolder opens the folder that holds f, and follows no symlink on the way. A root follows those that stay
// inside it, and a background job could put one there to lead a tool to something that is guarded.
func (f *File) openFolder(create bool) (*os.Root, error) {
	folder, err := f.root.OpenRoot(".")
	for _, name := range segments(filepath.Dir(f.relative)) {
		if err != nil {
			return nil, err
		}
		parent := folder
		if create {
			if err := parent.Mkdir(name, 0o777); err != nil && !errors.Is(err, fs.ErrExist) {
				return nil, errors.Join(err, parent.Close())
			}
		}
		folder, err = f.enter(parent, name)
		_ = parent.Close()
	}
	return folder, err
}

func (f *File) enter(parent *os.Root, name string) (*os.Root, error) {
	folder, err := parent.OpenRoot(name + "/.") // without the dot, it would wait for a FIFO in the folder's place
	if err != nil {
		return nil, err
	}
	named, namedErr := parent.Lstat(name)
	opened, openedErr := folder.Stat(".")
	if namedErr != nil || openedErr != nil || !os.SameFile(named, opened) {
		return nil, errors.Join(f.replaced(), folder.Close())
	}
	return folder, nil
}

// Head returns up to size bytes from the start of a regular file.
func (f *File) Head(size int) (string, error) {
	file, err := f.Open(context.Background())
	if err != nil {
		return "", err
	}
	defer file.Close()
	content, err := io.ReadAll(io.LimitReader(file, int64(size)))
	return string(content), err
}

// Replace gives the file new content atomically and durably. It keeps the mode, and makes missing folders.
func (f *File) Replace(content string) error {
	folder, err := f.openFolder(true)
	if err != nil {
		return err
	}
	defer folder.Close()
	mode := fs.FileMode(0o666)
	if f.Info != nil {
		mode = f.Info.Mode().Perm()
	}
	draft := ".remote-task-" + rand.Text()[:12]
	file, err := folder.OpenFile(draft, os.O_WRONLY|os.O_CREATE|os.O_EXCL, mode)
	if err != nil {
		return err
	}
	_, err = file.WriteString(content)
	if f.Info != nil {
		if owner, ok := f.Info.Sys().(*syscall.Stat_t); ok {
			_ = file.Chown(int(owner.Uid), int(owner.Gid)) // only root may give a file away
		}
		err = errors.Join(err, file.Chmod(mode))
	}
	if err = errors.Join(err, file.Sync(), file.Close()); err == nil {
		err = folder.Rename(draft, filepath.Base(f.relative))
	}
	if err != nil {
		return errors.Join(err, folder.Remove(draft))
	}
	// The file has changed by now, so a folder that can't be synced is no failure.
	if parent, err := folder.Open("."); err == nil {
		_ = errors.Join(parent.Sync(), parent.Close())
	}
	return nil
}
