-- API tokens leave `passes`, to gain a name and a scope.
CREATE TABLE tokens (
    hash BLOB PRIMARY KEY,
    account TEXT NOT NULL REFERENCES accounts ON DELETE CASCADE,
    name TEXT NOT NULL,
    scope TEXT NOT NULL,
    UNIQUE (account, name)
) WITHOUT ROWID;

INSERT INTO tokens
SELECT hash, account, 'token-' || row_number() OVER (PARTITION BY account), 'write'
FROM passes WHERE purpose = 'token';

DELETE FROM passes WHERE purpose = 'token';

-- Their replicas are removed wherever they are found, so a crash cannot leave one behind.
CREATE TABLE deleted_accounts (
    id TEXT PRIMARY KEY
) WITHOUT ROWID;
