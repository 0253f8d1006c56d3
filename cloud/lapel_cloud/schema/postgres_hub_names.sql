ALTER TABLE hubs ADD COLUMN name label NOT NULL DEFAULT '', ADD COLUMN copy_of label;
UPDATE hubs SET name = 'Hub ' || substr(id, 1, 8);
