//! What a job is to do, and how that places it in the outbox.

use serde::{Deserialize, Serialize};

use crate::gate::{Destination, Notice};
use crate::messages::{Digest, Job, Topic};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Task {
    Slack(Job),
    Digest(Digest),
    /// Tell a channel or a person of a bulletin's alerts, or that they have ended.
    Bulletin {
        place: String,
        has_ended: bool,
    },
    Webhook {
        subscription: String,
        number: i64,
        notice: Notice,
    },
    /// Trigger a notifier while its gate is pending or its bulletin open, and after that resolve it.
    Page {
        notifier: String,
    },
    /// Send the record's latest checkpoint.
    Checkpoint(Recipient),
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Recipient {
    Channel(String),
    Notifier(String),
}

/// What takes a job to its reader.
#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::Display)]
#[strum(serialize_all = "snake_case")]
pub enum Carrier {
    Slack,
    Webhook,
    Notifier,
}

/// What asks for a person goes before what only reports.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Priority {
    Asks = 0,
    Reports = 1,
}

impl Task {
    pub fn carrier(&self) -> Carrier {
        match self {
            Self::Slack(_) | Self::Digest(_) | Self::Bulletin { .. } => Carrier::Slack,
            Self::Checkpoint(Recipient::Channel(_)) => Carrier::Slack,
            Self::Webhook { .. } => Carrier::Webhook,
            Self::Page { .. } | Self::Checkpoint(Recipient::Notifier(_)) => Carrier::Notifier,
        }
    }

    /// What it sends, to begin a sentence with.
    pub fn describe(&self) -> String {
        match self {
            Self::Slack(job) => job.describe(),
            Self::Digest(Digest { place, .. }) => format!("A list of gates for {place}"),
            Self::Bulletin { place, .. } => format!("An alert for {place}"),
            Self::Webhook { subscription, .. } => format!("A webhook of {subscription}"),
            Self::Page { notifier } => format!("A page through {notifier}"),
            Self::Checkpoint(Recipient::Channel(to) | Recipient::Notifier(to)) => {
                format!("The checkpoint for {to}")
            }
        }
    }

    pub(super) fn lane(&self) -> String {
        match self {
            Self::Slack(job) => lane_of(job),
            Self::Digest(Digest { place, .. }) | Self::Bulletin { place, .. } => posts_to(place),
            Self::Webhook { subscription, .. } => subscription.clone(),
            Self::Checkpoint(Recipient::Channel(place)) => posts_to(place),
            Self::Page { notifier } | Self::Checkpoint(Recipient::Notifier(notifier)) => {
                format!("notifier:{notifier}")
            }
        }
    }

    pub(super) fn priority(&self) -> Priority {
        match self {
            Self::Slack(Job::Card { .. } | Job::Notice { .. } | Job::Alarm { .. })
            | Self::Slack(Job::File { .. } | Job::Sighting { .. })
            | Self::Digest(Digest { topic: Topic::Waiting { .. }, .. })
            | Self::Bulletin { .. } => Priority::Asks,
            _ => Priority::Reports,
        }
    }

    /// A receiver's webhooks stay in order, and an alarm does not wait behind its requester's other messages.
    pub(super) fn takes_turns(&self) -> bool {
        !matches!(self, Self::Webhook { .. } | Self::Slack(Job::Alarm { .. }))
    }
}

fn lane_of(job: &Job) -> String {
    match job {
        Job::Card { to } | Job::Alarm { to } => match to {
            Destination::Channel(place) | Destination::Person(place) => posts_to(place),
            Destination::EachApprover => "slack:directory".to_owned(),
        },
        Job::Tell { person, .. }
        | Job::Warn { admin: person }
        | Job::Receipt { person }
        | Job::UndoTell { person, .. } => posts_to(person),
        Job::Notice { thread, .. } | Job::Reply { thread, .. } | Job::UndoReply { thread, .. } => {
            posts_to(&thread.channel)
        }
        Job::Refresh { .. } => "slack:update".to_owned(),
        Job::File { .. } => "slack:files".to_owned(),
        Job::Sighting { .. } => "slack:history".to_owned(),
    }
}

fn posts_to(place: &str) -> String {
    format!("slack:post:{place}")
}
