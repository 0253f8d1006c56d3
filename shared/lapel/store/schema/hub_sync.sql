-- The state of sync on a hub, beside `synced` and the outbox, `changes`.

-- Which erasures of words each record has had: see lapel/store/redaction_ids.py. A trigger makes
-- the mark, so that a backup which has the erasure has its mark too.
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

-- Changes that could not be sent in this run of sync. They are skipped until the next run.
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

-- The cloud's mutes that have been applied, so that one which is lifted here stays lifted.
CREATE TABLE obeyed_mutes (id TEXT PRIMARY KEY) WITHOUT ROWID;

CREATE INDEX private_records ON records (at) WHERE private = 1;

-- The cloud has no vault, and knows neither the wearer's name nor what is private. So a turn that
-- entered there passes the gate when it arrives, and is then read for what core should hold.
CREATE TRIGGER turns_from_the_cloud_pass_the_gate AFTER INSERT ON records
WHEN json_extract(new.fields, '$.via_cloud')
BEGIN
    INSERT INTO jobs (stage, n) VALUES ('gate', new.n), ('local', new.n);
END;
