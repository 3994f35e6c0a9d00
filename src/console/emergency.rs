//! Breaking the glass, and reviewing that.

use maud::{Markup, html};

use super::controls::{Controls, Verb};
use super::parts::{self, Text};
use crate::gate::{Control, Gate};

pub fn standing(gate: &Gate) -> Markup {
    html! {
        @if let Some(emergency) = &gate.emergency {
            section.banner.(if emergency.review.is_some() { "plain" } else { "bad" }) {
                h2 { (emergency.by) " broke the glass" }
                @match &emergency.review {
                    Some(review) => {
                        p { "Reviewed by " (review.by) ", " (parts::time(review.at)) "." }
                        @if let Some(comment) = &review.comment { blockquote.prose { (Text(comment)) } }
                    }
                    None => p { "They approved this alone. An approver who took no part must review it." },
                }
            }
        }
    }
}

impl Controls<'_> {
    pub fn glass(&self) -> Markup {
        if !self.access.offers(Control::BreakGlass) {
            return Markup::default();
        }
        let (reason, is_in_use) = self.words_for(Verb::BreakGlass, "");
        html! {
            details #glass open[is_in_use] {
                summary { "In an emergency" }
                div.stack {
                    p.meta { "You approve this alone, as it is shown. The approvers and the operators are told at once, and someone else must review it." }
                    (reason)
                    div.buttons { button #break-glass .danger name="do" value=(Verb::BreakGlass) { "Break glass" } }
                }
            }
        }
    }

    pub fn review(&self) -> Markup {
        html! {
            @if self.access.offers(Control::ReviewEmergency) {
                div.card.stack {
                    (self.words_for(Verb::Review, "Optional.").0)
                    div.buttons { button #review .primary name="do" value=(Verb::Review) { "Mark as reviewed" } }
                }
            }
        }
    }
}
