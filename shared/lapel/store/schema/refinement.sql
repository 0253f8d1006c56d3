-- What the cloud's refinement knows of an account. None of it syncs, and none of it is text.

-- How far each task has followed the change log, and which process is at work on it.
CREATE TABLE refinement_tasks (
    task TEXT PRIMARY KEY,
    seq INTEGER NOT NULL DEFAULT 0,
    holder TEXT,
    held_until INTEGER NOT NULL DEFAULT 0,
    error TEXT
) WITHOUT ROWID;

-- The hub that first sent a fact, procedure or commitment; '' for the cloud itself.
CREATE TABLE makers (
    id TEXT PRIMARY KEY REFERENCES records (id) ON DELETE CASCADE,
    hub TEXT NOT NULL
) WITHOUT ROWID;
CREATE INDEX makers_by_hub ON makers (hub);

-- Each duplicate (a twin) that was retired in favour of a survivor, with what it takes to undo
-- that.
CREATE TABLE merges (
    twin TEXT PRIMARY KEY REFERENCES records (id) ON DELETE CASCADE,
    roles TEXT NOT NULL,  -- of the twin's sources
    survivor TEXT NOT NULL,
    turn TEXT NOT NULL,  -- that states the survivor
    redactions INTEGER NOT NULL  -- of that turn
) WITHOUT ROWID;
CREATE INDEX merges_by_survivor ON merges (survivor);

-- The sources that the cloud gave to records. A hub may change a turn before it hears of them.
CREATE TABLE citations (
    id TEXT NOT NULL REFERENCES records (id) ON DELETE CASCADE,
    turn TEXT NOT NULL,
    span_start INTEGER NOT NULL,
    span_end INTEGER NOT NULL,
    span_digest TEXT NOT NULL,
    turn_digest TEXT NOT NULL,
    redactions INTEGER NOT NULL,  -- of the turn
    PRIMARY KEY (id, turn, span_start, span_end)
) WITHOUT ROWID;
CREATE INDEX citations_by_turn ON citations (turn);
