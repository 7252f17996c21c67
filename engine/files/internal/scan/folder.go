package scan

import (
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"golang.org/x/sys/unix"

	"github.com/remotetask/remote-task/engine/files/internal/tree"
	"github.com/remotetask/remote-task/engine/ignore"
	"github.com/remotetask/remote-task/engine/internal/stamp"
	"github.com/remotetask/remote-task/events"
)

const folderFlags = unix.O_RDONLY | unix.O_DIRECTORY | unix.O_NOFOLLOW | unix.O_CLOEXEC

// folder is what the last scan learned of one.
type folder struct {
	stamp stamp.Stamp
	// rules is what the items' matched was decided by.
	rules *ignore.Rules
	items []item
	tree  *tree.Tree
}

type item struct {
	name  string
	stamp stamp.Stamp
	// decided says that closed and matched are set, for an item that isFolder or not.
	decided, isFolder, closed, matched bool
	// misnamed says that the name is not UTF-8, which an event can't hold.
	misnamed bool

	file   events.FileVersion
	folder *folder
}

// scanItems scans a folder that has been listed.
func (p *pass) scanItems(dir int, path string, f *folder, rules *ignore.Rules) error {
	if err := p.ctx.Err(); err != nil {
		return err
	}
	if p.files += int64(len(f.items)); p.files > p.Limits.MaxFiles {
		return tooMuch{fmt.Errorf("%s holds more than %d files and folders (checkpoints.maxFiles)", p.Dir, p.Limits.MaxFiles), p.files}
	}
	if rules != f.rules {
		f.rules = rules
		for i := range f.items {
			f.items[i].decided = false
		}
	}
	// The entries of all the folders on the way share one slice, so a folder that has not changed costs no memory.
	first, misnamed := len(p.entries), false
	for i := range f.items {
		entry, err := p.scanItem(dir, path, &f.items[i], rules)
		if err != nil {
			return err
		}
		if entry.Folder != nil || entry.File.Exists() {
			p.entries, misnamed = append(p.entries, entry), misnamed || f.items[i].misnamed
		}
	}
	entries := p.entries[first:]
	p.entries = p.entries[:first]
	if misnamed { // an escaped name has another place in the order, and yields to a file that really has it
		slices.SortStableFunc(entries, func(a, b tree.Entry) int { return strings.Compare(a.Name, b.Name) })
		entries = slices.CompactFunc(entries, func(a, b tree.Entry) bool { return a.Name == b.Name })
	}
	if p.keep != nil && !slices.Equal(entries, f.tree.Entries()) {
		f.tree = tree.New(slices.Clone(entries))
	}
	return nil
}

// list brings a folder's items up to date, and keeps what is known of those that stay.
func (p *pass) list(dir int, f *folder) error {
	var info unix.Stat_t
	if err := unix.Fstat(dir, &info); err != nil || f.stamp.Matches(&info) {
		return err
	}
	second, err := unix.FcntlInt(uintptr(dir), unix.F_DUPFD_CLOEXEC, 0)
	if err != nil {
		return err
	}
	listed := os.NewFile(uintptr(second), "")
	defer listed.Close()
	names, err := listed.Readdirnames(int(p.Limits.MaxFiles) + 1)
	if err != nil && !errors.Is(err, io.EOF) {
		return err
	}
	slices.Sort(names)
	items := make([]item, len(names))
	for i, name := range names {
		items[i] = item{name: name, misnamed: !utf8.ValidString(name)}
		if known := f.find(name); known != nil {
			items[i] = *known
		}
	}
	f.items, f.stamp = items, stamp.Of(&info, p.began)
	return nil
}

func (f *folder) find(name string) *item {
	if i, found := slices.BinarySearchFunc(f.items, name, func(it item, name string) int { return strings.Compare(it.name, name) }); found {
		return &f.items[i]
	}
	return nil
}

// scanItem returns an empty entry for what has no place in a tree: .git, a socket, or what has just gone.
func (p *pass) scanItem(dir int, parent string, it *item, rules *ignore.Rules) (entry tree.Entry, err error) {
	entry.Name = it.name
	if it.misnamed {
		entry.Name = strings.Trim(strconv.Quote(it.name), `"`)
	}
	if events.IsGitName(it.name) {
		return entry, nil
	}
	var info unix.Stat_t
	statErr := unix.Fstatat(dir, it.name, &info, unix.AT_SYMLINK_NOFOLLOW)
	kind := info.Mode & unix.S_IFMT
	if isFolder := kind == unix.S_IFDIR; !it.decided || it.isFolder != isFolder {
		path := join(parent, it.name)
		it.decided, it.isFolder, it.closed, it.matched = true, isFolder, p.isClosed(path), rules.Matches(path, isFolder)
	}
	switch {
	case it.closed:
	case statErr != nil:
		entry.File = unreadable(statErr)
	case it.matched && !rules.Tracks(join(parent, it.name)):
		entry.File.Omitted = events.Ignored
	case it.misnamed, len(parent)+len(it.name) >= unix.PathMax:
		entry.File.Omitted = events.Unreadable
	case it.isFolder:
		err = p.descend(dir, join(parent, it.name), it, rules, &entry)
	case kind == unix.S_IFREG, kind == unix.S_IFLNK:
		entry.File, err = p.scanFile(dir, it, &info)
	}
	if it.isFolder && entry.File.Omitted != "" {
		entry.File.Mode = events.Folder
	}
	return entry, err
}

func (p *pass) descend(parent int, path string, it *item, above *ignore.Rules, entry *tree.Entry) error {
	if it.folder == nil {
		it.folder = new(folder)
	}
	f := it.folder
	dir, err := p.enter(parent, it.name, f)
	if err != nil {
		entry.File = unreadable(err)
		return nil
	}
	defer unix.Close(dir)
	rules := p.ignores.Enter(above, ignore.Folder{Path: path, HasGit: f.find(".git") != nil, HasIgnoreFile: f.find(".gitignore") != nil, Matched: it.matched})
	err = p.scanItems(dir, path, f, rules)
	if entry.Folder = f.tree; f.tree == nil {
		p.empty = append(p.empty, strings.TrimPrefix(path, join(p.Dir, "")))
	}
	return err
}

// enter opens a folder, and lists it.
func (p *pass) enter(parent int, name string, f *folder) (int, error) {
	dir, err := unix.Openat(parent, name, folderFlags, 0)
	if err != nil {
		return 0, err
	}
	if err := p.list(dir, f); err != nil {
		return 0, errors.Join(err, unix.Close(dir))
	}
	return dir, nil
}

func join(folder, name string) string { return strings.TrimSuffix(folder, "/") + "/" + name }
