package tools

import (
	"cmp"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"github.com/remotetask/remote-task/engine/tools/internal/sandbox"
	"github.com/remotetask/remote-task/events"
)

// commandClearance is how a command would run. An approval lets it run that way, and widens nothing by itself.
type commandClearance struct {
	level    events.Permissions
	confined bool
	// reason is why a person must approve first, or "".
	reason string
}

func (s *shell) clearance(settings *events.Settings, arguments bashArguments) commandClearance {
	level := settings.Permissions
	var reasons []string
	if arguments.Permissions.Exceeds(level) {
		justification := cmp.Or(strings.TrimSpace(arguments.Justification), "no justification was given")
		reasons = append(reasons, fmt.Sprintf("the command asks for %s in a %s session: %s", arguments.Permissions, level, justification))
		level = arguments.Permissions
	}
	confined := level != events.FullAccess
	if obstacle := s.obstacle(settings.Cwd); confined && obstacle != "" {
		// It goes first, so that the model's words can't bury it.
		reasons = slices.Insert(reasons, 0, "the command would run unconfined, because "+obstacle)
		confined = false
	}
	return commandClearance{level: level, confined: confined, reason: strings.Join(reasons, "; ")}
}

// obstacle says why commands in a workspace can't be confined, or returns "". It looks at no file,
// so its answer can't change between the approval and the run.
func (s *shell) obstacle(workspace string) string {
	if s.unavailable != nil {
		return s.unavailable.Error()
	}
	for _, folder := range append([]string{workspace}, s.writable...) {
		for _, hidden := range s.hidden {
			if sandbox.Contains(folder, hidden) {
				return fmt.Sprintf("%s contains the server's own %s", folder, hidden)
			}
			if sandbox.Contains(hidden, folder) {
				return fmt.Sprintf("%s lies inside the server's own %s", folder, hidden)
			}
		}
	}
	return ""
}

func (s *shell) policy(settings *events.Settings, level events.Permissions, private string) *sandbox.Policy {
	policy := &sandbox.Policy{
		Hidden:      append([]string{s.scratch.base}, s.hidden...),
		Readable:    []string{settings.Cwd},
		Writable:    append([]string{private}, s.writable...),
		ClosedPorts: [2]int{s.config.APIPort, s.config.DatabasePort},
	}
	if s.config.SkillFolders != nil {
		policy.Readable = append(policy.Readable, s.harmless(s.config.SkillFolders(settings))...)
	}
	if level == events.WorkspaceWrite {
		policy.Writable = append(policy.Writable, settings.Cwd)
		policy.Writable = append(policy.Writable, s.harmless(worktreeStores(settings.Cwd))...)
	}
	return policy
}

// harmless leaves out the folders that contain something hidden.
func (s *shell) harmless(folders []string) []string {
	return slices.DeleteFunc(slices.Clone(folders), func(folder string) bool {
		return slices.ContainsFunc(s.hidden, func(hidden string) bool { return sandbox.Contains(folder, hidden) })
	})
}

// worktreeStores returns the folders of the main repository that a commit in a linked git worktree writes to.
// Its hooks and configuration are not among them. Commands can rewrite the workspace's .git file, so that
// is believed only if a repository outside the workspace points back at it.
func worktreeStores(workspace string) []string {
	link := filepath.Join(workspace, ".git")
	own := readGitLink(link, "gitdir: ")
	if own == "" || sandbox.Contains(workspace, own) || filepath.Base(filepath.Dir(own)) != "worktrees" ||
		readGitLink(filepath.Join(own, "gitdir"), "") != link {
		return nil
	}
	stores := []string{own}
	for _, name := range []string{"objects", "refs", "logs", "reftable", "lfs", "rr-cache"} {
		stores = append(stores, filepath.Join(own, "..", "..", name))
	}
	return stores
}

// readGitLink returns the path that a file holds after a prefix, or "".
func readGitLink(path, prefix string) string {
	// A command may have left a FIFO here.
	file, err := os.OpenFile(path, os.O_RDONLY|syscall.O_NONBLOCK|syscall.O_NOFOLLOW, 0)
	if err != nil {
		return ""
	}
	defer file.Close()
	if info, err := file.Stat(); err != nil || !info.Mode().IsRegular() {
		return ""
	}
	content, _ := io.ReadAll(io.LimitReader(file, 4096))
	target, ok := strings.CutPrefix(strings.TrimSpace(string(content)), prefix)
	if !ok {
		return ""
	}
	if !filepath.IsAbs(target) {
		target = filepath.Join(filepath.Dir(path), target)
	}
	return physicalPath(target)
}

// physicalPath makes a path absolute, and resolves the symlinks in as much of it as exists.
func physicalPath(path string) string {
	if absolute, err := filepath.Abs(path); err == nil {
		path = absolute
	}
	if resolved, err := filepath.EvalSymlinks(path); err == nil {
		return resolved
	}
	if parent := filepath.Dir(path); parent != path {
		return filepath.Join(physicalPath(parent), filepath.Base(path))
	}
	return path
}
