-- Each word of a record that the keyword index may not find: see lapel/store/spellings.py.
CREATE TABLE spellings (
    word TEXT NOT NULL,  -- without case or accents
    n INTEGER NOT NULL REFERENCES records ON DELETE CASCADE,
    part TEXT NOT NULL,  -- record, history or metadata
    PRIMARY KEY (word, n, part)
) WITHOUT ROWID;
CREATE INDEX spellings_by_record ON spellings (n);

-- A view of the keyword index, in which a scrub looks up words. It stores nothing.
CREATE VIRTUAL TABLE words_in_use USING fts5vocab(words, instance);
