package notefile

import (
	"cmp"
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

var (
	bullet = regexp.MustCompile(`^(?:[-*+•]|\d{1,3}[.)])(?:[\s\p{Zs}]+|$)`)
	// A date is the note's own only before a separator: "2026-03-01 is the deadline" is all text.
	stamp        = regexp.MustCompile(`^(\d{4}-\d\d?-\d\d?)(?:[T\p{Zs}]+(\d\d?:\d\d)(?::\d\d)?Z?(?:[\s\p{Zs}]*[·•]|\s+[-–—|]\s)|[\s\p{Zs}]*[·•])`)
	decoration   = regexp.MustCompile(`^(?:#{1,6}(?:\s.*)?|[-*_= ]{3,})$`)
	underline    = regexp.MustCompile(`^={3,}\s*$`)
	revisionLine = regexp.MustCompile(`(?i)^\s*revision\s+(\d{1,18}),\s+hash\s+([0-9a-f]*),\s+notes\s+(\d{1,9})\s*$`)
	lineEnds     = strings.NewReplacer("\r\n", "\n", "\r", "\n")
)

// Text returns a saved file as UTF-8 without a byte order mark, and with lines that end in LF.
func Text(saved string) (string, error) {
	text, _, err := transform.String(unicode.BOMOverride(transform.Nop), saved)
	if err != nil {
		return "", err
	}
	// Files that were joined keep their marks.
	text = strings.ReplaceAll(lineEnds.Replace(text), "\n\ufeff", "\n")
	for i, r := range text {
		if r == 0 || r == utf8.RuneError && !strings.HasPrefix(text[i:], string(utf8.RuneError)) {
			return "", fmt.Errorf("%s: this is not UTF-8 text; save the file as UTF-8", Place(text, i))
		}
	}
	return text, nil
}

// Place names the line and column of a byte of text.
func Place(text string, offset int) string {
	before := text[:min(max(offset, 0), len(text))]
	return fmt.Sprintf("line %d, column %d", strings.Count(before, "\n")+1, utf8.RuneCountInString(before[strings.LastIndex(before, "\n")+1:])+1)
}

// Parse reads what Text returned. Every line that is not a heading, a rule or a comment is part of a note,
// with or without its dash and date, and a code fence is part of the note above it. An error names the line and column.
func Parse(text string) (File, error) {
	var file File
	lines := strings.Split(text, "\n")
	for i := 0; i < len(lines); i++ {
		line := strings.TrimSpace(lines[i])
		place := func(part string) string {
			return fmt.Sprintf("line %d, column %d", i+1, utf8.RuneCountInString(lines[i][:strings.Index(lines[i], part)])+1)
		}
		switch {
		case strings.HasPrefix(line, "<!--"):
			end := i
			for end < len(lines) && !strings.Contains(lines[end], "-->") {
				end++
			}
			if end == len(lines) {
				return File{}, fmt.Errorf("%s: the comment has no closing -->", place("<!--"))
			}
			comment, rest, _ := strings.Cut(lines[end], "-->")
			file.noteRevision(strings.TrimPrefix(strings.TrimSpace(comment), "<!--"))
			// What follows the comment on its line is read next.
			lines[end], i = strings.TrimSpace(rest), end-1
		case line == "" || decoration.MatchString(line):
		case !bullet.MatchString(line) && fenceMark(line) == "" && i+1 < len(lines) && underline.MatchString(lines[i+1]):
		default:
			note, first := Note{Line: i + 1}, line[len(bullet.FindString(line)):]
			if found := stamp.FindStringSubmatch(first); found != nil {
				var err error
				if note.At, err = time.Parse("2006-1-2 15:04", found[1]+" "+cmp.Or(found[2], "0:00")); err != nil {
					return File{}, fmt.Errorf("%s: %q is not a date and time; write YYYY-MM-DD HH:mm", place(found[1]), strings.TrimSpace(found[1]+" "+found[2]))
				}
				first = first[len(found[0]):]
			}
			more, closed := continuation(lines[i], first, lines[i+1:])
			if !closed {
				return File{}, fmt.Errorf("line %d, column 1: the code fence is not closed", i+1+len(more))
			}
			if len(more) > 0 {
				first += lines[i][strings.Index(lines[i], line)+len(line):] + "\n" + strings.Join(more, "\n")
			}
			if i, note.Text = i+len(more), strings.TrimSpace(unescape(first)); note.Text != "" {
				file.Notes = append(file.Notes, note)
			}
		}
	}
	if err := file.checkSeparators(); err != nil {
		return File{}, err
	}
	return file, nil
}

// noteRevision keeps the oldest of several revisions, which is the one that forgets least.
func (f *File) noteRevision(comment string) {
	found := revisionLine.FindStringSubmatch(comment)
	if found == nil {
		return
	}
	seq, _ := strconv.ParseInt(found[1], 10, 64)
	notes, _ := strconv.Atoi(found[3])
	if f.Revision == nil || seq < f.Revision.Seq {
		f.Revision = &Revision{Seq: seq, Hash: strings.ToLower(found[2]), Notes: notes}
	}
}

// continuation returns the lines that belong to the note that begins with the line first, without their indent.
// text is that line less its dash and date.
// If a code fence is not closed, they end with the line that opens it.
func continuation(first, text string, following []string) (more []string, closed bool) {
	own, start := indent(first), strings.TrimSpace(first)
	if mark := fenceMark(strings.TrimSpace(text)); mark != "" {
		dash := bullet.FindString(start)
		more = fenced(mark, own+utf8.RuneCountInString(dash), following)
		// After a date, it may be a text that Render wrote, whose closing line is escaped.
		if more == nil && dash+text == start {
			return nil, false
		}
	}
	for len(more) < len(following) {
		line := following[len(more)]
		body := strings.TrimLeft(line, " \t")
		marker, depth := bullet.FindString(body), indent(line)
		if mark := fenceMark(body); mark != "" {
			cut := min(depth, own+2)
			more = append(more, escape(outdent(line, cut)))
			code := fenced(mark, cut, following[len(more):])
			if code == nil {
				return more, false
			}
			more = append(more, code...)
			continue
		}
		// Render escapes a dash or a comment that begins a line, so these are not a note's own text.
		sibling := marker != "" && (depth < own+2 || marker[0] == '-' && stamp.MatchString(body[len(marker):]))
		if body != "" && (depth <= own || sibling || strings.HasPrefix(body, "<!--")) {
			break
		}
		more = append(more, unescapeBlock(outdent(line, own+2)))
	}
	return more, true
}

// outdent removes up to columns of indent.
func outdent(line string, columns int) string {
	for cut := 0; cut < columns && line != "" && (line[0] == ' ' || line[0] == '\t'); line = line[1:] {
		cut += indent(line[:1])
	}
	return line
}

func indent(line string) int {
	lead := line[:len(line)-len(strings.TrimLeft(line, " \t"))]
	return len(lead) + 3*strings.Count(lead, "\t")
}
