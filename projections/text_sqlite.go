package projections

import (
	"cmp"
	"strings"

	"github.com/remotetask/remote-task/events"
)

// fts5 is SQLite's textIndex. Messages reach it through a follower, which keeps the indexing out of a turn's commits.
type fts5 struct{}

const matchingRows = ` FROM memory_text WHERE rowid BETWEEN ` + firstID + ` AND ` + lastID + ` AND memory_text MATCH `

func (fts5) addEntry(r *rows, e *events.Event, entry *events.MemoryAdded) {
	r.add(`INSERT INTO memory_text (rowid, content, tags) VALUES (`+firstID+` + ?2, ?3, ?4)`,
		e.Stream, e.Seq, indexable(entry.Content), indexable(strings.Join(entry.Tags, " ")))
}

func (fts5) addMessage(*rows, *events.Event, events.Data) {}

func (fts5) dropSession(r *rows, session string) { r.add(unindexSession, session) }

func (fts5) termHolders(s *Store, stream string, terms []string, inTags bool) (holders []Seqs, err error) {
	list, _ := events.Marshal(terms)
	err = s.Select(&holders, `SELECT (SELECT group_concat(rowid & `+seqMask+`)`+matchingRows+`iif(?3, 'tags: (' || term.value || ')', term.value))
		FROM json_each(?2) term ORDER BY term.key`, stream, string(list), inTags)
	return holders, err
}

func (fts5) termCounts(s *Store, stream string, terms []string, limit int) (counts []int, err error) {
	list, _ := events.Marshal(terms)
	err = s.Select(&counts, `SELECT (SELECT count(*) FROM (SELECT 1`+matchingRows+`term.value LIMIT ?3))
		FROM json_each(?2) term ORDER BY term.key`, stream, string(list), limit)
	return counts, err
}

func (fts5) matches(s *Store, terms []string, q Search) (found []match, err error) {
	err = s.Select(&found, matchColumns+`
		AND transcript_text MATCH ?1
		AND f.rowid >= coalesce((SELECT position FROM events WHERE stream_id = ?2 ORDER BY seq LIMIT 1), 0)
		AND f.rowid <= min(?4 - 1, coalesce((SELECT position FROM events WHERE stream_id = ?2 ORDER BY seq DESC LIMIT 1), ?4))
		ORDER BY f.rowid DESC LIMIT ?5`,
		strings.Join(terms, " "), q.Session, q.Workspace, cmp.Or(q.Cursor, events.End), q.Limit+1)
	return found, err
}
