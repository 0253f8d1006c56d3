-- What only the hub holds.

CREATE TABLE secrets (
    id TEXT PRIMARY KEY REFERENCES records (id) ON DELETE CASCADE,
    sealed BLOB NOT NULL
) WITHOUT ROWID;

-- Keyed hashes of each value that an entry has had, by which the gate knows it again.
CREATE TABLE fingerprints (
    fingerprint BLOB NOT NULL,
    id TEXT NOT NULL REFERENCES secrets ON DELETE CASCADE,
    PRIMARY KEY (id, fingerprint)
) WITHOUT ROWID;

-- Kept when the entry is forgotten: it says that a value was shown, and nothing of the value.
CREATE TABLE reveals (
    id TEXT NOT NULL,
    at INTEGER NOT NULL
);

-- Each id that the cloud may know, and the last state of it on which both sides agreed.
CREATE TABLE synced (
    id TEXT PRIMARY KEY,
    version INTEGER NOT NULL DEFAULT 0,  -- the cloud's
    redactions INTEGER NOT NULL DEFAULT 0,
    step INTEGER NOT NULL DEFAULT 0  -- how far the hub's history of it went
) WITHOUT ROWID;
