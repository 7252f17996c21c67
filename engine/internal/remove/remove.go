// Package remove deletes trees that commands may have written. Those can hold folders that even their owner may not
// change, as Go's module cache does.
package remove

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
)

// Tree is os.RemoveAll for such a tree.
func Tree(path string) error {
	failure := os.RemoveAll(path)
	if !errors.Is(failure, fs.ErrPermission) {
		return failure
	}
	parent, err := os.OpenRoot(filepath.Dir(path))
	if err != nil {
		return failure
	}
	defer parent.Close()
	unlock(parent, filepath.Base(path))
	return os.RemoveAll(path)
}

// TreeIn is Tree for a path that must stay within root.
func TreeIn(root *os.Root, path string) error {
	if err := root.RemoveAll(path); !errors.Is(err, fs.ErrPermission) {
		return err
	}
	unlock(root, path)
	return root.RemoveAll(path)
}

// unlock gives the owner every right to a folder and to those in it. Each is a root to its entries, so a link that
// a job puts in a folder's place leads nowhere else. The removal that follows reports what has failed here.
func unlock(parent *os.Root, name string) {
	info, err := parent.Lstat(name)
	if err != nil || !info.IsDir() {
		return
	}
	_ = parent.Chmod(name, info.Mode()|0o700)
	folder, err := parent.OpenRoot(name + "/.") // without the dot, it would wait for a FIFO in the folder's place
	if err != nil {
		return
	}
	defer folder.Close()
	entries, _ := fs.ReadDir(folder.FS(), ".")
	for _, entry := range entries {
		if entry.IsDir() {
			unlock(folder, entry.Name())
		}
	}
}
