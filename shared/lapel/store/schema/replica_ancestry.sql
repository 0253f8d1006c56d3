-- The receipts say which of each hub's versions have come, in case one comes again.
INSERT INTO ancestry (n, revisions, edits)
SELECT n,
    (
        SELECT group_concat((records.version - back) || '-0', ' ')
        FROM steps_back WHERE records.version - back > 1 OR back = 0
    ) || (
        SELECT coalesce(group_concat(' ' || (version - back) || '-' || substr(hub, 1, 12), ''), '')
        FROM receipts, steps_back WHERE receipts.id = records.id AND version - back > 1
    ),
    iif(author = 'user' AND version > 1, version || '-0', '')
FROM records WHERE version > 1 OR id IN (SELECT id FROM receipts WHERE version > 1);
DROP TABLE steps_back;
DROP TABLE receipts;
DROP TABLE mutes;  -- `stretches` has what they came to

-- Which fact replaced which did not sync before this version.
INSERT OR REPLACE INTO changes (id, origin)
SELECT id, origin FROM records JOIN changes USING (id) WHERE replaced_by IS NOT NULL;
