//! What our buttons and dialogs carry, so that a click can be understood with no memory of the card.
//!
//! That is a gate's id and the revision that was shown, and nothing else: who is acting comes from Slack, and
//! what they are acting on comes from the database.

use serde::{Deserialize, Serialize};
use slack_morphism::prelude::{SlackBlockButtonElement, SlackBlockButtonStyle};

use super::blocks;
use super::payload::Pressed;
use crate::gate::{Gate, GateId, Shown};
use crate::messages::StoredGate;
use crate::slack_client::limits;

const CHANGE_TTL: &str = "ttl";
const REQUEST: &str = "request";
const AWAY: &str = "away";
const BACK: &str = "back";
/// The start of an id, since no two buttons in a row may share one.
const PAGE: &str = "page:";

/// A gate as somebody saw it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Seen {
    pub gate: GateId,
    pub revision: u32,
}

impl Seen {
    pub fn shown(&self) -> Shown {
        Shown::Revision(self.revision)
    }
}

impl From<&StoredGate> for Seen {
    fn from(gate: &StoredGate) -> Self {
        Self { gate: gate.id.clone(), revision: gate.revision.number }
    }
}

/// A button on a card.
#[derive(Clone, Copy, Debug, PartialEq, strum::EnumString, strum::IntoStaticStr)]
#[strum(serialize_all = "snake_case")]
pub enum Verb {
    Approve,
    Reject,
    Edit,
    Review,
    /// Reads what the card had no room for.
    Details,
    Answer,
    /// Answers with the option at this index.
    #[strum(disabled)]
    Pick(usize),
    Park,
    Unpark,
    Withdraw,
    /// Ends a grant.
    Undo,
    Extend,
    BreakGlass,
    /// Reviews the breaking of the glass.
    Reviewed,
}

impl Verb {
    pub fn button(self, label: &str, gate: &Gate) -> SlackBlockButtonElement {
        let style = match self {
            Self::Approve | Self::Review => Some(SlackBlockButtonStyle::Primary),
            Self::Reject => Some(SlackBlockButtonStyle::Danger),
            _ => None,
        };
        button(&self.action_id(), label, format!("{}:{}", gate.id, gate.revision.number)).opt_style(style)
    }

    fn action_id(self) -> String {
        match self {
            Self::Pick(index) => format!("answer:{index}"),
            _ => <&str>::from(self).to_owned(),
        }
    }

    fn parse(action_id: &str) -> Option<Self> {
        match action_id.strip_prefix("answer:") {
            Some(index) => index.parse().ok().map(Self::Pick),
            None => action_id.parse().ok(),
        }
    }
}

pub fn change_ttl_button(label: &str, kind: &str) -> SlackBlockButtonElement {
    button(CHANGE_TTL, label, kind.to_owned())
}

pub fn request_button(label: &str) -> SlackBlockButtonElement {
    button(REQUEST, label, REQUEST.to_owned())
}

pub fn absence_button(label: &str, goes_away: bool) -> SlackBlockButtonElement {
    let action_id = if goes_away { AWAY } else { BACK };
    button(action_id, label, action_id.to_owned())
}

/// `offset` is how many gates come before the page.
pub fn page_button(label: &str, offset: usize) -> SlackBlockButtonElement {
    button(&format!("{PAGE}{offset}"), label, offset.to_string())
}

fn button(action_id: &str, label: &str, value: String) -> SlackBlockButtonElement {
    SlackBlockButtonElement::new(blocks::plain(label, limits::CHOICE))
        .with_action_id(action_id.into())
        .with_value(value)
}

/// What a press asks for.
#[derive(Debug)]
pub enum Press {
    OnGate(Verb, Seen),
    ChangeTtl { kind: String },
    Request,
    Away,
    Back,
    Page { offset: usize },
}

impl Press {
    /// `None` for anything that is not one of our buttons.
    pub fn parse(pressed: &Pressed) -> Option<Self> {
        let value = pressed.value.as_deref()?;
        match pressed.action_id.as_str() {
            CHANGE_TTL => return Some(Self::ChangeTtl { kind: value.to_owned() }),
            REQUEST => return Some(Self::Request),
            AWAY => return Some(Self::Away),
            BACK => return Some(Self::Back),
            page if page.starts_with(PAGE) => return Some(Self::Page { offset: value.parse().ok()? }),
            _ => {}
        }
        let (gate, revision) = value.rsplit_once(':')?;
        let seen = Seen { gate: gate.into(), revision: revision.parse().ok()? };
        Some(Self::OnGate(Verb::parse(&pressed.action_id)?, seen))
    }
}

/// What submitting a dialog does. It travels in the dialog's `private_metadata`.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Purpose {
    Approve(Seen),
    Edit(Seen),
    Reject(Seen),
    Answer(Seen),
    BreakGlass(Seen),
    Reviewed(Seen),
    Away,
    Ttl {
        kind: String,
    },
    /// Leads to the form of the kind that was picked.
    PickKind,
    Request {
        kind: String,
    },
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Ticket {
    pub purpose: Purpose,
    /// Home must be drawn again after the submission.
    pub from_home: bool,
}
