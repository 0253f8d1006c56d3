-- Login links and sessions for the hub's own pages.
CREATE TABLE passes (
    hash BLOB PRIMARY KEY,
    purpose TEXT NOT NULL,
    account TEXT NOT NULL,  -- the hub has only one wearer
    expires INTEGER  -- microseconds since 1970
) WITHOUT ROWID;
