CREATE TABLE oauth_clients (
    id label PRIMARY KEY,
    secret bytea,
    metadata label NOT NULL,
    sponsor bytea NOT NULL,
    expires bigint NOT NULL
);
CREATE INDEX ON oauth_clients (sponsor);

CREATE TABLE oauth_grants (
    id label PRIMARY KEY,
    account label NOT NULL REFERENCES accounts ON DELETE CASCADE,
    client label NOT NULL,
    consent label NOT NULL,
    granted bigint NOT NULL,
    expires bigint NOT NULL,
    code bytea NOT NULL UNIQUE,
    family bytea UNIQUE,
    refresh bytea,
    previous bytea,
    access bytea UNIQUE,
    access_writes bigint,
    issued bigint
);
CREATE INDEX ON oauth_grants (account);
