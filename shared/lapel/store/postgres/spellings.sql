-- As in schema/spellings.sql.
CREATE TABLE spellings (
    tenant tenant,
    word label,
    n bigint,
    part label,
    PRIMARY KEY (tenant, word, n, part),
    FOREIGN KEY (tenant, n) REFERENCES records ON DELETE CASCADE
) WITH (autovacuum_vacuum_threshold = 0, autovacuum_vacuum_scale_factor = 0.001);
CREATE INDEX ON spellings (tenant, n);
ALTER TABLE spellings ALTER word SET STATISTICS 0;
