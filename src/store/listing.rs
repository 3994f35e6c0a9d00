//! Candidates for a list, newest first.
//!
//! A query follows one index in id order, so a page costs the same however many gates there are. A filter that
//! the index does not cover is tested along it until the page is full. The service merges the queries that a
//! viewer needs, and has the last word on each gate.

use jiff::Timestamp;

use super::filter::push_prefix;
use super::sql::{Sql, sql};
use super::{Batch, Filter, Found, Result, Store};
use crate::gate::{Actor, Gate, GateId, Status};

/// Fewer than the store has connections, so that long searches always leave one for the sweep.
pub(super) const MOST_AT_ONCE: usize = 3;

/// How many of a scope's latest gates are read, before turning to a filter's own index.
const RECENT: usize = 1000;

/// Counting further, to find the shorter of two indexes, would take longer than most lists do.
const MOST_COUNTED: usize = 200_000;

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
    /// By an id or a name.
    DecidedBy(String),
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

impl Scope {
    /// Its name in the `audience` table.
    pub(super) fn name(&self) -> Option<String> {
        match self {
            Self::Naming(actor) => Some(actor.key()),
            Self::PutTo(entry) => Some(format!("list:{entry}")),
            Self::DecidedBy(decider) => Some(format!("decider:{decider}")),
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
            Self::Naming(_) | Self::PutTo(_) | Self::DecidedBy(_) => select
                .push("EXISTS (SELECT 1 FROM audience WHERE gate_id = id AND audience.name = ")
                .bind(self.name())
                .push(")"),
        };
    }

    pub(super) fn deciding(gate: &Gate) -> Vec<Self> {
        let deciders = gate.state.decision().into_iter().flat_map(|decision| &decision.by);
        deciders.flat_map(|actor| [&actor.id, &actor.name]).cloned().map(Self::DecidedBy).collect()
    }

    /// Those under which the `audience` table lists a gate for who may see it.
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
        let _turn = self.listings.acquire().await;
        Listing { store: self, scope, stage, filter }.find(limit, RECENT).await
    }
}

#[derive(Clone, Copy)]
pub(super) struct Listing<'a> {
    pub store: &'a Store,
    pub scope: &'a Scope,
    pub stage: Stage,
    pub filter: &'a Filter,
}

/// The index that a query reads along.
#[derive(Clone, Copy)]
enum Lead<'a> {
    Scope(&'a Scope),
    /// Of the subjects with this prefix. It is not in id order, so all of those are read.
    Subjects(&'a str),
}

impl Listing<'_> {
    /// The scope's index is the quick way for a subject or a decider that many recent gates have, and the
    /// filter's own index for any other.
    pub(super) async fn find(self, limit: usize, recent: usize) -> Result<Vec<Found>> {
        let (usual, decided) =
            (Lead::Scope(self.scope), self.filter.decided_by.clone().map(Scope::DecidedBy));
        let subjects = self.filter.subject_prefix.as_deref().map(Lead::Subjects);
        let Some(own) = subjects.or(decided.as_ref().map(Lead::Scope)) else {
            return self.page(usual, None, limit).await;
        };
        let floor = self.nth_in_scope(recent).await?;
        let found = self.page(usual, floor.as_ref(), limit).await?;
        if floor.is_none() || found.len() == limit {
            return Ok(found);
        }
        let is_own_shorter = self.nth_in_scope(self.length_of(own).await?).await?.is_some();
        self.page(if is_own_shorter { own } else { usual }, None, limit).await
    }

    async fn page(self, lead: Lead<'_>, floor: Option<&GateId>, limit: usize) -> Result<Vec<Found>> {
        let mut select = self.filter.select_found();
        self.push_source(&mut select, lead, floor).push(" LIMIT ").bind(limit);
        select.found(self.store).await
    }

    /// The gate that has `newer` before it, whatever their subjects and deciders.
    async fn nth_in_scope(self, newer: usize) -> Result<Option<GateId>> {
        let filter = &Filter { subject_prefix: None, decided_by: None, ..self.filter.clone() };
        let mut select = sql!("SELECT id");
        Listing { filter, ..self }.push_source(&mut select, Lead::Scope(self.scope), None);
        select.push(" LIMIT 1 OFFSET ").bind(newer);
        select.first(self.store).await?.map(|row| row.get(0).map(GateId)).transpose()
    }

    async fn length_of(self, lead: Lead<'_>) -> Result<usize> {
        let mut count = sql!("SELECT count(*) FROM (SELECT 1 FROM ");
        match lead {
            Lead::Scope(scope) => drop(count.push("audience WHERE name = ").bind(scope.name())),
            Lead::Subjects(prefix) => {
                push_prefix(count.push("gates WHERE subject IS NOT NULL"), "subject", prefix)
            }
        }
        count.push(" LIMIT ").bind(MOST_COUNTED).push(") AS counted");
        count.one(self.store).await?.count(0)
    }

    /// Appends everything from `FROM` to `ORDER BY`.
    fn push_source<'s>(self, select: &'s mut Sql, lead: Lead, floor: Option<&GateId>) -> &'s mut Sql {
        let (name, index) = match (lead, self.stage) {
            (Lead::Subjects(_), _) => (None, " INDEXED BY gates_by_subject"),
            // Left alone, SQLite would walk every gate in id order to find the few that are due.
            (Lead::Scope(scope), Stage::DueBy(_)) => (scope.name(), " INDEXED BY gates_due"),
            (Lead::Scope(scope), Stage::Owing) => (scope.name(), " INDEXED BY gates_owing"),
            (Lead::Scope(scope), _) => (scope.name(), ""),
        };
        // `id` is what gives the order: the audience's own copy where that table leads.
        let id = if name.is_some() { "gate_id" } else { "id" };
        match &name {
            Some(name) => {
                select.push(" FROM audience CROSS JOIN gates WHERE id = gate_id AND name = ").bind(name)
            }
            None if self.store.is_postgres() => select.push(" FROM gates WHERE TRUE"),
            None => select.push(" FROM gates").push(index).push(" WHERE TRUE"),
        };
        if name.is_none() || name != self.scope.name() {
            self.scope.push_test(select.push(" AND "));
        }
        match self.stage {
            Stage::Any => &mut *select,
            // Spelt out, so that the indexes of pending gates apply.
            Stage::Stored(Status::Pending) => select.push(" AND state = 'pending'"),
            Stage::Stored(status) => select.push(" AND state = ").bind(status.to_string()),
            Stage::DueBy(now) => select.push(" AND due_at <= ").bind(now),
            Stage::Owing => select.push(" AND undo_state IS NOT NULL"),
        };
        self.filter.push_tests(select, id);
        if let Some(floor) = floor {
            select.push(" AND ").push(id).push(" >= ").bind(floor);
        }
        match lead {
            Lead::Scope(_) => select.push(" ORDER BY ").push(id).push(" DESC"),
            Lead::Subjects(prefix) => {
                push_prefix(select.push(" AND subject IS NOT NULL"), "subject", prefix);
                // By the bare column, PostgreSQL would read along the ids after all.
                select.push(" ORDER BY id || '' DESC")
            }
        }
    }
}
