//! What a gate's forms post: each becomes one call to the service.

use axum::extract::{Path, State};
use axum::response::{IntoResponse, Redirect, Response};
use serde_json::Value;

use super::controls::{Returned, START_EDITING, answer_field, note_field};
use super::inputs::input_field;
use super::layout::Failure;
use super::session::{Fields, Posted};
use super::{detail, parts};
use crate::gate::{
    Answer, Ballot, Caller, Control, Ending, Gate, GateId, Input, InputError, Question, Refusal, Shown,
};
use crate::service::{Error, Result, Service};
use crate::wire::{ResolveRequest, UndoRequest};

const NOTHING_TO_DO: &str = "The form did not say what to do. Press one of its buttons.";

pub async fn act(
    State(service): State<Service>,
    Path(id): Path<GateId>,
    Posted(visitor, fields): Posted,
) -> Response {
    let returned = match carry_out(&service, &visitor.caller, &id, &fields).await {
        Ok(()) if fields.get("do") == Some(START_EDITING) => Returned { failure: None, fields, field: None },
        Ok(()) => return Redirect::to(&parts::address_of(&id)).into_response(),
        Err(error) => explain(error, &visitor.caller, fields),
    };
    match (detail::page(&service, &visitor, &id, Some(&returned)).await, returned.failure) {
        (Ok(page), Some(failure)) => (failure.status, page).into_response(),
        (Ok(page), None) => page,
        (Err(error), failure) => failure.unwrap_or_else(|| error.into()).into_response(),
    }
}

async fn carry_out(service: &Service, caller: &Caller, id: &GateId, fields: &Fields) -> Result<()> {
    let comment = fields.text("comment");
    let shown = Shown::Digest(fields.text("digest").unwrap_or_default());
    let ballot = match fields.get("do").unwrap_or_default() {
        "approve" => {
            let gate = service.decisions.review(caller, id, Some(&shown), Control::Agree).await?;
            Ballot::Approve { edits: edits(service, &gate, fields).map_err(Refusal::from)?, shown, comment }
        }
        "answer" => {
            let gate = service.decisions.review(caller, id, Some(&shown), Control::Agree).await?;
            let answer = |question: &Question| Some((question.id.clone(), answer(question, fields)?));
            Ballot::Answer { answers: gate.questions.iter().filter_map(answer).collect() }
        }
        "reject" => Ballot::Reject { shown: Some(shown), comment },
        "break_glass" => Ballot::BreakGlass { shown, reason: fields.text("reason").unwrap_or_default() },
        "review" => {
            return service.decisions.review_emergency(caller, id, comment.as_deref()).await.map(drop);
        }
        "extend" => return service.decisions.extend(caller, id, None).await.map(drop),
        "park" => return service.decisions.park(caller, id, true).await.map(drop),
        "unpark" => return service.decisions.park(caller, id, false).await.map(drop),
        "withdraw" => return service.decisions.withdraw(caller, id, comment).await.map(drop),
        "hold" | START_EDITING => return service.decisions.stop_window(caller, id).await,
        verb @ ("undo" | "undone") => {
            let request = UndoRequest { comment, done_by_hand: verb == "undone" };
            return service.grants.end(caller, id, &request).await.map(drop);
        }
        "resolve" => {
            let state = serde_json::from_value::<Ending>(fields.get("state").into());
            let state = state.map_err(|_| Error::BadRequest("Choose what really happened.".into()))?;
            let finding = ResolveRequest { state, comment: comment.unwrap_or_default() };
            return service.claims.resolve(caller, id, finding).await.map(drop);
        }
        _ => return Err(Error::BadRequest(NOTHING_TO_DO.into())),
    };
    service.decisions.decide(caller, id, ballot, fields.get("override").is_some()).await.map(drop)
}

/// The boxes that were not left as shown.
fn edits(service: &Service, gate: &Gate, fields: &Fields) -> Result<Input, InputError> {
    let (config, mut edits) = (service.config(), Input::new());
    for (name, spec) in config.kinds.get(&gate.kind).into_iter().flat_map(|kind| kind.inputs.iter()) {
        let Some(typed) = fields.get(&input_field(name)) else { continue };
        let edit = spec
            .read_box(gate.revision.input.get(name).as_ref(), typed)
            .map_err(|why| InputError::new(name, why))?;
        edits.extend(edit.map(|value| (name.clone(), value)));
    }
    Ok(edits)
}

fn answer(question: &Question, fields: &Fields) -> Option<Answer> {
    let field = answer_field(&question.id);
    let value = if question.options.is_empty() {
        fields.text(&field)?.into()
    } else {
        let option = |position: &str| question.options.get(position.parse::<usize>().ok()?);
        let picked: Vec<_> = fields.all(&field).map(|sent| option(sent).map(|one| &*one.value)).collect();
        Value::from((!picked.is_empty()).then_some(picked)?)
    };
    Some(Answer { value, note: fields.text(&note_field(&question.id)) })
}

/// Puts a refusal in the words of someone who is looking at the form, and finds the field at fault.
fn explain(error: Error, caller: &Caller, fields: Fields) -> Returned {
    let (message, field) = reworded(&error, caller).unzip();
    let mut failure = Failure::from(error);
    failure.message = message.unwrap_or(failure.message);
    Returned { failure: Some(failure), fields, field: field.flatten() }
}

/// The message, and the name of the field if one is at fault.
fn reworded(error: &Error, caller: &Caller) -> Option<(String, Option<String>)> {
    let Error::Refused { refusal, gate } = error else { return None };
    Some(match refusal {
        Refusal::AlreadyDecided(decision) if decision.by.iter().any(|one| one.is(&caller.actor)) => {
            ("You have already decided this, so nothing was changed.".to_owned(), None)
        }
        Refusal::AlreadyDecided(decision) => {
            (format!("{decision} this first, so nothing was changed."), None)
        }
        Refusal::Stale => {
            let message = "Someone edited this while you were reading, so nothing was changed. Read it again, then decide.";
            (message.to_owned(), None)
        }
        Refusal::InvalidInput(InputError { field, problem, .. }) if !field.is_empty() => {
            (format!("Nothing was approved: {field} {problem}."), Some(input_field(field)))
        }
        Refusal::InvalidAnswer { question, problem } => {
            let asked = gate.as_ref()?.questions.iter().find(|one| one.id == *question);
            let label = asked.map_or(question, |one| &one.label);
            (format!("“{label}” {problem}."), Some(answer_field(question)))
        }
        _ => return None,
    })
}
