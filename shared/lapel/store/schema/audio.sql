-- The speech behind turns, while `hearing.keep_audio_days` keeps it. It never leaves the hub.

CREATE TABLE audio (
    n INTEGER PRIMARY KEY REFERENCES records ON DELETE CASCADE,
    stored INTEGER NOT NULL,
    seconds REAL NOT NULL,
    opus BLOB NOT NULL  -- an Ogg file
);
CREATE INDEX audio_by_age ON audio (stored);

-- Forgetting a vault entry leaves its turns as they are, but their audio still says the value.
-- A turn with no mask left was unmasked, and keeps its audio.
CREATE TRIGGER audio_goes_with_its_secrets BEFORE DELETE ON records WHEN old.kind = 'vault'
BEGIN
    DELETE FROM audio WHERE n IN (
        SELECT records.n FROM sources JOIN records ON id = source
        WHERE sources.n = old.n AND instr(text, '[vault: ')
        UNION SELECT n FROM masks WHERE entry = old.id
    );
END;
