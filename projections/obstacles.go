package projections

import "github.com/remotetask/remote-task/events"

// KeyUsed stands in the way once a request has been made with an idempotency key.
func KeyUsed(key string) events.Obstacle {
	return obstacle(key, `SELECT FROM idempotency_keys WHERE key = ?`, key)
}

// Erased stands in the way once a session has been erased.
func Erased(session string) events.Obstacle {
	return obstacle(session, `SELECT FROM sessions WHERE session_id = ? AND status ->> 'erased' IS NOT NULL`, session)
}

// ForkedAgain stands in the way once a session has forks besides those that Forks returned.
func ForkedAgain(session string, known []Fork) events.Obstacle {
	ids := make([]string, len(known))
	for i, fork := range known {
		ids[i] = fork.ID
	}
	return obstacle(session, `SELECT FROM sessions WHERE base_id = ? AND status ->> 'erased' IS NULL AND session_id <> ALL (?)`, session, ids)
}

func obstacle(lock, query string, args ...any) events.Obstacle {
	return events.Obstacle{Lock: lock, Statement: events.Statement{SQL: query, Args: args}}
}
