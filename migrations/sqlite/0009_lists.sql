-- Subjects often rise with time, so the newest come first. Who asked, and for what, is told without reading the gate.
CREATE INDEX gates_by_subject ON gates (subject DESC, id DESC, requester, kind) WHERE subject IS NOT NULL;

-- `audience` also lists a gate under the id and the name of each who decided it.
WITH RECURSIVE lines (gate_id, line, rest) AS (
    SELECT id, '', decided_by FROM gates WHERE decided_by IS NOT NULL
    UNION ALL
    SELECT gate_id, substr(rest, 1, instr(rest, char(10)) - 1), substr(rest, instr(rest, char(10)) + 1)
    FROM lines WHERE instr(rest, char(10)) > 0
)
INSERT OR IGNORE INTO audience (name, gate_id) SELECT 'decider:' || line, gate_id FROM lines WHERE line <> '';

-- An id begins with the time of opening, in ten digits of base 32. It has a later time if the clock had been set back.
ALTER TABLE gates ADD COLUMN has_late_id INTEGER NOT NULL DEFAULT 0;
UPDATE gates SET has_late_id = 1 WHERE opened_at < (
    SELECT sum((instr('0123456789ABCDEFGHJKMNPQRSTVWXYZ', substr(gates.id, 15 - digit.value, 1)) - 1) << (5 * digit.value))
    FROM json_each('[0, 1, 2, 3, 4, 5, 6, 7, 8, 9]') AS digit
);
CREATE INDEX gates_with_late_ids ON gates (id, opened_at) WHERE has_late_id = 1;
