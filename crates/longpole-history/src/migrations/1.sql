CREATE TABLE jobs (
    id INTEGER PRIMARY KEY,
    name TEXT NOT NULL UNIQUE,
    -- The rest follows from the job's runs. It is kept here so that a list of jobs reads one run of each.
    run_count INTEGER NOT NULL DEFAULT 0,
    latest INTEGER,
    latest_ms INTEGER,
    regressed INTEGER NOT NULL DEFAULT 0,
    standing TEXT NOT NULL DEFAULT 'null',
    shape TEXT NOT NULL DEFAULT '{}'
) STRICT;
CREATE INDEX jobs_by_urgency ON jobs (regressed, latest_ms);

CREATE TABLE tags (
    job INTEGER NOT NULL REFERENCES jobs ON DELETE CASCADE,
    tag TEXT NOT NULL,
    PRIMARY KEY (job, tag)
) STRICT, WITHOUT ROWID;

CREATE TABLE runs (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    job INTEGER NOT NULL REFERENCES jobs ON DELETE CASCADE,
    -- The user chose the job, so a later copy of the log does not move the run.
    pinned INTEGER NOT NULL,
    -- These three tell one run from another. An unknown id or attempt is empty.
    application TEXT NOT NULL,
    attempt TEXT NOT NULL,
    started_ms INTEGER NOT NULL,
    ended INTEGER NOT NULL,
    succeeded INTEGER NOT NULL,
    experiment INTEGER NOT NULL DEFAULT 0,
    -- JSON of a RunSummary.
    summary TEXT NOT NULL,
    UNIQUE (application, attempt, started_ms)
) STRICT;
CREATE INDEX runs_of_job ON runs (job, started_ms);
CREATE INDEX good_runs_of_job ON runs (job, started_ms) WHERE succeeded AND NOT experiment;

CREATE TRIGGER count_added_run AFTER INSERT ON runs BEGIN
    UPDATE jobs SET run_count = run_count + 1 WHERE id = new.job;
END;
CREATE TRIGGER count_moved_run AFTER UPDATE OF job ON runs BEGIN
    UPDATE jobs SET run_count = run_count - 1 WHERE id = old.job;
    UPDATE jobs SET run_count = run_count + 1 WHERE id = new.job;
END;
CREATE TRIGGER count_forgotten_run AFTER DELETE ON runs BEGIN
    UPDATE jobs SET run_count = run_count - 1 WHERE id = old.job;
END;

CREATE TABLE bodies (
    run INTEGER PRIMARY KEY REFERENCES runs ON DELETE CASCADE,
    -- JSON of a StoredRun, compressed with zstd.
    body BLOB NOT NULL
) STRICT;

CREATE TABLE trials (
    id INTEGER PRIMARY KEY,
    job INTEGER NOT NULL REFERENCES jobs ON DELETE CASCADE,
    run INTEGER REFERENCES runs ON DELETE SET NULL,
    -- A hash, since a series may be made from a command line.
    series INTEGER NOT NULL,
    closed INTEGER NOT NULL DEFAULT 0,
    -- JSON of a Trial.
    trial TEXT NOT NULL
) STRICT;
CREATE INDEX trials_of_series ON trials (series);
CREATE INDEX trials_of_job ON trials (job);
CREATE INDEX trials_of_run ON trials (run);

CREATE TABLE bests (
    job INTEGER PRIMARY KEY REFERENCES jobs ON DELETE CASCADE,
    -- JSON of a Best.
    best TEXT NOT NULL
) STRICT;
