-- How capture went, which only the hub knows.

-- Checkpoints: how far a recording or a piece of the spool has been read. Written in the same
-- transaction as its turns.
CREATE TABLE bookmarks (
    name TEXT PRIMARY KEY,
    position REAL NOT NULL
) WITHOUT ROWID;

-- Intervals of time: muted, forgotten, missed by a device, or already delivered by one.
CREATE TABLE stretches (
    kind TEXT NOT NULL,
    source TEXT NOT NULL,
    since INTEGER NOT NULL,
    until INTEGER NOT NULL,
    reason TEXT NOT NULL,
    PRIMARY KEY (kind, source, until, since)
) WITHOUT ROWID;

-- Records that were dated by a clock which may yet turn out to have been wrong.
CREATE TABLE undated (id TEXT PRIMARY KEY REFERENCES records (id) ON DELETE CASCADE) WITHOUT ROWID;
