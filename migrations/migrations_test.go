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
	for _, set := range []Set{SQLite, Postgres} {
		_, names := set.files()
		if len(names) == 0 {
			t.Fatalf("no migrations for %s", set.dialect)
		}
		for i, name := range names {
			if want := fmt.Sprintf("%05d_", i+1); !strings.HasPrefix(name, want) {
				t.Errorf("%s should begin with %s", name, want)
			}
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
		if err := SQLite.Check(t.Context(), db); err != nil {
			t.Fatal(err)
		}
		if err := SQLite.Up(t.Context(), db); err != nil {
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
