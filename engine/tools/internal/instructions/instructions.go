// Package instructions reads a project's AGENTS.md files, and the files that they include.
package instructions

import (
	"errors"
	"fmt"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/remotetask/remote-task/engine/internal/spill"
	"github.com/remotetask/remote-task/engine/tools/internal/reach"
)

const (
	maxBytes = 32_000
	maxDepth = 5
	// maxFiles bounds the includes that one message looks for.
	maxFiles = 100
)

// Reader reads the files of one message, each once, within that message's room.
type Reader struct {
	scope *reach.Scope
	told  func(path string) bool
	used  int
	tries int
	seen  []string
	// included are the files that the latest Read included whole.
	included []string
}

// NewReader returns a reader of what scope allows. It includes no file that an earlier message has told.
func NewReader(scope *reach.Scope, told func(path string) bool) *Reader {
	return &Reader{scope: scope, told: told}
}

// Read returns a file's text under a heading, followed by the files that it includes. It is "" for a file that is
// blank, or was read already. It also returns the paths of the included files that were not cut.
func (r *Reader) Read(path string) (text string, included []string, err error) {
	r.included = nil
	text, err = r.read(path, 0)
	return text, r.included, err
}

func (r *Reader) read(path string, depth int) (string, error) {
	f, err := r.scope.ForReading(path)
	if err != nil {
		return "", err
	}
	if slices.Contains(r.seen, f.Path) || depth > 0 && (r.told(path) || r.told(f.Path)) {
		return "", nil
	}
	r.seen = append(r.seen, f.Path)
	const enough = 4 * maxBytes // for UTF-16 with CRLF
	raw, err := f.Head(enough)
	if err != nil {
		return "", err
	}
	text, _, _ := transform.String(unicode.BOMOverride(unicode.UTF8.NewDecoder()), raw) // it replaces what it can't decode
	text = strings.TrimSpace(strings.ReplaceAll(text, "\r\n", "\n"))
	heading := "From " + strings.ToValidUTF8(path, "\uFFFD") + ":\n\n"
	switch {
	case text == "":
		return "", nil
	case strings.ContainsRune(text, 0):
		return heading + "[Left out: it is not text. Tell the user to save it as UTF-8.]", nil
	}
	kept := spill.Head(text, maxBytes-r.used)
	r.used += len(kept)
	sections := []string{heading + kept}
	if kept != text || f.Info.Size() > enough {
		sections[0] += "\n[The rest of this file is cut.]"
	} else if depth > 0 {
		r.included = append(r.included, path)
	}
	if strings.Contains(kept, "\uFFFD") && !strings.Contains(raw, "\uFFFD") {
		sections[0] += "\n[This file is not UTF-8, and \uFFFD stands for text that is lost. Tell the user to save it as UTF-8.]"
	}
	for _, name := range includes(kept) {
		if section := r.include(filepath.Dir(f.Path), name, depth+1); section != "" {
			sections = append(sections, section)
		}
	}
	return strings.Join(sections, "\n\n"), nil
}

// include returns an included file. What follows an @ may as well be a person or a package, so only a Markdown
// file is missed aloud.
func (r *Reader) include(folder, name string, depth int) (section string) {
	path := filepath.Clean(name)
	if !filepath.IsAbs(name) {
		path = filepath.Join(folder, name)
	}
	r.tries++
	err := errors.New("includes are nested too deep, or are too many")
	if depth <= maxDepth && r.tries <= maxFiles {
		if section, err = r.read(path, depth); err == nil {
			return section
		}
		err = errors.New("it is not a file that may be read inside the project")
	}
	if !strings.EqualFold(filepath.Ext(name), ".md") || r.tries > maxFiles+1 {
		return ""
	}
	return fmt.Sprintf("[@%s is not included: %v.]", name, err)
}

var (
	fence    = regexp.MustCompile("^\\s*(?:[-*+] +|\\d+[.)] +)?(`{3,}|~{3,})([^`]*)$")
	codeSpan = regexp.MustCompile("```.*?```|``.*?``|`[^`]*`")
	mention  = regexp.MustCompile(`(?:^|[\s(*：，、；。（])@((?:\\ |[^\s，、。；（）])+)`)
)

// includes returns the paths that a Markdown text names as @path, outside code.
func includes(text string) (names []string) {
	opening := "" // the fence of the block that the line is in
	for line := range strings.Lines(text) {
		switch match := fence.FindStringSubmatch(line); {
		case match == nil:
		case opening == "":
			opening = match[1]
		case strings.HasPrefix(match[1], opening) && strings.TrimSpace(match[2]) == "":
			opening = ""
		}
		if opening != "" {
			continue
		}
		for _, match := range mention.FindAllStringSubmatch(codeSpan.ReplaceAllString(line, "`"), -1) {
			if name := strings.TrimRight(strings.ReplaceAll(match[1], `\ `, " "), ".,;:!?)*"); name != "" {
				names = append(names, name)
			}
		}
	}
	return names
}
