-- The latest edition of each hosted memory pack. The cloud has no key to any of them.
CREATE TABLE packs (
    id TEXT PRIMARY KEY,
    account TEXT NOT NULL REFERENCES accounts ON DELETE CASCADE,
    signer TEXT NOT NULL,
    edition INTEGER NOT NULL,
    serial INTEGER NOT NULL,
    sha256 TEXT NOT NULL,
    title TEXT,  -- NULL unless its maker has published it
    maker TEXT,
    file BLOB NOT NULL
);
CREATE INDEX packs_by_account ON packs (account);
