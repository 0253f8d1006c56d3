-- API tokens, login links and sessions for the hub's own pages and REST.
CREATE TABLE passes (
    hash BLOB PRIMARY KEY,
    purpose TEXT NOT NULL,
    account TEXT NOT NULL,  -- a token's name; the hub has only one wearer
    expires INTEGER  -- microseconds since 1970
) WITHOUT ROWID;
