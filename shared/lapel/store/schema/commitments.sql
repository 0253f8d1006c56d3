-- `done` is the last of a commitment's fields. `Selection` repeats this condition word for word.
CREATE INDEX open_commitments ON records (event_type, at)
WHERE event_type = 'commitment' AND substr(fields, length(fields) - 11) != '"done":true}';
CREATE INDEX commitments_by_due ON records (event_type, fields) WHERE event_type = 'commitment';
