-- A replica has no vault, and refuses whatever must stay on the hub.

CREATE TRIGGER only_synced_records_arrive BEFORE INSERT ON records
WHEN new.private OR new.kind NOT IN ('episodic', 'semantic', 'procedural', 'resource')
BEGIN
    SELECT raise(ABORT, 'a replica holds no core, vault or private record');
END;

CREATE TRIGGER only_synced_records_stay BEFORE UPDATE ON records
WHEN new.private OR new.kind NOT IN ('episodic', 'semantic', 'procedural', 'resource')
BEGIN
    SELECT raise(ABORT, 'a replica holds no core, vault or private record');
END;

-- The last batch that was taken from each hub.
CREATE TABLE streams (
    hub TEXT PRIMARY KEY,
    epoch TEXT NOT NULL,
    sequence INTEGER NOT NULL
) WITHOUT ROWID;

-- The last change that each hub sent for a record, so that it is known if it comes again.
CREATE TABLE receipts (
    id TEXT NOT NULL REFERENCES records (id) ON DELETE CASCADE,
    hub TEXT NOT NULL,
    base INTEGER NOT NULL,
    version INTEGER NOT NULL,  -- the hub's
    redactions INTEGER NOT NULL,
    became INTEGER,  -- the version that it became here, or NULL if it lost
    PRIMARY KEY (id, hub)
) WITHOUT ROWID;

-- The tombstones of records that were made private rather than erased, with the hub that keeps
-- each.
CREATE TABLE withdrawals (
    id TEXT PRIMARY KEY,
    hub TEXT NOT NULL
) WITHOUT ROWID;

-- The thumbnails of sightings, from hubs that have been set to send them.
CREATE TABLE thumbnails (
    n INTEGER PRIMARY KEY REFERENCES records ON DELETE CASCADE,
    image BLOB NOT NULL
);

-- Words cannot be masked in a picture, so it is deleted when its record loses any.
CREATE TRIGGER thumbnails_go_with_their_words AFTER UPDATE ON records
WHEN new.redactions > old.redactions
BEGIN
    DELETE FROM thumbnails WHERE n = old.n;
END;

-- The gaps and muted times of each hub, and under the hub '' those that were muted here.
CREATE TABLE stretches (
    kind TEXT NOT NULL,
    source TEXT NOT NULL,
    since INTEGER NOT NULL,
    until INTEGER NOT NULL,
    reason TEXT NOT NULL,
    hub TEXT NOT NULL DEFAULT '',
    PRIMARY KEY (kind, source, until, since, hub)
) WITHOUT ROWID;

-- The ranges that were muted or unmuted here, in order, for every hub to obey.
CREATE TABLE mutes (
    step INTEGER PRIMARY KEY,  -- counted by the writer
    id TEXT NOT NULL,
    since INTEGER NOT NULL,
    until INTEGER NOT NULL,
    lifted INTEGER NOT NULL
) WITHOUT ROWID;

-- What each hub last said of its health.
CREATE TABLE reports (
    hub TEXT PRIMARY KEY,
    report TEXT NOT NULL  -- JSON
) WITHOUT ROWID;

-- The first parts of a large record. They are sealed by a key that comes with the last.
CREATE TABLE parts (
    hub TEXT NOT NULL,
    tag TEXT NOT NULL,
    place INTEGER NOT NULL,
    sealed BLOB NOT NULL,
    PRIMARY KEY (hub, tag, place)
);

-- Which erasures of words each record has had: see lapel/store/redaction_ids.py.
CREATE TABLE redaction_marks (
    id TEXT PRIMARY KEY REFERENCES records (id) ON DELETE CASCADE,
    marks TEXT NOT NULL
) WITHOUT ROWID;
