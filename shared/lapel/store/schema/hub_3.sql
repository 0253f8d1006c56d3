-- How code that also runs on a replica tells that it does not.
INSERT INTO meta (key, value) VALUES ('is_hub', 'yes');

-- The hub's own version of a record when both sides last agreed on it.
ALTER TABLE synced ADD COLUMN own_version INTEGER NOT NULL DEFAULT 0;

-- Which erasures of words each record has had: see lapel/store/redaction_ids.py. The mark is made with the
-- erasure, so that a backup which has the one has the other.
CREATE TABLE redaction_marks (
    id TEXT PRIMARY KEY REFERENCES records (id) ON DELETE CASCADE,
    marks TEXT NOT NULL
) WITHOUT ROWID;

CREATE TRIGGER redactions_are_marked AFTER UPDATE OF redactions ON records
WHEN new.redactions > old.redactions
BEGIN
    INSERT INTO redaction_marks VALUES (new.id, new.redactions || '-' || lower(hex(randomblob(4))))
    ON CONFLICT (id) DO UPDATE SET marks = marks || ' ' || excluded.marks;
END;

-- Changes that could not go in this run of sync. The others pass them, and the next run tries again.
CREATE TABLE parked (seq INTEGER PRIMARY KEY);

-- The gaps and muted times that the cloud may have been told of.
CREATE TABLE told_stretches (
    kind TEXT NOT NULL,
    source TEXT NOT NULL,
    since INTEGER NOT NULL,
    until INTEGER NOT NULL,
    reason TEXT NOT NULL,
    acknowledged INTEGER NOT NULL,
    PRIMARY KEY (kind, source, until, since, reason)
) WITHOUT ROWID;

-- The cloud's mutes that have been obeyed, so that one which is lifted here stays lifted.
CREATE TABLE obeyed_mutes (id TEXT PRIMARY KEY) WITHOUT ROWID;

CREATE INDEX private_records ON records (at) WHERE private = 1;
