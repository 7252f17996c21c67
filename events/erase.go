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

// blank makes the one edit that the log allows. The digest stays, so the chain can still be checked.
func (w *writer) blank(stream string, e *Event) error {
	const blanking = `UPDATE events SET erased_digest = event_digest(CAST(data AS BLOB)), data = '{}' WHERE erased_digest IS NULL AND stream_id = ? AND `
	switch d := e.Data.(type) {
	case *SessionErased:
		return w.exec(blanking+`seq < ?`, stream, e.Seq)
	case *MemoryErased:
		for _, seq := range d.Seqs {
			if err := w.exec(blanking+`seq = ?`, stream, seq); err != nil {
				return err
			}
		}
	}
	return nil
}

// Scrub removes every trace of erased data from the database's files, and returns the space. It rewrites the whole
// database while commits wait: secure_delete alone misses the stale copies that SQLite leaves when it moves rows.
func (l *Log) Scrub() error {
	return l.submit(&job{alone: func(w *writer) error {
		err := w.exec(`VACUUM`)
		if err == nil {
			err = w.truncateWAL()
		}
		if err != nil {
			return fmt.Errorf("%w: %w", ErrUnwritable, err)
		}
		return nil
	}})
}

func (w *writer) truncateWAL() error {
	statement, err := w.statement(`PRAGMA wal_checkpoint(TRUNCATE)`) //nolint:sqlclosecheck // cached
	if err != nil {
		return err
	}
	var busy, frames, copied int
	if err := statement.QueryRow().Scan(&busy, &frames, &copied); err != nil {
		return err
	}
	if busy != 0 {
		return errors.New("a reader keeps old pages in the WAL")
	}
	return nil
}

// Checkpoint copies what it can of the WAL into the database, and waits for no reader. If that was all of it,
// the next commit starts the WAL over.
func (l *Log) Checkpoint() error {
	return l.submit(&job{alone: func(w *writer) error { return w.exec(`PRAGMA wal_checkpoint(PASSIVE)`) }})
}
