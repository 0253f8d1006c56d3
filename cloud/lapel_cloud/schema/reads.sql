-- What tokens and assistants were given. The hub's `reads.sql` describes the columns.
CREATE TABLE reads (
    account TEXT NOT NULL REFERENCES accounts ON DELETE CASCADE,
    n INTEGER NOT NULL,
    reader TEXT NOT NULL,
    name TEXT NOT NULL,
    at INTEGER NOT NULL,
    operation TEXT NOT NULL,
    total INTEGER NOT NULL,
    ids TEXT NOT NULL,
    UNIQUE (account, n)
);
CREATE INDEX reads_by_reader ON reads (account, reader, n);
