//! Deciding a gate: the boxes under its action, and the bar that stays in view with the time left and the buttons.

use jiff::Timestamp;
use maud::{Markup, html};

use super::controls::{Controls, Verb};
use super::form::Shape;
use super::inputs::{self, input_field};
use super::parts::{self, Text};
use crate::gate::{Control, Emptied, Performer, Question, Status, sha256_hex};
use crate::messages::StoredGate;

pub fn answer_field(question: &str) -> String {
    format!("answer.{question}")
}

pub fn note_field(question: &str) -> String {
    format!("note.{question}")
}

/// Holds the [`fingerprint`] of what an input's box was drawn with.
pub fn shown_field(input_field: &str) -> String {
    format!("shown.{input_field}")
}

/// The same for a box's text as it was drawn, and as a browser sends it back untouched.
pub fn fingerprint(text: &str) -> String {
    sha256_hex(text.trim().replace("\r\n", "\n").replace('\r', "\n").replace('\0', "\u{fffd}"))
}

impl Controls<'_> {
    fn may_decide(&self) -> bool {
        self.access.check(Control::Reject).is_ok()
    }

    pub fn boxes(&self) -> Markup {
        let gate = self.gate;
        if let Err(refusal) = self.access.check(Control::Reject) {
            let why = self.unchecked.as_ref().map_or_else(|| refusal.to_string(), ToString::to_string);
            return html! {
                @if gate.status() != Status::Answered {
                    @for question in &gate.questions { (self.question(question, false)) }
                }
                @if gate.status() == Status::Pending { p.decision.meta { (why) } }
            };
        }
        let hint = match gate.questions.is_empty() {
            true => "Optional. The requester will see it.",
            false => "Only if you decline. The requester will see it.",
        };
        html! {
            div.decision.stack {
                @for question in &gate.questions { (self.question(question, self.access.offers(Control::Agree))) }
                @if self.access.offers(Control::Edit) { (self.edits()) }
                div #comment { (self.words_for(Verb::Reject, hint).0) }
                @if let Some(owner) = gate.held_by() {
                    @let step_in = html! { "Step in: for now this is for " (owner) " to answer." };
                    div { (self.returned.field("override", "").choices("checkbox", [("on".to_owned(), step_in)])) }
                }
                @if let Err(why) = self.access.check(Control::Agree) { p.meta { (why) } }
            }
        }
    }

    /// One button approves what the boxes hold, so an edit cannot be left behind by pressing another.
    /// While the gate counts down there are no boxes, since it would go ahead under whoever was typing.
    fn edits(&self) -> Markup {
        let was_asked_for = self.returned.fields.get("do").is_some_and(|verb| verb.parse() == Ok(Verb::Edit));
        html! {
            @if self.gate.state.window().is_some() {
                div.buttons { button #edit name="do" value=(Verb::Edit) aria-keyshortcuts="e" { "Stop the countdown and edit" } }
            } @else {
                details #edits open[was_asked_for || self.holds_edits()] {
                    summary aria-keyshortcuts="e" { "Edit before approving" }
                    div.stack {
                        p.meta { "The action is built again from these values, and earlier approvals are cleared." }
                        @for (name, spec) in self.access.editable() {
                            @let shown = spec.box_text(self.gate.revision.input.get(name).as_ref());
                            div data-rejects[spec.emptied() == Emptied::RejectsTheGate] {
                                input type="hidden" name=(shown_field(&input_field(name))) value=(fingerprint(&shown));
                                (inputs::control(self.returned, name, spec, &shown, Some(spec.emptied().hint())))
                            }
                        }
                    }
                }
            }
        }
    }

    /// A form that has come back has only the boxes that were changed.
    fn holds_edits(&self) -> bool {
        self.access.editable().any(|(name, _)| self.returned.fields.get(&input_field(name)).is_some())
    }

    /// An option is sent by its position, since a browser may change the line endings of its value.
    fn question(&self, question: &Question, may_answer: bool) -> Markup {
        let options = question.options.iter().enumerate().map(|(position, choice)| {
            let label = html! {
                (Text(&choice.text()))
                @if let Some(description) = &choice.description { span.prose.meta { (Text(description)) } }
            };
            (position.to_string(), label)
        });
        let field = |name: fn(&str) -> String| self.returned.field(&name(&question.id), "");
        html! {
            fieldset disabled[!may_answer] {
                legend { (Text(&question.label)) }
                @if let Some(context) = &question.context { p.prose.meta { (Text(context)) } }
                @if !question.options.is_empty() {
                    (field(answer_field).choices(if question.multi { "checkbox" } else { "radio" }, options))
                    @if may_answer { (field(note_field).draw("Note", "Optional.", Shape::Line("text"))) }
                } @else if may_answer {
                    (field(answer_field).draw("Your answer", "", Shape::Text))
                }
            }
        }
    }

    /// Stop has a row of its own, so that no other button moves under a finger when it goes.
    pub fn clock(&self, stored: &StoredGate, now: Timestamp) -> Markup {
        let gate = self.gate;
        html! {
            @if gate.status() == Status::Pending {
                p {
                    @if let Some(at) = gate.state.window_ends_at() {
                        strong { "Goes ahead in " (parts::time_left(at, now)) }
                    } @else {
                        "Expires in " (parts::time_left(gate.expires_at, now))
                        @if stored.window_awaits().is_some() { ". No countdown yet" }
                    }
                    @if gate.has_vote_of(&self.visitor.caller.actor) {
                        @let (votes, quorum) = gate.progress();
                        span.badge.good { "Your yes is counted: " (votes) " of " (quorum) }
                    }
                }
                @if self.access.offers(Control::Hold) {
                    button #hold name="do" value=(Verb::Hold) aria-keyshortcuts="s" { "Stop the countdown" }
                }
            } @else {
                p { (parts::badge(gate.status())) }
            }
        }
    }

    /// The script shows the hidden words once a box is changed or emptied. `next` is where the next gate is.
    pub fn buttons(&self, next: &str) -> Markup {
        let ((agree, yes), no) = match self.gate.performer {
            _ if !self.gate.questions.is_empty() => ((Verb::Answer, "Answer"), "Decline"),
            Performer::Nobody => ((Verb::Approve, "Yes"), "No"),
            Performer::Server | Performer::Requester => ((Verb::Approve, "Approve"), "Reject"),
        };
        let has_voted = self.gate.has_vote_of(&self.visitor.caller.actor);
        html! {
            @if self.access.offers(Control::Agree) {
                button #agree .primary[!has_voted] name="do" value=(agree) aria-keyshortcuts="a" {
                    (yes) span #with-edits hidden[!self.holds_edits()] { " with edits" }
                }
            }
            @if self.may_decide() {
                button #reject .danger name="do" value=(Verb::Reject) aria-keyshortcuts="r" {
                    (no) span #as-emptied hidden { ", since the text is empty" }
                }
            }
            @if has_voted || !self.may_decide() { a #next .button.primary href=(next) { "Next gate" } }
        }
    }
}
