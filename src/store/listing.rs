//! Candidates for a list, newest first.
//!
//! Each query follows one index in id order, so a page by state, kind or requester costs the same
//! however many gates there are. Other filters read along that index until the page is full. The
//! service merges the queries that a viewer needs, and has the last word on each gate.

use jiff::Timestamp;

use super::set_aside::unless_set_aside;
use super::sql::{Sql, sql};
use super::{Batch, Found, Result, Store};
use crate::gate::{Actor, Gate, GateId, Status};

/// Fewer than the store has connections, so that long searches always leave one for a click.
pub(super) const MOST_AT_ONCE: usize = 3;

const TIMELINE_BYTES: &str =
    "(SELECT coalesce(sum(octet_length(events.document)), 0) FROM events WHERE events.gate_id = gates.id)";

/// A set of gates that has an index.
#[derive(Clone, Debug, PartialEq)]
pub enum Scope {
    All,
    OpenedBy(Actor),
    Kind(String),
    PendingOf(String),
    /// Gates that name this person, or are this agent's to answer.
    Naming(Actor),
    /// Gates that escalation or a rule has put to this entry of an approver list.
    PutTo(String),
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Stage {
    Any,
    Stored(Status),
    /// Gates that time has changed since they were stored, so that they may be in any state.
    DueBy(Timestamp),
    /// Gates whose undo is owed.
    Owing,
}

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
        for (column, prefix) in [("subject", &self.subject_prefix), (id, &self.id_prefix)] {
            if let Some(prefix) = prefix {
                select.push(" AND ").push(column).push(" BETWEEN ").bind(prefix);
                select.push(" AND ").bind(format!("{prefix}{}", char::MAX));
            }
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
            select.push(" AND opened_at < ").bind(until);
        }
        if let Some(before) = &self.before {
            select.push(" AND ").push(id).push(" < ").bind(before);
        }
        select.push(unless_set_aside!());
    }
}

impl Scope {
    /// Its name in the `audience` table.
    pub(super) fn name(&self) -> Option<String> {
        match self {
            Self::Naming(actor) => Some(actor.key()),
            Self::PutTo(entry) => Some(format!("list:{entry}")),
            Self::All | Self::OpenedBy(_) | Self::Kind(_) | Self::PendingOf(_) => None,
        }
    }

    /// Appends the condition that a row of `gates` is in it.
    pub(super) fn push_test(&self, select: &mut Sql) {
        match self {
            Self::All => select.push("TRUE"),
            Self::OpenedBy(actor) => select.push("requester = ").bind(actor.key()),
            Self::Kind(kind) => select.push("kind = ").bind(kind),
            Self::PendingOf(kind) => select.push("state = 'pending' AND kind = ").bind(kind),
            Self::Naming(_) | Self::PutTo(_) => select
                .push("EXISTS (SELECT 1 FROM audience WHERE gate_id = id AND audience.name = ")
                .bind(self.name())
                .push(")"),
        };
    }

    /// Those under which the `audience` table lists a gate.
    pub(super) fn naming(gate: &Gate) -> Vec<Self> {
        let by_facts = gate.named.iter().flat_map(|named| &named.people);
        let breaker = gate.emergency.iter().map(|emergency| &emergency.by);
        let people = gate.on_behalf_of.iter().chain(&gate.barred).chain(by_facts).chain(breaker).cloned();
        let steps = if gate.emergency.is_some() { &gate.escalations } else { gate.fired_steps() };
        let named = people.chain(gate.owner.as_deref().map(Actor::agent));
        let by_rules =
            gate.requirements.iter().filter(|need| need.rule.is_some()).flat_map(|need| &need.approvers);
        let put_to = by_rules.chain(steps.iter().flat_map(|step| &step.to)).cloned().map(Self::PutTo);
        named.map(Self::Naming).chain(put_to).collect()
    }
}

impl Store {
    pub async fn candidates(
        &self,
        scope: &Scope,
        stage: Stage,
        filter: &Filter,
        limit: usize,
    ) -> Result<Batch> {
        self.batch(&self.find(scope, stage, filter, limit).await?, limit).await
    }

    pub async fn find(
        &self,
        scope: &Scope,
        stage: Stage,
        filter: &Filter,
        limit: usize,
    ) -> Result<Vec<Found>> {
        let mut select = filter.select_found();
        select.push(" FROM ");
        // `id` is what gives the order: the audience's own copy where that table leads.
        let id = if scope.name().is_some() { "gate_id" } else { "id" };
        match (scope.name(), stage) {
            (Some(name), _) => {
                select.push("audience CROSS JOIN gates WHERE id = gate_id AND name = ").bind(name)
            }
            // Left alone, SQLite would walk every gate in id order to find the few that are due.
            (None, Stage::DueBy(_)) if !self.is_postgres() => {
                select.push("gates INDEXED BY gates_due WHERE TRUE")
            }
            (None, Stage::Owing) if !self.is_postgres() => {
                select.push("gates INDEXED BY gates_owing WHERE TRUE")
            }
            (None, _) => select.push("gates WHERE TRUE"),
        };
        if scope.name().is_none() {
            scope.push_test(select.push(" AND "));
        }
        match stage {
            Stage::Any => &mut select,
            // Spelt out, so that the indexes of pending gates apply.
            Stage::Stored(Status::Pending) => select.push(" AND state = 'pending'"),
            Stage::Stored(status) => select.push(" AND state = ").bind(status.to_string()),
            Stage::DueBy(now) => select.push(" AND due_at <= ").bind(now),
            Stage::Owing => select.push(" AND undo_state IS NOT NULL"),
        };

        filter.push_tests(&mut select, id);
        select.push(" ORDER BY ").push(id).push(" DESC LIMIT ").bind(limit);
        let _turn = self.listings.acquire().await;
        select.found(self).await
    }
}
