ALTER TABLE hubs ADD COLUMN name TEXT NOT NULL DEFAULT '';
UPDATE hubs SET name = 'Hub ' || substr(id, 1, 8);

-- The hub from whose card this one was copied, until the owner confirms the copy.
-- It is no foreign key, since a backup and a move copy the rows in any order.
ALTER TABLE hubs ADD COLUMN copy_of TEXT;
