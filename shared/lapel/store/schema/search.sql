-- The indexes behind search. They derive from the records, and can be rebuilt from them.

CREATE VIRTUAL TABLE words USING fts5(
    text, content = '', tokenize = 'porter unicode61 remove_diacritics 2'
);
INSERT INTO words (words, rank) VALUES ('secure-delete', 1);

CREATE TABLE vectors (
    n INTEGER PRIMARY KEY REFERENCES records ON DELETE CASCADE,
    vector BLOB NOT NULL  -- int8, from the model that `meta` names
);
CREATE TABLE unembedded (n INTEGER PRIMARY KEY REFERENCES records ON DELETE CASCADE);

-- What a search holds in memory. An erased record leaves a blank row, so that readers drop it.
CREATE TABLE sketches (
    seq INTEGER PRIMARY KEY AUTOINCREMENT,
    n INTEGER NOT NULL UNIQUE,
    traits BLOB NOT NULL,  -- kind, time, speaker and the like, packed
    signs BLOB  -- of the vector, one bit for each dimension
);

-- The graph: which facts name which entities.
CREATE TABLE mentions (
    entity TEXT NOT NULL,
    part TEXT NOT NULL,  -- subject, alias or object
    n INTEGER NOT NULL REFERENCES records ON DELETE CASCADE,
    predicate TEXT NOT NULL,
    PRIMARY KEY (entity, part, n)
) WITHOUT ROWID;
CREATE INDEX mentions_by_record ON mentions (n);
CREATE INDEX mentions_by_predicate ON mentions (entity, part, predicate, n);
