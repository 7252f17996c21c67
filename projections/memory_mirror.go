package projections

import (
	"time"

	"github.com/remotetask/remote-task/events"
)

// Listing is the text of a scope's live entries, oldest first, as of one event.
type Listing struct {
	Head    events.Head
	Entries []Listed
}

// Listed is an entry of a Listing.
type Listed struct {
	Content   string
	CreatedAt Instant `db:"created_at"`
}

// Listing reads a scope's head and entries in one statement, so that they agree.
func (s *Store) Listing(stream string) (listing Listing, err error) {
	var found []struct {
		events.Head
		Listed
	}
	err = s.Select(&found, `SELECT head.seq, head.hash, coalesce(content, '') AS content, coalesce(created_at, 0) AS created_at
		FROM (SELECT seq, hash FROM events WHERE stream_id = ?1 ORDER BY seq DESC LIMIT 1) head
		LEFT JOIN memory ON stream_id = ?1 AND state = 'live' ORDER BY memory.created_at, id`, stream)
	for _, row := range found {
		if listing.Head = row.Head; row.Content != "" {
			listing.Entries = append(listing.Entries, row.Listed)
		}
	}
	return listing, err
}

// DistillationDays returns the days in UTC, written YYYY-MM-DD, on which a scope had a distillation.
func (s *Store) DistillationDays(stream string) (days []string, err error) {
	var midnights []Instant
	err = s.Select(&midnights, `SELECT DISTINCT at - at % 86400000 FROM distillations WHERE stream_id = ?`, stream)
	for _, midnight := range midnights {
		days = append(days, midnight.Time().Format(time.DateOnly))
	}
	return days, err
}

// WorkspaceStreams returns the id of every workspace that was ever registered.
func (s *Store) WorkspaceStreams() (ids []string, err error) {
	err = s.Select(&ids, `SELECT stream_id FROM events WHERE `+isWorkspace+` AND seq = 1`)
	return ids, err
}
