-- The words under each placeholder, so that a wrong mask can be undone. Masks from before this
-- version, and those in an import, have no row.
CREATE TABLE masks (
    n INTEGER NOT NULL REFERENCES records ON DELETE CASCADE,
    start INTEGER NOT NULL,  -- in the record's text, or -1 for its speaker
    entry TEXT REFERENCES secrets ON DELETE CASCADE,  -- NULL for the wearer's name
    sealed BLOB NOT NULL,  -- under the vault's key
    PRIMARY KEY (n, start)
) WITHOUT ROWID;
CREATE INDEX masks_by_entry ON masks (entry);

-- Keyed hashes of what the user has said to be no secret, or not their name.
CREATE TABLE dismissed (
    fingerprint BLOB NOT NULL,
    spelling BLOB NOT NULL,  -- the fingerprint ignores case and symbols, and this does not
    label TEXT NOT NULL,  -- what it had been taken for
    PRIMARY KEY (fingerprint, spelling, label)
) WITHOUT ROWID;

-- What the hub knows of a record beyond its words. No row stands for all the defaults.
CREATE TABLE circumstances (
    n INTEGER PRIMARY KEY REFERENCES records ON DELETE CASCADE,
    overheard INTEGER,  -- it was not addressed to Lapel; NULL if that is not known
    maybe_wearer INTEGER NOT NULL DEFAULT 0,  -- whatever its speaker is called
    not_private INTEGER NOT NULL DEFAULT 0,  -- by the user's word
    from_another_hub INTEGER NOT NULL DEFAULT 0
);

-- The chances that a turn is about its speaker's health, the listener's, or somebody else's.
CREATE TABLE health_scores (
    n INTEGER PRIMARY KEY REFERENCES records ON DELETE CASCADE,
    speaker REAL NOT NULL,
    listener REAL NOT NULL,
    other REAL NOT NULL
);

-- New text voids the health scores, and the user's "not private". That verdict stays if words were
-- only masked or erased, since the text then gives nothing more away.
CREATE TRIGGER new_words_are_judged_anew AFTER UPDATE OF text ON records
WHEN new.text != old.text
BEGIN
    UPDATE circumstances SET not_private = 0 WHERE n = old.n AND new.redactions = old.redactions;
    DELETE FROM health_scores WHERE n = old.n;
END;
