//! The controls on a gate's page. They offer what the gate's access allows, and the service checks again.
//!
//! They are all of one form, so that no button leaves behind what was typed beside another.

use maud::{Markup, html};

use super::form::{Returned, Shape};
use super::session::Visitor;
use crate::gate::{Access, Control, Gate};
use crate::service;

/// What a button asks for.
#[derive(Clone, Copy, PartialEq, strum::Display, strum::EnumString)]
#[strum(serialize_all = "snake_case")]
pub enum Verb {
    Approve,
    Answer,
    Reject,
    BreakGlass,
    Review,
    Extend,
    Park,
    Unpark,
    Withdraw,
    Hold,
    /// Stop the countdown, and open the boxes.
    Edit,
    Undo,
    Undone,
    Resolve,
}

impl Verb {
    /// The name and the label of the box whose words go with it.
    pub fn box_for_words(self) -> Option<(&'static str, &'static str)> {
        Some(match self {
            Self::Approve | Self::Reject => ("comment", "Comment"),
            Self::BreakGlass => ("emergency", "What is the emergency?"),
            Self::Review => ("review", "What you found"),
            Self::Withdraw => ("withdrawal", "Reason"),
            Self::Undone => ("by_hand", "If you took it back yourself, say how"),
            Self::Resolve => ("finding", "How you know"),
            _ => return None,
        })
    }

    pub const WITH_WORDS: [Self; 6] =
        [Self::Approve, Self::BreakGlass, Self::Review, Self::Withdraw, Self::Undone, Self::Resolve];
}

pub struct Controls<'a> {
    pub visitor: &'a Visitor,
    pub gate: &'a Gate,
    pub access: &'a Access<'a>,
    /// Why it is not known whether the visitor is an approver.
    pub unchecked: Option<service::Error>,
    pub returned: &'a Returned,
}

impl Controls<'_> {
    /// The box for a verb's words, and whether it is in use.
    pub fn words_for(&self, verb: Verb, hint: &str) -> (Markup, bool) {
        let Some((name, label)) = verb.box_for_words() else { return Default::default() };
        let field = self.returned.field(name, "");
        (field.draw(label, hint, Shape::Text), field.is_in_use())
    }

    /// An admin's finding on an outcome that is in doubt.
    pub fn finding(&self) -> Markup {
        let findings =
            [("succeeded", "It succeeded"), ("failed", "It failed"), ("not_run", "It was never run")];
        let findings = findings.map(|(value, label)| (value.to_owned(), html! { (label) }));
        html! {
            @if self.access.offers(Control::Resolve) {
                div.card.stack {
                    fieldset {
                        legend { "What really happened?" }
                        p.meta { "Check with the target first. This is recorded as your statement." }
                        (self.returned.field("state", "").choices("radio", findings))
                    }
                    (self.words_for(Verb::Resolve, "").0)
                    div.buttons { button.primary name="do" value=(Verb::Resolve) { "Record the finding" } }
                }
            }
        }
    }

    /// Ending a grant, and an admin's word that it was taken back by hand.
    pub fn ending(&self) -> Markup {
        html! {
            @if self.access.offers(Control::EndNow) {
                div.buttons { button #undo .danger name="do" value=(Verb::Undo) { "End now" } }
            }
            @if self.access.offers(Control::MarkUndone) {
                div.card.stack {
                    (self.words_for(Verb::Undone, "").0)
                    div.buttons { button.primary name="do" value=(Verb::Undone) { "Record it as done by hand" } }
                }
            }
        }
    }

    /// Parking, more time and withdrawing.
    pub fn housekeeping(&self) -> Markup {
        html! {
            @if self.access.offers(Control::Park) {
                div.buttons {
                    @if self.access.offers(Control::Extend) { button #extend name="do" value=(Verb::Extend) { "More time" } }
                    @if self.gate.is_parked() {
                        button #park name="do" value=(Verb::Unpark) { "Unpark" }
                    } @else {
                        button #park name="do" value=(Verb::Park) title="Stop reminders and escalation" { "Park" }
                    }
                }
            }
            @if self.access.offers(Control::Withdraw) {
                @let (reason, is_in_use) = self.words_for(Verb::Withdraw, "");
                details #withdraw open[is_in_use] {
                    summary { "Withdraw this request" }
                    div.stack { (reason) div.buttons { button.danger name="do" value=(Verb::Withdraw) { "Withdraw" } } }
                }
            }
        }
    }
}
