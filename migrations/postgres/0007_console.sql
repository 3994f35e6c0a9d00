-- Both are set while a gate is open or its outcome is unknown. Until its next write, a gate is a cohort of its own.
ALTER TABLE gates ADD COLUMN cohort TEXT COLLATE "C";
ALTER TABLE gates ADD COLUMN deadline BIGINT;
UPDATE gates SET cohort = id, deadline = expires_at WHERE state IN ('pending', 'approved', 'running', 'unknown');
CREATE INDEX gates_by_cohort ON gates (cohort, deadline, id, due_at) WHERE cohort IS NOT NULL;

CREATE INDEX edits ON events (gate_id) WHERE type = 'edited';

-- Everything from here on is the search index, which can be made again from the gates.

-- `place` is a gate's date in milliseconds, followed by 20 bits that tell those of one millisecond apart.
CREATE TABLE search_places (
    place   BIGINT PRIMARY KEY,
    gate_id TEXT COLLATE "C" NOT NULL UNIQUE,
    terms   TSVECTOR NOT NULL
);
-- Every search reads the whole list of pending entries, so it is kept short.
CREATE INDEX search_terms ON search_places USING gin (terms) WITH (gin_pending_list_limit = 512);

-- Gates that have changed since they were indexed.
CREATE TABLE search_backlog (
    gate_id TEXT COLLATE "C" PRIMARY KEY,
    version BIGINT NOT NULL
);
INSERT INTO search_backlog SELECT id, version FROM gates;
CREATE FUNCTION index_gate() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN
    INSERT INTO search_backlog VALUES (new.id, new.version)
    ON CONFLICT (gate_id) DO UPDATE SET version = excluded.version;
    RETURN NULL;
END $$;
CREATE TRIGGER index_gate AFTER INSERT OR UPDATE OF version ON gates FOR EACH ROW EXECUTE FUNCTION index_gate();
