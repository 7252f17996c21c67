-- One row for each stem of an entry. rowid is the entry's id.
CREATE TABLE memory_text (
    word    TEXT    NOT NULL,
    rowid   INTEGER NOT NULL,
    in_tags INTEGER NOT NULL,
    PRIMARY KEY (word, rowid)
);
CREATE INDEX memory_text_by_entry ON memory_text (rowid);

-- The words of each transcript row, under the position of its event. A tsvector could not hold a long message's.
CREATE TABLE transcript_text (
    rowid      INTEGER PRIMARY KEY,
    session_id TEXT    NOT NULL,
    words      text[]  COLLATE "C" NOT NULL
);
CREATE INDEX transcript_text_by_session ON transcript_text (session_id);
CREATE INDEX transcript_text_by_word ON transcript_text USING gin (words);

-- The planner's samples of these would outlive an erasure.
ALTER TABLE sessions ALTER status SET STATISTICS 0;
ALTER TABLE memory ALTER content SET STATISTICS 0, ALTER tags SET STATISTICS 0;
ALTER TABLE memory_text ALTER word SET STATISTICS 0;
ALTER TABLE transcript_text ALTER words SET STATISTICS 0;
ALTER TABLE idempotency_keys ALTER key SET STATISTICS 0;
