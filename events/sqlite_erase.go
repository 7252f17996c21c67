package events

import (
	"database/sql/driver"
	"errors"
	"fmt"

	"modernc.org/sqlite"
)

func init() {
	sqlite.MustRegisterDeterministicScalarFunction("event_digest", 1, func(_ *sqlite.FunctionContext, args []driver.Value) (driver.Value, error) {
		data, _ := args[0].([]byte)
		return Digest(data), nil
	})
}

// scrub also returns the space. It rewrites the whole database while commits wait: secure_delete alone misses
// the stale copies that SQLite leaves when it moves rows.
func (f *sqliteFile) scrub() error {
	return f.batches.submit(&job{alone: func() error {
		err := f.writer.exec(`VACUUM`)
		if err == nil {
			err = f.writer.truncateWAL()
		}
		if err != nil {
			return fmt.Errorf("%w: %w", ErrUnwritable, err)
		}
		return nil
	}})
}

func (w *writer) truncateWAL() error {
	busy, err := w.value(`PRAGMA wal_checkpoint(TRUNCATE)`)
	if err != nil {
		return err
	}
	if busy != int64(0) {
		return errors.New("a reader keeps old pages in the WAL")
	}
	return nil
}

// Checkpoint copies what it can of SQLite's WAL into the database, and waits for no reader. If that was all of it,
// the next commit starts the WAL over.
func (l *Log) Checkpoint() error {
	f, isFile := l.store.(*sqliteFile)
	if !isFile || f.batches == nil {
		return nil
	}
	return f.batches.submit(&job{alone: func() error { return f.writer.exec(`PRAGMA wal_checkpoint(PASSIVE)`) }})
}
