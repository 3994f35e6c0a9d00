//! The states of a gate. Each variant holds only what is true in it, and no edge leads back.

use std::fmt;
use std::str::FromStr;
use std::time::Duration;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::{Actor, Answers, Confirm, GateId, InputChange, Json, Object, OnCall, Proof, Reason, Via};

#[derive(Clone, Debug, PartialEq)]
pub enum State {
    Pending(Waiting),
    /// A question got its answers, or a yes.
    Answered {
        decision: Decision,
        answers: Option<Answers>,
    },
    Rejected {
        decision: Decision,
    },
    Expired,
    Withdrawn {
        by: Actor,
        reason: Option<String>,
        at: Timestamp,
    },
    Superseded {
        by: GateId,
        at: Timestamp,
    },
    Approved {
        decision: Decision,
        start_by: Timestamp,
    },
    Running {
        decision: Decision,
        claim: Claim,
    },
    /// `claim` stays for as long as its holder may still report.
    Done {
        decision: Decision,
        outcome: Outcome,
        claim: Option<Claim>,
    },
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Waiting {
    pub parked_by: Option<Actor>,
    /// Until then the gate is its owner's, and people have not been asked.
    pub owned_until: Option<Timestamp>,
    pub window: Option<Window>,
    /// A rule that has come since, and would stop the action at its claim.
    pub refusal: Option<Reason>,
    /// Who has been asked, with the configuration's groups spelt out, to tell who is new after a reload.
    pub asked: Option<Vec<String>>,
    /// Likewise for its rosters, to tell who has come on call.
    pub on_call: Vec<OnCall>,
    /// When the latest step is next repeated.
    pub remind_at: Option<Timestamp>,
}

/// A veto period: the gate goes ahead at its end unless someone stops it.
#[derive(Clone, Debug, PartialEq)]
pub struct Window {
    pub rule: String,
    pub length: Duration,
    /// `None` until people have been shown the whole gate.
    pub ends_at: Option<Timestamp>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Claim {
    /// The hash of the requester's claim token; `None` when the server performs.
    pub token_hash: Option<String>,
    pub finish_by: Timestamp,
    pub confirming: Option<Confirming>,
}

/// The kind's `confirm` as it was at the claim.
#[derive(Clone, Debug, PartialEq)]
pub struct Confirming {
    pub fingerprint: String,
    pub within: Duration,
    pub always: bool,
    /// Whether an ordinary success is read back too, to see that it is recognised.
    pub is_on_trial: bool,
}

impl Confirming {
    pub(super) fn of(confirm: &Confirm, proof: Proof) -> Self {
        let Confirm { fingerprint, within, always, .. } = confirm;
        Self {
            fingerprint: fingerprint.clone(),
            within: *within,
            always: *always,
            is_on_trial: proof < Proof::Proven,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema, strum::Display)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Verdict {
    Approved,
    Answered,
    Rejected,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Decision {
    pub verdict: Verdict,
    /// Everyone whose vote counted, or the rule that decided.
    pub by: Vec<Actor>,
    /// The surface of the deciding vote; `null` for a rule.
    pub via: Option<Via>,
    pub at: Timestamp,
    pub comment: Option<String>,
    /// The digest of the configuration that was in force.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub config: Option<String>,
}

impl fmt::Display for Decision {
    /// As in "ana and ben approved".
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let names: Vec<_> = self.by.iter().map(Actor::to_string).collect();
        write!(f, "{} {}", names.join(" and "), self.verdict)
    }
}

impl Decision {
    /// The same, with the latest edit credited to whoever made it.
    pub fn after_edits_by(&self, editor: Option<&Actor>) -> String {
        match (editor, self.by.as_slice()) {
            (None, _) => self.to_string(),
            (Some(editor), [only]) if only.is(editor) && self.verdict == Verdict::Approved => {
                format!("{self} with edits")
            }
            (Some(editor), _) => format!("{self} after edits by {editor}"),
        }
    }
}

/// How the performing of an approved gate ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum Ending {
    Succeeded,
    /// The target answered with an error.
    Failed,
    /// Certainly not performed.
    NotRun,
    /// It may or may not have happened.
    Unknown,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Outcome {
    pub state: Ending,
    /// One line, such as `201 Created`.
    pub summary: String,
    /// The HTTP status, SMTP code or exit status.
    pub status: Option<i32>,
    /// Up to 64 KiB of the response, without secrets.
    pub output: Option<String>,
    /// What went wrong, and what to do about it.
    pub error: Option<String>,
    pub at: Timestamp,
    /// Whose statement this is; `null` for what the server saw itself.
    pub by: Option<Actor>,
    /// Present if the target turned the action down, so that this failure did nothing.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub refused: bool,
    /// The values that the kind's `results` name.
    #[serde(default)]
    #[schema(value_type = Object)]
    pub results: Object,
    /// Present if this was found by reading the target afterwards, and not in its answer.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub read_back: bool,
    /// Present if it was not run because these facts had changed.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub changed_facts: Vec<InputChange>,
    /// What an MCP server's tool returned, without secrets. It may be large, so it has a route of its own.
    #[serde(skip)]
    pub tool_result: Option<Json>,
}

impl Outcome {
    pub fn new(state: Ending, summary: impl Into<String>, at: Timestamp) -> Self {
        let (status, output, error, by, refused, results, read_back, changed_facts, tool_result) =
            Default::default();
        let summary = summary.into();
        Self {
            state,
            summary,
            status,
            output,
            error,
            at,
            by,
            refused,
            results,
            read_back,
            changed_facts,
            tool_result,
        }
    }

    /// Whether a finding may replace it. What a read-back inferred is only as true as its conditions.
    pub fn may_be_corrected(&self) -> bool {
        self.is_in_doubt() || (self.read_back && self.state != Ending::Succeeded)
    }

    /// Whether the target gave no verdict on the action. An exit status or an unmet `success_when` is one.
    pub fn lacks_a_verdict(&self) -> bool {
        self.state == Ending::Unknown
            || (self.is_in_doubt() && self.status.is_some_and(|status| status >= 500))
    }

    /// Whether the action may have happened although this does not say so. An admin's finding settles that.
    pub fn is_in_doubt(&self) -> bool {
        match self.state {
            Ending::Unknown => true,
            Ending::Failed => self.by.is_none() && !self.refused && !self.read_back,
            Ending::Succeeded | Ending::NotRun => false,
        }
    }
}

/// A state's name.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize, ToSchema, strum::Display)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Status {
    Pending,
    Answered,
    Rejected,
    Expired,
    Withdrawn,
    Superseded,
    Approved,
    Running,
    Succeeded,
    Failed,
    NotRun,
    Unknown,
}

impl Status {
    /// A word or two for people.
    pub fn label(self) -> &'static str {
        match self {
            Self::Pending => "Waiting",
            Self::Answered => "Answered",
            Self::Rejected => "Rejected",
            Self::Expired => "Expired",
            Self::Withdrawn => "Withdrawn",
            Self::Superseded => "Superseded",
            Self::Approved => "Approved",
            Self::Running => "Running",
            Self::Succeeded => "Succeeded",
            Self::Failed => "Failed",
            Self::NotRun => "Not run",
            Self::Unknown => "Outcome unknown",
        }
    }

    pub fn is_settled(self) -> bool {
        !matches!(self, Self::Pending | Self::Approved | Self::Running)
    }
}

impl FromStr for Status {
    type Err = serde::de::value::Error;

    fn from_str(name: &str) -> Result<Self, Self::Err> {
        Self::deserialize(serde::de::value::StrDeserializer::new(name))
    }
}

impl From<Ending> for Status {
    fn from(ending: Ending) -> Self {
        match ending {
            Ending::Succeeded => Self::Succeeded,
            Ending::Failed => Self::Failed,
            Ending::NotRun => Self::NotRun,
            Ending::Unknown => Self::Unknown,
        }
    }
}

impl State {
    pub fn status(&self) -> Status {
        match self {
            Self::Pending(_) => Status::Pending,
            Self::Answered { .. } => Status::Answered,
            Self::Rejected { .. } => Status::Rejected,
            Self::Expired => Status::Expired,
            Self::Withdrawn { .. } => Status::Withdrawn,
            Self::Superseded { .. } => Status::Superseded,
            Self::Approved { .. } => Status::Approved,
            Self::Running { .. } => Status::Running,
            Self::Done { outcome, .. } => outcome.state.into(),
        }
    }

    pub fn waiting(&self) -> Option<&Waiting> {
        match self {
            Self::Pending(waiting) => Some(waiting),
            _ => None,
        }
    }

    pub fn window(&self) -> Option<&Window> {
        self.waiting()?.window.as_ref()
    }

    /// When the gate goes ahead unless it is stopped, once its window has started.
    pub fn window_ends_at(&self) -> Option<Timestamp> {
        self.window()?.ends_at
    }

    pub fn decision(&self) -> Option<&Decision> {
        match self {
            Self::Answered { decision, .. }
            | Self::Rejected { decision }
            | Self::Approved { decision, .. }
            | Self::Running { decision, .. }
            | Self::Done { decision, .. } => Some(decision),
            Self::Pending(_) | Self::Expired | Self::Withdrawn { .. } | Self::Superseded { .. } => None,
        }
    }

    pub fn outcome(&self) -> Option<&Outcome> {
        match self {
            Self::Done { outcome, .. } => Some(outcome),
            _ => None,
        }
    }
}
