package memory

import (
	"crypto/sha1"
	"encoding/hex"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/remotetask/remote-task/engine"
	"github.com/remotetask/remote-task/events"
	"github.com/remotetask/remote-task/events/session"
	"github.com/remotetask/remote-task/memory/internal/store"
	"github.com/remotetask/remote-task/projections"
)

const (
	maxContent = 4000
	maxTags    = 16
	maxTag     = 64
)

var kinds = []string{"decision", "todo", "fact", "insight"}

// Note is an entry as someone proposes it.
type Note struct {
	Kind    string   `json:"kind"`
	Content string   `json:"content"`
	Tags    []string `json:"tags,omitempty"`
}

func (n *Note) check() error {
	switch {
	case !slices.Contains(kinds, n.Kind):
		return invalid("kind is %.40q, and must be one of %s", n.Kind, strings.Join(kinds, ", "))
	case strings.TrimSpace(n.Content) == "":
		return invalid("content is missing or blank")
	case utf8.RuneCountInString(n.Content) > maxContent:
		return invalid("content is longer than %d characters", maxContent)
	case len(n.Tags) > maxTags || slices.ContainsFunc(n.Tags, func(tag string) bool { return utf8.RuneCountInString(tag) > maxTag }):
		return invalid("an entry can have %d tags at most, of %d characters each", maxTags, maxTag)
	}
	return nil
}

func invalid(format string, args ...any) error {
	return engine.Refuse(engine.Invalid, "bad-request", format, args...)
}

func scopeOf(stream string) string {
	switch events.KindOf(stream) {
	case events.GlobalKind:
		return "global"
	case events.PersonalKind:
		return "personal"
	default:
		return "workspace"
	}
}

func entryID(stream string, added *events.MemoryAdded) string {
	sum := sha1.Sum([]byte(strings.Join([]string{scopeOf(stream), added.SessionID, added.Kind, added.Content}, "\x00")))
	return hex.EncodeToString(sum[:8])
}

// changes adds and retires entries in one Tx. The store doesn't show the Tx's own events, so they are noted here.
type changes struct {
	memory  *Memory
	tx      *engine.Tx
	added   map[string]*store.Entry // by stream and text digest
	retired map[string]bool         // by ref
}

func (m *Memory) changes(tx *engine.Tx) *changes {
	return &changes{memory: m, tx: tx, added: map[string]*store.Entry{}, retired: map[string]bool{}}
}

// add makes a text live in a scope, and returns its entry and whether that is new. It fills in the id.
// A text that was forgotten, or retired in this Tx, comes back only if revive is set; otherwise the entry is nil.
func (c *changes) add(stream string, added events.MemoryAdded, revive bool) (entry *store.Entry, isNew bool, err error) {
	c.tx.Guard(stream)
	added.Content, added.Tags = c.memory.redact(strings.TrimSpace(added.Content)), c.memory.cleanTags(added.Tags)
	key := stream + store.TextDigest(added.Content)
	if earlier := c.added[key]; earlier != nil && !c.retired[earlier.Ref()] {
		return earlier, false, nil
	}
	same, err := c.memory.store.SameEntries(stream, added.Content)
	if err != nil {
		return nil, false, err
	}
	for i := range same {
		if same[i].State == store.Live && !c.retired[same[i].Ref()] {
			return &same[i], false, nil
		}
		if same[i].State == store.Live && !revive {
			return nil, false, nil
		}
	}
	if len(same) > 0 && same[0].State == store.Forgotten && !revive {
		return nil, false, nil
	}
	added.ID = entryID(stream, &added)
	c.tx.Emit(stream, &added)
	entry = &store.Entry{
		ID: added.ID, Scope: scopeOf(stream), Kind: added.Kind, Content: added.Content, Tags: added.Tags, Source: added.Source,
		SessionID: added.SessionID, FromSeq: added.FromSeq, ToSeq: added.ToSeq, State: store.Live, Stream: stream,
		Author: events.OwnerName(added.Author), Owner: events.PersonOf(stream),
		CreatedAt: projections.Instant(c.tx.Now().UnixMilli()),
	}
	if added.CreatedAt != 0 {
		entry.CreatedAt = projections.Instant(added.CreatedAt)
	}
	c.added[key] = entry
	delete(c.retired, entry.Ref())
	return entry, true, nil
}

// supersede retires a live entry in favour of another. It does nothing if there is no such entry.
func (c *changes) supersede(stream, id string, by *store.Entry) error {
	c.tx.Guard(stream)
	old, err := c.memory.store.Entry(stream, id)
	if old != nil && old.State == store.Live && old.Ref() != by.Ref() && !c.retired[old.Ref()] {
		c.retired[old.Ref()] = true
		c.tx.Emit(stream, &events.MemorySuperseded{ID: id, By: by.ID})
	}
	return err
}

// retire ends a live entry that nothing replaces, and reports whether it did. Its text may come back.
func (c *changes) retire(old *store.Entry) bool {
	if c.retired[old.Ref()] {
		return false
	}
	c.retired[old.Ref()] = true
	c.tx.Emit(old.Stream, &events.MemorySuperseded{ID: old.ID})
	return true
}

// forget reports whether there was an entry to forget.
func (c *changes) forget(stream, id string) (bool, error) {
	c.tx.Guard(stream)
	old, err := c.memory.store.Entry(stream, id)
	if old == nil || old.State == store.Forgotten || c.retired[old.Ref()] {
		return false, err
	}
	c.retired[old.Ref()] = true
	c.tx.Emit(stream, &events.MemoryForgotten{ID: id})
	return true, nil
}

func (m *Memory) cleanTags(tags []string) []string {
	clean := []string{}
	for _, tag := range tags {
		tag = m.redact(session.Cut(strings.TrimSpace(tag), maxContent)) // a cut to maxTag could leave half a secret
		if tag = session.Cut(tag, maxTag); tag != "" && len(clean) < maxTags && !slices.Contains(clean, tag) {
			clean = append(clean, tag)
		}
	}
	return clean
}
