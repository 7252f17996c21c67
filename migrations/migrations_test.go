package migrations

import (
	"database/sql"
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	_ "modernc.org/sqlite"
)

// Check takes the number of files for the newest version.
func TestMigrationsAreNumberedWithoutGaps(t *testing.T) {
	entries, err := files.ReadDir(".")
	if err != nil || len(entries) == 0 {
		t.Fatalf("no migrations: %v", err)
	}
	for i, entry := range entries {
		if want := fmt.Sprintf("%05d_", i+1); !strings.HasPrefix(entry.Name(), want) {
			t.Errorf("%s should begin with %s", entry.Name(), want)
		}
	}
}

func TestUpKeepsTheLogEvenWithoutItsOwnTable(t *testing.T) {
	db, err := sql.Open("sqlite", filepath.Join(t.TempDir(), "db"))
	if err != nil {
		t.Fatal(err)
	}
	defer db.Close()
	for _, then := range []string{`INSERT INTO blobs VALUES ('h', 'kept')`, `DROP TABLE goose_db_version`, `SELECT 1`} {
		if err := Check(t.Context(), db); err != nil {
			t.Fatal(err)
		}
		if err := Up(t.Context(), db); err != nil {
			t.Fatal(err)
		}
		if _, err := db.Exec(then); err != nil {
			t.Fatal(err)
		}
	}
	var content string
	if err := db.QueryRow(`SELECT content FROM blobs`).Scan(&content); content != "kept" {
		t.Errorf("got %q, %v", content, err)
	}
}
