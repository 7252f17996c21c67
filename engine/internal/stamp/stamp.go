// Package stamp tells from one stat whether a file or a folder may have changed since it was read.
package stamp

import (
	"time"

	"golang.org/x/sys/unix"
)

// A file system's clock moves in ticks, so a file may change twice and have one time. Some count only whole seconds.
const (
	fineTick   = 20 * time.Millisecond
	coarseTick = 2 * time.Second
)

// Stamp stands for one state of a file or a folder. The zero Stamp matches nothing.
type Stamp struct {
	inode             uint64
	size              int64
	modified, changed int64
}

// Of returns the stamp of what is read after readAt, or none if the next change might not show in it.
func Of(info *unix.Stat_t, readAt time.Time) Stamp {
	tick := fineTick
	if info.Ctim.Nsec == 0 {
		tick = coarseTick
	}
	if info.Ctim.Nano() > readAt.Add(-tick).UnixNano() {
		return Stamp{}
	}
	return Stamp{info.Ino, info.Size, info.Mtim.Nano(), info.Ctim.Nano()}
}

// Matches reports whether info shows the state that s stands for.
func (s Stamp) Matches(info *unix.Stat_t) bool {
	return s == Stamp{info.Ino, info.Size, info.Mtim.Nano(), info.Ctim.Nano()}
}
