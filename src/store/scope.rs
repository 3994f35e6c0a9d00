//! The sets of gates that a list may be drawn from.

use jiff::Timestamp;

use super::sql::Sql;
use crate::gate::{Actor, Gate, Status};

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

impl Stage {
    /// Appends its condition to a `WHERE`.
    pub(super) fn push_test(self, select: &mut Sql) {
        match self {
            Self::Any => select,
            // Spelt out, so that the indexes of pending gates apply.
            Self::Stored(Status::Pending) => select.push(" AND state = 'pending'"),
            Self::Stored(status) => select.push(" AND state = ").bind(status.to_string()),
            Self::DueBy(now) => select.push(" AND due_at <= ").bind(now),
            Self::Owing => select.push(" AND undo_state IS NOT NULL"),
        };
    }
}
