//! A dialog's submission.
//!
//! A dialog can stay open long after its gate has moved on, so everything is checked again now. A fault that
//! the person can put right is shown at its field, and what they typed stays. Any other replaces the dialog.

use std::collections::BTreeMap;

use serde_json::json;

use super::control::{Purpose, Seen, Ticket};
use super::dialog::{self, Dialog};
use super::payload::{Form, Submission};
use super::scene::Scene;
use super::words::{self, label};
use super::{Ack, SlackUi, explain, is_outage};
use crate::gate::{Ballot, Caller, Control, Input, InputError, Refusal};
use crate::service::Error;

pub(super) enum Unaccepted {
    /// Plain text by `block_id`.
    AtFields(BTreeMap<String, String>),
    Whole(Error),
    /// Another form must be filled in.
    Instead(Dialog),
}

impl Unaccepted {
    pub fn at(field: &str, text: String) -> Self {
        Self::AtFields([(field.to_owned(), text)].into())
    }
}

impl From<Vec<InputError>> for Unaccepted {
    fn from(faults: Vec<InputError>) -> Self {
        let at_field = |InputError { field, problem, .. }| (field, words::field_error(&problem));
        Self::AtFields(faults.into_iter().map(at_field).collect())
    }
}

impl From<Error> for Unaccepted {
    fn from(error: Error) -> Self {
        Self::Whole(error)
    }
}

impl SlackUi {
    pub(super) async fn submit(&self, Submission { user, view }: Submission) -> Ack {
        let ticket = view.private_metadata.and_then(|ticket| serde_json::from_str(&ticket).ok());
        let Some(Ticket { purpose, from_home }) = ticket else { return Ack::Empty };
        let (caller, form) = (self.service.slack_caller(&user.id), view.state.unwrap_or_default());

        let next = match purpose {
            Purpose::PickKind => self.pick_kind(&caller, &form).await.map(Some),
            Purpose::Request { kind } => {
                let Some(id) = view.id else { return Ack::Empty };
                self.submit_request(&caller, &kind, (id, form), from_home).await.map(Some)
            }
            other => self.carry_out(&caller, other, &form).await.map(|()| None),
        };
        let show = |dialog: Dialog| {
            Ack::With(json!({ "response_action": "update", "view": dialog.into_view(from_home) }))
        };
        let ack = match next {
            Ok(None) => Ack::Empty,
            Ok(Some(dialog)) | Err(Unaccepted::Instead(dialog)) => show(dialog),
            Err(Unaccepted::AtFields(errors)) => {
                return Ack::With(json!({ "response_action": "errors", "errors": errors }));
            }
            Err(Unaccepted::Whole(error)) => {
                let dialog = Dialog::saying(label::NOTHING_CHANGED, &explain(&error));
                if is_outage(&error) {
                    return Ack::Withheld;
                }
                show(dialog)
            }
        };
        if from_home {
            self.draw_home(user.id, None, 0);
        }
        ack
    }

    async fn carry_out(&self, caller: &Caller, purpose: Purpose, form: &Form) -> Result<(), Unaccepted> {
        let comment = form.text(dialog::COMMENT).map(str::to_owned);
        // `general` is the field that takes a fault which belongs to none.
        let (ballot, seen, general) = match purpose {
            Purpose::PickKind | Purpose::Request { .. } => return Ok(()),
            Purpose::Ttl { kind } => {
                let saved = self.service.kinds.set_ttl(caller, &kind, form.text(dialog::TTL)).await;
                return saved.map(drop).map_err(|error| place(error, form, dialog::TTL));
            }
            Purpose::Away => {
                let saved = self
                    .service
                    .staffing
                    .go_away(caller, form.text(dialog::UNTIL).unwrap_or_default(), None)
                    .await;
                return saved.map(drop).map_err(|error| place(error, form, dialog::UNTIL));
            }
            Purpose::Reviewed(seen) => {
                let saved =
                    self.service.decisions.review_emergency(caller, &seen.gate, comment.as_deref()).await;
                return saved.map(drop).map_err(|error| place(error, form, dialog::COMMENT));
            }
            Purpose::BreakGlass(seen) => {
                (Ballot::BreakGlass { shown: seen.shown(), reason: comment.unwrap_or_default() }, seen, None)
            }
            Purpose::Approve(seen) => {
                (Ballot::Approve { shown: seen.shown(), comment, edits: Input::new() }, seen, None)
            }
            Purpose::Edit(seen) => {
                let edits = self.edits(caller, &seen, form).await?;
                let first = edits.keys().next().map(String::from);
                (Ballot::Approve { shown: seen.shown(), comment, edits }, seen, first)
            }
            Purpose::Reject(seen) => (Ballot::Reject { shown: Some(seen.shown()), comment }, seen, None),
            Purpose::Answer(seen) => {
                let questions = self.service.current(&seen.gate).await?.gate.questions;
                let ballot = Ballot::Answer { answers: dialog::answer::read(&questions, form) };
                (ballot, seen, questions.into_iter().next().map(|question| question.id))
            }
        };
        let decided = self.service.decisions.decide(caller, &seen.gate, ballot, false).await;
        decided.map(drop).map_err(|error| place(error, form, general.as_deref().unwrap_or(dialog::COMMENT)))
    }

    async fn edits(&self, caller: &Caller, seen: &Seen, form: &Form) -> Result<Input, Unaccepted> {
        let (gate, config) = (self.service.current(&seen.gate).await?, self.service.config());
        let faults = match dialog::edit::read(&Scene::new(&gate, &config), form) {
            Ok(edits) => return Ok(edits),
            Err(faults) => faults,
        };
        // Nobody should be made to correct a dialog that could not be accepted anyway.
        self.service.decisions.gate_for(caller, &seen.gate, Some(&seen.shown()), Control::Agree).await?;
        Err(faults.into())
    }
}

/// Puts a fault that another try could cure at its field, or at `general`.
fn place(error: Error, form: &Form, general: &str) -> Unaccepted {
    let (field, text) = match &error {
        Error::Refused { refusal, .. } => match refusal {
            Refusal::InvalidInput(InputError { field, problem, .. })
            | Refusal::InvalidAnswer { question: field, problem }
                if form.has(field) =>
            {
                (field.as_str(), words::field_error(problem))
            }
            Refusal::InvalidInput(_)
            | Refusal::InvalidAnswer { .. }
            | Refusal::InvalidField { .. }
            | Refusal::EditRefused { .. }
            | Refusal::NobodyOnEveryList(_)
            | Refusal::UnreachableQuorum { .. } => (general, refusal.to_string()),
            _ => return error.into(),
        },
        Error::Unchecked(_) => (general, error.to_string()),
        _ => return error.into(),
    };
    Unaccepted::at(field, text)
}
