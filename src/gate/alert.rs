//! What needs a person who runs signoff. An alert is raised once, and ends when its cause does.

use std::time::Duration;

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::{Ending, Gate, spelling};

#[derive(
    Clone,
    Copy,
    Debug,
    PartialEq,
    Eq,
    Serialize,
    Deserialize,
    ToSchema,
    strum::Display,
    strum::EnumString,
    strum::VariantArray,
)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
#[schema(as = AlertCause)]
pub enum Cause {
    BrokenGlass,
    UnknownOutcome,
    FailingUndo,
    UndeliveredCard,
    FailingRoster,
    FailingNotifier,
    RestoredBackup,
    UnsealedRecord,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Alert {
    pub cause: Cause,
    /// A gate's id, the name of a roster or a notifier, or `database`.
    pub subject: String,
    /// It holds no private value, and nothing that a requester wrote.
    pub detail: String,
}

impl Cause {
    /// How long an alert waits to be told, so that a burst is one message and a blip is none.
    pub fn patience(self) -> Duration {
        match self {
            Self::BrokenGlass | Self::FailingRoster | Self::FailingNotifier => Duration::ZERO,
            Self::RestoredBackup | Self::UnsealedRecord => Duration::ZERO,
            Self::UnknownOutcome | Self::FailingUndo => Duration::from_secs(5),
            Self::UndeliveredCard => Duration::from_mins(1),
        }
    }

    /// Whether it is told even if it has ended by then.
    pub fn is_never_silent(self) -> bool {
        self == Self::BrokenGlass
    }

    /// The least time between two messages of this cause.
    pub fn spacing(self) -> Duration {
        if self == Self::BrokenGlass { Duration::ZERO } else { Duration::from_mins(1) }
    }

    /// As in "Unknown outcome: 3 gates".
    pub fn headline(self, count: usize) -> String {
        let noun = match self {
            Self::FailingRoster => "roster",
            Self::FailingNotifier => "notifier",
            Self::RestoredBackup | Self::UnsealedRecord => return self.label().to_owned(),
            _ => "gate",
        };
        format!("{}: {}", self.label(), spelling::count(count, noun))
    }

    pub fn label(self) -> &'static str {
        match self {
            Self::BrokenGlass => "Glass broken",
            Self::UnknownOutcome => "Unknown outcome",
            Self::FailingUndo => "Could not be taken back",
            Self::UndeliveredCard => "Card not delivered",
            Self::FailingRoster => "Roster not answering",
            Self::FailingNotifier => "Notifier failing",
            Self::RestoredBackup => "Backup restored",
            Self::UnsealedRecord => "Record not being sealed",
        }
    }

    pub fn advice(self) -> &'static str {
        match self {
            Self::BrokenGlass => "An approver who took no part must review it.",
            Self::UnknownOutcome => "Check the target, then record what happened with signoff resolve.",
            Self::FailingUndo => "Mend the target, or take it back by hand and say so with signoff undo.",
            Self::UndeliveredCard => "Approvers may not know of it. It can be decided in the console.",
            Self::FailingRoster => "Until it answers, nobody can decide by being on it.",
            Self::FailingNotifier => "signoff keeps trying. Until then, it reaches nobody.",
            Self::RestoredBackup => {
                "Revoke again any token that was revoked since, and take back any newer grant by hand."
            }
            Self::UnsealedRecord => "Run signoff verify on the server's host.",
        }
    }
}

impl Alert {
    pub const DATABASE: &str = "database";

    pub fn of_the_database(cause: Cause, detail: String) -> Self {
        Self { cause, subject: Self::DATABASE.to_owned(), detail }
    }
}

impl Gate {
    pub fn alert(&self, cause: Cause, detail: &str) -> Alert {
        Alert { cause, subject: self.id.to_string(), detail: format!("{}: {detail}", self.kind) }
    }

    /// Those that the gate calls for as it stands.
    pub fn alerts(&self) -> impl Iterator<Item = Alert> + use<> {
        let unknown = self.state.outcome().filter(|outcome| outcome.state == Ending::Unknown);
        let failing = self.owed_undo().filter(|undo| undo.was_reported);
        let unreviewed = self.unreviewed_emergency();
        [
            unknown.map(|outcome| self.alert(Cause::UnknownOutcome, &outcome.summary)),
            failing.map(|undo| self.alert(Cause::FailingUndo, undo.error().unwrap_or_default())),
            unreviewed.map(|it| self.alert(Cause::BrokenGlass, &format!("{} approved it alone.", it.by))),
        ]
        .into_iter()
        .flatten()
    }
}
