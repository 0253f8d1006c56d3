CREATE TABLE reads (
    account label NOT NULL REFERENCES accounts ON DELETE CASCADE,
    n bigint NOT NULL,
    reader label NOT NULL,
    name label NOT NULL,
    at bigint NOT NULL,
    operation label NOT NULL,
    total bigint NOT NULL,
    ids label NOT NULL,
    PRIMARY KEY (account, n)
);
CREATE INDEX ON reads (account, reader, n);
