//! What a gate's forms post: each becomes one call to the service.

use axum::extract::{Path, State};
use axum::response::{IntoResponse, Redirect, Response};
use serde_json::Value;

use super::controls::{answer_field, input_field, note_field};
use super::detail::{self, Refused};
use super::layout::Failure;
use super::parts;
use super::session::{Fields, Posted};
use crate::gate::{
    Answer, Ballot, Caller, Ending, Gate, GateId, Input, InputError, Question, Refusal, Shown,
};
use crate::service::{Error, Result, Service};
use crate::wire::ResolveRequest;

pub async fn act(
    State(service): State<Service>,
    Path(id): Path<GateId>,
    Posted(visitor, fields): Posted,
) -> Response {
    let Err(error) = carry_out(&service, &visitor.caller, &id, &fields).await else {
        return Redirect::to(&parts::address_of(&id)).into_response();
    };
    let refused = explain(error, &visitor.caller, fields);
    match detail::page(&service, &visitor, &id, Some(&refused)).await {
        Ok(page) => (refused.failure.status, page).into_response(),
        Err(_) => refused.failure.into_response(),
    }
}

async fn carry_out(service: &Service, caller: &Caller, id: &GateId, fields: &Fields) -> Result<Gate> {
    let comment = fields.text("comment");
    let shown = Shown::Digest(fields.text("digest").unwrap_or_default());
    let ballot = match fields.get("do").unwrap_or_default() {
        "approve" => {
            let gate = service.review(caller, id, Some(&shown), true).await?;
            Ballot::Approve { edits: edits(service, &gate, fields).map_err(Refusal::from)?, shown, comment }
        }
        "answer" => {
            let gate = service.review(caller, id, Some(&shown), true).await?;
            let answer = |question: &Question| Some((question.id.clone(), answer(question, fields)?));
            Ballot::Answer { answers: gate.questions.iter().filter_map(answer).collect() }
        }
        "reject" => Ballot::Reject { shown: Some(shown), comment },
        "park" => return service.park(caller, id, true).await,
        "unpark" => return service.park(caller, id, false).await,
        "withdraw" => return service.withdraw(caller, id, comment).await,
        "hold" => {
            service.review(caller, id, None, false).await?;
            return service.stop_window(caller, id).await;
        }
        "resolve" => {
            let state = serde_json::from_value::<Ending>(fields.get("state").into());
            let state = state.map_err(|_| Error::BadRequest("Choose what really happened.".into()))?;
            return service
                .resolve(caller, id, ResolveRequest { state, comment: comment.unwrap_or_default() })
                .await;
        }
        _ => {
            return Err(Error::BadRequest(
                "The form did not say what to do. Press one of its buttons.".into(),
            ));
        }
    };
    service.decide(caller, id, ballot, fields.get("override").is_some()).await
}

/// The boxes that were not left as shown.
fn edits(service: &Service, gate: &Gate, fields: &Fields) -> Result<Input, InputError> {
    let (config, mut edits) = (service.config(), Input::new());
    for (name, spec) in config.kinds.get(&gate.kind).into_iter().flat_map(|kind| kind.inputs.iter()) {
        let Some(typed) = fields.get(&input_field(name)) else { continue };
        let edit =
            spec.read_box(gate.revision.input.get(name), typed).map_err(|why| InputError::new(name, why))?;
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
fn explain(error: Error, caller: &Caller, fields: Fields) -> Refused {
    let (message, field) = match &error {
        Error::Refused { refusal: Refusal::AlreadyDecided(decision), .. } => {
            let was_them = decision.by.iter().any(|one| one.is(&caller.actor));
            let message = if was_them {
                "You have already decided this".to_owned()
            } else {
                format!("{decision} this first")
            };
            (Some(format!("{message}, so nothing was changed.")), None)
        }
        Error::Refused { refusal: Refusal::Stale, .. } => {
            let message = "Someone edited this while you were reading, so nothing was changed. Read it again, then decide.";
            (Some(message.to_owned()), None)
        }
        Error::Refused { refusal: Refusal::InvalidInput(InputError { field, problem }), .. }
            if !field.is_empty() =>
        {
            (Some(format!("Nothing was approved: {field} {problem}.")), Some(input_field(field)))
        }
        Error::Refused { refusal: Refusal::InvalidAnswer { question, problem }, gate: Some(gate) } => {
            let label =
                gate.questions.iter().find(|one| one.id == *question).map_or(question, |one| &one.label);
            (Some(format!("“{label}” {problem}.")), Some(answer_field(question)))
        }
        _ => (None, None),
    };
    let failure = Failure::from(error);
    Refused { failure: Failure { message: message.unwrap_or(failure.message), ..failure }, fields, field }
}
