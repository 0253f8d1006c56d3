-- As schema/ancestry.sql and schema/replica_ancestry.sql.
CREATE TABLE ancestry (
    tenant tenant,
    n bigint,
    revisions label NOT NULL,
    edits label NOT NULL,
    PRIMARY KEY (tenant, n),
    FOREIGN KEY (tenant, n) REFERENCES records ON DELETE CASCADE
);

INSERT INTO ancestry (tenant, n, revisions, edits)
SELECT tenant, n,
    concat_ws(' ', (
        SELECT string_agg(k || '-0', ' ' ORDER BY k DESC)
        FROM generate_series(greatest(version - 99, least(version, 2)), version) AS k
    ), (
        SELECT string_agg(k || '-' || left(hub, 12), ' ' ORDER BY hub, k DESC)
        FROM receipts, generate_series(greatest(receipts.version - 99, 2), receipts.version) AS k
        WHERE receipts.tenant = records.tenant AND receipts.id = records.id
    )),
    CASE WHEN author = 'user' AND version > 1 THEN version || '-0' ELSE '' END
FROM records
WHERE version > 1 OR (tenant, id) IN (SELECT tenant, id FROM receipts WHERE version > 1);
DROP TABLE receipts, mutes;

UPDATE changes SET seq = moved.seq FROM (
    SELECT tenant, id, row_number() OVER (PARTITION BY tenant ORDER BY n)
        + (SELECT max(seq) FROM changes WHERE changes.tenant = records.tenant) AS seq
    FROM records WHERE replaced_by IS NOT NULL
) AS moved
WHERE changes.tenant = moved.tenant AND changes.id = moved.id;
