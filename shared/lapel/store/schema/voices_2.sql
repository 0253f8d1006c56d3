-- Voice prints, which never leave the hub.

-- The voices that are recognised: the wearer's, and those of others who have been named.
CREATE TABLE voices (
    name TEXT PRIMARY KEY COLLATE NOCASE,  -- the speaker of their turns
    print BLOB NOT NULL,  -- a unit vector, as float16
    seconds REAL NOT NULL  -- how much speech it was learned from
) WITHOUT ROWID;

-- How each recent turn sounded, so that its voice can be named afterwards.
CREATE TABLE turn_prints (
    n INTEGER PRIMARY KEY REFERENCES records ON DELETE CASCADE,
    print BLOB NOT NULL,
    seconds REAL NOT NULL
);
