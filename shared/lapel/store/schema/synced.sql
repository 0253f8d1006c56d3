-- Each id that the cloud may know, and the last state of it on which both sides agreed.
CREATE TABLE synced (
    id TEXT PRIMARY KEY,
    version INTEGER NOT NULL DEFAULT 0,  -- the cloud's
    redactions INTEGER NOT NULL DEFAULT 0,
    step INTEGER NOT NULL DEFAULT 0,  -- how far the hub's history of it went
    own_version INTEGER NOT NULL DEFAULT 0  -- the hub's
) WITHOUT ROWID;
