//! Breaking the glass, and reviewing that. Each is a form of its own, apart from the ordinary decision.

use maud::{Markup, html};

use super::controls::Controls;
use super::inputs::text_box;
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
        let form = self.form(&html! {
            div.stack {
                input type="hidden" name="digest" value=(self.gate.revision.digest);
                p.meta { "You approve this alone. The approvers and the operators are told at once, and someone else must review it." }
                label { "What is the emergency?" (text_box("reason", self.typed("reason").unwrap_or_default(), false)) }
                div.buttons { button #break-glass .danger name="do" value="break_glass" { "Break glass" } }
            }
        });
        html! { details #glass open[self.typed("reason").is_some()] { summary { "In an emergency" } (form) } }
    }

    pub fn review(&self) -> Markup {
        html! {
            @if self.access.offers(Control::ReviewEmergency) {
                (self.form(&html! {
                    div.card.stack {
                        label { "What you found " span.meta { "Optional." } input name="comment" value=[self.typed("comment")]; }
                        div.buttons { button #review .primary name="do" value="review" { "Mark as reviewed" } }
                    }
                }))
            }
        }
    }
}
