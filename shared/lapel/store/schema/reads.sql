-- What tokens and assistants were given. It holds no words of a memory or of a request.
CREATE TABLE reads (
    account TEXT NOT NULL,
    n INTEGER NOT NULL,  -- counts up within the account
    reader TEXT NOT NULL,
    name TEXT NOT NULL,  -- the reader's, which is kept after it is revoked
    at INTEGER NOT NULL,
    operation TEXT NOT NULL,  -- a tool or a route, without its arguments
    total INTEGER NOT NULL,  -- how many records it gave
    ids TEXT NOT NULL,  -- the first of them, with spaces between
    UNIQUE (account, n)
);
CREATE INDEX reads_by_reader ON reads (account, reader, n);
