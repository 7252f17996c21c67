package disk

import (
	"io"
	"math/rand/v2"
	"os"
	"path/filepath"
)

const (
	// ReserveName is a file that holds nothing but room, for the work that leads back from a full disk.
	ReserveName = "reserve"
	// maxReserve is its size, or a quarter of a disk that is too small for that. It has to take a checkpoint of the WAL,
	// and then the WAL of an erasure.
	maxReserve = 64 << 20
	// With ampleRoom free there is no need for it yet. The server can't fill that between two checks, and if another
	// program does, that program's files are the ones to remove.
	ampleRoom = 16 << 30
)

// reserve is the state of the reserve file.
type reserve struct {
	borrowers int
	// lent is the size that the file had when it was removed for them.
	lent int64
}

func (s *Space) reservePath() string { return filepath.Join(s.config.Dir, ReserveName) }

func reserveSize(usage Usage) int64 { return min(maxReserve, usage.Total/4) }

// Borrow frees room for work that must succeed on a full disk, such as a start or an erasure. First the expendable
// files go, and then the reserve. giveBack takes what is left of it again, so that ordinary commits can't use it up.
func (s *Space) Borrow() (giveBack func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.Usage().Spare() < 0 {
		s.tidy(0, 0)
	}
	s.reserve.borrowers++
	if usage := s.Usage(); usage.Free < reserveSize(usage) {
		if info, err := os.Stat(s.reservePath()); err == nil && os.Remove(s.reservePath()) == nil {
			s.reserve.lent = info.Size()
		}
	}
	return s.giveBack
}

func (s *Space) giveBack() {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.reserve.borrowers--; s.reserve.borrowers == 0 && s.reserve.lent > 0 {
		s.growReserve(min(s.reserve.lent, s.Usage().Free))
		s.reserve.lent = 0
	}
}

// RoomForIndex returns ErrNoRoom while what is free may be the reserve's, on loan or still to be made up.
func (s *Space) RoomForIndex() error {
	if usage := s.Usage(); s.config.Reserve && usage.Free < 2*reserveSize(usage) {
		return ErrNoRoom
	}
	return nil
}

// topUpReserve makes the reserve whole, unless there is ample room, or that would itself leave the log with less than as much again.
func (s *Space) topUpReserve() {
	usage := s.Usage()
	size := reserveSize(usage)
	if !s.config.Reserve || s.reserve.borrowers > 0 || usage.Free < 2*size || usage.Free >= ampleRoom {
		return
	}
	if info, err := os.Stat(s.reservePath()); err != nil || info.Size() < size {
		s.growReserve(size)
	}
}

// growReserve keeps what it gets: a smaller reserve still helps, and a later check makes it up.
func (s *Space) growReserve(size int64) {
	file, err := os.OpenFile(s.reservePath(), os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	if err != nil {
		return
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil {
		return
	}
	// A file system that compresses would store zeros in no room at all.
	noise := rand.NewChaCha8([32]byte{})
	_, _ = io.CopyN(file, noise, size-info.Size())
}
