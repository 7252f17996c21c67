// Package notefile reads and writes MEMORY.md: a Markdown list of dated notes that people may edit.
package notefile

import (
	"fmt"
	"strings"
	"time"
)

const stampLayout = "2006-01-02 15:04"

// File is what a MEMORY.md says.
type File struct {
	Notes []Note
	// Revision is nil if the file names none.
	Revision *Revision
}

// Note is one item of the list.
type Note struct {
	// At is in UTC, to the minute, and zero for a note without a date.
	At   time.Time
	Text string
	// Line is where Parse found it, counting from 1.
	Line int
}

// Revision is the state of a scope that a file was written from.
type Revision struct {
	Seq int64
	// Hash, in hex, tells this scope's event at Seq from that of another scope or database.
	Hash string
	// Notes is how many the file had when it was written.
	Notes int
}

// Render writes a file. The revision comes last, so a file that was cut short names none.
func Render(title string, notes []Note, revision Revision) string {
	var b strings.Builder
	b.WriteString(Heading(1, title))
	b.WriteString("<!-- Add, change or remove notes, and keep the revision line below them. Times are UTC. -->\n\n")
	for _, note := range notes {
		b.WriteString(Item(note.At.UTC().Format(stampLayout) + " · " + note.Text))
	}
	fmt.Fprintf(&b, "\n<!-- revision %d, hash %s, notes %d -->\n", revision.Seq, revision.Hash, revision.Notes)
	return b.String()
}

// Heading returns text as a heading on one line, and the blank line after it.
func Heading(level int, text string) string {
	return strings.Repeat("#", level) + " " + escape(strings.Join(strings.Fields(text), " ")) + "\n\n"
}

// Item returns text as one list item. Its first line is taken to begin with a label of the caller's.
func Item(text string) string {
	lines := strings.Split(escape(text), "\n")
	for i := 1; i < len(lines); i++ {
		if lines[i] != "" {
			lines[i] = "  " + escapeBlock(lines[i])
		}
	}
	return "- " + strings.Join(lines, "\n") + "\n"
}
