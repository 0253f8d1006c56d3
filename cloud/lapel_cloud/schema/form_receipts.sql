-- The answers to the last minute's forms, so that one which is sent twice acts once.
CREATE TABLE form_receipts (
    id TEXT PRIMARY KEY,
    sealed BLOB NOT NULL,  -- by a key that only the request gives; empty while it runs
    expires INTEGER NOT NULL
);
