-- Agents' scopes. The index is partial, so that the wearer's queries never choose it.
CREATE INDEX records_by_scope ON records (scope, at) WHERE scope != '';

-- What a client of Mem0's API said about a turn or a memory. It does not sync.
CREATE TABLE annotations (
    id TEXT PRIMARY KEY REFERENCES records (id) ON DELETE CASCADE,
    batch TEXT NOT NULL,  -- shared by the turns of one call
    metadata TEXT NOT NULL  -- JSON, with its secrets masked
) WITHOUT ROWID;
CREATE INDEX annotations_by_batch ON annotations (batch);
