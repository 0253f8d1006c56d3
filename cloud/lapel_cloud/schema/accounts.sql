-- Who may use this cloud. Memories are elsewhere, in one replica for each account.
-- Times are microseconds since 1970, in UTC.

CREATE TABLE meta (
    key TEXT PRIMARY KEY,
    value TEXT NOT NULL
) WITHOUT ROWID;

CREATE TABLE accounts (
    id TEXT PRIMARY KEY,
    name TEXT NOT NULL UNIQUE,
    key BLOB NOT NULL  -- its replica's
) WITHOUT ROWID;

-- Their replicas are removed wherever they are found, so a crash cannot leave one behind.
CREATE TABLE deleted_accounts (
    id TEXT PRIMARY KEY
) WITHOUT ROWID;

CREATE TABLE hubs (
    id TEXT PRIMARY KEY,
    account TEXT NOT NULL REFERENCES accounts ON DELETE CASCADE,
    password_hash BLOB NOT NULL,
    key BLOB NOT NULL,  -- seals its batches
    paired INTEGER NOT NULL,
    last_sync INTEGER,
    rejected INTEGER NOT NULL DEFAULT 0
) WITHOUT ROWID;

-- Recent wrong pairing codes, by the address that tried them.
CREATE TABLE wrong_codes (
    address TEXT NOT NULL,
    at INTEGER NOT NULL
);
CREATE INDEX wrong_codes_by_address ON wrong_codes (address);
