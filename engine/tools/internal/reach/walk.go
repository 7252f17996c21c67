package reach

import (
	"context"
	"fmt"
	"io/fs"
	"os"
	"slices"

	"github.com/remotetask/remote-task/engine/ignore"
)

// maxPath is the longest path that Linux takes. It bounds the folders that a walk holds open.
const maxPath = 4096

// Walk says which files under a folder to visit. Match gets paths relative to that folder.
type Walk struct {
	// Depth is how many levels to look at. Zero is all.
	Depth int
	// Ignored, if set, leaves out what git ignores, and gets each such folder and matching file instead of Visit.
	Ignored func(*File)
	Match   func(name string) bool
	// Visit returns whether to go on. The file can be opened only until then.
	Visit func(*File) bool

	ignores *ignore.Source
}

// Walk visits regular files in order of name. It leaves out .git, protected and guarded files, folders that it can't list,
// and symlinks other than those to a file that may be read.
func (s *Scope) Walk(ctx context.Context, folder *File, walk Walk) error {
	if !folder.Info.IsDir() {
		return fmt.Errorf("%s is not a directory", folder.Name)
	}
	var rules *ignore.Rules
	if walk.Ignored != nil {
		walk.ignores, rules = s.ignoresAt(folder.Path)
	}
	s.descend(ctx, &walk, folder, "", 1, rules)
	return ctx.Err()
}

func (s *Scope) descend(ctx context.Context, walk *Walk, folder *File, prefix string, depth int, rules *ignore.Rules) bool {
	parent, names := folder.list()
	if parent == nil {
		return true
	}
	defer parent.root.Close()
	defer parent.release()
	if walk.Ignored != nil && depth > 1 {
		rules = walk.ignores.Enter(rules, ignore.Folder{
			Path: folder.Path, HasGit: slices.Contains(names, ".git"), HasIgnoreFile: slices.Contains(names, ".gitignore"),
			Matched: rules.Matches(folder.Path, true),
		})
	}
	for _, entry := range names {
		if ctx.Err() != nil {
			return false
		}
		f, name := folder.child(parent, entry), joinName(prefix, entry)
		if f.Info == nil || entry == ".git" || s.hides(f.Path, f.Info) {
			continue
		}
		if s.rules.Guard.Hides(f.Path) && s.rules.guards(f.Path, false) {
			continue
		}
		isDir := f.Info.IsDir()
		if isDir && (depth == walk.Depth || len(f.Path) >= maxPath) || !isDir && !walk.Match(name) {
			continue
		}
		switch {
		case rules.Matches(f.Path, isDir) && !rules.Tracks(f.Path):
			walk.Ignored(f)
		case isDir:
			parent.release()
			if !s.descend(ctx, walk, f, name, depth+1, rules) {
				return false
			}
		default:
			if f = s.regular(f); f != nil && !walk.Visit(f) {
				return false
			}
		}
	}
	return true
}

// regular returns the regular file that f is or links to, or nil.
func (s *Scope) regular(f *File) *File {
	if f.Info.Mode().Type() == fs.ModeSymlink {
		target, err := s.ForReading(f.Path)
		if err != nil {
			return nil
		}
		target.Name, f = f.Name, target
	}
	if !f.Info.Mode().IsRegular() {
		return nil
	}
	return f
}

// list opens a folder as a root, so that each entry is one step away however deep it lies. That is nil if it can't.
func (f *File) list() (*walkedFolder, []string) {
	root, err := f.root.OpenRoot(f.relative + "/.") // without the dot, it would wait for a FIFO in the folder's place
	if err != nil {
		return nil, nil
	}
	file, err := f.open()
	if info, statErr := root.Stat("."); err != nil || statErr != nil || !os.SameFile(info, f.Info) {
		_, _ = root.Close(), file.Close() // a nil file takes Close
		return nil, nil
	}
	names, _ := file.Readdirnames(-1)
	slices.Sort(names)
	return &walkedFolder{root, file}, names
}

// child is an entry of f, which is open as parent. No link can be on the way there.
func (f *File) child(parent *walkedFolder, name string) *File {
	child := &File{Path: joinName(f.Path, name), Name: joinName(f.Name, name), Spilled: f.Spilled, root: parent.root, relative: name, parent: parent}
	child.Info, _ = parent.root.Lstat(name)
	return child
}

// joinName is filepath.Join for a clean path and a name, which need no cleaning.
func joinName(folder, name string) string {
	switch folder {
	case "", ".":
		return name
	case "/":
		return folder + name
	}
	return folder + "/" + name
}
