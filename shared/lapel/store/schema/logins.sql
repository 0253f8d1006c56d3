-- API tokens and the password, for the hub's REST, MCP and pages.

CREATE TABLE tokens (
    hash BLOB PRIMARY KEY,
    name TEXT NOT NULL UNIQUE,
    scope TEXT NOT NULL,
    private INTEGER NOT NULL DEFAULT 0  -- whether MCP gives it private records
) WITHOUT ROWID;

CREATE TABLE passwords (
    account TEXT PRIMARY KEY,
    hash TEXT NOT NULL  -- Argon2id, as a PHC string
) WITHOUT ROWID;

-- Recent tries at the password that were wrong, or are being checked.
CREATE TABLE guesses (
    id TEXT NOT NULL,
    guesser BLOB NOT NULL,  -- the hash of an address, a name or a browser's cookie
    at INTEGER NOT NULL
);
