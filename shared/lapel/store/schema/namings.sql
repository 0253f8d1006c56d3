-- Which unnamed voice a turn is in: a `voice-N`, or `unknown` if the user has taken it from its
-- voice. The turn's speaker may differ: it stays `unknown` while the voice may be the wearer's, and
-- keeps its label when two voices turn out to be one.
ALTER TABLE turn_prints ADD COLUMN voice TEXT;
UPDATE turn_prints SET voice = (
    SELECT speaker FROM records WHERE records.n = turn_prints.n AND speaker GLOB 'voice-[0-9]*'
);
CREATE INDEX turn_prints_by_voice ON turn_prints (voice, seconds);

-- Each time that the user has said who spoke, so that it can be undone.
CREATE TABLE namings (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    at INTEGER NOT NULL,
    last_turn INTEGER NOT NULL  -- the highest `records.n` then: later turns may be named by it
);

-- The names are here and not in `namings`, so that they are erased with the turns.
CREATE TABLE named_turns (
    naming INTEGER NOT NULL REFERENCES namings ON DELETE CASCADE,
    n INTEGER NOT NULL REFERENCES records ON DELETE CASCADE,
    old_speaker TEXT NOT NULL,
    new_speaker TEXT NOT NULL,
    old_voice TEXT,
    was_lasting INTEGER NOT NULL,  -- its print did not expire
    PRIMARY KEY (naming, n)
) WITHOUT ROWID;
CREATE INDEX named_turns_by_turn ON named_turns (n);

ALTER TABLE wearer_prints ADD COLUMN naming INTEGER REFERENCES namings ON DELETE SET NULL;
