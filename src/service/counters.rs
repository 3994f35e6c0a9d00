//! Counts of what this node has committed since it started, for `/metrics`.

use prometheus_client::metrics::counter::Counter;
use prometheus_client::metrics::family::Family;
use prometheus_client::metrics::histogram::Histogram;

use crate::gate::{Event, EventType, Gate, Outcome, Status};

/// From ten seconds to three days.
const DECISION_SECONDS: [f64; 11] =
    [10.0, 30.0, 60.0, 120.0, 300.0, 900.0, 1800.0, 3600.0, 14_400.0, 86_400.0, 259_200.0];

type Labels = [(&'static str, String); 2];

/// Clones share their counts.
#[derive(Clone)]
pub struct Counters {
    /// By kind, and the state that was entered.
    pub transitions: Family<Labels, Counter>,
    /// By kind and verdict.
    pub time_to_decision: Family<Labels, Histogram>,
    /// Failures that may have acted all the same.
    pub doubtful_failures: Counter,
    /// Openings that `once` refused, by kind.
    pub duplicates: Family<[(&'static str, String); 1], Counter>,
    /// Calls of an MCP server's tools that needed no gate, by kind.
    pub passed_calls: Family<[(&'static str, String); 1], Counter>,
    /// Times that the admins were told of a `confirm` that did not recognise a success.
    pub unrecognised: Counter,
}

impl Default for Counters {
    fn default() -> Self {
        Self {
            transitions: Family::default(),
            time_to_decision: Family::new_with_constructor(|| Histogram::new(DECISION_SECONDS)),
            doubtful_failures: Counter::default(),
            duplicates: Family::default(),
            passed_calls: Family::default(),
            unrecognised: Counter::default(),
        }
    }
}

impl Counters {
    pub(super) fn count(&self, gate: &Gate, event: &Event) {
        self.unrecognised.inc_by((event.r#type == EventType::Unrecognised).into());
        let Some(state) = state_entered(gate, event) else { return };
        let labels = |name| [("kind", gate.kind.clone()), (name, state.to_string())];
        self.transitions.get_or_create(&labels("state")).inc();
        if state == Status::Failed && gate.state.outcome().is_some_and(Outcome::is_in_doubt) {
            self.doubtful_failures.inc();
        }

        // A rule decides at once or at a set time, which would only hide how long people take.
        let is_decision = matches!(state, Status::Approved | Status::Answered | Status::Rejected);
        if is_decision && (event.actor.is_person() || event.actor.is_agent()) {
            let waited = event.at.duration_since(gate.opened_at);
            self.time_to_decision.get_or_create(&labels("verdict")).observe(waited.as_secs_f64());
        }
    }
}

fn state_entered(gate: &Gate, event: &Event) -> Option<Status> {
    match event.r#type {
        EventType::Opened => Some(Status::Pending),
        EventType::Claimed => Some(Status::Running),
        // Withdrawn after approval, it becomes `not_run`.
        EventType::Withdrawn if gate.status() != Status::Withdrawn => None,
        // Every other state has the name of the event that leads to it.
        other => other.to_string().parse().ok(),
    }
}
