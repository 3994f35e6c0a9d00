-- What an event's leaf holds besides the event. Events from before this migration have no `mac`.
ALTER TABLE events ADD COLUMN binding TEXT;
-- Present if the leaf has only a hash of the event's note, which this salts.
ALTER TABLE events ADD COLUMN veil TEXT;
-- Shows the sealer that signoff wrote the row.
ALTER TABLE events ADD COLUMN mac TEXT;
ALTER TABLE events ADD COLUMN leaf INTEGER;
CREATE INDEX unsealed ON events (id) WHERE leaf IS NULL;

-- The Merkle log. `hashes` is the leaf's own, and then that of each subtree which it completes.
-- `at` is the latest time of any event so far. `deleted_by` is the id of retention's event.
CREATE TABLE leaves (
    number     INTEGER PRIMARY KEY,
    event_id   INTEGER NOT NULL,
    gate_id    TEXT,
    source     TEXT,
    at         INTEGER NOT NULL,
    hashes     TEXT NOT NULL,
    deleted_by INTEGER
);

-- The latest checkpoint, and when one was last sent out.
CREATE TABLE checkpoint (
    single  INTEGER PRIMARY KEY CHECK (single = 1),
    note    TEXT NOT NULL,
    sent_at INTEGER NOT NULL
);

-- Each configuration that has been in force, with any credential masked, by the hash of that text.
CREATE TABLE configurations (
    digest TEXT PRIMARY KEY,
    text   TEXT NOT NULL
);

-- It has a row while this database is a backup whose gates are not safe to go on with. `signoff backup` makes
-- the table itself in a copy of an older schema.
CREATE TABLE IF NOT EXISTS backup_mark (
    single      INTEGER PRIMARY KEY CHECK (single = 1),
    taken_at    INTEGER,
    restored_at INTEGER
);
