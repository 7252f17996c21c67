-- The log. Every other table is a projection, made by the code that fills it.
-- IF NOT EXISTS lets a database open after everything but the log was dropped, goose's own table included.

-- +goose Up
CREATE TABLE IF NOT EXISTS events (
    position  INTEGER PRIMARY KEY,
    stream_id TEXT    NOT NULL,
    seq       INTEGER NOT NULL,
    type      TEXT    NOT NULL,
    version   INTEGER NOT NULL,
    at        INTEGER NOT NULL,
    data      TEXT    NOT NULL,
    hash      TEXT    NOT NULL,
    erased_digest TEXT
);
CREATE UNIQUE INDEX IF NOT EXISTS events_by_stream ON events (stream_id, seq);

CREATE TABLE IF NOT EXISTS blobs (
    hash    TEXT PRIMARY KEY,
    content TEXT NOT NULL
);

-- +goose StatementBegin
CREATE TRIGGER IF NOT EXISTS events_are_never_edited BEFORE UPDATE ON events
WHEN NOT (old.erased_digest IS NULL AND new.erased_digest IS NOT NULL AND new.data = '{}'
    AND (new.position, new.stream_id, new.seq, new.type, new.version, new.at, new.hash)
      = (old.position, old.stream_id, old.seq, old.type, old.version, old.at, old.hash))
BEGIN SELECT RAISE(ABORT, 'events are append-only'); END;
-- +goose StatementEnd

-- +goose StatementBegin
CREATE TRIGGER IF NOT EXISTS events_are_never_removed BEFORE DELETE ON events
BEGIN SELECT RAISE(ABORT, 'events are append-only'); END;
-- +goose StatementEnd

-- INSERT OR REPLACE removes a row without firing the delete trigger.
-- +goose StatementBegin
CREATE TRIGGER IF NOT EXISTS events_are_never_replaced BEFORE INSERT ON events
WHEN EXISTS (SELECT 1 FROM events WHERE stream_id = new.stream_id AND seq = new.seq)
  OR EXISTS (SELECT 1 FROM events WHERE position = new.position)
BEGIN SELECT RAISE(FAIL, 'events are append-only'); END;
-- +goose StatementEnd

-- +goose StatementBegin
CREATE TRIGGER IF NOT EXISTS blobs_are_never_edited BEFORE UPDATE ON blobs
BEGIN SELECT RAISE(ABORT, 'blobs are append-only'); END;
-- +goose StatementEnd

-- +goose StatementBegin
CREATE TRIGGER IF NOT EXISTS blobs_are_never_removed BEFORE DELETE ON blobs
BEGIN SELECT RAISE(ABORT, 'blobs are append-only'); END;
-- +goose StatementEnd

-- +goose StatementBegin
CREATE TRIGGER IF NOT EXISTS blobs_are_never_replaced BEFORE INSERT ON blobs
WHEN EXISTS (SELECT 1 FROM blobs WHERE hash = new.hash)
BEGIN SELECT RAISE(IGNORE); END;
-- +goose StatementEnd
