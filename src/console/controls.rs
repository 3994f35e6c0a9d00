//! The forms on a gate's page. They offer what the gate's access allows, and the service checks again.

use maud::{Markup, html};

use super::inputs::{self, input_field, text_box};
use super::layout::Failure;
use super::parts::{self, Text};
use super::session::{Fields, Visitor};
use crate::gate::{Access, Control, Gate, InputSpec, Performer, Question, Status};
use crate::service;

pub const START_EDITING: &str = "edit";

pub fn answer_field(question: &str) -> String {
    format!("answer.{question}")
}

pub fn note_field(question: &str) -> String {
    format!("note.{question}")
}

/// A form that is shown again with what was typed in it.
pub struct Returned {
    /// Why, if it was turned down.
    pub failure: Option<Failure>,
    pub fields: Fields,
    /// The name of the field at fault.
    pub field: Option<String>,
}

pub struct Controls<'a> {
    pub visitor: &'a Visitor,
    pub gate: &'a Gate,
    pub access: &'a Access<'a>,
    /// Why it is not known whether the visitor is an approver.
    pub unchecked: Option<service::Error>,
    pub returned: Option<&'a Returned>,
}

impl<'a> Controls<'a> {
    pub fn decision(&self) -> Markup {
        let gate = self.gate;
        let is_pending = gate.status() == Status::Pending;
        if let Err(refusal) = self.access.check(Control::Reject) {
            let why = self.unchecked.as_ref().map_or_else(|| refusal.to_string(), ToString::to_string);
            return html! {
                @if gate.status() != Status::Answered {
                    @for question in &gate.questions { (self.question(question, false)) }
                }
                @if is_pending { p.decision.meta { (why) } }
            };
        }
        let ((agree, yes), no) = match gate.performer {
            _ if !gate.questions.is_empty() => (("answer", "Answer"), "Decline"),
            Performer::Nobody => (("approve", "Yes"), "No"),
            Performer::Server | Performer::Requester => (("approve", "Approve"), "Reject"),
        };
        let may_agree = self.access.offers(Control::Agree);
        let comment = if gate.questions.is_empty() { "Comment" } else { "Reason, if you decline" };
        self.form(&html! {
            div.decision.stack {
                input type="hidden" name="digest" value=(gate.revision.digest);
                @for question in &gate.questions { (self.question(question, may_agree)) }
                @if self.access.offers(Control::Edit) { (self.edits()) }
                label {
                    (comment) " " span.meta { "Optional. The requester will see it." }
                    (text_box("comment", self.typed("comment").unwrap_or_default(), false))
                }
                @if let Some(owner) = gate.held_by() {
                    label.choice {
                        input type="checkbox" name="override" required;
                        span { "Step in: for now this is for " (owner) " to answer." }
                    }
                }
                @if let Err(why) = self.access.check(Control::Agree) { p.meta { (why) } }
                @if gate.has_vote_of(&self.visitor.caller.actor) {
                    p.banner.good { "Your yes is counted. This needs others too." }
                }
                p #outdated .banner.warn role="alert" hidden {
                    "Someone has edited this since you opened it. "
                    a href=(parts::address_of(&gate.id)) { "Read it again" } ", then decide."
                }
                div.buttons {
                    @if may_agree { button #agree .primary name="do" value=(agree) { (yes) (self.with_edits()) } }
                    button.danger name="do" value="reject" formnovalidate[gate.held_by().is_none()] { (no) }
                }
            }
        })
    }

    /// One button approves what the boxes hold, so an edit cannot be left behind by pressing another.
    /// While the gate counts down there are no boxes, since it would go ahead under whoever was typing.
    fn edits(&self) -> Markup {
        html! {
            @if self.gate.state.window().is_some() {
                div.buttons {
                    button #edit name="do" value=(START_EDITING) formnovalidate { "Stop the countdown and edit" }
                }
            } @else {
                details #edits open[self.holds_edits() || self.typed("do") == Some(START_EDITING)] {
                    summary { "Edit before approving" }
                    div.stack {
                        p.meta { "The action is built again from these values, and earlier approvals are cleared." }
                        @for (name, spec) in self.access.editable() { (self.edit_box(name, spec)) }
                    }
                }
            }
        }
    }

    /// The script shows these words once a box is changed. A form that came back with edits always has them.
    fn with_edits(&self) -> Markup {
        html! { @if self.holds_edits() { " with edits" } @else { span hidden { " with edits" } } }
    }

    fn holds_edits(&self) -> bool {
        self.access.editable().any(|(name, spec)| {
            let current = self.gate.revision.input.get(name);
            self.typed_input(name).is_some_and(|typed| spec.read_box(current.as_ref(), typed) != Ok(None))
        })
    }

    /// Boxes that were filled from an earlier revision are dropped, or approving would undo someone's edit.
    fn typed_input(&self, name: &str) -> Option<&'a str> {
        self.typed(&input_field(name)).filter(|_| self.typed("digest") == Some(&self.gate.revision.digest))
    }

    fn edit_box(&self, name: &str, spec: &InputSpec) -> Markup {
        let current = spec.box_text(self.gate.revision.input.get(name).as_ref());
        let (text, is_wrong) =
            (self.typed_input(name).unwrap_or(&current), self.is_at_fault(&input_field(name)));
        inputs::control(name, spec, text, Some(spec.emptied().hint()), is_wrong)
    }

    /// An option is sent by its position, since a browser may change the line endings of its value.
    fn question(&self, question: &Question, may_answer: bool) -> Markup {
        let (field, note) = (answer_field(&question.id), note_field(&question.id));
        let was_picked = |position: usize| {
            self.returned
                .is_some_and(|returned| returned.fields.all(&field).any(|sent| sent.parse() == Ok(position)))
        };
        html! {
            fieldset disabled[!may_answer] {
                legend { (Text(&question.label)) }
                @if let Some(context) = &question.context { p.prose.meta { (Text(context)) } }
                @for (position, choice) in question.options.iter().enumerate() {
                    label.choice {
                        input type=(if question.multi { "checkbox" } else { "radio" }) name=(field) value=(position)
                            checked[was_picked(position)] required[!question.multi];
                        span {
                            (Text(&choice.text()))
                            @if let Some(description) = &choice.description { span.prose.meta { (Text(description)) } }
                        }
                    }
                }
                @if may_answer && question.options.is_empty() {
                    label { "Your answer" (text_box(&field, self.typed(&field).unwrap_or_default(), self.is_at_fault(&field))) }
                } @else if may_answer {
                    input name=(note) value=[self.typed(&note)] aria-label="Note" placeholder="Add a note (optional)";
                }
            }
        }
    }

    /// An admin's finding on an outcome that is in doubt.
    pub fn finding(&self) -> Markup {
        if !self.access.offers(Control::Resolve) {
            return Markup::default();
        }
        let findings =
            [("succeeded", "It succeeded"), ("failed", "It failed"), ("not_run", "It was never run")];
        self.form(&html! {
            div.card.stack {
                fieldset {
                    legend { "What really happened?" }
                    p.meta { "Check with the target first. This is recorded as your statement." }
                    @for (value, label) in findings {
                        label.choice {
                            input type="radio" name="state" value=(value) required checked[self.typed("state") == Some(value)];
                            span { (label) }
                        }
                    }
                }
                label { "How you know" input name="comment" value=[self.typed("comment")] required; }
                div.buttons { button.primary name="do" value="resolve" { "Record the finding" } }
            }
        })
    }

    /// Ending a grant, and an admin's word that it was taken back by hand.
    pub fn ending(&self) -> Markup {
        html! {
            @if self.access.offers(Control::EndNow) {
                (self.form(&html! { div.buttons { button #undo .danger name="do" value="undo" { "End now" } } }))
            }
            @if self.access.offers(Control::MarkUndone) {
                (self.form(&html! {
                    div.card.stack {
                        label {
                            "If you took it back yourself, say how"
                            input name="comment" value=[self.typed("comment")] required;
                        }
                        div.buttons { button.primary name="do" value="undone" { "Record it as done by hand" } }
                    }
                }))
            }
        }
    }

    /// Parking, more time, withdrawing, and stopping a countdown.
    pub fn housekeeping(&self) -> Markup {
        let gate = self.gate;
        html! {
            @if self.access.offers(Control::Park) {
                (self.form(&html! {
                    div.buttons {
                        @if self.access.offers(Control::Hold) { button #hold name="do" value="hold" { "Stop the countdown" } }
                        @if self.access.offers(Control::Extend) { button #extend name="do" value="extend" { "More time" } }
                        @if gate.is_parked() { button #park name="do" value="unpark" { "Unpark" }
                        } @else {
                            button #park name="do" value="park" title="Stop reminders and escalation" { "Park" }
                        }
                    }
                }))
            }
            @if self.access.offers(Control::Withdraw) {
                details {
                    summary { "Withdraw this request" }
                    (self.form(&html! {
                        div.stack {
                            label { "Reason" input name="comment"; }
                            div.buttons { button.danger name="do" value="withdraw" { "Withdraw" } }
                        }
                    }))
                }
            }
        }
    }

    pub fn form(&self, content: &Markup) -> Markup {
        html! {
            // A browser must not refill the boxes of a new revision with what an old one had.
            form method="post" action=(parts::address_of(&self.gate.id)) autocomplete="off" {
                (self.visitor.csrf_field())
                // Enter in a box presses a form's first button, and must not decide anything.
                button disabled hidden {}
                (content)
            }
        }
    }

    pub fn typed(&self, field: &str) -> Option<&'a str> {
        self.returned?.fields.get(field)
    }

    fn is_at_fault(&self, field: &str) -> bool {
        self.returned.is_some_and(|returned| returned.field.as_deref() == Some(field))
    }
}
