//! One message for many gates, where each would otherwise have had its own.

use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::gate::NoticeCause;

/// Gates share a message if they have the same one of these. Its serialised form is stored.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Digest {
    /// A channel, or a person for their direct messages.
    pub place: String,
    pub topic: Topic,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Topic {
    /// They were settled before their cards were posted.
    Settled,
    /// They call on the same people, who are mentioned in `whom`.
    Waiting { cause: NoticeCause, whom: String },
}

impl Topic {
    /// How long the message waits for one more gate, and for all of them.
    pub fn patience(&self) -> (Duration, Duration) {
        match self {
            Self::Settled => (Duration::from_secs(5), Duration::from_mins(1)),
            Self::Waiting { .. } => (Duration::from_secs(2), Duration::from_secs(15)),
        }
    }
}
