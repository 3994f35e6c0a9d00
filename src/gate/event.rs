//! The timeline: who did what, when, through which surface and under which rule.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::{Actor, Admission, Caller, Ending, GateId, InputChange, Via};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema, strum::Display)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum EventType {
    Opened,
    Posted,
    DeliveryFailed,
    Voted,
    /// A comment from someone whose yes was counted already.
    Commented,
    Edited,
    Approved,
    Answered,
    Rejected,
    /// An attempt that was turned down.
    Refused,
    Expired,
    Withdrawn,
    Superseded,
    Reminded,
    Escalated,
    /// A step has called for its notifiers.
    Notifying,
    /// A notifier has taken its trigger.
    Notified,
    /// An approver asked for more time.
    Extended,
    /// Someone approved alone, in an emergency.
    GlassBroken,
    /// An approver who took no part has gone over that.
    Reviewed,
    /// It is first in its kind's queue, and no place is free.
    Queued,
    TurnCame,
    ApproversChanged,
    Parked,
    Unparked,
    HandedOver,
    WindowStarted,
    WindowStopped,
    Claimed,
    /// signoff must look again: at the facts before it starts, or at what became of the action.
    Checking,
    Succeeded,
    Failed,
    NotRun,
    Unknown,
    /// A result that came after the outcome was already settled.
    LateResult,
    /// The kind's `confirm` did not recognise this gate's success.
    Unrecognised,
    /// Someone made the undo due before its time.
    EndedEarly,
    /// The grant was taken back.
    Undone,
    UndoFailed,
    /// A gate of the same grant that ends later has taken over the undo.
    UndoCovered,
    /// The database was restored from a backup.
    Restored,
    TokenCreated,
    TokenRevoked,
    TtlChanged,
    ConfigChanged,
    Away,
    Back,
    /// Retention deleted some gates.
    Deleted,
    /// Another key signs the record from here on.
    KeyChanged,
}

impl From<Ending> for EventType {
    fn from(ending: Ending) -> Self {
        match ending {
            Ending::Succeeded => Self::Succeeded,
            Ending::Failed => Self::Failed,
            Ending::NotRun => Self::NotRun,
            Ending::Unknown => Self::Unknown,
        }
    }
}

/// Never holds a private value.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Event {
    pub r#type: EventType,
    pub at: Timestamp,
    pub actor: Actor,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub via: Option<Via>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub rule: Option<String>,
    /// For `refused`, the refusal's code.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub code: Option<String>,
    /// A comment, reason or summary.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub note: Option<String>,
    /// The digest of what was opened, edited, voted for or claimed, or of a new configuration.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub digest: Option<String>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub changes: Vec<InputChange>,
    /// For an opening, a vote or a decision: the digest of the configuration that was in force.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub config: Option<String>,
    /// Why the actor's say counted.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub admitted_as: Vec<Admission>,
    /// For what was done on the server's host: the operating system's user who did it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub os_user: Option<String>,
}

impl Event {
    pub fn new(r#type: EventType, actor: Actor, at: Timestamp) -> Self {
        Self {
            r#type,
            at,
            actor,
            via: None,
            rule: None,
            code: None,
            note: None,
            digest: None,
            changes: Vec::new(),
            config: None,
            admitted_as: Vec::new(),
            os_user: None,
        }
    }

    pub fn by_system(r#type: EventType, at: Timestamp) -> Self {
        Self::new(r#type, Actor::system(), at)
    }

    pub fn by_caller(r#type: EventType, caller: &Caller, at: Timestamp) -> Self {
        Self { via: Some(caller.via), ..Self::new(r#type, caller.actor.clone(), at) }
    }

    pub fn by_rule(r#type: EventType, rule: &str, at: Timestamp) -> Self {
        Self { rule: Some(rule.to_owned()), ..Self::new(r#type, Actor::rule(rule), at) }
    }

    /// Whether it is a vote or a decision.
    pub fn is_a_say(&self) -> bool {
        use EventType::{Answered, Approved, Rejected, Voted};
        matches!(self.r#type, Voted | Approved | Answered | Rejected)
    }

    pub fn noting(self, note: impl Into<Option<String>>) -> Self {
        Self { note: note.into(), ..self }
    }
}

/// Says that a gate changed; the receiver then reads the gate. It is a webhook's body, and the
/// data of a server-sent event whose id resumes the stream through `Last-Event-ID`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Notice {
    pub gate: GateId,
    pub event: EventType,
    pub version: u32,
    pub at: Timestamp,
}
