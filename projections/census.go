package projections

// PhaseCounts returns how many sessions are in each phase. It reads indexes only: the idle ones are the rest.
func (s *Store) PhaseCounts() (map[Phase]int64, error) {
	var counted []struct {
		Phase    Phase
		Sessions int64
	}
	err := s.Select(&counted, `SELECT 'idle' AS phase, count(*) AS sessions FROM sessions
		UNION ALL SELECT phase, count(*) FROM sessions WHERE phase <> 'idle' GROUP BY phase`)
	counts := map[Phase]int64{}
	for _, row := range counted {
		if counts[row.Phase] += row.Sessions; row.Phase != Idle {
			counts[Idle] -= row.Sessions
		}
	}
	return counts, err
}
