-- The directory in PostgreSQL. The SQLite files beside this one say what each table is for.

-- Compared and ordered by its bytes, as in SQLite.
CREATE DOMAIN label AS text COLLATE "C";

CREATE TABLE meta (
    key label PRIMARY KEY,
    value label NOT NULL
);

CREATE TABLE accounts (
    id label PRIMARY KEY,
    name label NOT NULL UNIQUE,
    key bytea NOT NULL  -- sealed; only a replica in a file has a use for it
);

CREATE TABLE passes (
    hash bytea PRIMARY KEY,
    purpose label NOT NULL,
    account label NOT NULL REFERENCES accounts ON DELETE CASCADE,
    expires bigint
);

CREATE TABLE hubs (
    id label PRIMARY KEY,
    account label NOT NULL REFERENCES accounts ON DELETE CASCADE,
    password_hash bytea NOT NULL,
    key bytea NOT NULL,  -- sealed by the cloud's key
    paired bigint NOT NULL,
    last_sync bigint,
    rejected bigint NOT NULL DEFAULT 0
);
CREATE INDEX ON hubs (account);

CREATE TABLE wrong_codes (
    address label NOT NULL,
    at bigint NOT NULL
);
CREATE INDEX ON wrong_codes (address);

CREATE TABLE tokens (
    hash bytea PRIMARY KEY,
    account label NOT NULL REFERENCES accounts ON DELETE CASCADE,
    name label NOT NULL,
    scope label NOT NULL,
    UNIQUE (account, name)
);

CREATE TABLE deleted_accounts (
    id label PRIMARY KEY
);

-- Alerts.

CREATE TABLE vitals (
    hub label PRIMARY KEY REFERENCES hubs ON DELETE CASCADE,
    backlog bigint NOT NULL,
    backlog_before bigint NOT NULL,
    last_backup bigint
);

CREATE TABLE warnings (
    hub label REFERENCES hubs ON DELETE CASCADE,
    trouble label,
    PRIMARY KEY (hub, trouble)
);

CREATE TABLE notices (
    place bigint NOT NULL,
    id label PRIMARY KEY,
    hub label NOT NULL REFERENCES hubs ON DELETE CASCADE,
    body label NOT NULL,
    attempts bigint NOT NULL DEFAULT 0,
    not_before bigint NOT NULL DEFAULT 0
);

-- Logins.

CREATE TABLE passwords (
    account label PRIMARY KEY REFERENCES accounts ON DELETE CASCADE,
    hash label NOT NULL
);

CREATE TABLE guesses (
    id label NOT NULL,
    guesser bytea NOT NULL,
    at bigint NOT NULL
);
CREATE INDEX ON guesses (guesser);
