-- Where each record stands in the lists that one browses: see lapel/store/listings.py.
CREATE TABLE listings (
    listing TEXT NOT NULL,
    heading TEXT NOT NULL,
    entry TEXT NOT NULL,
    at INTEGER NOT NULL,
    n INTEGER NOT NULL REFERENCES records ON DELETE CASCADE,
    PRIMARY KEY (listing, heading, entry, at, n)
) WITHOUT ROWID;
CREATE INDEX listings_by_record ON listings (n);
