-- Voice prints, which never leave the hub. Each is a unit vector, as float16.

-- The wearer's voice, once for each time that it was enrolled.
CREATE TABLE wearer_prints (
    print BLOB NOT NULL,
    seconds REAL NOT NULL  -- of the speech that it was made from
);

-- How turns sounded. Anybody else's voice is known only by these, and so is forgotten with them.
CREATE TABLE turn_prints (
    n INTEGER PRIMARY KEY REFERENCES records ON DELETE CASCADE,
    print BLOB NOT NULL,
    seconds REAL NOT NULL,
    expires INTEGER  -- NULL for a turn by which its speaker is recognised
);
CREATE INDEX turn_prints_by_expiry ON turn_prints (expires);
