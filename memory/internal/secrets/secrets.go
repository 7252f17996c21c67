// Package secrets finds credentials in notes, which are prose with bits of commands and configuration in it.
package secrets

import (
	"regexp"
	"slices"
	"strings"
	"sync"
)

// Mark stands where a secret was.
const Mark = "[redacted]"

// rule finds one kind of secret.
type rule struct {
	// hints are in lower case. A text with none of them is spared the pattern, which is much slower.
	hints []string
	// pattern's last group is the value, and isSecret gets the text of the match before it.
	pattern  func() *regexp.Regexp
	isSecret func(before, value string) bool
}

func newRule(hints, pattern string, isSecret func(before, value string) bool) rule {
	return rule{strings.Fields(hints), lazily(pattern), isSecret}
}

// lazily compiles a pattern when it is first used. Each command's supervisor is this program, and would compile them
// all as it starts.
func lazily(pattern string) func() *regexp.Regexp {
	return sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(pattern) })
}

// Redact replaces each secret of text with Mark. Give it a few thousand characters at most: each of many commands
// in a line may be followed to the line's end.
func Redact(text string) string {
	lower := strings.ToLower(text)
	for _, r := range rules {
		if slices.ContainsFunc(r.hints, func(hint string) bool { return strings.Contains(lower, hint) }) {
			text = r.redact(text)
		}
	}
	return text
}

func (r rule) redact(text string) string {
	var out strings.Builder
	copied := 0
	for _, found := range r.pattern().FindAllStringSubmatchIndex(text, -1) {
		start, end := found[len(found)-2], found[len(found)-1]
		before := text[found[0]:start]
		start, end = trim(text, start, end)
		value := text[start:end]
		if value == "" || placeholder().MatchString(value) || !r.isSecret(before, value) {
			continue
		}
		out.WriteString(text[copied:start])
		out.WriteString(Mark)
		copied = end
	}
	return out.String() + text[copied:]
}

// quotes open and close a quoted value.
var quotes = [][2]string{{`"`, `"`}, {"'", "'"}, {"`", "`"}, {"“", "”"}, {"‘", "’"}, {`\"`, `\"`}, {"**", "**"}}

// trim narrows a value to what is inside its quotes, or else leaves out the punctuation that follows it.
func trim(text string, start, end int) (int, int) {
	value := text[start:end]
	for _, pair := range quotes {
		left, right := pair[0], pair[1]
		if len(value) > len(left+right) && strings.HasPrefix(value, left) && strings.HasSuffix(value, right) {
			return start + len(left), end - len(right)
		}
	}
	return start, start + len(strings.TrimRight(value, ".,;:?)]}"))
}
