-- The vault, which only a hub has.

-- By this key, code that also runs on a replica knows that it is on a hub.
INSERT INTO meta (key, value) VALUES ('is_hub', 'yes');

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
