//! Effects: what an admin writes, and the [`Action`] that a requester's input makes of it.
//!
//! An action is complete but for its secrets, which it holds by name. It is what approvers read,
//! what the digest covers, and all that a sender is given. Each input is escaped for the place in
//! which it stands, once, so a value stays a value.

mod call;
mod command;
mod email;
mod form;
#[cfg(any(test, feature = "fuzzing"))]
pub mod fuzz;
mod http;
mod message;
mod relay;
mod template;
mod text;
mod tool;
mod tree;
mod values;

use std::time::Duration;

pub use self::call::{Call, CallTemplate, CallType};
pub use self::command::CommandCall;
pub use self::email::{EmailAction, EmailEffect};
pub use self::form::Form;
pub use self::http::{BasicAuth, HttpBody, HttpCall, Usage};
pub use self::message::{MessageAction, MessageEffect};
pub use self::relay::{Encryption, Relay};
pub use self::template::{BadKey, Slot, Template};
pub use self::text::{Escape, Part, Text};
pub use self::tool::{ToolAction, ToolEffect, Treatment};
pub use self::values::{Name, Place, Scope, Values};
use super::{Audience, InputError};

const DEFAULT_TIMEOUT: Duration = Duration::from_secs(30);

#[derive(Clone, Debug)]
pub enum Effect {
    Call(CallTemplate),
    SlackMessage(MessageEffect),
    Email(Box<EmailEffect>),
    Tool(ToolEffect),
}

#[derive(Clone, Debug)]
pub enum Action {
    Call(Call),
    SlackMessage(MessageAction),
    Email(EmailAction),
    Tool(ToolAction),
}

/// The `type` in an effect's table.
#[derive(Clone, Copy, serde::Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum EffectType {
    Http,
    SlackMessage,
    Email,
    Command,
    Mcp,
}

impl Effect {
    /// Reads the rest of an effect's table.
    pub fn read<'de, D: serde::Deserializer<'de>>(r#type: EffectType, rest: D) -> Result<Self, D::Error> {
        use serde::Deserialize;
        Ok(match r#type {
            EffectType::Http => Self::Call(CallTemplate::read(CallType::Http, rest)?),
            EffectType::Command => Self::Call(CallTemplate::read(CallType::Command, rest)?),
            EffectType::SlackMessage => Self::SlackMessage(Deserialize::deserialize(rest)?),
            EffectType::Email => Self::Email(Deserialize::deserialize(rest)?),
            EffectType::Mcp => Self::Tool(Deserialize::deserialize(rest)?),
        })
    }

    pub fn check(&self, scope: &Scope) -> Result<(), BadKey> {
        let placeholders = || BadKey::among(self.templates(), scope);
        match self {
            Self::Call(call) => call.check(scope),
            Self::SlackMessage(effect) => placeholders().and_then(|()| effect.check(scope)),
            Self::Email(effect) => placeholders().and_then(|()| effect.check()),
            Self::Tool(effect) => effect.check(scope),
        }
    }

    /// Whether the effect puts this input into what it sends.
    pub fn sends(&self, input: &str) -> bool {
        matches!(self, Self::Tool(_))
            || self.templates().iter().any(|(_, template, _)| template.inputs().any(|name| name == input))
    }

    pub fn names(&self) -> impl Iterator<Item = &Name> {
        self.templates().into_iter().flat_map(|(_, template, _)| template.names())
    }

    pub fn secrets(&self) -> Vec<&str> {
        self.templates().into_iter().flat_map(|(_, template, _)| template.secrets()).collect()
    }

    pub(super) fn build(&self, values: &Values) -> Result<Action, InputError> {
        Ok(match self {
            Self::Call(call) => Action::Call(call.build(values)?),
            Self::SlackMessage(effect) => Action::SlackMessage(effect.build(values)?),
            Self::Email(effect) => Action::Email(effect.build(values)?),
            Self::Tool(effect) => Action::Tool(effect.build(values)?),
        })
    }

    fn templates(&self) -> Vec<(&'static str, &Template, Slot)> {
        match self {
            Self::Call(call) => call.templates(),
            Self::SlackMessage(effect) => effect.templates(),
            Self::Email(effect) => effect.templates(),
            Self::Tool(effect) => effect.templates(),
        }
    }
}

impl Action {
    /// The whole action, as people read it.
    pub fn show(&self, audience: Audience) -> String {
        match self {
            Self::Call(call) => call.show(audience),
            Self::SlackMessage(action) => action.show(audience),
            Self::Email(action) => action.show(audience),
            Self::Tool(action) => action.show(audience),
        }
    }

    /// The names of the secrets that sending needs.
    pub fn secrets(&self) -> Vec<&str> {
        match self {
            Self::Call(call) => call.secrets(),
            // A tool's secrets are its server's, and are read when that is started.
            Self::SlackMessage(_) | Self::Tool(_) => Vec::new(),
            Self::Email(action) => action.texts().into_iter().flat_map(Text::secrets).collect(),
        }
    }

    /// How long sending may take in all, reading secrets included.
    pub fn timeout(&self) -> Duration {
        let configured = match self {
            Self::Call(call) | Self::Tool(ToolAction { server: call, .. }) => return call.time_allowed(),
            Self::SlackMessage(action) => action.timeout,
            Self::Email(action) => action.timeout,
        };
        configured.unwrap_or(DEFAULT_TIMEOUT)
    }
}

#[cfg(test)]
mod tests;
