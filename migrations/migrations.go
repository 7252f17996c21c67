// Package migrations holds the schema of the log, for each store. A released migration is never edited.
package migrations

import (
	"context"
	"database/sql"
	"embed"
	"fmt"
	"io/fs"

	"github.com/pressly/goose/v3"
)

//go:embed *.sql postgres/*.sql
var files embed.FS

// Set is the migrations of one kind of database.
type Set struct {
	dialect goose.Dialect
	folder  string
	// migrated asks whether goose has its table there.
	migrated string
}

// The two sets. Each has its own numbers.
var (
	SQLite   = Set{goose.DialectSQLite3, ".", `SELECT count(*) FROM sqlite_schema WHERE name = 'goose_db_version'`}
	Postgres = Set{goose.DialectPostgres, "postgres", `SELECT to_regclass('goose_db_version') IS NOT NULL`}
)

func (s Set) files() (folder fs.FS, names []string) {
	folder, _ = fs.Sub(files, s.folder)
	names, _ = fs.Glob(folder, "*.sql")
	return folder, names
}

// Text returns the migrations, one after another.
func (s Set) Text() (text string) {
	folder, names := s.files()
	for _, name := range names {
		content, _ := fs.ReadFile(folder, name)
		text += string(content)
	}
	return text
}

// Check refuses a database that a newer release has migrated. It only reads.
func (s Set) Check(ctx context.Context, db *sql.DB) error {
	var migrated bool
	if err := db.QueryRowContext(ctx, s.migrated).Scan(&migrated); err != nil || !migrated {
		return err
	}
	var stored int
	if err := db.QueryRowContext(ctx, `SELECT coalesce(max(version_id), 0) FROM goose_db_version`).Scan(&stored); err != nil {
		return err
	}
	if _, known := s.files(); stored > len(known) {
		return fmt.Errorf("it is from a newer release (format %d; this one reads up to %d): upgrade remote-task", stored, len(known))
	}
	return nil
}

// Up applies the pending migrations. goose takes no lock, so the caller must keep other processes out.
func (s Set) Up(ctx context.Context, db *sql.DB) error {
	folder, _ := s.files()
	provider, err := goose.NewProvider(s.dialect, db, folder)
	if err != nil {
		return err
	}
	_, err = provider.Up(ctx)
	return err
}
