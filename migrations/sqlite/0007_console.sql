-- Both are set while a gate is open or its outcome is unknown. Until its next write, a gate is a cohort of its own.
ALTER TABLE gates ADD COLUMN cohort TEXT;
ALTER TABLE gates ADD COLUMN deadline INTEGER;
UPDATE gates SET cohort = id, deadline = expires_at WHERE state IN ('pending', 'approved', 'running', 'unknown');
CREATE INDEX gates_by_cohort ON gates (cohort, deadline, id, due_at) WHERE cohort IS NOT NULL;

CREATE INDEX edits ON events (gate_id) WHERE type = 'edited';

-- Everything from here on is the search index, which can be made again from the gates.

-- `place` is a gate's date in milliseconds, followed by 20 bits that tell those of one millisecond apart.
CREATE TABLE search_places (
    place   INTEGER PRIMARY KEY,
    gate_id TEXT NOT NULL UNIQUE
);
-- Its rowid is a place.
CREATE VIRTUAL TABLE search_terms USING fts5(terms, content = '', contentless_delete = 1, detail = none, tokenize = 'ascii');
CREATE TRIGGER forget_terms AFTER DELETE ON search_places BEGIN
    DELETE FROM search_terms WHERE rowid = old.place;
END;

-- Gates that have changed since they were indexed.
CREATE TABLE search_backlog (
    gate_id TEXT PRIMARY KEY,
    version INTEGER NOT NULL
) WITHOUT ROWID;
INSERT INTO search_backlog SELECT id, version FROM gates;
CREATE TRIGGER index_new_gate AFTER INSERT ON gates BEGIN
    INSERT OR REPLACE INTO search_backlog VALUES (new.id, new.version);
END;
CREATE TRIGGER index_changed_gate AFTER UPDATE OF version ON gates BEGIN
    INSERT OR REPLACE INTO search_backlog VALUES (new.id, new.version);
END;
