package events

import (
	"errors"
	"path/filepath"
	"testing"
)

func TestAfterAFailedCommitHealthNeedsRoomForMoreThanASmallOne(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	log := open(t, dir)
	file := log.store.(*sqliteFile)
	file.dir = filepath.Join(dir, "missing") // stands in for a disk that takes no new data
	must(t, log.Healthy())
	if err := log.Commit(Commit{Statements: []Statement{{SQL: `DELETE FROM missing`}}}); !errors.Is(err, ErrUnwritable) {
		t.Fatalf("got %v", err)
	}
	must(t, log.Commit(commitOf(say(t, "s", Head{}, "fits"))))
	if err := log.Healthy(); !errors.Is(err, ErrUnwritable) {
		t.Errorf("got %v", err)
	}
	file.dir = dir
	must(t, log.Healthy())
}
