INSERT INTO ancestry (n, revisions, edits)
SELECT n, trim(unsent || ' ' || agreed), iif(by_user AND unsent != '', version || '-' || hub, '')
FROM (
    SELECT n, records.version, hub,
        (
            SELECT coalesce(group_concat((records.version - back) || '-' || hub, ' '), '')
            FROM steps_back WHERE records.version - back > max(coalesce(own_version, 1), 1)
        ) AS unsent,
        (
            SELECT coalesce(group_concat((synced.version - back) || '-0', ' '), '')
            FROM steps_back WHERE synced.version - back > 1
        ) AS agreed,
        EXISTS (
            SELECT 1 FROM history
            WHERE n = records.n AND step > coalesce(synced.step, 0) AND author = 'user'
        ) AS by_user
    FROM records LEFT JOIN synced USING (id), (
        SELECT coalesce(
            (SELECT substr(value ->> 'hub', 1, 12) FROM meta WHERE key = 'pairing'),
            lower(hex(randomblob(6)))
        ) AS hub LIMIT 1
    )
    WHERE records.version > 1 OR synced.version > 1
)
WHERE unsent != '' OR agreed != '';
DROP TABLE steps_back;

ALTER TABLE synced DROP COLUMN step;
ALTER TABLE synced RENAME COLUMN version TO stored;  -- the cloud has acknowledged the record

-- Which fact replaced which did not sync before this version.
INSERT OR IGNORE INTO changes (id)
SELECT id FROM records JOIN synced USING (id) WHERE replaced_by IS NOT NULL AND NOT private;

-- Muted ranges now sync as a set: see lapel/sync/mutes.py.
DROP TABLE obeyed_mutes;
UPDATE meta SET value = json_remove(value, '$.last_mute') WHERE key = 'sync_progress';
