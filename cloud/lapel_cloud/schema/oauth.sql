-- Assistants that have registered for OAuth. Anyone may register one, so they are bounded.
CREATE TABLE oauth_clients (
    id TEXT PRIMARY KEY,
    secret BLOB,  -- its hash; NULL for a public client
    metadata TEXT NOT NULL,  -- JSON
    sponsor BLOB NOT NULL,  -- the hash of the network that registered it, or the account that allowed it
    expires INTEGER NOT NULL
) WITHOUT ROWID;
CREATE INDEX oauth_clients_by_sponsor ON oauth_clients (sponsor);

-- What owners have allowed them. Every BLOB is the hash of a secret.
CREATE TABLE oauth_grants (
    id TEXT PRIMARY KEY,
    account TEXT NOT NULL REFERENCES accounts ON DELETE CASCADE,
    client TEXT NOT NULL,
    consent TEXT NOT NULL,  -- JSON
    granted INTEGER NOT NULL,
    expires INTEGER NOT NULL,
    code BLOB NOT NULL UNIQUE,
    -- The rest is NULL until the code is exchanged.
    family BLOB UNIQUE,  -- the first half of all its refresh tokens
    refresh BLOB,
    previous BLOB,  -- the refresh token before
    access BLOB UNIQUE,
    access_writes INTEGER,
    issued INTEGER
) WITHOUT ROWID;
CREATE INDEX oauth_grants_by_account ON oauth_grants (account);
