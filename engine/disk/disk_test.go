package disk

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"testing"
	"time"
)

const total = 800_000

// smallDisk returns a space on a pretended disk of total bytes, which holds only the space's folder.
func smallDisk(t *testing.T, config Config) *Space {
	config.Dir = t.TempDir()
	config.Measure = func(dir string) Usage {
		usage := Usage{Free: total, Total: total}
		_ = filepath.Walk(dir, func(_ string, info fs.FileInfo, err error) error {
			if err == nil && !info.IsDir() {
				usage.Free -= info.Size()
			}
			return nil
		})
		return usage
	}
	return New(config)
}

func put(t *testing.T, s *Space, name string, size int64, age time.Duration) {
	t.Helper()
	path, written := filepath.Join(s.config.Dir, name), time.Now().Add(-age)
	if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o700), os.WriteFile(path, make([]byte, size), 0o600), os.Chtimes(path, written, written)); err != nil {
		t.Fatal(err)
	}
}

func wantFiles(t *testing.T, s *Space, want map[string]bool) {
	t.Helper()
	for name, kept := range want {
		if _, err := os.Stat(filepath.Join(s.config.Dir, name)); (err == nil) != kept {
			t.Errorf("%s: got %v, and want it kept: %t", name, err, kept)
		}
	}
}

// writeUntilRefused returns how much a new file of output took, and why no more.
func writeUntilRefused(t *testing.T, s *Space) (size int64, refusal error) {
	t.Helper()
	file, err := s.CreateOutput("noisy", "new")
	if err != nil {
		t.Fatal(err)
	}
	defer file.Close()
	for ; size <= total; size += 10_000 {
		if _, err := file.Write(make([]byte, 10_000)); err != nil {
			return size, err
		}
	}
	return size, nil
}

func TestOutputIsBoundedAndExpires(t *testing.T) {
	s := smallDisk(t, Config{MaxBytes: 100_000, MaxAge: time.Hour})
	put(t, s, "attachments/stale/file", 1, 2*time.Hour)
	put(t, s, "attachments/fresh/file", 200_000, 30*time.Minute)
	put(t, s, "spill/a/expired", 1, 2*time.Hour)
	put(t, s, "spill/b/older", 60_000, 2*time.Minute)
	put(t, s, "spill/b/newer", 60_000, time.Minute)
	s.Check()
	wantFiles(t, s, map[string]bool{"attachments/stale": false, "spill/a": false, "spill/b/older": false, "spill/b/newer": true})

	if size, err := writeUntilRefused(t, s); size != 100_000 || !errors.Is(err, ErrOverLimit) || s.OutputBytes() != size {
		t.Errorf("wrote %d of %d bytes, then: %v", size, s.OutputBytes(), err)
	}
	wantFiles(t, s, map[string]bool{"spill/b": false, "spill/noisy/new": true, "attachments/fresh/file": true})
}

func TestOutputGivesWayToTheLog(t *testing.T) {
	s := smallDisk(t, Config{})
	put(t, s, "log", 300_000, 0)
	put(t, s, "attachments/a/copy", 100_000, time.Minute)
	if size, err := writeUntilRefused(t, s); size != 300_000 || !errors.Is(err, ErrNoRoom) {
		t.Errorf("wrote %d bytes, then: %v", size, err)
	}
	put(t, s, "log", 400_000, 0)
	s.Check()
	wantFiles(t, s, map[string]bool{"spill/noisy": false, "attachments/a": false, "log": true})
	if err := s.MakeRoom(200_001); !errors.Is(err, ErrNoRoom) {
		t.Errorf("room for more than is spare: %v", err)
	}
}

func TestTheReserveIsLentAndTakenBack(t *testing.T) {
	s := smallDisk(t, Config{Reserve: true})
	wantFree := func(when string, want int64) {
		t.Helper()
		if free := s.Usage().Free; free != want {
			t.Errorf("%s: %d bytes are free, want %d", when, free, want)
		}
	}
	s.Check()
	giveBack := s.Borrow()
	wantFree("borrowing on an empty disk", 600_000)
	giveBack()

	put(t, s, "log", 600_000, 0)
	first, second := s.Borrow(), s.Borrow()
	put(t, s, "log", 730_000, 0)
	first()
	s.Check()
	wantFree("with one borrower left", 70_000)
	if err := s.RoomForIndex(); !errors.Is(err, ErrNoRoom) {
		t.Errorf("the index may take the reserve's room: %v", err)
	}
	second()
	wantFree("after the last", 0)

	put(t, s, "log", 100_000, 0)
	s.Check()
	wantFree("after an erasure", 500_000)
}

func TestTheReserveIsMadeOnceTheDiskBeginsToFill(t *testing.T) {
	usage := Usage{Free: 16 << 30, Total: 1 << 40}
	s := New(Config{Dir: t.TempDir(), Reserve: true, Measure: func(string) Usage { return usage }})
	s.Check()
	wantFiles(t, s, map[string]bool{ReserveName: false})
	usage.Free--
	s.Check()
	wantFiles(t, s, map[string]bool{ReserveName: true})
}
