package projections

import "sync"

const memoSize = 4096

// memo remembers answers that only a workspace's stream, or the global one, can change. Every prompt asks for them.
// It is emptied by each such commit and unused while one is in flight, so it never differs from the tables.
type memo struct {
	mu       sync.Mutex
	writing  int
	revision int64
	answers  map[string]any
	// on is set only in a process that is the log's one writer.
	on bool
}

// changing brackets a commit that may change the answers.
func (m *memo) changing() (done func()) {
	step := func(by int) {
		m.mu.Lock()
		defer m.mu.Unlock()
		m.writing, m.revision, m.answers = m.writing+by, m.revision+1, nil
	}
	step(1)
	return func() { step(-1) }
}

func remember[Answer any](m *memo, key string, ask func() (Answer, error)) (Answer, error) {
	m.mu.Lock()
	known, ok := m.answers[key].(Answer)
	revision := m.revision
	m.mu.Unlock()
	if ok {
		return known, nil
	}
	answer, err := ask()
	m.mu.Lock()
	defer m.mu.Unlock()
	if err == nil && m.on && m.writing == 0 && m.revision == revision {
		if m.answers == nil || len(m.answers) == memoSize {
			m.answers = map[string]any{}
		}
		m.answers[key] = answer
	}
	return answer, err
}
