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
