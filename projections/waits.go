package projections

import "github.com/remotetask/remote-task/events"

// ClosedWait returns how one of a session's waits ended, or nil. States don't keep past waits, so it looks in the log:
// from the end, where a late answer finds its wait, and without loading any other event.
func (s *Store) ClosedWait(session, id string) (*events.WaitClosed, error) {
	var seq int64
	found, err := s.Get(&seq, `SELECT seq FROM events WHERE stream_id = ?
		AND CASE WHEN type <> 'wait/closed' THEN FALSE WHEN json_valid(data) THEN data ->> 'id' = ? END ORDER BY seq DESC LIMIT 1`, session, id)
	if !found {
		return nil, err
	}
	e, err := s.Event(session, seq)
	if err != nil {
		return nil, err
	}
	closed, _ := e.Data.(*events.WaitClosed) // an erased event has no data
	return closed, nil
}
