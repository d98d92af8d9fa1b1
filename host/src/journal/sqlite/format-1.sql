-- Times are microseconds since 1970.
CREATE TABLE threads (
    name TEXT PRIMARY KEY,
    owner TEXT,
    door TEXT,
    created INTEGER NOT NULL,
    updated INTEGER NOT NULL,
    summary BLOB NOT NULL,
    background INTEGER NOT NULL DEFAULT 0,
    cancel INTEGER NOT NULL DEFAULT 0,
    writes INTEGER NOT NULL DEFAULT 0,
    claim INTEGER,
    driver TEXT
) WITHOUT ROWID;

CREATE INDEX background_threads ON threads (name) WHERE background;

CREATE TABLE batches (
    id INTEGER PRIMARY KEY,
    thread TEXT NOT NULL,
    written INTEGER NOT NULL,
    entries BLOB NOT NULL
);

CREATE INDEX batches_by_thread ON batches (thread);
