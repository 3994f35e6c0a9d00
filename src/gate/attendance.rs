//! Who is there to decide a pending gate.

use jiff::Timestamp;

use super::{Actor, Gate};

/// What a roster last answered, as far as one gate has been told.
#[derive(Clone, Debug, PartialEq)]
pub struct OnCall {
    pub roster: String,
    /// In order, and as entries of an approver list.
    pub people: Vec<String>,
    /// `None` if it gave no answer.
    pub asked_at: Option<Timestamp>,
}

/// The people whom a trusted fact named when the gate opened.
#[derive(Clone, Debug, PartialEq)]
pub struct Named {
    pub fact: String,
    pub people: Vec<Actor>,
}

/// What had to be looked up about the people whom a gate asks.
#[derive(Clone, Debug, Default)]
pub struct Attendance {
    /// Each roster that the gate asks, or will.
    pub on_call: Vec<OnCall>,
    /// How many of its steps must have fired for enough people to be there.
    pub steps_needed: usize,
    /// Too few are known to be there just now, so silence is no consent.
    pub is_thin: bool,
}

impl OnCall {
    /// Nodes ask at different moments, and an older answer must not undo a newer one.
    pub(super) fn is_news_after(&self, known: &[Self]) -> bool {
        let known = known.iter().find(|known| known.roster == self.roster);
        known.is_none_or(|known| self.asked_at > known.asked_at && self.people != known.people)
    }
}

impl Attendance {
    /// Whether the gate would change for it.
    pub fn bears_on(&self, gate: &Gate) -> bool {
        gate.state.waiting().is_some_and(|waiting| {
            self.on_call.iter().any(|answer| answer.is_news_after(&waiting.on_call))
                || (self.steps_needed > gate.escalated && gate.next_escalation().is_some())
                || (self.is_thin && waiting.window.is_some())
        })
    }
}
