//! Undo: taking back, after a while, what an action granted.
//!
//! An admin writes an [`UndoSpec`]. Each revision has the [`UndoPlan`] that approvers read, and the claim turns that
//! into an [`Undo`] that needs no configuration. Gates whose undo is the same call are one grant, and [`Kin`].

use std::time::Duration;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::action::{Call, CallTemplate, Values};
use super::{Actor, Ending, Gate, GateId, InputError, Origin, Outcome, State, Status, digest, duration};

#[derive(Clone, Debug)]
pub struct UndoSpec {
    pub after: Lasts,
    pub call: CallTemplate,
}

/// How long a grant lasts.
#[derive(Clone, Debug, PartialEq)]
pub enum Lasts {
    Fixed(Duration),
    /// As long as the input of this name says.
    Input(String),
}

#[derive(Clone, Debug, PartialEq)]
pub struct UndoPlan {
    /// Counted from the claim.
    pub after: Duration,
    /// Complete but for its secrets and the effect's results.
    pub call: Call,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Undo {
    /// The plan's, with the time-out and the like that the kind had at the claim.
    pub call: Call,
    /// What the gates of one grant share. `None` while the call lacks a result.
    pub key: Option<String>,
    pub due_at: Timestamp,
    /// Who brought `due_at` forward.
    pub ended_by: Option<Actor>,
    pub stage: UndoStage,
    /// When the server next looks at it. `None` if there is nothing for it to do.
    pub next_at: Option<Timestamp>,
    /// Numbers the attempts, so that a late result is not taken for the latest one's.
    pub attempts: u32,
    /// Until then an attempt whose result has not come may be on its way.
    pub in_flight_until: Option<Timestamp>,
    /// Those who were asked, and the admins, have been told that it is failing.
    pub was_reported: bool,
}

#[derive(Clone, Debug, PartialEq)]
pub enum UndoStage {
    Scheduled,
    Failing {
        failures: u32,
        error: String,
    },
    /// `by` is an admin who did it by hand.
    Done {
        at: Timestamp,
        by: Option<Actor>,
    },
    /// That gate's undo is the same call, and is due later. This one only keeps track of it, until it has ended.
    Covered {
        by: GateId,
        until: Timestamp,
        ended_at: Option<Timestamp>,
    },
    NotNeeded,
}

/// A stage's name.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema, strum::Display)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum UndoState {
    Scheduled,
    Failing,
    Done,
    Covered,
    NotNeeded,
}

/// What people are told of an undo.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum UndoNews {
    Failing,
    Done,
}

/// One attempt at a call that is safe to repeat.
#[derive(Clone, Debug)]
pub struct Errand {
    pub call: Call,
    pub attempt: u32,
}

/// The other gates of one grant. A change that rests on them is stored only if none has changed since.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Kin {
    pub key: Option<String>,
    /// In order of id.
    pub holders: Vec<Holder>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Holder {
    pub id: GateId,
    pub version: u32,
    pub status: Status,
    /// `None` if the gate cannot be read.
    pub undo: Option<Undo>,
}

impl UndoSpec {
    pub(super) fn plan(&self, values: &Values) -> Result<UndoPlan, InputError> {
        let after = match &self.after {
            Lasts::Fixed(length) => *length,
            Lasts::Input(name) => {
                let written = values.input.get(name).unwrap_or_default();
                let length = duration::parse(&written.as_str().unwrap_or_default());
                length.map_err(|_| InputError::new(name, "must be a duration"))?
            }
        };
        Ok(UndoPlan { after, call: self.call.build(&Values { defers: Some(Origin::Result), ..*values })? })
    }
}

impl Undo {
    pub fn state(&self) -> UndoState {
        match self.stage {
            UndoStage::Scheduled => UndoState::Scheduled,
            UndoStage::Failing { .. } => UndoState::Failing,
            UndoStage::Done { .. } => UndoState::Done,
            UndoStage::Covered { .. } => UndoState::Covered,
            UndoStage::NotNeeded => UndoState::NotNeeded,
        }
    }

    pub fn is_owed(&self) -> bool {
        matches!(self.stage, UndoStage::Scheduled | UndoStage::Failing { .. })
    }

    /// Whether the grant lasts for now, by this gate's undo or by another's, with nobody having ended it.
    pub(super) fn is_live(&self) -> bool {
        let lasts = matches!(self.stage, UndoStage::Scheduled | UndoStage::Covered { ended_at: None, .. });
        lasts && self.ended_by.is_none()
    }

    pub fn error(&self) -> Option<&str> {
        match &self.stage {
            UndoStage::Failing { error, .. } => Some(error),
            _ => None,
        }
    }

    /// The key under which other gates of its grant must find it, if they still must.
    pub fn live_key(&self) -> Option<&str> {
        self.key.as_deref().filter(|_| self.is_owed() || self.in_flight_until.is_some())
    }

    /// Whether a grant that was sent now could be hit by this undo.
    pub(super) fn is_under_way(&self, now: Timestamp) -> bool {
        self.error().is_some() || self.in_flight_until.is_some_and(|until| until > now || self.is_owed())
    }
}

impl UndoNews {
    /// Whether it is still true.
    pub fn holds_of(self, gate: &Gate) -> bool {
        matches!(
            (self, gate.undo.as_ref().map(|undo| &undo.stage)),
            (Self::Failing, Some(UndoStage::Failing { .. }))
                | (Self::Done, Some(UndoStage::Done { .. } | UndoStage::Covered { ended_at: Some(_), .. }))
        )
    }
}

impl Kin {
    pub(super) fn undos(&self) -> impl Iterator<Item = (&Holder, &Undo)> {
        self.holders.iter().filter_map(|holder| Some((holder, holder.undo.as_ref()?)))
    }

    pub(super) fn owed(&self) -> impl Iterator<Item = (&Holder, &Undo)> {
        self.undos().filter(|(_, undo)| undo.is_owed())
    }
}

impl Outcome {
    /// Only what is sure to have done nothing needs no undo. A failure may have got half way.
    pub(super) fn may_have_granted(&self) -> bool {
        self.state != Ending::NotRun && !self.refused
    }
}

impl Gate {
    /// What this gate shares with the others of its grant.
    pub fn grant_key(&self) -> Option<String> {
        match &self.undo {
            Some(undo) => undo.key.clone(),
            None => digest::of_undo(&self.revision.undo.as_ref()?.call),
        }
    }

    /// The gate that has taken over this one's undo.
    pub fn covered_by(&self) -> Option<&GateId> {
        match &self.undo.as_ref()?.stage {
            UndoStage::Covered { by, .. } => Some(by),
            _ => None,
        }
    }

    pub fn owed_undo(&self) -> Option<&Undo> {
        self.undo.as_deref().filter(|undo| undo.is_owed())
    }

    /// When the undo next needs the server. It waits for the action's outcome, or it could come first.
    pub(super) fn undo_work_at(&self) -> Option<Timestamp> {
        self.undo.as_ref().filter(|_| matches!(self.state, State::Done { .. }))?.next_at
    }

    pub fn is_undo_due(&self, now: Timestamp) -> bool {
        self.undo_work_at().is_some_and(|due| due <= now)
    }
}
