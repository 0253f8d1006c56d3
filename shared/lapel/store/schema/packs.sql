-- Other people's memory packs. They are kept apart from `records`, so that nothing which files,
-- syncs or exports those can reach them.

CREATE TABLE packs (
    id TEXT PRIMARY KEY,
    about TEXT NOT NULL  -- an AddedPack, as JSON
) WITHOUT ROWID;

CREATE TABLE pack_entries (
    n INTEGER PRIMARY KEY,
    pack TEXT NOT NULL REFERENCES packs ON DELETE CASCADE,
    entry TEXT NOT NULL,  -- an Entry, as JSON
    vector BLOB NOT NULL  -- int8, from the model that the pack names
);
CREATE INDEX pack_entries_by_pack ON pack_entries (pack);
