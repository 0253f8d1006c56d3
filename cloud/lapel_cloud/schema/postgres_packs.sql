CREATE TABLE packs (
    id label PRIMARY KEY,
    account label NOT NULL REFERENCES accounts ON DELETE CASCADE,
    signer label NOT NULL,
    edition bigint NOT NULL,
    serial bigint NOT NULL,
    sha256 label NOT NULL,
    title label,
    maker label,
    file bytea NOT NULL
);
CREATE INDEX ON packs (account);
