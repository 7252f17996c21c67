package projections

import (
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/unicode/norm"

	"github.com/remotetask/remote-task/events"
)

// wordTables is PostgreSQL's textIndex. It commits with the events, so no node has to follow the log for it.
type wordTables struct{}

// longestWord is stored as it is. An index can't hold a very long one, which is stored as its digest.
const longestWord = 256

// recentEvents is how far back a search reads every message, before it turns to the index.
const recentEvents = 50_000

// plain is a word without the accents on its Latin letters, and with one form of letters such as sigma, as FTS5 has it.
func plain(word string) string {
	var latin bool
	word = strings.Map(func(r rune) rune {
		if !unicode.Is(unicode.Mn, r) {
			latin = unicode.Is(unicode.Latin, r)
		} else if latin {
			return -1
		}
		return unicode.ToLower(unicode.ToUpper(r))
	}, norm.NFD.String(word))
	if len(word) > longestWord {
		return events.Digest([]byte(word))
	}
	return word
}

// keysOf returns the distinct keys that text is found by. Unspaced script is found by each character too.
func keysOf(text string) []string {
	keys := []string{}
	for _, word := range words(indexable(text)) {
		if first, size := utf8.DecodeRuneInString(word); unspaced(first) {
			keys = append(keys, plain(word[:size]))
		}
		keys = append(keys, plain(word))
	}
	slices.Sort(keys)
	return slices.Compact(keys)
}

// termKeys returns for each of terms its keys, with spaces between those that were joined by OR.
func termKeys(terms []string) []string {
	keys := make([]string, len(terms))
	for i, term := range terms {
		forms := strings.Split(term, " OR ")
		for j, form := range forms {
			forms[j] = plain(strings.Trim(form, `"*`))
		}
		keys[i] = strings.Join(forms, " ")
	}
	return keys
}

func (wordTables) addEntry(r *rows, e *events.Event, entry *events.MemoryAdded) {
	r.add(`INSERT INTO memory_text (word, rowid, in_tags) SELECT stem(word), `+firstID+` + ?2, max(in_tags)
		FROM (SELECT unnest(?3) AS word, 0 AS in_tags UNION ALL SELECT unnest(?4), 1) words GROUP BY 1`,
		e.Stream, e.Seq, keysOf(entry.Content), keysOf(strings.Join(entry.Tags, " ")))
}

func (wordTables) addMessage(r *rows, e *events.Event, content events.Data) {
	var message Message
	if message.fill(content); message.Content != "" {
		r.add(`INSERT INTO transcript_text (rowid, session_id, words) SELECT position, stream_id, ?3 FROM events WHERE stream_id = ?1 AND seq = ?2`,
			e.Stream, e.Seq, keysOf(message.Content))
	}
}

func (wordTables) dropSession(r *rows, session string) {
	r.add(`DELETE FROM transcript_text WHERE session_id = ?`, session)
}

const (
	holdingRows = `SELECT DISTINCT rowid FROM memory_text WHERE rowid BETWEEN ` + firstID + ` AND ` + lastID + `
		AND word = ANY (ARRAY(SELECT stem(form) FROM string_to_table(term.forms, ' ') form))`
	eachTerm = ` FROM unnest(?2) WITH ORDINALITY term (forms, place) ORDER BY term.place`
)

func (wordTables) termHolders(s *Store, stream string, terms []string, inTags bool) (holders []Seqs, err error) {
	err = s.Select(&holders, `SELECT (SELECT string_agg(CAST(rowid & `+seqMask+` AS text), ',' ORDER BY rowid)
		FROM (`+holdingRows+` AND in_tags >= ?3) holders)`+eachTerm, stream, termKeys(terms), inTags)
	return holders, err
}

func (wordTables) termCounts(s *Store, stream string, terms []string, limit int) (counts []int, err error) {
	err = s.Select(&counts, `SELECT (SELECT count(*) FROM (`+holdingRows+` LIMIT ?3) holders)`+eachTerm, stream, termKeys(terms), limit)
	return counts, err
}

// matches plans for itself, since the planner has no statistics of words. A common word fills the page from the recent
// messages. For the older ones, the + 0 keeps the planner from reading them all in order, and leaves it the index of words.
func (wordTables) matches(s *Store, terms []string, q Search) (found []match, err error) {
	const holding = matchColumns + ` AND f.words @> ?1 AND ?2 IN ('', f.session_id) AND `
	before := q.Cursor
	if before == 0 {
		if _, err := s.Get(&before, `SELECT coalesce(max(rowid), 0) + 1 FROM transcript_text`); err != nil {
			return nil, err
		}
	}
	keys, recent := termKeys(terms), before-recentEvents
	err = s.Select(&found, holding+`f.rowid >= ?4 AND f.rowid < ?6 ORDER BY f.rowid DESC LIMIT ?5`, keys, q.Session, q.Workspace, recent, q.Limit+1, before)
	if err != nil || len(found) > q.Limit || recent <= 0 {
		return found, err
	}
	var older []match
	err = s.Select(&older, holding+`f.rowid + 0 < ?4 ORDER BY f.rowid + 0 DESC LIMIT ?5`, keys, q.Session, q.Workspace, recent, q.Limit+1-len(found))
	return append(found, older...), err
}
