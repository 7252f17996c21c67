package events

import (
	"context"
	"errors"
	"iter"
	"slices"

	"github.com/jmoiron/sqlx"

	"github.com/remotetask/remote-task/migrations"
)

// Finding is something in a database that its log does not explain. Stream and Seq are set where they are known.
type Finding struct {
	Table   string `json:"table"`
	Stream  string `json:"stream,omitempty"`
	Seq     int64  `json:"seq,omitempty"`
	Problem string `json:"problem"`
}

// Size returns how many events have been stored.
func (l *Log) Size() (size int64, err error) {
	_, err = l.Get(&size, `SELECT coalesce(max(position), 0) FROM events`)
	return size, err
}

// Streams yields in order the ids of the streams, beginning at from.
func (l *Log) Streams(from string) iter.Seq2[string, error] {
	return l.keys(`SELECT stream_id FROM events WHERE stream_id >= ? ORDER BY stream_id LIMIT 1`, from)
}

// Blobs yields in order the hashes that the blobs are stored under.
func (l *Log) Blobs() iter.Seq2[string, error] {
	return l.keys(`SELECT hash FROM blobs WHERE hash >= ? ORDER BY hash LIMIT 1`, "")
}

// keys walks an index with one seek for each distinct key.
func (l *Log) keys(query, from string) iter.Seq2[string, error] {
	return func(yield func(string, error) bool) {
		for {
			var key string
			found, err := l.Get(&key, query, from)
			if err == nil && !found || !yield(key, err) || err != nil {
				return
			}
			from = key + "\x00"
		}
	}
}

// HashAt returns the stored hash of an event, or "" if there is no such event.
func (l *Log) HashAt(stream string, seq int64) (hash string, err error) {
	_, err = l.Get(&hash, `SELECT hash FROM events WHERE stream_id = ? AND seq = ?`, stream, seq)
	return hash, err
}

type definition struct {
	Type, Name string
	Table      string `db:"tbl_name"`
	SQL        string
}

// CheckSchema compares the log's tables, and all the triggers, with those that the migrations make.
func (s *Snapshot) CheckSchema(ctx context.Context) (findings []Finding, err error) {
	const listing = `sqlite_schema WHERE sql IS NOT NULL AND (type = 'trigger' OR tbl_name IN ('events', 'blobs')) ORDER BY name`
	fresh, err := sqlx.Open("sqlite", ":memory:")
	if err != nil {
		return nil, err
	}
	defer func() { err = errors.Join(err, fresh.Close()) }()
	fresh.SetMaxOpenConns(1)
	if err := migrations.Up(ctx, fresh.DB); err != nil {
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
