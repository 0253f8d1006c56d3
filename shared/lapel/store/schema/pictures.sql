-- The thumbnails and image vectors of sightings.

CREATE TABLE thumbnails (
    n INTEGER PRIMARY KEY REFERENCES records ON DELETE CASCADE,
    image BLOB NOT NULL
);

CREATE TABLE picture_vectors (
    n INTEGER PRIMARY KEY REFERENCES records ON DELETE CASCADE,
    model TEXT NOT NULL,
    signs BLOB NOT NULL,  -- of the vector, one bit for each dimension
    vector BLOB NOT NULL  -- int8
);
-- A search reads all the signs from here, and so decrypts few of the vectors.
CREATE INDEX picture_signs ON picture_vectors (model, n, signs);

-- Words cannot be blanked in a picture, so it is deleted when any that it shows are forgotten.
CREATE TRIGGER pictures_go_with_their_words AFTER UPDATE OF text ON records
WHEN new.event_type = 'sighting' AND new.redactions > old.redactions
    AND instr(new.text, '[forgotten]')
BEGIN
    DELETE FROM thumbnails WHERE n = old.n;
    DELETE FROM picture_vectors WHERE n = old.n;
END;

CREATE TRIGGER pictures_go_with_their_secrets BEFORE DELETE ON records WHEN old.kind = 'vault'
BEGIN
    DELETE FROM thumbnails WHERE n IN (
        SELECT records.n FROM sources JOIN records ON id = source WHERE sources.n = old.n
    );
    DELETE FROM picture_vectors WHERE n IN (
        SELECT records.n FROM sources JOIN records ON id = source WHERE sources.n = old.n
    );
END;
