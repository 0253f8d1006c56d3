-- What the hub and every replica of it hold. Times are microseconds since 1970, in UTC.

CREATE TABLE meta (
    key TEXT PRIMARY KEY,
    value TEXT NOT NULL
) WITHOUT ROWID;

CREATE TABLE records (
    n INTEGER PRIMARY KEY AUTOINCREMENT,  -- local to this store; never reused
    id TEXT NOT NULL UNIQUE,
    kind TEXT NOT NULL,
    event_type TEXT,
    speaker TEXT NOT NULL,
    at INTEGER NOT NULL,
    utc_offset INTEGER NOT NULL,  -- seconds
    private INTEGER NOT NULL,
    conversation TEXT,
    ref TEXT,
    valid_from INTEGER,
    valid_until INTEGER,
    replaced_by TEXT,
    version INTEGER NOT NULL,
    redactions INTEGER NOT NULL,
    author TEXT NOT NULL,
    scope TEXT NOT NULL,
    fields TEXT NOT NULL,  -- the kind's own fields, as JSON, without those at their default
    text TEXT NOT NULL
);
CREATE INDEX records_by_time ON records (at);
CREATE INDEX records_by_kind ON records (kind, at);
CREATE INDEX records_by_event ON records (event_type, at) WHERE event_type IS NOT NULL;
CREATE INDEX records_by_conversation ON records (conversation, at) WHERE conversation IS NOT NULL;
CREATE INDEX records_by_successor ON records (replaced_by) WHERE replaced_by IS NOT NULL;

CREATE TABLE sources (
    n INTEGER NOT NULL REFERENCES records ON DELETE CASCADE,
    position INTEGER NOT NULL,
    source TEXT NOT NULL,  -- an id, since a replica may get a record before its source
    span_start INTEGER NOT NULL,
    span_end INTEGER NOT NULL,
    role TEXT NOT NULL,
    PRIMARY KEY (n, position)
) WITHOUT ROWID;
CREATE INDEX sources_by_source ON sources (source);

-- Echoes: the spans of private turns that repeat a record which syncs. They are not among its
-- sources, yet forgetting it must blank them too. A turn whose text changes is read again, which
-- finds its echoes anew.
CREATE TABLE echoes (
    id TEXT NOT NULL REFERENCES records (id) ON DELETE CASCADE,
    turn TEXT NOT NULL REFERENCES records (id) ON DELETE CASCADE,
    span_start INTEGER NOT NULL,
    span_end INTEGER NOT NULL,
    PRIMARY KEY (id, turn, span_start)
) WITHOUT ROWID;
CREATE INDEX echoes_by_turn ON echoes (turn);
CREATE TRIGGER echoes_follow_their_text AFTER UPDATE OF text ON records WHEN new.text != old.text
BEGIN
    DELETE FROM echoes WHERE turn = old.id;
END;

CREATE TABLE history (
    n INTEGER NOT NULL REFERENCES records ON DELETE CASCADE,
    step INTEGER NOT NULL,
    operation TEXT NOT NULL,
    at INTEGER NOT NULL,
    reason TEXT NOT NULL,
    author TEXT NOT NULL,
    source TEXT,
    text_before TEXT,  -- only if this step changed the text
    PRIMARY KEY (n, step)
) WITHOUT ROWID;

-- Erased ids, so that nothing imports or syncs them again.
CREATE TABLE tombstones (id TEXT PRIMARY KEY) WITHOUT ROWID;

-- The latest change to each record that other replicas may know: the hub's outbox, and the
-- cloud's change log. It holds ids alone; payloads are built when they are sent.
CREATE TABLE changes (
    seq INTEGER PRIMARY KEY AUTOINCREMENT,
    id TEXT NOT NULL UNIQUE,
    origin TEXT  -- the replica that it came from, or NULL if it was made here
);

-- Records that the gate or a reasoner has yet to read.
CREATE TABLE jobs (
    stage TEXT NOT NULL,
    n INTEGER NOT NULL REFERENCES records ON DELETE CASCADE,
    attempts INTEGER NOT NULL DEFAULT 0,
    not_before INTEGER NOT NULL DEFAULT 0,
    error TEXT,
    PRIMARY KEY (n, stage)
) WITHOUT ROWID;
