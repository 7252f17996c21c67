package memory

import (
	"context"
	"slices"

	"github.com/remotetask/remote-task/projections"
)

const maxTerms = 64

// match returns up to limit of a scope's entries that bear on query, best first.
func (m *Memory) match(_ context.Context, stream, query string, history bool, limit int) ([]projections.Entry, error) {
	terms := projections.Terms(query)
	return m.store.MatchEntries(stream, slices.Compact(terms[:min(len(terms), maxTerms)]), history, limit)
}
