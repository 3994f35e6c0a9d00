//! What Slack sends us, read leniently.
//!
//! The structs name only the fields that we use, and ask for as few as they can: `team` is null in an
//! organisation-wide install, a click on Home has no channel, and new kinds of block appear without notice.
//! The message that Slack echoes is never read for its content. Cards are always drawn from the database.

use std::collections::HashMap;

use serde::Deserialize;

use crate::gate::{Card, MessageRef};

/// One delivery from Slack, whichever transport brought it.
#[derive(Debug)]
pub enum Inbound {
    Interaction(Box<Interaction>),
    Command(SlashCommand),
    Event(EventEnvelope),
}

#[derive(Debug, Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
pub enum Interaction {
    BlockActions(Click),
    ViewSubmission(Submission),
    #[serde(other)]
    Other,
}

#[derive(Debug, Deserialize)]
pub struct User {
    pub id: String,
}

#[derive(Debug, Deserialize)]
pub struct Click {
    pub user: User,
    #[serde(default)]
    pub actions: Vec<Pressed>,
    #[serde(default)]
    pub container: Container,
    pub message: Option<ClickedMessage>,
    pub view: Option<View>,
    pub trigger_id: Option<String>,
    pub response_url: Option<String>,
}

#[derive(Debug, Deserialize)]
pub struct Pressed {
    #[serde(default)]
    pub action_id: String,
    pub value: Option<String>,
}

#[derive(Debug, Default, Deserialize)]
pub struct Container {
    #[serde(rename = "type")]
    pub kind: Option<String>,
    pub channel_id: Option<String>,
    pub message_ts: Option<String>,
    pub thread_ts: Option<String>,
    pub is_ephemeral: Option<bool>,
}

#[derive(Debug, Deserialize)]
pub struct ClickedMessage {
    pub thread_ts: Option<String>,
}

impl Click {
    /// The card that was clicked, unless it was a private copy or a view, which cannot be edited later.
    pub fn card(&self) -> Option<Card> {
        let Container { kind, channel_id, message_ts, is_ephemeral, .. } = &self.container;
        let message = MessageRef { channel: channel_id.clone()?, ts: message_ts.clone()? };
        let is_posted = kind.as_deref() == Some("message") && *is_ephemeral != Some(true);
        is_posted.then(|| Card { message, thread_ts: self.thread().map(str::to_owned) })
    }

    /// The thread that the clicked message is a reply in. A thread's first message is not in one: a private
    /// answer put there would be folded away.
    pub fn thread(&self) -> Option<&str> {
        let thread = self.message.as_ref().and_then(|message| message.thread_ts.as_ref());
        let thread = thread.or(self.container.thread_ts.as_ref());
        thread.filter(|&thread| Some(thread) != self.container.message_ts.as_ref()).map(String::as_str)
    }

    pub fn is_on_home(&self) -> bool {
        self.view.as_ref().is_some_and(|view| view.kind.as_deref() == Some("home"))
    }
}

#[derive(Debug, Deserialize)]
pub struct Submission {
    pub user: User,
    pub view: View,
}

#[derive(Debug, Deserialize)]
pub struct View {
    #[serde(rename = "type")]
    pub kind: Option<String>,
    pub private_metadata: Option<String>,
    pub state: Option<Form>,
}

/// A dialog's fields, by `block_id` and then `action_id`.
#[derive(Debug, Default, Deserialize)]
pub struct Form {
    #[serde(default)]
    values: HashMap<String, HashMap<String, Field>>,
}

#[derive(Debug, Deserialize)]
struct Field {
    value: Option<String>,
    selected_option: Option<Choice>,
    selected_options: Option<Vec<Choice>>,
}

#[derive(Debug, Deserialize)]
struct Choice {
    value: String,
}

impl Form {
    /// What was typed in a box. Missing, null and blank are all the same: nothing.
    pub fn text(&self, block_id: &str) -> Option<&str> {
        self.field(block_id)?.value.as_deref().filter(|text| !text.trim().is_empty())
    }

    /// The values of the options that were picked, in any sort of list.
    pub fn choices(&self, block_id: &str) -> impl Iterator<Item = &str> {
        let field = self.field(block_id).into_iter();
        field
            .flat_map(|field| field.selected_option.iter().chain(field.selected_options.iter().flatten()))
            .map(|choice| choice.value.as_str())
    }

    pub fn has(&self, block_id: &str) -> bool {
        self.values.contains_key(block_id)
    }

    /// An input block has exactly one element.
    fn field(&self, block_id: &str) -> Option<&Field> {
        self.values.get(block_id)?.values().next()
    }
}

#[derive(Debug, Deserialize)]
pub struct SlashCommand {
    pub user_id: String,
    #[serde(default)]
    pub text: String,
}

#[derive(Debug, Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
pub enum EventEnvelope {
    UrlVerification {
        challenge: String,
    },
    EventCallback {
        event: Event,
    },
    #[serde(other)]
    Other,
}

#[derive(Debug, Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
pub enum Event {
    AppHomeOpened {
        user: String,
        tab: Option<String>,
    },
    AppUninstalled,
    TokensRevoked,
    #[serde(other)]
    Other,
}
