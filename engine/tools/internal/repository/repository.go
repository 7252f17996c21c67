// Package repository finds the parts of a workspace's git repository that matter to its sandbox. It reads them
// as text and never runs git, which would obey them.
package repository

import (
	"cmp"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"syscall"
	"unicode/utf8"

	"github.com/go-git/go-git/v5/plumbing/format/config"

	"github.com/remotetask/remote-task/engine/tools/sandbox"
)

const (
	maxFileBytes    = 1 << 20
	maxBranchLength = 201
	maxIncludeDepth = 10 // as in git
)

// Repository is the one whose working tree starts at Top. The paths are physical.
type Repository struct {
	Top string
	// GitDir is the tree's own part of the repository. CommonDir has the objects, the hooks and the configuration.
	// They differ only for a linked worktree.
	GitDir, CommonDir string
}

// At returns the repository whose working tree starts at top, and whether there is one.
func At(top string) (Repository, bool) {
	dotGit := filepath.Join(top, ".git")
	info, err := os.Stat(dotGit)
	if err != nil {
		return Repository{Top: top}, false
	}
	if info.IsDir() {
		return Repository{Top: top, GitDir: sandbox.Physical(dotGit), CommonDir: sandbox.Physical(dotGit)}, true
	}
	r := Repository{Top: top, GitDir: readPath(dotGit, "gitdir: ")}
	if r.GitDir == "" {
		return r, false
	}
	r.CommonDir = cmp.Or(readPath(filepath.Join(r.GitDir, "commondir"), ""), r.GitDir)
	return r, true
}

var (
	branchHead   = regexp.MustCompile(`^ref: refs/heads/([^\s\pC.][^\s\pC]*)\s*$`)
	detachedHead = regexp.MustCompile(`^[0-9a-f]{40,64}\s*$`)
)

// Head describes what is checked out, or returns "". A command can make HEAD lead to any file, so nothing but
// a branch's name is ever taken from it.
func (r Repository) Head() string {
	head := readFile(filepath.Join(r.GitDir, "HEAD"))
	if match := branchHead.FindStringSubmatch(head); match != nil && utf8.RuneCountInString(match[1]) <= maxBranchLength {
		return "the branch " + strconv.Quote(match[1])
	}
	if detachedHead.MatchString(head) {
		return "a detached HEAD"
	}
	return ""
}

// IsLinkedWorktree reports whether the repository lies outside the tree. A command can write a .git file where there
// is none, so that is believed only if the repository points back at it.
func (r Repository) IsLinkedWorktree() bool {
	return !sandbox.Contains(r.Top, r.GitDir) && filepath.Dir(r.GitDir) == filepath.Join(r.CommonDir, "worktrees") &&
		readPath(filepath.Join(r.GitDir, "gitdir"), "") == filepath.Join(r.Top, ".git")
}

// Worktrees returns a link to the repository from the .git of each of its linked worktrees.
func (r Repository) Worktrees() (links []sandbox.Link) {
	folder := filepath.Join(r.CommonDir, "worktrees")
	if sandbox.Physical(folder) != folder {
		return nil
	}
	entries, _ := os.ReadDir(folder)
	for _, entry := range entries {
		gitDir := filepath.Join(folder, entry.Name())
		// A command may have written this path, so it is believed only if the worktree points back.
		dotGit := readPath(filepath.Join(gitDir, "gitdir"), "")
		if filepath.Base(dotGit) == ".git" && readPath(dotGit, "gitdir: ") == gitDir {
			links = append(links, sandbox.Link{Path: dotGit, Target: gitDir})
		}
	}
	return links
}

// Stores returns the folders of the main repository that a commit in a linked worktree writes to.
func (r Repository) Stores() []string {
	stores := []string{r.GitDir}
	for _, name := range []string{"objects", "refs", "logs", "reftable", "lfs", "rr-cache"} {
		// A session in the main tree may have left a link here.
		if store := filepath.Join(r.CommonDir, name); sandbox.Physical(store) == store {
			stores = append(stores, store)
		}
	}
	return stores
}

// PackedRefs returns the files of the main repository that git writes to delete any ref, even CHERRY_PICK_HEAD.
func (r Repository) PackedRefs() []string {
	file := filepath.Join(r.CommonDir, "packed-refs")
	return []string{file, file + ".lock", file + ".new"}
}

// Controls returns the hooks and configuration that lie outside the git directory: core.hooksPath, included files,
// and the targets of links. userHooksPath is the user's own core.hooksPath, or "".
func (r Repository) Controls(userHooksPath string) (paths []string) {
	hooks := []string{filepath.Join(r.CommonDir, "hooks")}
	if userHooksPath != "" {
		hooks = append(hooks, absolute(r.Top, userHooksPath))
	}
	files := []string{filepath.Join(r.CommonDir, "config"), filepath.Join(r.GitDir, "config.worktree")}
	for depth := 0; depth < maxIncludeDepth && len(files) > 0; depth++ {
		paths = append(paths, files...)
		var included []string
		for _, file := range files {
			hooksPaths, includes := readConfig(file)
			for _, path := range hooksPaths {
				hooks = append(hooks, absolute(r.Top, path))
			}
			included = append(included, includes...)
		}
		files = included[:min(len(included), 100)]
	}
	for _, folder := range hooks {
		if sandbox.Contains(folder, r.Top) {
			continue // guarding that would close the whole tree
		}
		if parent := filepath.Dir(folder); filepath.Base(parent) == ".husky" && !sandbox.Contains(parent, r.Top) {
			paths = append(paths, parent) // husky's hooks run the scripts of the same name there
		}
		paths = append(paths, folder)
		entries, _ := os.ReadDir(folder)
		for _, entry := range entries {
			if entry.Type() == os.ModeSymlink {
				paths = append(paths, filepath.Join(folder, entry.Name()))
			}
		}
	}
	return r.outsideGitDir(paths)
}

// outsideGitDir returns where paths lead and the links on the way, but for what is guarded as part of the git directory.
func (r Repository) outsideGitDir(paths []string) (outside []string) {
	_, links := sandbox.Resolve(paths)
	var all []string
	for _, path := range paths {
		all = append(all, sandbox.Physical(path))
	}
	for _, link := range links {
		all = append(all, link.Path)
	}
	for _, path := range all {
		if !sandbox.Contains(filepath.Join(r.CommonDir, "hooks"), path) && path != filepath.Join(r.CommonDir, "config") &&
			path != filepath.Join(r.GitDir, "config.worktree") {
			outside = append(outside, path)
		}
	}
	return outside
}

func readConfig(file string) (hooksPaths, includes []string) {
	parsed := config.New()
	// What comes before a fault still counts.
	_ = config.NewDecoder(strings.NewReader(strings.TrimPrefix(readFile(file), "\uFEFF"))).Decode(parsed)
	included := parsed.Section("include").OptionAll("path")
	for _, condition := range parsed.Section("includeIf").Subsections {
		included = append(included, condition.OptionAll("path")...)
	}
	for _, path := range included {
		includes = append(includes, absolute(filepath.Dir(file), path))
	}
	return parsed.Section("core").OptionAll("hooksPath"), includes
}

// readPath returns the physical path that a file holds after a prefix, or "".
func readPath(file, prefix string) string {
	target, found := strings.CutPrefix(strings.TrimSpace(readFile(file)), prefix)
	if !found || target == "" {
		return ""
	}
	return sandbox.Physical(absolute(filepath.Dir(file), target))
}

func readFile(path string) string {
	// A command may have left a FIFO here.
	file, err := os.OpenFile(path, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return ""
	}
	defer file.Close()
	if info, err := file.Stat(); err != nil || !info.Mode().IsRegular() {
		return ""
	}
	content, _ := io.ReadAll(io.LimitReader(file, maxFileBytes))
	return string(content)
}

func absolute(base, path string) string {
	if rest, inHome := strings.CutPrefix(path, "~/"); inHome {
		base, _ = os.UserHomeDir()
		path = rest
	}
	if filepath.IsAbs(path) {
		return filepath.Clean(path)
	}
	return filepath.Join(base, path)
}
