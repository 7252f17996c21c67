package scan

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"time"

	"golang.org/x/sys/unix"

	"github.com/remotetask/remote-task/engine/internal/stamp"
	"github.com/remotetask/remote-task/events"
)

func (p *pass) scanFile(dir int, it *item, info *unix.Stat_t) (events.FileVersion, error) {
	if info.Size > p.Limits.MaxFileBytes {
		return events.FileVersion{Omitted: events.TooLarge, Size: info.Size, ModifiedAt: info.Mtim.Nano() / int64(time.Millisecond)}, nil
	}
	if p.bytes += info.Size; p.bytes > p.Limits.MaxBytes {
		return it.file, tooMuch{fmt.Errorf("%s holds more than %d bytes that git doesn't ignore (checkpoints.maxBytes)", p.Dir, p.Limits.MaxBytes), p.files}
	}
	if p.keep == nil || it.stamp.Matches(info) {
		return it.file, nil
	}
	if p.allowance -= max(info.Size, leastCharge); p.allowance < 0 {
		return it.file, errCountFirst
	}
	content, mode, err := p.read(dir, it.name, info)
	if err != nil {
		return unreadable(err), nil
	}
	it.stamp, it.file = stamp.Of(info, p.began), events.FileVersion{SHA256: events.Digest(content), Size: int64(len(content)), Mode: mode}
	if mode != events.Link {
		it.file.Readers = events.ReadersOf(uint32(info.Mode)) //nolint:unconvert // it has 16 bits on macOS
	}
	return it.file, p.keep(it.file.SHA256, content)
}

// unreadable returns the version of what gave an error, which is none if it has just gone.
func unreadable(err error) events.FileVersion {
	if errors.Is(err, os.ErrNotExist) {
		return events.FileVersion{}
	}
	return events.FileVersion{Omitted: events.Unreadable}
}

// read returns a file's content, or a link's target.
func (p *pass) read(dir int, name string, info *unix.Stat_t) ([]byte, events.FileMode, error) {
	if info.Mode&unix.S_IFMT == unix.S_IFLNK {
		target := make([]byte, unix.PathMax)
		n, err := unix.Readlinkat(dir, name, target)
		return bytes.Clone(target[:max(n, 0)]), events.Link, err
	}
	file, err := p.open(dir, name, unix.O_NOFOLLOW, info)
	if err != nil {
		return nil, "", err
	}
	defer file.Close()
	if info.Size > p.Limits.MaxFileBytes {
		return nil, "", errors.New("the file has just grown too large")
	}
	content := make([]byte, info.Size)
	n, err := io.ReadFull(file, content)
	if errors.Is(err, io.ErrUnexpectedEOF) || errors.Is(err, io.EOF) {
		err = nil // it has shrunk, and its stamp will differ next time
	}
	if info.Mode&unix.S_IXUSR != 0 {
		return content[:n], events.Executable, err
	}
	return content[:n], "", err
}
