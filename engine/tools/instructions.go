package tools

import (
	"cmp"
	"context"
	"encoding/json"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"unicode"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/remotetask/remote-task/engine"
	"github.com/remotetask/remote-task/engine/ignore"
	"github.com/remotetask/remote-task/engine/tools/internal/instructions"
	"github.com/remotetask/remote-task/engine/tools/internal/reach"
	"github.com/remotetask/remote-task/engine/tools/sandbox"
	"github.com/remotetask/remote-task/events"
)

const (
	instructionsKind = "instructions"
	// maxCommandWords is how much of a command is looked at for the folders that it touches.
	maxCommandWords = 32
)

// projectFolders returns those from a session's directory up to its project's root.
func projectFolders(session *engine.Session) []string {
	if session.Enclosed {
		return []string{session.Cwd}
	}
	return ignore.Project(session.Cwd)
}

// projectInstructions tells a session of the AGENTS.md files from its project's root down to its directory, unless
// its history already does.
func (s *Set) projectInstructions(session *engine.Session, folders []string) []events.ContextInjected {
	paths := s.untoldInstructions(session, folders)
	if len(paths) == 0 {
		return nil
	}
	scope, err := s.openProject(session, folders)
	if err != nil {
		return nil
	}
	defer scope.Close()
	reader := instructions.NewReader(scope, toldInstructions(session))
	var sections, refs, allIncluded []string
	for _, path := range paths { // nearest first, which is their claim to the room
		if section, included := s.readInstructions(reader, path); section != "" {
			sections = append(sections, section)
			refs = append(refs, path)
			allIncluded = append(allIncluded, included...)
		}
	}
	if len(sections) == 0 {
		return nil
	}
	slices.Reverse(sections)
	slices.Reverse(refs) // a rerun takes the first for the outermost
	refs = append(refs, allIncluded...)
	content := "The project's instructions. Where files disagree, the later one holds.\n\n" + strings.Join(sections, "\n\n")
	return []events.ContextInjected{{Kind: instructionsKind, Content: content, Refs: refs}}
}

// addFolderInstructions has a tool's result followed by the instructions of the subfolders that it is first to touch.
func (s *Set) addFolderInstructions(tool *engine.Tool) {
	run := tool.Run
	tool.Run = func(ctx context.Context, call engine.Call) (engine.Result, error) {
		result, err := run(ctx, call)
		if err == nil {
			result.Context = s.folderInstructions(call.Session, touchedFolders(tool.Name, call))
		}
		return result, err
	}
}

func (s *Set) folderInstructions(session *engine.Session, folders []string) (messages []events.ContextInjected) {
	paths := s.untoldInstructions(session, folders)
	if len(paths) == 0 {
		return nil
	}
	scope, err := s.openProject(session, projectFolders(session))
	if err != nil {
		return nil
	}
	defer scope.Close()
	reader := instructions.NewReader(scope, toldInstructions(session))
	for _, path := range paths {
		// A dependency's instructions are its own authors', and not the project's.
		if scope.IsDependency(sandbox.Physical(session.Cwd), filepath.Dir(path)) {
			continue
		}
		if section, included := s.readInstructions(reader, path); section != "" {
			content := "The project's instructions for one folder. There, they hold over the others.\n\n" + section
			refs := append([]string{path}, included...)
			messages = append(messages, events.ContextInjected{Kind: instructionsKind, Content: content, Refs: refs})
		}
	}
	return messages
}

// touchedFolders returns the folders below the session's directory that lead to the paths in a call, outermost first.
func touchedFolders(tool string, call engine.Call) (folders []string) {
	var arguments struct {
		File                            string `json:"file_path"`
		Path, Workdir, Command, Pattern string
	}
	_ = json.Unmarshal(call.Arguments, &arguments) // the tool has taken them
	top := sandbox.Physical(call.Session.Cwd)
	from := func(base, name string) string {
		if filepath.IsAbs(name) {
			return filepath.Clean(name)
		}
		return filepath.Join(base, name)
	}
	paths := []string{from(top, cmp.Or(arguments.File, arguments.Path, arguments.Workdir))}
	words := commandWords(arguments.Command)
	if tool == "glob" {
		base, _ := doublestar.SplitPattern(arguments.Pattern)
		words = append(words, base)
	}
	for _, word := range words {
		paths = append(paths, from(paths[0], word))
	}
	for _, path := range paths {
		info, err := os.Stat(path)
		if err != nil {
			continue
		}
		folder := sandbox.Physical(path)
		if !info.IsDir() {
			folder = filepath.Dir(folder)
		}
		for ; folder != top && sandbox.Contains(top, folder); folder = filepath.Dir(folder) {
			folders = append(folders, folder)
		}
	}
	slices.Sort(folders)
	return slices.Compact(folders)
}

var quotedText = regexp.MustCompile(`"[^"]*"|'[^']*'`)

// commandWords returns what may be paths in a command. Quoted text may be one path, or a command of its own.
func commandWords(command string) []string {
	words := strings.FieldsFunc(command, func(r rune) bool { return unicode.IsSpace(r) || strings.ContainsRune(`'";&|<>()=*`, r) })
	words = words[:min(len(words), maxCommandWords)]
	for _, quoted := range quotedText.FindAllString(command, maxCommandWords) {
		words = append(words, quoted[1:len(quoted)-1])
	}
	return words
}

// toldInstructions returns a test for the files that a session's history has.
func toldInstructions(session *engine.Session) func(path string) bool {
	return func(path string) bool { return session.WasTold(instructionsKind, path) }
}

func (s *Set) untoldInstructions(session *engine.Session, folders []string) (paths []string) {
	for _, folder := range folders {
		if path := s.instructions.In(folder); path != "" && !session.WasTold(instructionsKind, path) {
			paths = append(paths, path)
		}
	}
	return paths
}

// openProject returns a scope that ends at the project's root, whatever the session's permissions: a repository's
// author chose where its links and includes lead, and not the session. folders are the session's projectFolders.
func (s *Set) openProject(session *engine.Session, folders []string) (*reach.Scope, error) {
	project := folders[len(folders)-1]
	return s.open(session, reach.Rules{Workspace: project, DataDir: s.config.DataDir, Protected: s.config.Protected, Guard: s.places.readGuard(project)})
}

func (s *Set) readInstructions(reader *instructions.Reader, path string) (section string, included []string) {
	section, included, err := reader.Read(path)
	if err != nil {
		s.config.Logger.Warn("a project's instructions are left out", "path", path, "reason", err)
	}
	return section, included
}
