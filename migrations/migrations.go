// Package migrations holds the schema of the log. A released migration is never edited.
package migrations

import (
	"context"
	"database/sql"
	"embed"
	"fmt"

	"github.com/pressly/goose/v3"
)

//go:embed *.sql
var files embed.FS

// Check refuses a database that a newer release has migrated. It only reads.
func Check(ctx context.Context, db *sql.DB) error {
	var migrated bool
	if err := db.QueryRowContext(ctx, `SELECT count(*) FROM sqlite_schema WHERE name = 'goose_db_version'`).Scan(&migrated); err != nil || !migrated {
		return err
	}
	var stored int
	if err := db.QueryRowContext(ctx, `SELECT coalesce(max(version_id), 0) FROM goose_db_version`).Scan(&stored); err != nil {
		return err
	}
	known, err := files.ReadDir(".")
	if err != nil {
		return err
	}
	if stored > len(known) {
		return fmt.Errorf("it is from a newer release (format %d; this one reads up to %d): upgrade remote-task", stored, len(known))
	}
	return nil
}

// Up applies the pending migrations. goose takes no lock on SQLite, so the caller must hold the data directory's.
func Up(ctx context.Context, db *sql.DB) error {
	provider, err := goose.NewProvider(goose.DialectSQLite3, db, files)
	if err != nil {
		return err
	}
	_, err = provider.Up(ctx)
	return err
}
