package reach

import (
	"bytes"
	"os"
	"syscall"

	"golang.org/x/sys/unix"
)

// walkedFolder is one that a walk is in.
type walkedFolder struct {
	root *os.Root
	// file has the descriptor that root keeps to itself. After release, it is opened again if it is needed.
	file *os.File
}

// release closes file, so that a deep walk holds one descriptor for each level.
func (w *walkedFolder) release() {
	if w.file != nil {
		_ = w.file.Close()
		w.file = nil
	}
}

// ReadWhole is a short cut for a search of thousands of files: it takes four system calls, and no os.File. It adds
// the content of a file that a walk has met to buffer, or reports false and leaves the file to Open.
func (f *File) ReadWhole(buffer *bytes.Buffer) bool {
	size := int(f.Info.Size())
	if f.parent == nil || size == 0 { // the files of /proc claim to be empty
		return false
	}
	if f.parent.file == nil {
		if f.parent.file, _ = f.parent.root.Open("."); f.parent.file == nil {
			return false
		}
	}
	fd, err := unix.Openat(int(f.parent.file.Fd()), f.relative, unix.O_RDONLY|unix.O_NOFOLLOW|unix.O_NONBLOCK|unix.O_CLOEXEC, 0)
	if err != nil {
		return false
	}
	defer unix.Close(fd)
	var opened syscall.Stat_t
	checked := f.Info.Sys().(*syscall.Stat_t)
	if syscall.Fstat(fd, &opened) != nil || opened.Dev != checked.Dev || opened.Ino != checked.Ino || opened.Mode != checked.Mode {
		return false
	}
	buffer.Grow(size + 1) // the extra byte shows a file that has grown
	room := buffer.AvailableBuffer()[:size+1]
	if n, _ := unix.Read(fd, room); n != size {
		return false
	}
	buffer.Write(room[:size])
	return true
}
