package workspaces

import (
	"crypto/rand"
	"errors"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"
	"golang.org/x/sys/unix"

	"github.com/remotetask/remote-task/engine/internal/remove"
	"github.com/remotetask/remote-task/engine/internal/transfer"
)

const (
	// parallelSyncs lets the file system commit many small files together.
	parallelSyncs = 32
	// abandonedAfter is the age past which no node is still at work on a transfer.
	abandonedAfter = 4 * Timeout
)

// stage holds files until all have arrived. It is inside the workspace, so that a rename puts each in its place.
type stage struct {
	dir    *directory
	folder *os.File
	count  int
	syncs  errgroup.Group
}

func (d *directory) newStage() (*stage, error) {
	if !d.MayRead(".") {
		return nil, transfer.Protected(".")
	}
	sweep(d.Name())
	folder, err := d.Folder(transfer.StagePrefix+rand.Text(), true)
	if err != nil {
		return nil, err
	}
	s := &stage{dir: d, folder: folder}
	s.syncs.SetLimit(parallelSyncs)
	// Neither git nor a checkpoint takes in what is staged.
	if err := s.write(".gitignore", strings.NewReader("*\n"), 0o644); err != nil {
		s.remove()
		return nil, err
	}
	return s, nil
}

func (s *stage) nextName() string {
	s.count++
	return strconv.Itoa(s.count)
}

func (s *stage) write(staged string, content io.Reader, mode uint32) error {
	file, err := transfer.OpenAt(s.folder, staged, unix.O_WRONLY|unix.O_CREAT|unix.O_EXCL, mode)
	if err != nil {
		return err
	}
	if _, err := io.Copy(file, content); err != nil {
		_ = file.Close()
		return err
	}
	s.syncs.Go(func() error { return errors.Join(file.Sync(), file.Close()) })
	return nil
}

// move puts staged files, which are given by their names in the workspace, into one folder.
func (s *stage) move(folderName string, staged map[string]string) error {
	if err := s.syncs.Wait(); err != nil {
		return err
	}
	folder, err := s.dir.Folder(folderName, true)
	if err != nil {
		return err
	}
	defer folder.Close()
	for name, from := range staged {
		if err := unix.Renameat(int(s.folder.Fd()), from, int(folder.Fd()), path.Base(name)); err != nil {
			return transfer.Explain(name, err)
		}
		s.dir.wrote(filepath.Join(s.dir.Name(), name))
	}
	return folder.Sync()
}

func (s *stage) remove() {
	_ = s.syncs.Wait()
	_ = s.folder.Close()
	_ = remove.Tree(filepath.Join(s.dir.Name(), s.folder.Name()))
}

// sweep removes the stages that a crash left in dir. It goes by age, since another node may be at work in a young one.
func sweep(dir string) {
	entries, _ := os.ReadDir(dir)
	for _, entry := range entries {
		if !strings.HasPrefix(entry.Name(), transfer.StagePrefix) {
			continue
		}
		if info, err := entry.Info(); err == nil && time.Since(info.ModTime()) > abandonedAfter {
			_ = remove.Tree(filepath.Join(dir, entry.Name()))
		}
	}
}

func syncTree(dir string) error {
	var syncs errgroup.Group
	syncs.SetLimit(parallelSyncs)
	err := filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && entry.Type() != fs.ModeSymlink {
			syncs.Go(func() error { return syncPath(path) })
		}
		return err
	})
	return errors.Join(err, syncs.Wait())
}

func syncPath(path string) error {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	return errors.Join(file.Sync(), file.Close())
}

// limitedReader fails with its own error past a number of bytes, where io.LimitReader would just end.
type limitedReader struct {
	io.Reader
	left     int64
	exceeded error
}

func (l *limitedReader) Read(p []byte) (int, error) {
	n, err := l.Reader.Read(p)
	if l.left -= int64(n); l.left < 0 {
		return 0, l.exceeded
	}
	return n, err
}

// limitBody refuses a body whose stated size is too large before it is read. An unknown size is negative.
func (w *Workspaces) limitBody(body io.Reader, size int64) (io.Reader, error) {
	exceeded := tooLarge("the body is larger than %d bytes (the limit for an upload)", w.config.MaxBytes)
	if size > w.config.MaxBytes {
		return nil, exceeded
	}
	return &limitedReader{Reader: body, left: w.config.MaxBytes, exceeded: exceeded}, nil
}
