//! What a list asks of each gate, as SQL.

use jiff::Timestamp;

use super::set_aside::unless_set_aside;
use super::sql::{Sql, sql};
use crate::gate::{Actor, GateId};

const TIMELINE_BYTES: &str =
    "(SELECT coalesce(sum(octet_length(events.document)), 0) FROM events WHERE events.gate_id = gates.id)";

#[derive(Clone, Debug, Default)]
pub struct Filter {
    pub kind: Option<String>,
    /// Any of these. A name may be an agent's and a person's.
    pub requesters: Vec<Actor>,
    pub subject_prefix: Option<String>,
    /// An id or a name.
    pub decided_by: Option<String>,
    pub since: Option<Timestamp>,
    pub until: Option<Timestamp>,
    pub id_prefix: Option<String>,
    /// Only gates older than this one.
    pub before: Option<GateId>,
    /// Whether a gate's size counts its events too.
    pub weighs_timelines: bool,
}

impl Filter {
    /// The start of a query for ids and sizes.
    pub(super) fn select_found(&self) -> Sql {
        let mut select = sql!("SELECT id, octet_length(document) + CAST(");
        select.push(if self.weighs_timelines { TIMELINE_BYTES } else { "0" }).push(" AS BIGINT)");
        select
    }

    /// Appends its conditions to a `WHERE`. `id` is the column to compare ids in.
    pub(super) fn push_tests(&self, select: &mut Sql, id: &'static str) {
        if let Some(kind) = &self.kind {
            select.push(" AND kind = ").bind(kind);
        }
        if !self.requesters.is_empty() {
            let keys = self.requesters.iter().map(|actor| actor.key().into());
            select.push(" AND requester IN ").rows([keys]);
        }
        // Not the bare column, since a planner cannot tell when the index of subjects is the shorter way.
        for (column, prefix) in [("subject || ''", &self.subject_prefix), (id, &self.id_prefix)] {
            prefix.iter().for_each(|prefix| push_prefix(select, column, prefix));
        }
        if let Some(decider) = &self.decided_by {
            let line = format!("\n{decider}\n");
            select.push(" AND decided_by <> replace(decided_by, ").bind(line).push(", '')");
        }
        if let Some(since) = self.since {
            select.push(" AND ").push(id).push(" >= ").bind(&GateId::first_at(since));
            select.push(" AND opened_at >= ").bind(since);
        }
        if let Some(until) = self.until {
            // This only says where in the order of ids to start.
            let first = GateId::first_at(until);
            select.push(" AND ").push(id).push(" <= coalesce((SELECT max(late.id) FROM gates AS late");
            select.push(" WHERE late.has_late_id = 1 AND late.id >= ").bind(&first);
            select.push(" AND late.opened_at < ").bind(until).push("), ").bind(&first).push(")");
            select.push(" AND opened_at < ").bind(until);
        }
        if let Some(before) = &self.before {
            select.push(" AND ").push(id).push(" < ").bind(before);
        }
        select.push(unless_set_aside!());
    }
}

/// Appends the condition that `column` begins with `prefix`.
pub(super) fn push_prefix(select: &mut Sql, column: &'static str, prefix: &str) {
    select.push(" AND ").push(column).push(" BETWEEN ").bind(prefix);
    select.push(" AND ").bind(format!("{prefix}{}", char::MAX));
}
