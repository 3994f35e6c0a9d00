//! The columns beside a gate's document, which repeat what indexes and lists need of it.

use std::time::Duration;

use super::document;
use super::sql::Value;
use crate::gate::{Actor, Gate, GateId, Status, duration};

pub type Column = (&'static str, Value);

/// `key` is an idempotency key, and the hash of its request.
pub fn fixed(gate: &Gate, key: Option<(&str, &str)>) -> [Column; 9] {
    let (key, request_hash) = key.unzip();
    let has_late_id = gate.id >= GateId::first_at(duration::after(gate.opened_at, Duration::from_millis(1)));
    [
        ("id", (&gate.id).into()),
        ("kind", (&gate.kind).into()),
        ("requester", gate.requester.key().into()),
        ("subject", gate.subject.as_deref().into()),
        ("performer", gate.performer.to_string().into()),
        ("opened_at", gate.opened_at.into()),
        ("has_late_id", has_late_id.into()),
        ("idempotency_key", key.into()),
        ("request_hash", request_hash.into()),
    ]
}

pub fn changing(gate: &Gate) -> [Column; 19] {
    let cohort = gate.cohort();
    let decision = gate.state.decision();
    let decider = decision.and_then(|decision| decision.by.first());
    let stood_at = gate.stood_at();
    let holds_its_key = stood_at.is_some() && gate.status() != Status::Rejected;
    [
        ("version", gate.version.into()),
        ("state", gate.status().to_string().into()),
        ("due_at", gate.due_at().into()),
        ("held_by", gate.held_by().map(|owner| Actor::agent(owner).key()).into()),
        ("verdict", decision.map(|decision| decision.verdict.to_string()).into()),
        ("decided_at", decision.map(|decision| decision.at).into()),
        ("decided_by", deciders_of(gate).into()),
        ("decider_type", decider.map(|decider| decider.r#type.to_string()).into()),
        ("work_at", gate.work_at().into()),
        ("once_key", gate.once_key.as_deref().filter(|_| holds_its_key).into()),
        ("input_hash", gate.standing_input().into()),
        ("stood_at", stood_at.into()),
        ("undo_key", gate.undo.as_ref().and_then(|undo| undo.live_key()).into()),
        ("undo_state", gate.owed_undo().map(|undo| undo.state().to_string()).into()),
        ("expires_at", gate.expires_at.into()),
        ("queued_at", decision.filter(|_| gate.is_queued()).map(|decision| decision.at).into()),
        ("cohort", cohort.as_deref().into()),
        ("deadline", cohort.is_some().then(|| gate.deadline()).into()),
        ("format", document::FORMAT.into()),
    ]
}

/// Each id and name on a line of its own, so that a filter can look for a whole one.
pub fn deciders_of(gate: &Gate) -> Option<String> {
    Some(gate.state.decision()?.by.iter().map(|actor| format!("\n{}\n{}\n", actor.id, actor.name)).collect())
}
