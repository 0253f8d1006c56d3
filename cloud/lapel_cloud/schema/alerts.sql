-- What the webhook last knew of each hub's health, so that an idle replica is never opened.
CREATE TABLE vitals (
    hub TEXT PRIMARY KEY REFERENCES hubs ON DELETE CASCADE,
    backlog INTEGER NOT NULL,  -- seconds of audio
    backlog_before INTEGER NOT NULL,
    last_backup INTEGER
) WITHOUT ROWID;

-- The warnings that stand.
CREATE TABLE warnings (
    hub TEXT NOT NULL REFERENCES hubs ON DELETE CASCADE,
    trouble TEXT NOT NULL,
    PRIMARY KEY (hub, trouble)
) WITHOUT ROWID;

-- What the webhook's receiver has yet to take, in order.
CREATE TABLE notices (
    place INTEGER NOT NULL,
    id TEXT PRIMARY KEY,
    hub TEXT NOT NULL REFERENCES hubs ON DELETE CASCADE,
    body TEXT NOT NULL,
    attempts INTEGER NOT NULL DEFAULT 0,
    not_before INTEGER NOT NULL DEFAULT 0
) WITHOUT ROWID;
