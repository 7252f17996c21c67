package events

import (
	"bytes"
	"regexp"
	"slices"
	"sync"
	"unicode/utf8"
)

// actorPrefix begins the data of an event that has an actor. There the hash covers it, and SQL finds it.
const actorPrefix = `{"actor":"`

// The actors who hold no key. No key can have these names.
const (
	// OfflineActor ran a command on the data directory.
	OfflineActor = "(offline)"
	// FileActor edited a memory file.
	FileActor = "(file)"
	// ScheduleActor is a schedule at its due time.
	ScheduleActor = "(schedule)"
)

const maxNameLength = 64

// actorName leaves the length to ValidName, because a counted repeat of Unicode's classes compiles to megabytes.
// Each command's supervisor is this program, and would compile it as it starts.
var actorName = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`^[\p{L}\p{N}][\p{L}\p{M}\p{N} ._@+-]*$`)
})

// ValidName reports whether an actor can have a name. No valid one needs an escape in JSON.
func ValidName(name string) bool {
	return utf8.RuneCountInString(name) <= maxNameLength && actorName().MatchString(name) && name[len(name)-1] != ' '
}

// Actor returns the name of the person whose command added the event, or "" for the server's own doing and in format 1.
func (e *Event) Actor() string {
	rest, has := bytes.CutPrefix(e.JSON, []byte(actorPrefix))
	if !has {
		return ""
	}
	name, _, _ := bytes.Cut(rest, []byte(`"`))
	return string(name)
}

// IsServersOwn reports whether an event is the server's or the model's doing even when a person's command brings it about.
func IsServersOwn(data Data) bool {
	switch data.(type) {
	case *ContextInjected, *AssistantMessage, *ToolResult, *TurnStart, *TurnEnd, *InboxClaimed, *ChildSettled, *SessionDamaged,
		*FilesRecorded, *FilesChanged, *FilesCopied, *FilesWritten, *MemoryDistilled, *WebhookSkipped:
		return true
	}
	return false
}

// withActor adds an actor, whose name is valid, to a JSON object.
func withActor(object []byte, actor string) []byte {
	if actor == "" {
		return object
	}
	separator := `",`
	if len(object) == len("{}") {
		separator = `"`
	}
	return slices.Concat([]byte(actorPrefix+actor+separator), object[1:])
}
