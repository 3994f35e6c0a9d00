-- When a gate was approved, for as long as it waits for its turn.
ALTER TABLE gates ADD COLUMN queued_at BIGINT;
CREATE INDEX gates_queued ON gates (kind, queued_at, id) WHERE queued_at IS NOT NULL;

-- Within a lane, each of a requester's jobs comes one turn after their last.
ALTER TABLE jobs ADD COLUMN requester TEXT COLLATE "C" NOT NULL DEFAULT '';
ALTER TABLE jobs ADD COLUMN turn BIGINT NOT NULL DEFAULT 0;
DROP INDEX jobs_in_order;
DROP INDEX jobs_by_lane;
CREATE INDEX jobs_in_order ON jobs (carrier, priority, turn, id);
CREATE INDEX jobs_by_lane ON jobs (lane, priority, turn, id);
CREATE INDEX jobs_by_requester ON jobs (lane, priority, requester, turn);

-- The gates that one message is to list. `digest` is the gate_id of that message's job.
CREATE TABLE digested (
    digest  TEXT COLLATE "C" NOT NULL,
    gate_id TEXT COLLATE "C" NOT NULL,
    PRIMARY KEY (digest, gate_id)
);

-- Triggers that may have arrived, and are not resolved yet. From `quiet_at` on, none is still on its way.
-- `subject` is a gate's id, or a bulletin's.
CREATE TABLE pages (
    subject  TEXT COLLATE "C" NOT NULL,
    notifier TEXT COLLATE "C" NOT NULL,
    quiet_at BIGINT NOT NULL,
    PRIMARY KEY (subject, notifier)
);

-- Alerts that were told together share a bulletin, which is closed once all of them have ended.
CREATE TABLE alerts (
    cause     TEXT COLLATE "C" NOT NULL,
    subject   TEXT COLLATE "C" NOT NULL,
    detail    TEXT NOT NULL,
    raised_at BIGINT NOT NULL,
    ended_at  BIGINT,
    bulletin  TEXT COLLATE "C",
    told_at   BIGINT,
    closed_at BIGINT
);
CREATE UNIQUE INDEX alerts_open ON alerts (subject, cause) WHERE ended_at IS NULL;
CREATE INDEX alerts_by_bulletin ON alerts (bulletin);
INSERT INTO alerts (cause, subject, detail, raised_at)
SELECT 'unknown_outcome', id, kind || ': It may or may not have happened.', decided_at FROM gates WHERE state = 'unknown';

CREATE TABLE absences (
    person  TEXT COLLATE "C" PRIMARY KEY,
    name    TEXT NOT NULL,
    back_at BIGINT NOT NULL
);
