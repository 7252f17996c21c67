package events

import (
	"bytes"
	"database/sql"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"go.uber.org/goleak"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func open(t *testing.T, dir string) *Log {
	t.Helper()
	log, err := Open(t.Context(), dir)
	must(t, err)
	t.Cleanup(func() { _ = log.Close() }) // some tests have closed it already
	return log
}

// say returns an append of one prompt for each text.
func say(t *testing.T, stream string, head Head, texts ...string) Append {
	t.Helper()
	a := Append{Stream: stream, Expect: head.Seq}
	for _, text := range texts {
		e, err := New(stream, head, 1, &InboxQueued{Content: text})
		must(t, err)
		a.Events, head = append(a.Events, e), e.Head()
	}
	return a
}

func commitOf(appends ...Append) Commit { return Commit{Appends: appends} }

func text(t *testing.T, log *Log, query string) (value string) {
	t.Helper()
	_, err := log.Get(&value, query)
	must(t, err)
	return value
}

func TestTheDatabaseIsPrivateAndInItsOddlyNamedFolder(t *testing.T) {
	t.Parallel()
	dir := filepath.Join(t.TempDir(), "a b?mode=memory#c%41&'字")
	log := open(t, dir)
	must(t, log.Commit(commitOf(say(t, "s", Head{}, "a"))))
	for suffix, want := range map[string]os.FileMode{"": 0o700, FileName: 0o600, FileName + "-wal": 0o600, FileName + "-shm": 0o600} {
		info, err := os.Stat(filepath.Join(dir, suffix))
		must(t, err)
		if info.Mode().Perm() != want {
			t.Errorf("%s has mode %v", info.Name(), info.Mode())
		}
	}
	if got := text(t, log, `SELECT typeof(data) || typeof(at) || auto_vacuum || journal_mode FROM events, pragma_auto_vacuum, pragma_journal_mode`); got != "textinteger2wal" {
		t.Errorf("types and pragmas: %s", got)
	}
	if _, err := log.Get(new(int), `INSERT INTO blobs VALUES ('h', 'c') RETURNING 1`); err == nil {
		t.Error("the read pool can write")
	}
}

func TestOneWriterAndAnyNumberOfReaders(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	if _, err := OpenReadOnly(t.Context(), dir); !errors.Is(err, os.ErrNotExist) {
		t.Errorf("reading an empty folder: %v", err)
	}
	log := open(t, dir)
	for range 2 {
		if _, err := Open(t.Context(), dir); !errors.Is(err, ErrLocked) {
			t.Fatalf("a second writer got %v", err)
		}
	}
	must(t, log.Commit(commitOf(say(t, "s", Head{}, "a"))))

	reader, err := OpenReadOnly(t.Context(), dir)
	must(t, err)
	if head, err := reader.Head("s"); err != nil || head.Seq != 1 {
		t.Errorf("the reader sees %v, %v", head, err)
	}
	must(t, errors.Join(reader.Close(), log.Close()))
	for _, unwritable := range []*Log{reader, log} {
		if err := unwritable.Commit(commitOf(say(t, "t", Head{}, "a"))); !errors.Is(err, ErrUnwritable) {
			t.Errorf("a commit got %v", err)
		}
	}
	if got := text(t, open(t, dir), `SELECT count(*) FROM events`); got != "1" {
		t.Errorf("the next writer sees %s events", got)
	}
}

func TestAForeignDatabaseIsRefusedUntouched(t *testing.T) {
	t.Parallel()
	newer, junk := t.TempDir(), t.TempDir()
	log := open(t, newer)
	must(t, log.Commit(Commit{Statements: []Statement{{SQL: `INSERT INTO goose_db_version (version_id, is_applied) VALUES (999, 1)`}}}))
	must(t, log.Close())
	must(t, os.WriteFile(filepath.Join(junk, FileName), bytes.Repeat([]byte("junk"), 500), 0o600))

	for dir, cause := range map[string]string{newer: "newer release", junk: "not a database"} {
		before, err := os.ReadFile(filepath.Join(dir, FileName))
		must(t, err)
		_, writing := Open(t.Context(), dir)
		_, reading := OpenReadOnly(t.Context(), dir)
		for _, err := range []error{writing, reading} {
			if err == nil || !strings.Contains(err.Error(), cause) {
				t.Errorf("got %v, want %q", err, cause)
			}
		}
		after, err := os.ReadFile(filepath.Join(dir, FileName))
		must(t, err)
		if files, _ := os.ReadDir(dir); !bytes.Equal(before, after) || len(files) != 1 {
			t.Errorf("%s: the database changed, or has company: %v", cause, files)
		}
	}
}

func TestTriggersRefuseEveryEditButErasure(t *testing.T) {
	t.Parallel()
	log := open(t, t.TempDir())
	a := say(t, "s", Head{}, "secret")
	must(t, log.Commit(Commit{Appends: []Append{a}, Blobs: []string{"blob", "blob"}}))
	db, err := sql.Open("sqlite", log.Path())
	must(t, err)
	defer db.Close()
	refused := func(queries ...string) {
		t.Helper()
		for _, query := range queries {
			if _, err := db.Exec(query); err == nil || !strings.Contains(err.Error(), "append-only") {
				t.Errorf("%s: got %v", query, err)
			}
		}
	}
	refused(`UPDATE events SET data = '{}'`, `UPDATE events SET at = 2`, `DELETE FROM events`,
		`UPDATE events SET data = '{"a":1}', erased_digest = 'd'`, `UPDATE events SET data = '{}', erased_digest = 'd', hash = 'h'`,
		`INSERT OR REPLACE INTO events VALUES (NULL, 's', 1, 't', 1, 1, '{}', 'h', NULL)`,
		`INSERT OR REPLACE INTO events VALUES (1, 'other', 1, 't', 1, 1, '{}', 'h', NULL)`,
		`UPDATE blobs SET content = ''`, `DELETE FROM blobs`)

	_, err = db.Exec(`INSERT OR REPLACE INTO blobs SELECT hash, 'forged' FROM blobs`)
	must(t, err)
	if content, err := log.Blob(Digest([]byte("blob"))); content != "blob" {
		t.Errorf("the blob is %q, %v", content, err)
	}

	_, err = db.Exec(`UPDATE events SET data = '{}', erased_digest = ?`, Digest(a.Events[0].JSON))
	must(t, err)
	refused(`UPDATE events SET erased_digest = 'again'`)
	erased, err := log.Event("s", 1)
	must(t, err)
	if erased.Data != nil || erased.ChainHash("") != erased.Hash {
		t.Errorf("the erased event: %+v", erased)
	}
}
