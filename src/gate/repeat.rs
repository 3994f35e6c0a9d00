//! Telling that a gate asks for what an earlier one did.

use std::time::Duration;

use jiff::Timestamp;
use serde_json::json;

use super::action::Template;
use super::{Gate, GateId, Input, Json, Kind, State, Status, duration, sha256_hex};
use crate::seam::planted;

/// How long a gate that succeeded or was rejected makes its like a repeat.
pub const MEMORY: Duration = Duration::from_hours(24);

/// Stands for a rule's name in the requirement that `unless` adds.
pub const UNLESS: &str = "once";

#[derive(Clone, Debug)]
pub struct Once {
    pub key: Template,
    /// How long a success holds the key; `None` for ever.
    pub lasts: Option<Duration>,
    /// One of these people can allow a repeat.
    pub unless: Vec<String>,
}

/// The earlier gate, as it stood when this one opened.
#[derive(Clone, Debug, PartialEq)]
pub struct Repeat {
    /// `None` if retention has deleted it. A refusal also leaves out one that its reader may not see.
    pub of: Option<GateId>,
    pub state: Status,
    /// Why it was rejected.
    pub reason: Option<String>,
    /// Whether they share a `once` key, and not merely an input.
    pub by_key: bool,
}

impl Repeat {
    /// Whether nobody can yet say if the earlier action has happened.
    pub fn is_uncertain(&self) -> bool {
        matches!(self.state, Status::Running | Status::Failed | Status::Unknown)
            || self.state.is_undecided_ending()
    }

    pub(super) fn refusal(&self) -> String {
        let earlier = self.of.as_ref().map_or("an earlier gate", GateId::as_str);
        let advice = match self.state {
            Status::Succeeded => "It is done, so do not ask again.",
            Status::Failed | Status::Unknown => "An admin must first find out what became of that one.",
            _ => "Wait for that one.",
        };
        format!("This is a duplicate of {earlier}, which {}. {advice}", self.state.as_precedent())
    }
}

impl Status {
    /// A gate that ends so is a precedent only if it was restored from a backup.
    pub fn is_undecided_ending(self) -> bool {
        matches!(self, Self::Expired | Self::Withdrawn | Self::Superseded)
    }

    /// Completes "an earlier gate, which".
    pub fn as_precedent(self) -> String {
        match self {
            Self::Succeeded => "succeeded".to_owned(),
            Self::Rejected => "was rejected".to_owned(),
            Self::Failed => "failed, but may have acted".to_owned(),
            Self::Unknown => "has an unknown outcome".to_owned(),
            _ if self.is_undecided_ending() => {
                "may already have been done before a backup was restored".to_owned()
            }
            unsettled => format!("is {unsettled}"),
        }
    }
}

impl State {
    /// The last moment at which the gate stood, if it makes a later one like it a repeat. One that stands
    /// for now sorts after all others, and one that may be acting after those.
    fn stood_at(&self) -> Option<Timestamp> {
        match self {
            Self::Running { .. } => Some(Timestamp::MAX),
            Self::Done { outcome, .. } if outcome.is_in_doubt() && !planted!(DoubtFreesItsKey) => {
                Some(Timestamp::MAX)
            }
            Self::Pending(_) | Self::Approved { .. } => Some(duration::before(Timestamp::MAX, MEMORY)),
            Self::Done { outcome, .. } if self.status() == Status::Succeeded => Some(outcome.at),
            Self::Rejected { decision } => Some(decision.at),
            _ => None,
        }
    }
}

impl Gate {
    /// One from a backup that nobody has decided since may have been performed all the same.
    pub fn stood_at(&self) -> Option<Timestamp> {
        let doubted = self.restored_at.filter(|_| self.status().is_undecided_ending());
        doubted.map(|at| at.max(self.dated())).or(self.state.stood_at())
    }

    /// What makes a later gate with no key a repeat of this one. A target's own verdict of failure makes none.
    pub fn standing_input(&self) -> Option<&str> {
        let was_turned_down =
            self.state.outcome().is_some_and(|it| it.is_in_doubt() && !it.lacks_a_verdict());
        self.revision.input_hash.as_deref().filter(|_| self.stood_at().is_some() && !was_turned_down)
    }
}

/// Equal for gates of one kind that ask for the same, and where that matters for the same person.
pub(super) fn input_hash(gate: &Gate, kind: &Kind, input: &Input) -> String {
    let whose = kind.details_needed().filter_map(|detail| gate.requester_details.get(&detail.to_string()));
    let text = whose.fold(input.canonical().text().to_owned(), |text, detail| text + detail.text());
    hash(&kind.name, &text)
}

pub(super) fn key_hash(kind: &str, key: &Json) -> String {
    hash(kind, key.canonical().text())
}

fn hash(kind: &str, text: &str) -> String {
    sha256_hex(json!([kind, sha256_hex(text)]).to_string())
}
