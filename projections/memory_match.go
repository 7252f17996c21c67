package projections

import (
	"strconv"
	"strings"

	"github.com/remotetask/remote-task/events"
)

// Seqs are the places of entries in their stream, which with the stream give their ids.
type Seqs []int64

// Scan reads numbers with commas between them. One such value is read much faster than a row for each.
func (s *Seqs) Scan(value any) error {
	text, _ := value.(string)
	*s = make(Seqs, 0, strings.Count(text, ",")+1)
	for field := range strings.FieldsFuncSeq(text, func(r rune) bool { return r == ',' }) {
		seq, err := strconv.ParseInt(field, 10, 64)
		if err != nil {
			return err
		}
		*s = append(*s, seq)
	}
	return nil
}

// TermHolders returns for each of terms the live and superseded entries of a scope that have it: anywhere, or
// among their tags. Terms come from Terms, alone or joined by OR.
// It stands in for bm25(), which takes its statistics from every scope and looks up each row that it scores.
func (s *Store) TermHolders(stream string, terms []string, inTags bool) (holders []Seqs, err error) {
	if len(terms) == 0 {
		return nil, nil
	}
	return s.dialect().text.termHolders(s, stream, terms, inTags)
}

// TermCounts returns how many holders each of terms has in a scope, and stops counting at limit.
func (s *Store) TermCounts(stream string, terms []string, limit int) (counts []int, err error) {
	return s.dialect().text.termCounts(s, stream, terms, limit)
}

// LastEntrySeq returns the Seq of a scope's latest entry, or 0. No scope has more entries than that.
func (s *Store) LastEntrySeq(stream string) (seq int64, err error) {
	_, err = s.Get(&seq, `SELECT seq FROM memory WHERE id BETWEEN `+firstID+` AND `+lastID+` ORDER BY id DESC LIMIT 1`, stream)
	return seq, err
}

// EntriesAt returns those of a scope's entries that are at seqs and live, in that order, and with history
// the superseded ones too.
func (s *Store) EntriesAt(stream string, seqs []int64, history bool) (entries []Entry, err error) {
	if len(seqs) == 0 {
		return nil, nil
	}
	list, _ := events.Marshal(seqs)
	err = s.Select(&entries, entryColumns+`FROM json_each(?2) place CROSS JOIN memory ON memory.id = `+firstID+` + CAST(place.value AS BIGINT)
		WHERE state = 'live' OR state = 'superseded' AND ?3 = 1 ORDER BY place.key`, stream, string(list), history)
	return entries, err
}

// LiveSeqs returns the places of a scope's latest live entries past after, at most limit, in ascending order.
func (s *Store) LiveSeqs(stream string, after int64, limit int) (seqs []int64, err error) {
	err = s.Select(&seqs, `SELECT seq FROM (SELECT seq FROM memory WHERE id > `+firstID+` + ?2 AND id <= `+lastID+` AND state = 'live'
		ORDER BY id DESC LIMIT ?3) latest ORDER BY seq`, stream, after, limit)
	return seqs, err
}

// BusyScopes returns the streams that most recently gained a live entry.
func (s *Store) BusyScopes(limit int) (streams []string, err error) {
	err = s.Select(&streams, `SELECT stream_id FROM memory WHERE state = 'live' GROUP BY stream_id ORDER BY max(created_at) DESC LIMIT ?`, limit)
	return streams, err
}
