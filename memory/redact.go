package memory

import (
	"slices"

	"github.com/remotetask/remote-task/events/session"
	"github.com/remotetask/remote-task/memory/internal/secrets"
)

// redactedNotice ends a tool's result if the note was not stored as it was written.
const redactedNotice = " What looked like a secret was replaced by " + secrets.Mark + "."

// redact removes the server's own secrets, and whatever looks like anyone else's.
func (m *Memory) redact(text string) string { return secrets.Redact(m.engine.Redact(text)) }

// hasSecret reports whether redacting changes a note's text or one of its tags.
func (m *Memory) hasSecret(note Note) bool {
	changes := func(text string) bool {
		text = session.Cut(text, maxContent) // an imported tag may have any length
		return m.redact(text) != text
	}
	return changes(note.Content) || slices.ContainsFunc(note.Tags, changes)
}
