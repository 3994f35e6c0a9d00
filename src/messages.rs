//! What has been said about a gate in Slack, and what is still to be said. Pure, like the step.
//!
//! A gate's [`Messages`] are stored beside it, so posting a card changes no gate and costs no click its swap.
//! They move in two ways, each of which makes an [`Update`]: they follow a change to the gate, and they hear
//! [`News`] of what Slack did. All that the gate learns from them is whether people can see it.

mod digest;
mod job;
mod news;
mod plan;
mod update;

use std::ops::Deref;

use indexmap::IndexSet;
use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

pub use self::digest::{Digest, Topic};
pub use self::job::Job;
pub use self::news::News;
pub use self::update::Update;
use crate::gate::{Alert, Cause, Destination, Gate, Kind};

/// A message in Slack; also the thread that it starts.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct MessageRef {
    pub channel: String,
    pub ts: String,
}

impl MessageRef {
    pub fn url(&self) -> String {
        format!("https://slack.com/archives/{:.30}/p{:.30}", self.channel, self.ts.replace('.', ""))
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Card {
    pub message: MessageRef,
    /// The thread that the card is in, if it does not start its own.
    pub thread_ts: Option<String>,
}

impl Card {
    /// Where replies to this card go.
    pub fn thread(&self) -> MessageRef {
        let ts = self.thread_ts.as_ref().unwrap_or(&self.message.ts);
        MessageRef { channel: self.message.channel.clone(), ts: ts.clone() }
    }
}

/// An attachment that a card's thread lacks.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct MissingFile {
    pub thread: MessageRef,
    pub name: String,
    pub why: String,
}

impl MissingFile {
    fn explain(&self, gate: &Gate) -> String {
        let (Self { name, why, .. }, id) = (self, &gate.id);
        format!(
            "The attachment {name} is missing in Slack. {why}. Read it in the console, or with: \
             signoff show {id} --attachment {name:?}"
        )
    }
}

/// Its serialised form is stored, and is used for nothing else.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Messages {
    /// Where the first card goes; `None` without Slack.
    pub route: Option<Destination>,
    /// Where each of the gate's escalation steps wants another.
    pub escalations: Vec<Option<Destination>>,
    /// The requester's own thread.
    pub thread: Option<MessageRef>,
    /// Destinations whose card is not posted yet.
    pub awaited: Vec<Destination>,
    /// Destinations that have had their card.
    pub reached: Vec<Destination>,
    pub cards: Vec<Card>,
    /// It was settled before a card was posted, and went into a list of such gates instead.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub is_listed: bool,
    /// Who has been told directly that the glass was broken.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub alarmed: Vec<String>,
    /// The attachments that are in no card's thread yet.
    pub unposted: Vec<String>,
    /// Threads that were given the present outcome.
    pub replied: Vec<MessageRef>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub receipt: Option<Receipt>,
    /// Why there is nowhere to send a card, in words that give the fix.
    pub error: Option<String>,
    /// The awaited destinations that Slack has refused, each with the cause and the fix.
    pub refusals: Vec<(Destination, String)>,
    /// The other messages that Slack will not take, each with the cause. They wait for an admin to try again.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub lost: Vec<(Job, String)>,
    #[serde(flatten)]
    pub caveats: Caveats,
}

/// The direct message in which a person follows their own request.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Receipt {
    pub person: String,
    /// `None` until it is posted.
    pub message: Option<MessageRef>,
}

/// All that a card shows which is not in its gate.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Caveats {
    /// Why those who are asked could not decide the gate between them.
    pub shortfall: Option<String>,
    pub missing_files: Vec<MissingFile>,
    /// A card is in a channel that takes no replies, so it must say all that a reply would.
    pub is_unthreaded: bool,
    /// The card of the gate that this one repeats.
    pub earlier_card: Option<MessageRef>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum DeliveryState {
    /// No card is wanted: Slack is off, or an agent is to answer.
    None,
    Queued,
    Posted,
    Failed,
}

impl Messages {
    /// For a draft, of which nothing has been said yet.
    pub fn new(draft: &Gate, kind: &Kind, thread: Option<MessageRef>, slack_is_on: bool) -> Self {
        let no_channel = || format!("The kind {} has no channel. Set one there or in [defaults].", kind.name);
        let steps = kind.escalate.iter().take(draft.escalations.len());
        Self {
            route: kind.channel.clone().filter(|_| slack_is_on),
            escalations: steps.map(|step| step.channel.clone()).collect(),
            thread,
            unposted: draft.attachments.iter().map(|file| file.name.clone()).collect(),
            error: (slack_is_on && kind.channel.is_none()).then(no_channel),
            ..Self::default()
        }
    }

    pub fn repeating(&self, earlier_card: Option<MessageRef>) -> Self {
        Self { caveats: Caveats { earlier_card, ..self.caveats.clone() }, ..self.clone() }
    }

    pub fn with_receipt_for(self, person: Option<String>) -> Self {
        Self { receipt: person.map(|person| Receipt { person, message: None }), ..self }
    }

    /// Whether Slack was on when the gate opened: it then has a route, or an error for lacking one.
    fn is_in_slack(&self) -> bool {
        self.route.is_some() || self.error.is_some()
    }

    pub fn posted_receipt(&self) -> Option<&MessageRef> {
        self.receipt.as_ref()?.message.as_ref()
    }

    /// The card whose replies go to this thread, unless it has been deleted.
    pub fn card_over(&self, thread: &MessageRef) -> Option<&Card> {
        self.cards.iter().find(|card| card.thread() == *thread)
    }

    pub fn card_in(&self, channel: &str) -> Option<&Card> {
        self.cards.iter().find(|card| card.message.channel == channel)
    }

    /// Even if another card's thread has the file: those who read this one have not been shown it.
    pub fn lacks(&self, attachment: &str) -> bool {
        self.caveats.missing_files.iter().any(|missing| missing.name == attachment)
    }

    /// Those that a gate with these messages calls for.
    fn alerts(&self, gate: &Gate) -> Vec<Alert> {
        let refusal = self.refusals.first().filter(|_| gate.state.waiting().is_some());
        gate.alerts().chain(refusal.map(|(_, why)| gate.alert(Cause::UndeliveredCard, why))).collect()
    }

    pub fn state(&self) -> DeliveryState {
        if !self.cards.is_empty() || self.is_listed {
            DeliveryState::Posted
        } else if self.error.is_some() || !self.refusals.is_empty() {
            DeliveryState::Failed
        } else if self.awaited.is_empty() {
            DeliveryState::None
        } else {
            DeliveryState::Queued
        }
    }
}

/// A gate and its messages, as read at one moment.
#[derive(Clone, Debug, PartialEq)]
pub struct StoredGate {
    /// Boxed, since a gate is large and is moved from one future into the next.
    pub gate: Box<Gate>,
    pub messages: Messages,
}

impl Deref for StoredGate {
    type Target = Gate;

    fn deref(&self) -> &Gate {
        &self.gate
    }
}

impl StoredGate {
    pub fn caught_up(mut self, now: Timestamp) -> Self {
        *self.gate = self.gate.caught_up(now);
        self
    }

    /// What Slack has refused and is still wanted, each with the cause.
    pub fn refused(&self) -> Vec<(Job, &str)> {
        let Messages { refusals, lost, caveats, .. } = &self.messages;
        let cards = refusals.iter().map(|(to, why)| (Job::Card { to: to.clone() }, why.as_str()));
        let files = caveats.missing_files.iter().map(|MissingFile { thread, name, why }| {
            (Job::File { thread: thread.clone(), name: name.clone() }, why.as_str())
        });
        let to_decide_by = cards.chain(files).filter(|_| self.state.waiting().is_some());
        let others = lost.iter().map(|(job, why)| (job.clone(), why.as_str()));
        to_decide_by.chain(others).filter(|(job, _)| job.is_wanted(self)).collect()
    }

    /// What a veto window that has not started is waiting for, as in "once its card is posted".
    pub fn window_awaits(&self) -> Option<&'static str> {
        self.state.window().filter(|window| window.ends_at.is_none())?;
        Some(if self.messages.cards.is_empty() { "its card is posted" } else { "its attachments are posted" })
    }

    /// All that keeps this gate from those who should see it, each as a sentence that gives the fix.
    pub fn delivery_problems(&self) -> Vec<String> {
        let Messages { error, refusals, caveats, .. } = &self.messages;
        let cards = error.iter().chain(refusals.iter().map(|(_, why)| why));
        let shortfall = caveats.shortfall.as_ref().filter(|_| self.state.decision().is_none());
        let files: IndexSet<_> = caveats.missing_files.iter().map(|missing| missing.explain(self)).collect();
        cards.chain(shortfall).cloned().chain(files).collect()
    }
}
