-- The cloud has no vault, and knows neither the wearer's name nor what is private. So a turn that
-- entered there passes the gate when it arrives, and is then read for what core should hold.
CREATE TRIGGER turns_from_the_cloud_pass_the_gate AFTER INSERT ON records
WHEN json_extract(new.fields, '$.via_cloud')
BEGIN
    INSERT INTO jobs (stage, n) VALUES ('gate', new.n), ('local', new.n);
END;
