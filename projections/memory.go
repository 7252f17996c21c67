package projections

import (
	"cmp"
	"encoding/json"
	"strings"
	"time"

	"github.com/remotetask/remote-task/events"
)

// EntryState says whether an entry still holds.
type EntryState string

// The states of an entry.
const (
	Live       EntryState = "live"
	Superseded EntryState = "superseded"
	Forgotten  EntryState = "forgotten"
)

// Entry is one note of a workspace's memory, or of the global one.
type Entry struct {
	ID           string     `json:"id" db:"entry_id"`
	Scope        string     `json:"scope"`
	Kind         string     `json:"kind"`
	Content      string     `json:"content"`
	Tags         Tags       `json:"tags"`
	Source       string     `json:"source"`
	SessionID    string     `json:"sessionId" db:"session_id"`
	FromSeq      int64      `json:"fromSeq,omitempty" db:"from_seq"`
	ToSeq        int64      `json:"toSeq,omitempty" db:"to_seq"`
	SupersededBy string     `json:"supersededBy,omitempty" db:"superseded_by"`
	CreatedAt    Instant    `json:"createdAt" db:"created_at"`
	State        EntryState `json:"-"`
	// Stream and Seq are the place of the event that added it.
	Stream string `json:"-" db:"stream_id"`
	Seq    int64  `json:"-"`
}

// Ref names the entry in events.
func (e *Entry) Ref() string { return e.Stream + "/" + e.ID }

// Tags are an entry's keywords.
type Tags []string

// Scan reads the stored JSON array.
func (t *Tags) Scan(value any) error {
	text, _ := value.(string)
	if *t = (Tags{}); text == "[]" {
		return nil
	}
	return json.Unmarshal([]byte(text), t)
}

// Instant is a time in epoch milliseconds that JSON shows as ISO 8601.
type Instant int64

// Time returns the instant in UTC.
func (i Instant) Time() time.Time { return time.UnixMilli(int64(i)).UTC() }

// MarshalText writes ISO 8601.
func (i Instant) MarshalText() ([]byte, error) {
	return i.Time().AppendFormat(nil, "2006-01-02T15:04:05.000Z"), nil
}

// UnmarshalText reads ISO 8601.
func (i *Instant) UnmarshalText(text []byte) error {
	t, err := time.Parse(time.RFC3339, string(text))
	*i = Instant(t.UnixMilli())
	return err
}

// Sameness is equal for texts that differ only in letter case and spacing.
func Sameness(content string) string {
	return events.Digest([]byte(strings.Join(strings.Fields(strings.ToLower(content)), "")))[:24]
}

const (
	entryColumns = `SELECT entry_id, CASE stream_id WHEN 'global' THEN 'global' ELSE 'workspace' END AS scope, kind, memory.content, memory.tags, source,
		coalesce(session_id, '') AS session_id, from_seq, to_seq, superseded_by, created_at, state, stream_id, seq `
	// firstID is the start of the range of ids that belongs to the stream in parameter 1.
	firstID  = `((SELECT position FROM events WHERE stream_id = ?1 ORDER BY seq LIMIT 1) << 28)`
	lastID   = `(` + firstID + ` + ` + seqMask + `)`
	seqMask  = `268435455` // the low 28 bits
	theEntry = ` WHERE stream_id = ?1 AND entry_id = ?2`
)

func (r *rows) memory(e *events.Event) {
	switch d := e.Data.(type) {
	case *events.MemoryAdded:
		tags, _ := events.Marshal(append([]string{}, d.Tags...))
		r.dropEntry(e.Stream, d.ID)
		r.add(`INSERT INTO memory (id, stream_id, seq, entry_id, state, kind, content, tags, sameness, source, session_id, from_seq, to_seq, superseded_by, created_at)
			VALUES (`+firstID+` + ?2, ?1, ?2, ?3, 'live', ?4, ?5, ?6, ?7, ?8, nullif(?9, ''), ?10, ?11, '', ?12)`,
			e.Stream, e.Seq, d.ID, d.Kind, d.Content, string(tags), Sameness(d.Content), d.Source, d.SessionID, d.FromSeq, d.ToSeq, cmp.Or(d.CreatedAt, e.At))
		r.text.addEntry(r, e, d)
	case *events.MemorySuperseded:
		r.add(`UPDATE memory SET state = 'superseded', superseded_by = ?3`+theEntry, e.Stream, d.ID, d.By)
	case *events.MemoryForgotten:
		r.dropText(e.Stream, d.ID)
		r.add(`UPDATE memory SET state = 'forgotten'`+theEntry, e.Stream, d.ID)
	case *events.MemoryDistilled:
		r.distilled(e, d)
	case *events.WorkspaceDeleted:
		r.add(`DELETE FROM memory_text WHERE rowid BETWEEN `+firstID+` AND `+lastID, e.Stream)
		r.add(`DELETE FROM memory WHERE stream_id = ?`, e.Stream)
	}
}

func (r *rows) dropText(stream, id string) {
	r.add(`DELETE FROM memory_text WHERE rowid = (SELECT id FROM memory`+theEntry+`)`, stream, id)
}

func (r *rows) dropEntry(stream, id string) {
	r.dropText(stream, id)
	r.add(`DELETE FROM memory`+theEntry, stream, id)
}

// Entry returns an entry in any state, or nil.
func (s *Store) Entry(stream, id string) (*Entry, error) {
	entry := new(Entry)
	if found, err := s.Get(entry, entryColumns+`FROM memory`+theEntry, stream, id); !found {
		return nil, err
	}
	return entry, nil
}

// SameEntries returns a scope's entries, in any state, that say the same as content.
func (s *Store) SameEntries(stream, content string) (same []Entry, err error) {
	err = s.Select(&same, entryColumns+`FROM memory WHERE stream_id = ? AND sameness = ? ORDER BY id DESC`, stream, Sameness(content))
	return same, err
}

// HasEntries reports whether either scope has ever had an entry that it still knows of.
func (s *Store) HasEntries(one, other string) (bool, error) {
	return remember(&s.memo, one+" "+other, func() (has bool, err error) {
		return s.Get(&has, `SELECT 1 FROM memory WHERE stream_id IN (?, ?) LIMIT 1`, one, other)
	})
}

// Entries returns a scope's live entries, newest first, and with history the superseded ones too.
func (s *Store) Entries(stream string, history bool, limit, offset int) ([]Entry, error) {
	state := `state = 'live'`
	if history {
		state = `state <> 'forgotten'`
	}
	entries := []Entry{}
	err := s.Select(&entries, entryColumns+`FROM memory WHERE stream_id = ? AND `+state+` ORDER BY created_at DESC, id DESC LIMIT ? OFFSET ?`, stream, limit, offset)
	return entries, err
}

// Staples returns up to limit of a scope's newest live entries: decisions first, then todos, facts and insights,
// and each kind newest first. Those in skip, and those that came from the session, are left out.
func (s *Store) Staples(stream string, newest int, skip []string, session string, limit int) (entries []Entry, err error) {
	skipped, _ := events.Marshal(append([]string{}, skip...))
	err = s.Select(&entries, entryColumns+`FROM memory
		WHERE id IN (SELECT id FROM memory WHERE stream_id = ? AND state = 'live' ORDER BY created_at DESC, id DESC LIMIT ?)
		AND stream_id || '/' || entry_id NOT IN (SELECT value FROM json_each(?)) AND session_id IS DISTINCT FROM ?
		ORDER BY instr('decision todo fact insight', kind), created_at DESC, id DESC LIMIT ?`, stream, newest, string(skipped), session, limit)
	return entries, err
}

// referred selects the entries that a JSON array of refs names.
const referred = `FROM json_each(?) ref CROSS JOIN memory
	ON entry_id = substr(ref.value, instr(ref.value, '/') + 1) AND stream_id = substr(ref.value, 1, instr(ref.value, '/') - 1)`

// Samenesses returns the Sameness of each entry among refs, in any state.
func (s *Store) Samenesses(refs []string) (digests []string, err error) {
	list, _ := events.Marshal(refs)
	err = s.Select(&digests, `SELECT sameness `+referred, string(list))
	return digests, err
}

// Retired returns the entries among refs that are superseded or forgotten.
func (s *Store) Retired(refs []string) (entries []Entry, err error) {
	list, _ := events.Marshal(refs)
	err = s.Select(&entries, entryColumns+referred+` WHERE state <> 'live'`, string(list))
	return entries, err
}
