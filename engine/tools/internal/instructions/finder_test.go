package instructions

import (
	"os"
	"path/filepath"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"github.com/remotetask/remote-task/engine/internal/stamp"
	"github.com/remotetask/remote-task/events/eventstest/expect"
)

func TestAFinderSeesEachChangeAtOnce(t *testing.T) {
	dir, finder := t.TempDir(), NewFinder()
	claude, agents := filepath.Join(dir, "CLAUDE.md"), filepath.Join(dir, "agents.md")
	expect.Equal(t, "at first", finder.In(dir), "")
	expect.NoError(t, os.WriteFile(claude, nil, 0o600))
	expect.Equal(t, "after a write", finder.In(dir), claude)

	// A folder is remembered only once its last change is a tick of the clock ago.
	var info unix.Stat_t
	expect.NoError(t, unix.Stat(dir, &info))
	for !stamp.Of(&info, time.Now()).Matches(&info) {
		time.Sleep(5 * time.Millisecond)
	}
	finder.In(dir)
	expect.Equal(t, "from memory", finder.In(dir), claude)
	expect.NoError(t, os.Rename(claude, agents))
	expect.Equal(t, "after a rename", finder.In(dir), agents)
	expect.NoError(t, os.RemoveAll(dir))
	expect.Equal(t, "without the folder", finder.In(dir), "")
}
