package shelf

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/goccy/go-yaml/ast"
	"github.com/goccy/go-yaml/parser"
)

// maxFieldBytes bounds what a skill adds to the catalog, and the YAML parser's work.
const maxFieldBytes = 4 << 10

func splitFrontMatter(text string) (header []string, body string, err error) {
	isFence := func(line string) bool { return strings.TrimRight(line, " \t") == "---" }
	lines := strings.Split(strings.TrimSpace(text), "\n")
	if !isFence(lines[0]) {
		return nil, "", errors.New("it has no front matter: start it with ---, name:, description: and ---, each on a line")
	}
	lines = lines[1:]
	end := slices.IndexFunc(lines, isFence)
	if end < 0 {
		return nil, "", errors.New("its front matter has no closing --- line")
	}
	rest := lines[end+1:]
	for len(rest) > 0 && isBlank(rest[0]) {
		rest = rest[1:]
	}
	return lines[:end], strings.Join(rest, "\n"), nil
}

// field returns a top-level key's text. Front matter in the wild is often not quite YAML, so
// each field is parsed alone: a fault under a key that is not ours does not cost the skill.
func field(header []string, key string) (string, error) {
	sources := sourcesOf(header, key)
	switch {
	case len(sources) == 0:
		return "", fmt.Errorf("its front matter has no %s", key)
	case len(sources) > 1:
		return "", fmt.Errorf("its front matter gives %s twice", key)
	case len(sources[0]) > maxFieldBytes:
		return "", fmt.Errorf("its %s is longer than %d bytes", key, maxFieldBytes)
	}
	text, ok := textOf(sources[0])
	if isCutAtHash(sources[0], key) {
		text = strings.Join(strings.Fields(commentLine.ReplaceAllString(sources[0], "")), " ")
	}
	if !ok {
		return "", fmt.Errorf("its %s is a list, not text: put it in quotes", key)
	}
	if isBlank(text) {
		return "", fmt.Errorf("its %s is empty", key)
	}
	return strings.TrimSpace(text), nil
}

// sourcesOf returns what follows each top-level "key:", with the lines indented below it.
func sourcesOf(header []string, key string) (sources []string) {
	margin := -1
	for i, line := range header {
		if isBlank(line) || strings.HasPrefix(strings.TrimSpace(line), "#") {
			continue
		}
		if margin < 0 {
			margin = indent(line)
		}
		name, value, found := strings.Cut(line, ":")
		if !found || indent(line) > margin || !strings.EqualFold(strings.Trim(name, " \t\"'"), key) {
			continue
		}
		lines := []string{strings.TrimSpace(value)}
		for _, next := range header[i+1:] {
			if !isBlank(next) && indent(next) <= margin {
				break
			}
			lines = append(lines, next)
		}
		sources = append(sources, strings.Join(lines, "\n"))
	}
	return sources
}

// textOf reads a YAML scalar. What YAML rejects or takes for a mapping, such as
// "Use when: reviewing", is prose that lacks its quotes.
func textOf(source string) (text string, ok bool) {
	switch node := valueOf(source).(type) {
	case *ast.StringNode:
		return node.Value, true
	case *ast.LiteralNode:
		return node.Value.Value, true
	case *ast.NullNode:
		return "", true
	case *ast.IntegerNode, *ast.FloatNode, *ast.BoolNode:
		return node.GetToken().Value, true
	case *ast.SequenceNode:
		return "", false
	}
	return strings.Join(strings.Fields(source), " "), true
}

var (
	unquotedWithHash = regexp.MustCompile(`(?s)^(?:\s*[^\s"'|>#].*?\s#(.?)|\s*#(\S))`)
	commentLine      = regexp.MustCompile(`(?m)^\s*# .*`)
)

// isCutAtHash reports whether YAML would take a part of the prose for a comment, as in "Use for the #1 problem".
// Only in a name is a # with a space after it still one.
func isCutAtHash(source, key string) bool {
	match := unquotedWithHash.FindStringSubmatch(source)
	return match != nil && (key == "description" || !isBlank(match[1]+match[2]))
}

// valueOf returns nil if source is not one YAML value.
func valueOf(source string) ast.Node {
	parsed, err := parser.ParseBytes([]byte("key: "+source+"\n"), 0)
	if err != nil || len(parsed.Docs) != 1 {
		return nil
	}
	if mapping, ok := parsed.Docs[0].Body.(*ast.MappingNode); ok && len(mapping.Values) == 1 {
		return mapping.Values[0].Value
	}
	return nil
}

func isBlank(line string) bool { return strings.TrimSpace(line) == "" }

func indent(line string) int { return len(line) - len(strings.TrimLeft(line, " \t")) }
