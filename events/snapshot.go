package events

import "context"

// Snapshot is a log as it was at one moment, whatever a server writes meanwhile, with a scratch schema that goes
// when it is closed. A table's bare name means the stored table until the scratch has its own.
type Snapshot struct {
	*Log
	// Scratch makes its tables in the scratch schema.
	Scratch Exec
	// ScratchSchema and StoredSchema qualify a table's name.
	ScratchSchema, StoredSchema string
}

// OpenSnapshot opens an existing log, beside a running server or without one.
func OpenSnapshot(ctx context.Context, place string) (*Snapshot, error) {
	if IsURL(place) {
		return openPostgresSnapshot(ctx, place, (*postgres).needLog, (*postgres).refuseUnfinishedMove)
	}
	return openSQLiteSnapshot(ctx, place)
}

// CheckSchema compares what keeps the log append-only with what the migrations make.
func (s *Snapshot) CheckSchema(ctx context.Context) ([]Finding, error) {
	if s.Shared() {
		return s.checkPostgresSchema()
	}
	return s.checkSQLiteSchema(ctx)
}
