-- Every account's replica. The SQLite files in ../schema say what each table is for.
-- Each table has a `tenant`, and each key and index begins with it.

CREATE DOMAIN tenant AS integer DEFAULT current_setting('lapel.tenant')::integer;
-- Compared and ordered by its bytes, as in SQLite.
CREATE DOMAIN label AS text COLLATE "C";

CREATE TABLE tenants (
    tenant integer PRIMARY KEY CHECK (tenant > 0),
    account label NOT NULL UNIQUE
);

CREATE TABLE meta (
    tenant tenant,
    key label,
    value text NOT NULL,
    PRIMARY KEY (tenant, key)
);

CREATE TABLE records (
    tenant tenant,
    n bigint,
    id label NOT NULL,
    kind label NOT NULL,
    event_type label,
    speaker label NOT NULL,
    at bigint NOT NULL,
    utc_offset bigint NOT NULL,
    private bigint NOT NULL,
    conversation label,
    ref label,
    valid_from bigint,
    valid_until bigint,
    replaced_by label,
    version bigint NOT NULL,
    redactions bigint NOT NULL,
    author label NOT NULL,
    scope label NOT NULL,
    fields label NOT NULL,
    text label NOT NULL,
    PRIMARY KEY (tenant, n),
    UNIQUE (tenant, id),
    CONSTRAINT "a replica holds no core, vault or private record"
        CHECK (private = 0 AND kind IN ('episodic', 'semantic', 'procedural', 'resource'))
) WITH (autovacuum_vacuum_threshold = 0, autovacuum_vacuum_scale_factor = 0.001);
CREATE INDEX ON records (tenant, at, n);
CREATE INDEX ON records (tenant, kind, at);
CREATE INDEX ON records (tenant, event_type, at) WHERE event_type IS NOT NULL;
CREATE INDEX ON records (tenant, conversation, at) WHERE conversation IS NOT NULL;
CREATE INDEX ON records (tenant, replaced_by) WHERE replaced_by IS NOT NULL;
-- The planner's samples would keep words after they were erased.
ALTER TABLE records ALTER text SET STATISTICS 0, ALTER fields SET STATISTICS 0,
    ALTER speaker SET STATISTICS 0, ALTER ref SET STATISTICS 0;

CREATE TABLE sources (
    tenant tenant,
    n bigint,
    position bigint,
    source label NOT NULL,
    span_start bigint NOT NULL,
    span_end bigint NOT NULL,
    role label NOT NULL,
    PRIMARY KEY (tenant, n, position),
    FOREIGN KEY (tenant, n) REFERENCES records ON DELETE CASCADE
);
CREATE INDEX ON sources (tenant, source);

-- Always empty here, since only private turns have echoes.
CREATE TABLE echoes (
    tenant tenant,
    id label,
    turn label,
    span_start bigint,
    span_end bigint NOT NULL,
    PRIMARY KEY (tenant, id, turn, span_start),
    FOREIGN KEY (tenant, id) REFERENCES records (tenant, id) ON DELETE CASCADE,
    FOREIGN KEY (tenant, turn) REFERENCES records (tenant, id) ON DELETE CASCADE
);
CREATE INDEX ON echoes (tenant, turn);

CREATE TABLE history (
    tenant tenant,
    n bigint,
    step bigint,
    operation label NOT NULL,
    at bigint NOT NULL,
    reason label NOT NULL,
    author label NOT NULL,
    source label,
    text_before label,
    PRIMARY KEY (tenant, n, step),
    FOREIGN KEY (tenant, n) REFERENCES records ON DELETE CASCADE
) WITH (autovacuum_vacuum_threshold = 0, autovacuum_vacuum_scale_factor = 0.001);
ALTER TABLE history ALTER text_before SET STATISTICS 0;

CREATE TABLE tombstones (
    tenant tenant,
    id label,
    PRIMARY KEY (tenant, id)
);

CREATE TABLE changes (
    tenant tenant,
    seq bigint,
    id label NOT NULL,
    origin label,
    PRIMARY KEY (tenant, seq),
    UNIQUE (tenant, id)
);

CREATE TABLE jobs (
    tenant tenant,
    stage label,
    n bigint,
    attempts bigint NOT NULL DEFAULT 0,
    not_before bigint NOT NULL DEFAULT 0,
    error label,
    PRIMARY KEY (tenant, n, stage),
    FOREIGN KEY (tenant, n) REFERENCES records ON DELETE CASCADE
);

-- The keyword index: where each term stands in each record, and how many terms each has.
CREATE TABLE postings (
    tenant tenant,
    term bigint,  -- a hash of the stem
    n bigint,
    places integer[] NOT NULL,
    PRIMARY KEY (tenant, term, n)
);
CREATE TABLE lengths (
    tenant tenant,
    n bigint,
    length integer NOT NULL,
    PRIMARY KEY (tenant, n)
);

-- It has no index for distance: candidates come from the sketches, as in SQLite.
CREATE TABLE vectors (
    tenant tenant,
    n bigint,
    vector halfvec NOT NULL,
    PRIMARY KEY (tenant, n),
    FOREIGN KEY (tenant, n) REFERENCES records ON DELETE CASCADE
);
ALTER TABLE vectors ALTER vector SET STATISTICS 0;

CREATE TABLE unembedded (
    tenant tenant,
    n bigint,
    PRIMARY KEY (tenant, n),
    FOREIGN KEY (tenant, n) REFERENCES records ON DELETE CASCADE
);

CREATE TABLE sketches (
    tenant tenant,
    seq bigint,
    n bigint NOT NULL,
    traits bytea NOT NULL,
    signs bytea,
    PRIMARY KEY (tenant, seq),
    UNIQUE (tenant, n)
);
ALTER TABLE sketches ALTER signs SET STATISTICS 0;

CREATE TABLE mentions (
    tenant tenant,
    entity label,
    part label,
    n bigint,
    predicate label NOT NULL,
    PRIMARY KEY (tenant, entity, part, n),
    FOREIGN KEY (tenant, n) REFERENCES records ON DELETE CASCADE
) WITH (autovacuum_vacuum_threshold = 0, autovacuum_vacuum_scale_factor = 0.001);
CREATE INDEX ON mentions (tenant, n);
CREATE INDEX ON mentions (tenant, entity, part, predicate, n);
ALTER TABLE mentions ALTER entity SET STATISTICS 0, ALTER predicate SET STATISTICS 0;

-- Each account counts on its own, under its lock, so numbers are dense and become visible in order.
-- None is used twice: no change or sketch is deleted, and an erased record keeps its sketch.
CREATE FUNCTION next_record() RETURNS bigint LANGUAGE plpgsql AS $$
DECLARE own integer = current_setting('lapel.tenant');
BEGIN
    RETURN coalesce((SELECT n FROM lapel_rows.sketches WHERE tenant = own ORDER BY n DESC LIMIT 1), 0) + 1;
END $$;
CREATE FUNCTION next_change() RETURNS bigint LANGUAGE plpgsql AS $$
DECLARE own integer = current_setting('lapel.tenant');
BEGIN
    RETURN coalesce((SELECT seq FROM lapel_rows.changes WHERE tenant = own ORDER BY seq DESC LIMIT 1), 0) + 1;
END $$;
CREATE FUNCTION next_sketch() RETURNS bigint LANGUAGE plpgsql AS $$
DECLARE own integer = current_setting('lapel.tenant');
BEGIN
    RETURN coalesce((SELECT seq FROM lapel_rows.sketches WHERE tenant = own ORDER BY seq DESC LIMIT 1), 0) + 1;
END $$;
ALTER TABLE records ALTER n SET DEFAULT next_record();
ALTER TABLE changes ALTER seq SET DEFAULT next_change();
ALTER TABLE sketches ALTER seq SET DEFAULT next_sketch();

-- Sync.

CREATE TABLE streams (
    tenant tenant,
    hub label,
    epoch label NOT NULL,
    sequence bigint NOT NULL,
    PRIMARY KEY (tenant, hub)
);

CREATE TABLE receipts (
    tenant tenant,
    id label,
    hub label,
    base bigint NOT NULL,
    version bigint NOT NULL,
    redactions bigint NOT NULL,
    became bigint,
    PRIMARY KEY (tenant, id, hub),
    FOREIGN KEY (tenant, id) REFERENCES records (tenant, id) ON DELETE CASCADE
);

CREATE TABLE withdrawals (
    tenant tenant,
    id label,
    hub label NOT NULL,
    PRIMARY KEY (tenant, id)
);

CREATE TABLE thumbnails (
    tenant tenant,
    n bigint,
    image bytea NOT NULL,
    PRIMARY KEY (tenant, n),
    FOREIGN KEY (tenant, n) REFERENCES records ON DELETE CASCADE
) WITH (autovacuum_vacuum_threshold = 0, autovacuum_vacuum_scale_factor = 0.001);
ALTER TABLE thumbnails ALTER image SET STATISTICS 0;

CREATE FUNCTION drop_thumbnail() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    DELETE FROM lapel_rows.thumbnails WHERE tenant = old.tenant AND n = old.n;
    RETURN NULL;
END $$;
CREATE TRIGGER thumbnails_go_with_their_words AFTER UPDATE ON records
FOR EACH ROW WHEN (new.redactions > old.redactions) EXECUTE FUNCTION drop_thumbnail();

CREATE TABLE stretches (
    tenant tenant,
    kind label,
    source label,
    since bigint,
    until bigint,
    reason label NOT NULL,
    hub label DEFAULT '',
    PRIMARY KEY (tenant, kind, source, until, since, hub)
);

CREATE TABLE mutes (
    tenant tenant,
    step bigint,
    id label NOT NULL,
    since bigint NOT NULL,
    until bigint NOT NULL,
    lifted bigint NOT NULL,
    PRIMARY KEY (tenant, step)
);

CREATE TABLE reports (
    tenant tenant,
    hub label,
    report label NOT NULL,
    PRIMARY KEY (tenant, hub)
);

CREATE TABLE parts (
    tenant tenant,
    hub label,
    tag label,
    place bigint,
    sealed bytea NOT NULL,
    PRIMARY KEY (tenant, hub, tag, place)
);

CREATE TABLE redaction_marks (
    tenant tenant,
    id label,
    marks label NOT NULL,
    PRIMARY KEY (tenant, id),
    FOREIGN KEY (tenant, id) REFERENCES records (tenant, id) ON DELETE CASCADE
);

-- Refinement.

CREATE TABLE refinement_tasks (
    tenant tenant,
    task label,
    seq bigint NOT NULL DEFAULT 0,
    holder label,
    held_until bigint NOT NULL DEFAULT 0,
    error label,
    PRIMARY KEY (tenant, task)
);

CREATE TABLE makers (
    tenant tenant,
    id label,
    hub label NOT NULL,
    PRIMARY KEY (tenant, id),
    FOREIGN KEY (tenant, id) REFERENCES records (tenant, id) ON DELETE CASCADE
);
CREATE INDEX ON makers (tenant, hub);

CREATE TABLE merges (
    tenant tenant,
    twin label,
    roles label NOT NULL,
    survivor label NOT NULL,
    turn label NOT NULL,
    redactions bigint NOT NULL,
    PRIMARY KEY (tenant, twin),
    FOREIGN KEY (tenant, twin) REFERENCES records (tenant, id) ON DELETE CASCADE
);
CREATE INDEX ON merges (tenant, survivor);

CREATE TABLE citations (
    tenant tenant,
    id label,
    turn label,
    span_start bigint,
    span_end bigint,
    span_digest label NOT NULL,
    turn_digest label NOT NULL,
    redactions bigint NOT NULL,
    PRIMARY KEY (tenant, id, turn, span_start, span_end),
    FOREIGN KEY (tenant, id) REFERENCES records (tenant, id) ON DELETE CASCADE
);
CREATE INDEX ON citations (tenant, turn);

-- Agents' scopes.

CREATE INDEX ON records (tenant, scope, at) WHERE scope != '';

CREATE TABLE annotations (
    tenant tenant,
    id label,
    batch label NOT NULL,
    metadata label NOT NULL,
    PRIMARY KEY (tenant, id),
    FOREIGN KEY (tenant, id) REFERENCES records (tenant, id) ON DELETE CASCADE
) WITH (autovacuum_vacuum_threshold = 0, autovacuum_vacuum_scale_factor = 0.001);
CREATE INDEX ON annotations (tenant, batch);
ALTER TABLE annotations ALTER metadata SET STATISTICS 0;

-- Lists.

CREATE INDEX ON records (tenant, at, n)
WHERE event_type = 'commitment' AND substr(fields, length(fields) - 11) != '"done":true}';
CREATE INDEX ON records (tenant, fields) WHERE event_type = 'commitment';

CREATE TABLE listings (
    tenant tenant,
    listing label,
    heading label,
    entry label,
    at bigint,
    n bigint,
    PRIMARY KEY (tenant, listing, heading, entry, at, n),
    FOREIGN KEY (tenant, n) REFERENCES records ON DELETE CASCADE
) WITH (autovacuum_vacuum_threshold = 0, autovacuum_vacuum_scale_factor = 0.001);
CREATE INDEX ON listings (tenant, n);
ALTER TABLE listings ALTER heading SET STATISTICS 0, ALTER entry SET STATISTICS 0;
