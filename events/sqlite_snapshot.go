package events

import (
	"context"
	"errors"
	"fmt"
	"net/url"
	"slices"

	"github.com/jmoiron/sqlx"

	"github.com/remotetask/remote-task/migrations"
)

// openSQLiteSnapshot uses one connection, whose main database is an empty scratch file that SQLite unlinks at once.
// The real one is attached, read-only. While it is open the WAL can't shrink, and an erasure can't finish.
func openSQLiteSnapshot(ctx context.Context, dir string) (*Snapshot, error) {
	checked, err := openSQLiteReadOnly(ctx, dir)
	if err != nil {
		return nil, err
	}
	if err := checked.Close(); err != nil {
		return nil, err
	}
	f := &sqliteFile{dir: dir}
	if f.reads, err = sqlx.Open("sqlite", "file:?_pragma=busy_timeout(10000)&_pragma=journal_mode(OFF)&_pragma=cache_size(-16000)"); err != nil {
		return nil, err
	}
	f.readers = startReaders(1)
	f.reads.SetMaxOpenConns(1)
	err = f.scratch(
		Statement{SQL: `ATTACH ? AS log`, Args: []any{f.dsn(url.Values{"mode": {"ro"}})}},
		Statement{SQL: `BEGIN`},
		Statement{SQL: `SELECT max(position) FROM log.events`},
	)
	if err != nil {
		return nil, errors.Join(fmt.Errorf("data directory %s: %w", dir, err), f.close())
	}
	return &Snapshot{Log: &Log{store: f}, Scratch: f.scratch, ScratchSchema: "main", StoredSchema: "log"}, nil
}

func (f *sqliteFile) scratch(statements ...Statement) error {
	for _, statement := range statements {
		prepared, err := f.statement(statement.SQL) //nolint:sqlclosecheck // cached until the log closes
		if err != nil {
			return err
		}
		if _, err := prepared.Exec(statement.Args...); err != nil {
			return err
		}
	}
	return nil
}

// CopyTo writes a consistent copy of a data directory's database to an empty file, named by its absolute path.
func (l *Log) CopyTo(ctx context.Context, path string) error {
	f, isFile := l.store.(*sqliteFile)
	if !isFile {
		return errors.New("the log is in PostgreSQL: back it up with pg_dump")
	}
	// The read pool is query_only, which forbids this.
	db, err := sqlx.Open("sqlite", f.dsn(url.Values{"mode": {"ro"}}))
	if err != nil {
		return err
	}
	_, err = db.ExecContext(ctx, `VACUUM INTO ?`, path)
	return errors.Join(err, db.Close())
}

type definition struct {
	Type, Name string
	Table      string `db:"tbl_name"`
	SQL        string
}

func (s *Snapshot) checkSQLiteSchema(ctx context.Context) (findings []Finding, err error) {
	const listing = `sqlite_schema WHERE sql IS NOT NULL AND (type = 'trigger' OR tbl_name IN ('events', 'blobs')) ORDER BY name`
	fresh, err := sqlx.Open("sqlite", ":memory:")
	if err != nil {
		return nil, err
	}
	defer func() { err = errors.Join(err, fresh.Close()) }()
	fresh.SetMaxOpenConns(1)
	if err := migrations.SQLite.Up(ctx, fresh.DB); err != nil {
		return nil, err
	}
	var wanted, stored []definition
	if err := errors.Join(fresh.Select(&wanted, `SELECT type, name, tbl_name, sql FROM `+listing), s.Select(&stored, `SELECT type, name, tbl_name, sql FROM log.`+listing)); err != nil {
		return nil, err
	}
	for _, d := range wanted {
		if !slices.Contains(stored, d) {
			findings = append(findings, Finding{Table: d.Table, Problem: "the " + d.Type + " " + d.Name + " is missing or changed"})
		}
	}
	// An index that somebody has added for their queries changes nothing.
	for _, d := range stored {
		if d.Type == "trigger" && !slices.ContainsFunc(wanted, func(w definition) bool { return w.Name == d.Name }) {
			findings = append(findings, Finding{Table: d.Table, Problem: "the trigger " + d.Name + " is not remote-task's"})
		}
	}
	return findings, nil
}
