// Package eventstest lets one test suite run against both stores. With TEST_POSTGRES_URL set, as
// make test-cluster does, each test's log is a new database on that server.
package eventstest

import (
	"context"
	"crypto/rand"
	"net/url"
	"os"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5"
)

func server() string { return os.Getenv("TEST_POSTGRES_URL") }

// Shared reports whether the suite is running against PostgreSQL.
func Shared() bool { return server() != "" }

// OnlySQLite skips a test of what only a data directory has.
func OnlySQLite(t testing.TB) {
	t.Helper()
	if Shared() {
		t.Skip("this is about SQLite")
	}
}

// Place returns where a test keeps its log: in dir, or in a new database.
func Place(t testing.TB, dir string) string {
	t.Helper()
	if !Shared() {
		return dir
	}
	return Database(t)
}

// Database returns the URL of a new database, which the end of the test drops. Without a server it skips the test.
func Database(t testing.TB) string {
	t.Helper()
	if !Shared() {
		t.Skip("this needs PostgreSQL: run make test-cluster")
	}
	address, err := url.Parse(server())
	if err != nil {
		t.Fatal(err)
	}
	name := "test_" + strings.ToLower(rand.Text())
	Exec(t, server(), `CREATE DATABASE `+name)
	t.Cleanup(func() { Exec(t, server(), `DROP DATABASE `+name+` WITH (FORCE)`) })
	address.Path = name
	return address.String()
}

// Exec runs statements on a database, as its owner could.
func Exec(t testing.TB, url, statements string) {
	t.Helper()
	ctx := context.Background()
	conn, err := pgx.Connect(ctx, url)
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = conn.Close(ctx) }()
	if _, err := conn.Exec(ctx, statements); err != nil {
		t.Fatal(err)
	}
}
