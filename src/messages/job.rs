//! What the outbox is asked to do in Slack.
//!
//! A job names what should be true, not what to send: its message is drawn from the gate when it runs, so
//! equal jobs merge and a late one is still right.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::{MessageRef, StoredGate};
use crate::gate::{Destination, NoticeCause, Status, UndoNews};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Job {
    /// Post a card, unless the destination is no longer awaited.
    Card { to: Destination },
    /// Make this card, or the receipt, match the gate.
    Refresh { card: MessageRef },
    /// Call for approvers in a card's thread, unless the gate is no longer pending.
    Notice { thread: MessageRef, cause: NoticeCause },
    /// Put an attachment into a card's thread.
    File { thread: MessageRef, name: String },
    /// See that an upload which Slack accepted shows up in the thread, or give it up at `until`.
    Sighting { thread: MessageRef, name: String, file: String, until: Timestamp },
    /// Give the outcome in a thread. Where there is no card, nothing that the requester wrote may
    /// appear, or a reply would be a way to post without approval.
    Reply { thread: MessageRef, beside_card: bool, status: Status },
    /// Give the outcome to `on_behalf_of` directly, again without the requester's words.
    Tell { person: String, status: Status },
    /// Tell an admin that the kind's `confirm` did not recognise this gate's success.
    Warn { admin: String },
    /// Post the requester's receipt, unless it is up.
    Receipt { person: String },
    /// Say in a thread what has become of the undo.
    UndoReply { thread: MessageRef, news: UndoNews },
    /// Say the same to a person directly.
    UndoTell { person: String, news: UndoNews },
    /// Tell the approvers that the glass has been broken.
    Alarm { to: Destination },
}

impl Job {
    /// False once the gate has moved on. Whatever that calls for has a job of its own.
    pub fn is_wanted(&self, gate: &StoredGate) -> bool {
        match self {
            Self::Card { to } => gate.messages.awaited.contains(to),
            Self::Notice { .. } => gate.state.waiting().is_some() && !gate.is_parked(),
            Self::File { thread, .. } | Self::Sighting { thread, .. } => {
                gate.messages.card_over(thread).is_some()
            }
            Self::Reply { status, .. } | Self::Tell { status, .. } => *status == gate.status(),
            Self::Receipt { .. } => gate.messages.posted_receipt().is_none(),
            Self::UndoReply { news, .. } | Self::UndoTell { news, .. } => news.holds_of(gate),
            Self::Refresh { .. } | Self::Warn { .. } | Self::Alarm { .. } => true,
        }
    }

    /// What it sends, to begin a sentence with.
    pub fn describe(&self) -> String {
        let place = |to: &Destination| match to {
            Destination::Channel(place) | Destination::Person(place) => place.clone(),
            Destination::EachApprover => "the approvers".to_owned(),
        };
        match self {
            Self::Card { to } => format!("The card for {}", place(to)),
            Self::Alarm { to } => format!("The alarm for {}", place(to)),
            Self::Refresh { card } => format!("The edit of the card in {}", card.channel),
            Self::Notice { thread, .. } => format!("A call for approvers in {}", thread.channel),
            Self::File { thread, name } | Self::Sighting { thread, name, .. } => {
                format!("The attachment {name} in {}", thread.channel)
            }
            Self::Reply { thread, .. } => format!("The reply in {}", thread.channel),
            Self::UndoReply { thread, .. } => format!("The reply about its undo in {}", thread.channel),
            Self::Tell { person, .. } | Self::Warn { admin: person } | Self::UndoTell { person, .. } => {
                format!("A direct message to {person}")
            }
            Self::Receipt { person } => format!("The receipt for {person}"),
        }
    }
}
