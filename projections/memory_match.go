package projections

import "strings"

// MatchEntries returns a scope's live entries that have any of terms, best first, and with history
// the superseded ones too.
func (s *Store) MatchEntries(stream string, terms []string, history bool, limit int) (entries []Entry, err error) {
	if len(terms) == 0 {
		return nil, nil
	}
	err = s.Select(&entries, entryColumns+`FROM memory_text CROSS JOIN memory ON memory.id = memory_text.rowid
		WHERE memory_text MATCH ?2 AND memory_text.rowid BETWEEN `+firstID+` AND `+lastID+` AND (state = 'live' OR ?3)
		ORDER BY bm25(memory_text), memory.id DESC LIMIT ?4`, stream, strings.Join(terms, " OR "), history, limit)
	return entries, err
}
