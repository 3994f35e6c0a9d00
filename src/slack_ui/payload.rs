//! What Slack sends us, read leniently.
//!
//! The structs name only the fields that we use, and ask for as few as they can: `team` is null in an
//! organisation-wide install, a click on Home has no channel, and new kinds of block appear without notice.
//! A card that Slack echoes is never read for its content. Cards are always drawn from the database.
//!
//! Each `type` is looked up by hand. Serde's tagged enums would first copy the whole payload into a tree,
//! of up to seventy times its size.

use std::collections::HashMap;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Deserializer};

use crate::gate::{Json, first_items};
use crate::messages::{Card, MessageRef};
use crate::slack_client::limits;

/// One delivery from Slack, whichever transport brought it.
#[derive(Debug)]
pub enum Inbound {
    Interaction(Box<Interaction>),
    Command(SlashCommand),
    Event(EventEnvelope),
}

#[derive(Debug, Deserialize)]
#[serde(try_from = "Json")]
pub enum Interaction {
    BlockActions(Click),
    ViewSubmission(Submission),
    Shortcut(Shortcut),
    Other,
}

impl TryFrom<Json> for Interaction {
    type Error = serde_json::Error;

    fn try_from(payload: Json) -> serde_json::Result<Self> {
        Ok(match field::<String>(&payload, "type")?.as_str() {
            "block_actions" => Self::BlockActions(payload.read()?),
            "view_submission" => Self::ViewSubmission(payload.read()?),
            "shortcut" | "message_action" => Self::Shortcut(payload.read()?),
            _ => Self::Other,
        })
    }
}

/// A missing field is read as null.
fn field<T: DeserializeOwned>(payload: &Json, name: &str) -> serde_json::Result<T> {
    let value = payload.get(name).unwrap_or_default().read();
    value.map_err(|why| serde::de::Error::custom(format_args!("{name}: {why}")))
}

/// No list that we read is longer than a menu.
fn short_list<'de, D: Deserializer<'de>, T: Deserialize<'de>>(from: D) -> Result<Vec<T>, D::Error> {
    first_items(from, limits::MENU_OPTIONS)
}

#[derive(Clone, Debug, Deserialize)]
pub struct User {
    pub id: String,
}

#[derive(Clone, Debug, Deserialize)]
pub struct Click {
    pub user: User,
    #[serde(default, deserialize_with = "short_list")]
    pub actions: Vec<Pressed>,
    #[serde(default)]
    pub container: Container,
    pub message: Option<ClickedMessage>,
    pub view: Option<View>,
    pub trigger_id: Option<String>,
    pub response_url: Option<String>,
}

#[derive(Clone, Debug, Deserialize)]
pub struct Pressed {
    #[serde(default)]
    pub action_id: String,
    pub value: Option<String>,
}

#[derive(Clone, Debug, Default, Deserialize)]
pub struct Container {
    #[serde(rename = "type")]
    pub kind: Option<String>,
    pub channel_id: Option<String>,
    pub message_ts: Option<String>,
    pub thread_ts: Option<String>,
    pub is_ephemeral: Option<bool>,
}

#[derive(Clone, Debug, Deserialize)]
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

    /// How many gates come before the page that Home is showing.
    pub fn home_offset(&self) -> usize {
        self.view.as_ref().and_then(|view| view.private_metadata.as_ref()?.parse().ok()).unwrap_or_default()
    }

    pub fn is_on_home(&self) -> bool {
        self.view.as_ref().is_some_and(|view| view.kind.as_deref() == Some("home"))
    }
}

/// A global shortcut has no channel and no message.
#[derive(Debug, Deserialize)]
pub struct Shortcut {
    pub user: User,
    #[serde(default)]
    pub callback_id: String,
    pub trigger_id: Option<String>,
    pub channel: Option<Channel>,
    pub message: Option<QuotedMessage>,
    pub message_ts: Option<String>,
}

#[derive(Debug, Deserialize)]
pub struct Channel {
    pub id: String,
}

#[derive(Debug, Deserialize)]
pub struct QuotedMessage {
    pub text: Option<String>,
    pub thread_ts: Option<String>,
}

#[derive(Debug, Deserialize)]
pub struct Submission {
    pub user: User,
    pub view: View,
}

#[derive(Clone, Debug, Deserialize)]
pub struct View {
    #[serde(rename = "type")]
    pub kind: Option<String>,
    pub id: Option<String>,
    pub private_metadata: Option<String>,
    pub state: Option<Form>,
}

/// A dialog's fields, by `block_id`.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(try_from = "Json")]
pub struct Form {
    values: HashMap<String, Field>,
}

#[derive(Clone, Debug)]
struct Field {
    value: Option<String>,
    choices: Vec<Choice>,
}

impl TryFrom<Json> for Form {
    type Error = serde_json::Error;

    fn try_from(state: Json) -> serde_json::Result<Self> {
        let mut values = HashMap::new();
        for (block_id, block) in state.get("values").unwrap_or_default().fields().take(limits::VIEW_BLOCKS) {
            // An input block has exactly one element.
            let element = block.fields().next().map(|(_, element)| element).unwrap_or_default();
            let several = element.get("selected_options").unwrap_or_default();
            let picked = element.get("selected_option").filter(|one| !one.is_null()).into_iter();
            let picked = picked.chain(several.items().take(limits::MENU_OPTIONS));
            let choices = picked.map(|choice| choice.read()).collect::<Result<_, _>>()?;
            values.insert(block_id.into_owned(), Field { value: field(&element, "value")?, choices });
        }
        Ok(Self { values })
    }
}

#[derive(Clone, Debug, Deserialize)]
struct Choice {
    value: String,
}

impl Form {
    /// What was typed in a box. Missing, null and blank are all the same: nothing.
    pub fn text(&self, block_id: &str) -> Option<&str> {
        self.values.get(block_id)?.value.as_deref().filter(|text| !text.trim().is_empty())
    }

    /// The values of the options that were picked, in any sort of list.
    pub fn choices(&self, block_id: &str) -> impl Iterator<Item = &str> {
        let choices = self.values.get(block_id).into_iter().flat_map(|field| &field.choices);
        choices.map(|choice| choice.value.as_str())
    }

    pub fn has(&self, block_id: &str) -> bool {
        self.values.contains_key(block_id)
    }
}

#[derive(Debug, Deserialize)]
pub struct SlashCommand {
    pub user_id: String,
    #[serde(default)]
    pub text: String,
    pub trigger_id: Option<String>,
}

#[derive(Debug, Deserialize)]
#[serde(try_from = "Json")]
pub enum EventEnvelope {
    UrlVerification { challenge: String },
    EventCallback { event: Event },
    Other,
}

#[derive(Debug, Deserialize)]
#[serde(try_from = "Json")]
pub enum Event {
    AppHomeOpened { user: String, tab: Option<String> },
    AccessRevoked,
    Other,
}

impl TryFrom<Json> for EventEnvelope {
    type Error = serde_json::Error;

    fn try_from(payload: Json) -> serde_json::Result<Self> {
        Ok(match field::<String>(&payload, "type")?.as_str() {
            "url_verification" => Self::UrlVerification { challenge: field(&payload, "challenge")? },
            "event_callback" => Self::EventCallback { event: field(&payload, "event")? },
            _ => Self::Other,
        })
    }
}

impl TryFrom<Json> for Event {
    type Error = serde_json::Error;

    fn try_from(event: Json) -> serde_json::Result<Self> {
        Ok(match field::<String>(&event, "type")?.as_str() {
            "app_home_opened" => {
                Self::AppHomeOpened { user: field(&event, "user")?, tab: field(&event, "tab")? }
            }
            "app_uninstalled" | "tokens_revoked" => Self::AccessRevoked,
            _ => Self::Other,
        })
    }
}
