-- The revisions that each changed record has seen: see lapel/store/ancestry.py.
CREATE TABLE ancestry (
    n INTEGER PRIMARY KEY REFERENCES records ON DELETE CASCADE,
    revisions TEXT NOT NULL,
    edits TEXT NOT NULL
);

-- The migrations that follow turn version counters into revision ids. The cloud's version 5 becomes
-- `5-0` on both sides, and a hub's own version 5 becomes `5-HUB`.
CREATE TEMP TABLE steps_back AS
WITH RECURSIVE steps (back) AS (SELECT 0 UNION ALL SELECT back + 1 FROM steps WHERE back < 99)
SELECT back FROM steps;
