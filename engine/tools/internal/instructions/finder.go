package instructions

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	lru "github.com/hashicorp/golang-lru/v2"
	"golang.org/x/sys/unix"

	"github.com/remotetask/remote-task/engine/internal/stamp"
)

const rememberedFolders = 1024

// Finder finds folders' instructions. Every prompt and most calls ask, so it lists a folder again only once that has changed.
type Finder struct{ known *lru.Cache[string, finding] }

type finding struct {
	folder stamp.Stamp
	path   string
}

// NewFinder returns a finder that is safe for concurrent use.
func NewFinder() *Finder {
	known, _ := lru.New[string, finding](rememberedFolders) // it only refuses a size below 1
	return &Finder{known}
}

// In returns the path of a folder's instructions, in any letter case, or "". A folder that can't be listed has none.
func (f *Finder) In(folder string) string {
	var info unix.Stat_t
	if unix.Stat(folder, &info) != nil {
		return ""
	}
	if known, _ := f.known.Get(folder); known.folder.Matches(&info) {
		return known.path
	}
	found := finding{folder: stamp.Of(&info, time.Now())}
	entries, err := os.ReadDir(folder)
	for _, name := range []string{"AGENTS.md", "CLAUDE.md"} {
		// Entries are sorted, so the usual spelling comes before the others.
		if i := slices.IndexFunc(entries, func(entry os.DirEntry) bool { return strings.EqualFold(entry.Name(), name) }); i >= 0 {
			found.path = filepath.Join(folder, entries[i].Name())
			break
		}
	}
	if err == nil {
		f.known.Add(folder, found)
	}
	return found.path
}
