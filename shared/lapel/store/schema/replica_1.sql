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

-- The tombstones whose records one hub has kept, as private.
CREATE TABLE withdrawals (
    id TEXT PRIMARY KEY,
    hub TEXT NOT NULL
) WITHOUT ROWID;
