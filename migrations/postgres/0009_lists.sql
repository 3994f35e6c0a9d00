-- Subjects often rise with time, so the newest come first. Who asked, and for what, is told without reading the gate.
CREATE INDEX gates_by_subject ON gates (subject DESC, id DESC, requester, kind) WHERE subject IS NOT NULL;

-- `audience` also lists a gate under the id and the name of each who decided it.
INSERT INTO audience (name, gate_id)
SELECT 'decider:' || line, id FROM gates, unnest(string_to_array(decided_by, E'\n')) AS line WHERE line <> ''
ON CONFLICT DO NOTHING;

-- An id begins with the time of opening, in ten digits of base 32. It has a later time if the clock had been set back.
ALTER TABLE gates ADD COLUMN has_late_id BIGINT NOT NULL DEFAULT 0;
UPDATE gates SET has_late_id = 1 WHERE opened_at < (
    SELECT sum(CAST(strpos('0123456789ABCDEFGHJKMNPQRSTVWXYZ', substr(id, 15 - digit, 1)) - 1 AS BIGINT) << (5 * digit))
    FROM generate_series(0, 9) AS digit
);
CREATE INDEX gates_with_late_ids ON gates (id, opened_at) WHERE has_late_id = 1;
