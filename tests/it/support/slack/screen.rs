//! What a person has in front of them: reading it, and pressing its buttons.

use std::fmt;
use std::ops::Deref;

use serde_json::{Value, json};

use super::cast::overlay;
use super::methods::{echo_message, echo_view};
use super::state::{Place, Surface};
use super::text::{alive, items, objects, readable};
use super::{Ack, Dialog, Inbound, Slack};
use crate::support::net::eventually;

/// A message, a dialog or an App Home. It reads as it is now, unless it has been [frozen](Self::frozen).
#[derive(Clone)]
pub struct Screen {
    pub(super) slack: Slack,
    pub(super) index: usize,
    frozen_at: Option<usize>,
}

impl Screen {
    pub(super) fn new(slack: &Slack, index: usize) -> Self {
        Self { slack: slack.clone(), index, frozen_at: None }
    }

    pub(super) fn with<T>(&self, read: impl FnOnce(&Surface) -> T) -> T {
        read(&self.slack.state().surfaces[self.index])
    }

    /// A copy that later edits do not reach, like a phone that has lost its signal.
    pub fn frozen(&self) -> Self {
        Self { frozen_at: Some(self.versions().len()), ..self.clone() }
    }

    /// The JSON of each version as the app sent it, oldest first.
    pub fn versions(&self) -> Vec<Value> {
        self.with(|surface| surface.versions[..self.frozen_at.unwrap_or(surface.versions.len())].to_vec())
    }

    pub fn json(&self) -> Value {
        self.versions().pop().unwrap()
    }

    /// All that can be read on it but the buttons, with mentions in the form `<@U0ANA>`.
    pub fn text(&self) -> String {
        readable(&self.json())
    }

    /// The labels of its buttons.
    pub fn buttons(&self) -> Vec<String> {
        buttons(&self.json())
            .iter()
            .map(|button| button["text"]["text"].as_str().unwrap().to_owned())
            .collect()
    }

    /// The mentions and links that come alive, such as `<@U0ANA>`, `<!channel>`, `@here` or a URL.
    pub fn alive(&self) -> Vec<String> {
        alive(&self.json())
    }

    /// Whether it has been deleted or, for a dialog, closed.
    pub fn is_gone(&self) -> bool {
        self.with(|surface| surface.gone)
    }

    /// Presses the button with this label or `action_id`, and returns once the app has acknowledged that.
    ///
    /// A button that an edit has removed can still be pressed, as it can by someone whose screen lags.
    pub async fn click(&self, button: &str, user: &str) -> Ack {
        self.slack.deliver(self.press(button, user)).await.accepted()
    }

    /// Presses a button, and waits for the dialog that it opens.
    pub async fn click_to_open(&self, button: &str, user: &str) -> Dialog {
        let before = self.slack.dialogs_of(user).len();
        self.click(button, user).await;
        let opened = async || self.slack.dialogs_of(user).into_iter().nth(before);
        eventually(&format!("a dialog after {user} clicked {button}"), opened).await
    }

    /// The payload of a click, for a test that changes, delays or repeats it before [`Slack::deliver`].
    pub fn press(&self, button: &str, user: &str) -> Inbound {
        let named = |found: &Value| found["text"]["text"] == button || found["action_id"] == button;
        let latest_with_it = self.versions().into_iter().rev().find_map(|content| {
            let action = buttons(&content).into_iter().find(named)?;
            Some((content, action))
        });
        let Some((content, mut action)) = latest_with_it else { panic!("no {button:?} button on {self:?}") };

        let mut state = self.slack.state();
        action["action_ts"] = json!(state.new_ts());
        let mut payload = state.interaction("block_actions", user);
        payload["actions"] = json!([action]);
        let surface = &state.surfaces[self.index];
        let context = match surface.place.clone() {
            Place::Channel { channel, thread_ts, only_for } => {
                let mut context = json!({
                    "channel": {"id": channel},
                    "container": {
                        "type": "message", "message_ts": surface.id, "channel_id": channel,
                        "is_ephemeral": only_for.is_some(),
                    },
                });
                if let Some(thread_ts) = thread_ts {
                    context["container"]["thread_ts"] = json!(thread_ts);
                }
                if only_for.is_none() {
                    context["message"] = echo_message(surface, &content);
                }
                context["response_url"] = json!(state.new_response_url(user, &channel, Some(self.index)));
                context
            }
            Place::Modal { .. } | Place::Home { .. } => {
                json!({"container": {"type": "view", "view_id": surface.id}, "view": echo_view(surface, &content)})
            }
        };
        overlay(&mut payload, context);
        Inbound::Interaction(payload)
    }

    /// A card that only names another gate, as what it repeats or what replaced it, does not count.
    pub(super) fn ever_carried(&self, text: &str) -> bool {
        let (as_a_repeat, as_newer) = (format!("repeats* `{text}"), format!("newer request, `{text}"));
        let own_words =
            |content: &Value| content.to_string().replace(&as_a_repeat, "").replace(&as_newer, "");
        self.versions().iter().any(|content| own_words(content).contains(text))
    }

    pub(super) fn ever_had_a_button_for(&self, gate: &str) -> bool {
        self.versions().iter().flat_map(buttons).any(|button| button.to_string().contains(gate))
    }
}

impl fmt::Debug for Screen {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        let place = self.with(|surface| surface.place.clone());
        write!(out, "{place:?}\n{}\n{:?}", self.text(), self.buttons())
    }
}

/// Each button, with its block's id as in a click.
fn buttons(content: &Value) -> Vec<Value> {
    let of_block = |block: &Value| -> Vec<Value> {
        let block_id = block["block_id"].as_str().unwrap_or("auto");
        let mut buttons: Vec<Value> =
            objects(block).into_iter().filter(|part| part["type"] == "button").cloned().collect();
        buttons.iter_mut().for_each(|button| button["block_id"] = json!(block_id));
        buttons
    };
    items(&content["blocks"]).iter().flat_map(of_block).collect()
}

/// A [`Screen`] in a channel or a DM.
#[derive(Clone, Debug)]
pub struct Message(pub(super) Screen);

impl Message {
    fn address(&self) -> (String, Option<String>) {
        self.with(|surface| match &surface.place {
            Place::Channel { channel, thread_ts, .. } => (channel.clone(), thread_ts.clone()),
            Place::Modal { .. } | Place::Home { .. } => unreachable!("a view is not a message"),
        })
    }

    pub fn channel(&self) -> String {
        self.address().0
    }

    pub fn ts(&self) -> String {
        self.with(|surface| surface.id.clone())
    }

    pub fn thread_ts(&self) -> Option<String> {
        self.address().1
    }

    /// The top-level text, which notifications and screen readers use.
    pub fn notification(&self) -> String {
        self.json()["text"].as_str().unwrap_or_default().to_owned()
    }

    /// Whether posting it notified this user or user group. An edit notifies nobody.
    pub fn notified(&self, id: &str) -> bool {
        alive(&self.versions()[0]).iter().any(|mention| mention.contains(id))
    }

    /// The later messages in its thread.
    pub fn replies(&self) -> Vec<Message> {
        let thread = (self.channel(), self.thread_ts().or(Some(self.ts())));
        let later = self.slack.messages().into_iter().filter(|message| message.index > self.index);
        later.filter(|message| message.address() == thread).collect()
    }

    /// Deletes it, as a workspace admin can.
    pub fn delete(&self) {
        self.slack.state().surfaces[self.index].gone = true;
    }
}

impl Deref for Message {
    type Target = Screen;

    fn deref(&self) -> &Screen {
        &self.0
    }
}
