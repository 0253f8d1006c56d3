-- Pairing codes, login links and sessions.
CREATE TABLE passes (
    hash BLOB PRIMARY KEY,
    purpose TEXT NOT NULL,
    account TEXT NOT NULL REFERENCES accounts ON DELETE CASCADE,
    expires INTEGER
) WITHOUT ROWID;

-- API tokens.
CREATE TABLE tokens (
    hash BLOB PRIMARY KEY,
    account TEXT NOT NULL REFERENCES accounts ON DELETE CASCADE,
    name TEXT NOT NULL,
    scope TEXT NOT NULL,
    UNIQUE (account, name)
) WITHOUT ROWID;

CREATE TABLE passwords (
    account TEXT PRIMARY KEY REFERENCES accounts ON DELETE CASCADE,
    hash TEXT NOT NULL  -- Argon2id, as a PHC string
) WITHOUT ROWID;

-- Recent tries at a password that were wrong, or are being checked.
CREATE TABLE guesses (
    id TEXT NOT NULL,
    guesser BLOB NOT NULL,  -- the hash of an address, a name or a browser's cookie
    at INTEGER NOT NULL
);
CREATE INDEX guesses_by_guesser ON guesses (guesser);
