package memory

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/remotetask/remote-task/engine"
	"github.com/remotetask/remote-task/events"
	"github.com/remotetask/remote-task/memory/internal/notefile"
	"github.com/remotetask/remote-task/memory/internal/store"
	"github.com/remotetask/remote-task/projections"
)

// typedKind is the kind of a note that a person wrote, since a line has no place for one.
const typedKind = "fact"

// baseline is what a file showed at its revision, and what has become of the scope since.
// It is folded from the log, because the projection knows only the present.
type baseline struct {
	revision, through int64
	shown, live       map[string]*store.Entry // by id
	retiredSince      map[string]bool         // by text digest
	erased            bool                    // an event up to the revision was
}

func newBaseline(revision int64) *baseline {
	return &baseline{revision: revision, live: map[string]*store.Entry{}, retiredSince: map[string]bool{}}
}

// advance folds the events that it hasn't yet, so that a retry after a conflict is quick.
func (b *baseline) advance(ctx context.Context, s *store.Store, stream string) error {
	retire := func(id string) {
		if entry := b.live[id]; entry != nil && b.through > b.revision {
			b.retiredSince[store.TextDigest(entry.Content)] = true
		}
		delete(b.live, id)
	}
	retireAll := func() {
		for id := range b.live {
			retire(id)
		}
	}
	for e, err := range s.Salvage(ctx, stream, b.through, events.End) {
		if err != nil {
			return err
		}
		b.through = e.Seq
		switch d := e.Data.(type) {
		case nil:
			b.erased = b.erased || e.Seq <= b.revision
		case *events.MemoryAdded:
			b.live[d.ID] = &store.Entry{
				ID: d.ID, Kind: d.Kind, Content: d.Content, Tags: d.Tags, CreatedAt: projections.Instant(cmp.Or(d.CreatedAt, e.At)), Stream: stream, Seq: e.Seq,
			}
		case *events.MemorySuperseded:
			retire(d.ID)
		case *events.MemoryForgotten:
			retire(d.ID)
		case *events.WorkspaceDeleted:
			retireAll()
		case *events.SessionDamaged:
			if d.MayHaveRetiredNotes() {
				retireAll()
			}
		}
		if e.Seq == b.revision {
			b.shown = maps.Clone(b.live)
		}
	}
	return nil
}

// stillLive is false, too, for an entry that was retired and added again: that one is newer than the file.
func (b *baseline) stillLive(entry *store.Entry) bool {
	return entry != nil && b.live[entry.ID] == entry
}

// differences returns the entries that the notes no longer say, in the file's order, and the notes that are no entry's.
func (b *baseline) differences(notes []notefile.Note) (removed []*store.Entry, written []notefile.Note) {
	kept := make(map[string]bool, len(b.shown))
	for _, entry := range b.shown {
		kept[wording(entry.Content)] = false
	}
	for _, note := range notes {
		key := wording(note.Text)
		if _, known := kept[key]; !known {
			written = append(written, note)
		}
		kept[key] = true
	}
	for _, entry := range b.shown {
		if !kept[wording(entry.Content)] {
			removed = append(removed, entry)
		}
	}
	slices.SortFunc(removed, func(a, b *store.Entry) int {
		return cmp.Or(cmp.Compare(a.CreatedAt, b.CreatedAt), cmp.Compare(a.Seq, b.Seq))
	})
	return removed, written
}

// wording is equal for texts that an editor has only indented or wrapped differently.
func wording(text string) string { return strings.Join(strings.Fields(text), " ") }

// takeEdits commits the difference between a saved file and the revision that it names. Taking the same file twice
// changes nothing. One that names no revision of this scope showed nothing, and so can only add.
func (m *Memory) takeEdits(stream string, file notefile.File) error {
	revision, err := m.revisionOf(stream, file)
	if err != nil {
		return err
	}
	base, skipped := newBaseline(revision), 0
	err = m.engine.Update(engine.WithoutKey(context.Background(), events.FileActor), stream, func(tx *engine.Tx) error {
		tx.Guard(stream)
		if events.KindOf(stream) == events.WorkspaceKind {
			if workspace, err := m.registered(tx, stream); workspace == "" {
				return err
			}
		}
		if err := base.advance(tx.Context(), m.store, stream); err != nil {
			return err
		}
		// If the file showed entries that are erased by now, any dated line that the log doesn't explain may be one of them.
		mayShowErased := base.erased && file.Revision.Notes != len(base.shown)
		c := m.changes(tx)
		skipped = 0
		for _, edit := range pairEdits(base.differences(file.Notes)) {
			var err error
			switch {
			case edit.note == nil && base.stillLive(edit.old):
				_, err = c.forget(stream, edit.old.ID)
			case edit.note == nil:
			case edit.old != nil && notefile.LostCharacters(edit.old.Content, edit.note.Text):
				err = brokenFile{fmt.Errorf("line %d, column 1: characters have become question marks: %s", edit.note.Line, notefile.GarbledAdvice)}
			case edit.old != nil && notefile.ReadAsANSI(edit.old.Content, edit.note.Text):
				err = brokenFile{fmt.Errorf("line %d, column 1: characters are garbled: %s", edit.note.Line, notefile.GarbledAdvice)}
			case mayShowErased && !edit.note.At.IsZero():
				skipped++
			default:
				err = c.takeNote(stream, base, edit)
			}
			if err != nil {
				return err
			}
		}
		return nil
	})
	if err == nil && skipped > 0 {
		m.config.Logger.Warn("a memory file is older than an erasure, so its new and changed lines with a date were left out", "scope", stream, "lines", skipped)
	}
	return err
}

// revisionOf returns 0 for a file that comes from another scope or database.
func (m *Memory) revisionOf(stream string, file notefile.File) (int64, error) {
	if file.Revision == nil || file.Revision.Seq == 0 || len(file.Revision.Hash) < shortHash {
		return 0, nil
	}
	found, _, err := m.store.Read(stream, file.Revision.Seq-1, 1)
	if len(found) == 0 || !strings.HasPrefix(found[0].Hash, file.Revision.Hash) {
		return 0, err
	}
	return file.Revision.Seq, nil
}

// takeNote adds a line that a person wrote, in the place of the entry that it was before, if any.
func (c *changes) takeNote(stream string, base *baseline, edit lineEdit) error {
	if err := (&Note{Kind: typedKind, Content: edit.note.Text}).check(); err != nil {
		return brokenFile{fmt.Errorf("line %d, column 1: %w", edit.note.Line, err)}
	}
	added := events.MemoryAdded{Kind: typedKind, Content: c.memory.redact(edit.note.Text), Source: "file", CreatedAt: plausibleDate(edit.note.At, c.tx.Now())}
	if base.retiredSince[store.TextDigest(added.Content)] {
		return nil
	}
	old := edit.old
	if old != nil {
		added.Kind, added.Tags = old.Kind, old.Tags
		if sameMinute(old, edit.note) {
			added.CreatedAt = int64(old.CreatedAt)
		}
		if wording(old.Content) == wording(added.Content) {
			return nil
		}
	}
	replaces := base.stillLive(old)
	if replaces {
		// Retired first, or a mere change of letter case would be found to be live already.
		c.retired[old.Ref()] = true
	}
	entry, _, err := c.add(stream, added, true)
	if err == nil && replaces {
		c.tx.Emit(stream, &events.MemorySuperseded{ID: old.ID, By: entry.ID})
	}
	return err
}

// plausibleDate returns a date from a file in epoch milliseconds, or 0 for one that no note can have.
// A day's grace allows for local time.
func plausibleDate(at, now time.Time) int64 {
	if at.UnixMilli() <= 0 || at.After(now.AddDate(0, 0, 1)) {
		return 0
	}
	return at.UnixMilli()
}
