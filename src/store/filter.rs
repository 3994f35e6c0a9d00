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

    pub(super) fn ids(&self) -> Ids {
        let from = self.since.map(|since| GateId::first_at(since).0).max(self.id_prefix.clone());
        let below = self.id_prefix.as_deref().map(after_all_with).into_iter();
        Ids { from, below: below.chain(self.before.clone().map(|id| id.0)).min() }
    }

    /// Appends its conditions to a `WHERE`, but for those on [ids](Self::ids).
    pub(super) fn push_tests(&self, select: &mut Sql) {
        if let Some(kind) = &self.kind {
            select.push(" AND kind = ").bind(kind);
        }
        if !self.requesters.is_empty() {
            push_requesters(select, &self.requesters);
        }
        if let Some(prefix) = &self.subject_prefix {
            // Not the bare column, since a planner cannot tell when the index of subjects is the shorter way.
            push_prefix(select, "subject || ''", prefix);
        }
        if let Some(decider) = &self.decided_by {
            let line = format!("\n{decider}\n");
            select.push(" AND decided_by <> replace(decided_by, ").bind(line).push(", '')");
        }
        if let Some(since) = self.since {
            select.push(" AND opened_at >= ").bind(since);
        }
        if let Some(until) = self.until {
            select.push(" AND opened_at < ").bind(until);
        }
        select.push(unless_set_aside!());
    }
}

/// One bound at each end, since SQLite seeks by the first that it is given, and not by the nearest.
#[derive(Clone)]
pub(super) struct Ids {
    pub from: Option<String>,
    pub below: Option<String>,
}

impl Ids {
    /// `id` is the column to compare them in.
    pub fn push_tests(&self, select: &mut Sql, id: &'static str) {
        for (test, bound) in [(" >= ", &self.from), (" < ", &self.below)] {
            if let Some(bound) = bound {
                select.push(" AND ").push(id).push(test).bind(bound);
            }
        }
    }
}

pub(super) fn after_all_with(prefix: &str) -> String {
    format!("{prefix}{}", char::MAX)
}

pub(super) fn push_prefix(select: &mut Sql, column: &'static str, prefix: &str) {
    select
        .push(" AND ")
        .push(column)
        .push(" BETWEEN ")
        .bind(prefix)
        .push(" AND ")
        .bind(after_all_with(prefix));
}

pub(super) fn push_requesters(select: &mut Sql, requesters: &[Actor]) {
    select.push(" AND requester IN ").rows([requesters.iter().map(|actor| actor.key().into())]);
}
