-- Times are milliseconds since 1970.

-- `document` is the gate. The other columns are copies of its fields, for indexes and filters.
CREATE TABLE gates (
    id              TEXT PRIMARY KEY,
    version         INTEGER NOT NULL,
    kind            TEXT NOT NULL,
    requester       TEXT NOT NULL,
    subject         TEXT,
    performer       TEXT NOT NULL,
    state           TEXT NOT NULL,
    opened_at       INTEGER NOT NULL,
    expires_at      INTEGER NOT NULL,
    due_at          INTEGER,
    held_by         TEXT,
    verdict         TEXT,
    decided_at      INTEGER,
    decided_by      TEXT,
    decider_type    TEXT,
    idempotency_key TEXT,
    request_hash    TEXT,
    document        TEXT NOT NULL
);
CREATE INDEX gates_by_state ON gates (state, id);
CREATE INDEX gates_by_kind ON gates (kind, id);
CREATE INDEX gates_by_requester ON gates (requester, id);
CREATE INDEX pending_by_kind ON gates (kind, id) WHERE state = 'pending';
CREATE INDEX pending_by_requester ON gates (requester, id) WHERE state = 'pending';
CREATE INDEX pending_by_subject ON gates (requester, kind, subject) WHERE state = 'pending' AND subject IS NOT NULL;
CREATE INDEX gates_due ON gates (due_at) WHERE due_at IS NOT NULL;
CREATE INDEX gates_held ON gates (held_by) WHERE held_by IS NOT NULL;
CREATE UNIQUE INDEX gates_by_key ON gates (requester, idempotency_key) WHERE idempotency_key IS NOT NULL;

-- Who may have to do with a gate, besides its requester and its kind's approvers.
CREATE TABLE audience (
    name    TEXT NOT NULL,
    gate_id TEXT NOT NULL,
    PRIMARY KEY (name, gate_id)
);
CREATE INDEX audience_by_gate ON audience (gate_id);

CREATE TABLE attachments (
    gate_id TEXT NOT NULL,
    name    TEXT NOT NULL,
    content TEXT NOT NULL,
    PRIMARY KEY (gate_id, name)
);

-- Without a gate_id: a change to tokens, TTLs or the configuration.
CREATE TABLE events (
    id       INTEGER PRIMARY KEY,
    gate_id  TEXT,
    type     TEXT NOT NULL,
    at       INTEGER NOT NULL,
    document TEXT NOT NULL
);
CREATE INDEX events_by_gate ON events (gate_id, id);
CREATE INDEX failed_deliveries ON events (id) WHERE type = 'delivery_failed';

-- The outbox. While a node holds a job, ready_at is the end of its lease.
-- An id is never used again, so a job that ends late cannot be taken for a newer one.
CREATE TABLE jobs (
    id         INTEGER PRIMARY KEY AUTOINCREMENT,
    gate_id    TEXT NOT NULL,
    task       TEXT NOT NULL,
    lane       TEXT NOT NULL,
    priority   INTEGER NOT NULL,
    queued_at  INTEGER NOT NULL,
    ready_at   INTEGER NOT NULL,
    generation INTEGER NOT NULL DEFAULT 0,
    failures   INTEGER NOT NULL DEFAULT 0,
    held_by    TEXT,
    error      TEXT,
    UNIQUE (gate_id, task)
);
CREATE INDEX jobs_in_order ON jobs (priority, id);
CREATE INDEX jobs_by_lane ON jobs (lane, priority, id);
CREATE INDEX jobs_held ON jobs (lane) WHERE held_by IS NOT NULL;

-- Lanes whose jobs go one at a time: each webhook receiver, and what Slack has lately limited.
CREATE TABLE slow_lanes (
    lane         TEXT PRIMARY KEY,
    paused_until INTEGER NOT NULL
);

-- Gates that a rule let through, counted against its limit.
CREATE TABLE releases (
    rule TEXT NOT NULL,
    at   INTEGER NOT NULL
);
CREATE INDEX releases_by_rule ON releases (rule, at);

-- People's rejections, which hold back rules. They outlive their gates.
CREATE TABLE rejections (
    requester TEXT NOT NULL,
    kind      TEXT NOT NULL,
    subject   TEXT,
    at        INTEGER NOT NULL
);
CREATE INDEX rejections_by_requester ON rejections (requester, kind, at);
CREATE INDEX rejections_by_subject ON rejections (subject) WHERE subject IS NOT NULL;

CREATE TABLE tokens (
    id         TEXT PRIMARY KEY,
    hash       TEXT NOT NULL UNIQUE,
    purpose    TEXT NOT NULL,
    holder     TEXT NOT NULL,
    -- The API token behind a sign-in link or a console session.
    made_with  TEXT,
    created_at INTEGER NOT NULL,
    expires_at INTEGER,
    revoked_at INTEGER
);

-- Admins' run-time settings.
CREATE TABLE ttls (
    kind         TEXT PRIMARY KEY,
    milliseconds INTEGER NOT NULL
);

CREATE TABLE subscriptions (
    id             TEXT PRIMARY KEY,
    holder         TEXT NOT NULL,
    subject_prefix TEXT NOT NULL,
    url            TEXT,
    secret         TEXT,
    created_at     INTEGER NOT NULL,
    -- For a stream: when it will have gone too long without a reader.
    live_until     INTEGER,
    ended          TEXT,
    last_number    INTEGER NOT NULL DEFAULT 0
);
CREATE INDEX subscriptions_by_holder ON subscriptions (holder);

-- What streams are read from.
CREATE TABLE notices (
    subscription_id TEXT NOT NULL,
    number          INTEGER NOT NULL,
    at              INTEGER NOT NULL,
    document        TEXT NOT NULL,
    PRIMARY KEY (subscription_id, number)
);
