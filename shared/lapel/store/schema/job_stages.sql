-- Every search and write asks for one stage's jobs, while all the turns of an import may be waiting
-- at another to be consolidated.
CREATE INDEX jobs_by_stage ON jobs (stage);
