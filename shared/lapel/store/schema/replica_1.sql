-- A replica has no vault, and refuses whatever must stay on the hub.

CREATE TRIGGER only_synced_records_arrive BEFORE INSERT ON records
WHEN new.private OR new.kind NOT IN ('episodic', 'semantic', 'procedural', 'resource')
BEGIN
    SELECT raise(ABORT, 'a replica holds no core, vault or private record');
END;

CREATE TRIGGER only_synced_records_stay BEFORE UPDATE ON records
WHEN new.private OR new.kind NOT IN ('episodic', 'semantic', 'procedural', 'resource')
BEGIN
    SELECT raise(ABORT, 'a replica holds no core, vault or private record');
END;
