-- The logs that `serve` has read, so that a restart reads none of them again.
CREATE TABLE logs (
    name TEXT PRIMARY KEY,
    -- Changes when the log does.
    version INTEGER NOT NULL,
    read_ms INTEGER NOT NULL,
    error TEXT
) STRICT, WITHOUT ROWID;
CREATE INDEX unreadable_logs ON logs (read_ms) WHERE error IS NOT NULL;
