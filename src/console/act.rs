//! What a gate's form posts: each button becomes one call to the service.

use axum::extract::{Path, RawQuery, State};
use axum::response::{IntoResponse, Redirect, Response};
use futures_util::FutureExt;
use serde_json::Value;

use super::controls::Verb;
use super::decision::{answer_field, fingerprint, note_field, shown_field};
use super::detail;
use super::fields::Fields;
use super::form::{Fault, Returned, sentence};
use super::inputs::input_field;
use super::layout::Failure;
use super::parts;
use super::session::Posted;
use crate::gate::{
    Answer, Ballot, Caller, Control, Ending, Gate, GateId, Input, InputError, Question, Refusal, Shown,
};
use crate::service::{Error, Result, Service};
use crate::wire::{ResolveRequest, UndoRequest};

const NOTHING_TO_DO: &str = "The form did not say what to do. Press one of its buttons.";

pub async fn act(
    State(service): State<Service>,
    Path(id): Path<GateId>,
    query: RawQuery,
    Posted(visitor, posted): Posted,
) -> Response {
    // A box that was left alone must not undo someone else's edit when the page comes back.
    let mut fields = posted.only(|name, text| posted.get(&shown_field(name)) != Some(&fingerprint(text)));
    let kind = Fields::in_query(&query).text("kind");
    let returned = match fields.get("do").and_then(|verb| verb.parse().ok()) {
        None => Returned::refused(fields, Error::BadRequest(NOTHING_TO_DO.into()), ""),
        Some(verb) => match carry_out(&service, &visitor.caller, &id, verb, &fields).boxed().await {
            Ok(()) => {
                fields = fields.only(|name, _| !takes(verb, name));
                if verb != Verb::Edit && !fields.iter().any(|(name, text)| holds_work(name, text)) {
                    return Redirect::to(&parts::address_among(&id, kind.as_deref())).into_response();
                }
                Returned::new(fields)
            }
            Err(error) => explain(error, &visitor.caller, verb, fields),
        },
    };
    match detail::page(&service, &visitor, &id, kind.as_deref(), &returned).await {
        Ok(page) => returned.respond(page),
        Err(error) => match returned.faults.first() {
            Some(fault) => returned.respond(Failure::new(returned.status, &fault.message).into_response()),
            None => Failure::from(error).into_response(),
        },
    }
}

/// Whether a field holds something that a person would have to enter again. An emptied input does.
fn holds_work(name: &str, text: &str) -> bool {
    let is_ours = ["csrf", "digest", "do"].contains(&name) || name.starts_with(&shown_field(""));
    !is_ours && (!text.trim().is_empty() || name.starts_with(&input_field("")))
}

/// Whether a verb that has been carried out leaves no use for this field.
fn takes(verb: Verb, name: &str) -> bool {
    let is_of_a_decision =
        [input_field, answer_field, note_field].iter().any(|field| name.starts_with(&field("")));
    verb.box_for_words().is_some_and(|(own, _)| own == name)
        || (matches!(verb, Verb::Approve | Verb::Answer | Verb::Reject)
            && (is_of_a_decision || name == "override"))
        || (verb == Verb::Resolve && name == "state")
}

async fn carry_out(
    service: &Service,
    caller: &Caller,
    id: &GateId,
    verb: Verb,
    fields: &Fields,
) -> Result<()> {
    let comment = verb.box_for_words().and_then(|(name, _)| fields.text(name));
    let shown = Shown::Digest(fields.text("digest").unwrap_or_default());
    let ballot = match verb {
        Verb::Approve => {
            let gate = service.decisions.gate_for(caller, id, Some(&shown), Control::Agree).await?;
            Ballot::Approve { edits: edits(service, &gate, fields).map_err(Refusal::from)?, shown, comment }
        }
        Verb::Answer => {
            let gate = service.decisions.gate_for(caller, id, Some(&shown), Control::Agree).await?;
            let answer = |question: &Question| Some((question.id.clone(), answer(question, fields)?));
            Ballot::Answer { answers: gate.questions.iter().filter_map(answer).collect() }
        }
        Verb::Reject => Ballot::Reject { shown: Some(shown), comment },
        Verb::BreakGlass => Ballot::BreakGlass { shown, reason: comment.unwrap_or_default() },
        Verb::Review => {
            return service.decisions.review_emergency(caller, id, comment.as_deref()).await.map(drop);
        }
        Verb::Extend => return service.decisions.extend(caller, id, None).await.map(drop),
        Verb::Park | Verb::Unpark => {
            return service.decisions.park(caller, id, verb == Verb::Park).await.map(drop);
        }
        Verb::Withdraw => return service.decisions.withdraw(caller, id, comment).await.map(drop),
        Verb::Hold | Verb::Edit => return service.decisions.stop_window(caller, id).await,
        Verb::Undo | Verb::Undone => {
            let request = UndoRequest { comment, done_by_hand: verb == Verb::Undone };
            return service.grants.end(caller, id, &request).await.map(drop);
        }
        Verb::Resolve => {
            let state = serde_json::from_value::<Ending>(fields.get("state").into());
            let state = state.map_err(|_| Refusal::invalid("state", "Choose what really happened"))?;
            let finding = ResolveRequest { state, comment: comment.unwrap_or_default() };
            return service.claims.resolve(caller, id, finding).await.map(drop);
        }
    };
    service.decisions.decide(caller, id, ballot, fields.get("override").is_some()).await.map(drop)
}

/// The boxes that were not left as shown. A button that says Approve never rejects.
fn edits(service: &Service, gate: &Gate, fields: &Fields) -> Result<Input, InputError> {
    let (config, mut edits) = (service.config(), Input::new());
    let Some(kind) = config.kinds.get(&gate.kind) else { return Ok(edits) };
    for (name, spec) in kind.inputs.iter() {
        let Some(typed) = fields.get(&input_field(name)) else { continue };
        let edit = spec
            .read_box(gate.revision.input.get(name).as_ref(), typed)
            .map_err(|why| InputError::new(name, why))?;
        edits.extend(edit.map(|value| (name.clone(), value)));
    }
    match kind.inputs.rejected_by(&edits) {
        Some(name) => Err(InputError::new(name, "is empty; put the text back, or press Reject")),
        None => Ok(edits),
    }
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

fn explain(error: Error, caller: &Caller, verb: Verb, fields: Fields) -> Returned {
    match reworded(&error, caller) {
        Some(fault) => Returned::with_faults(fields, error.http_status(), vec![fault]),
        None => Returned::refused(fields, error, verb.box_for_words().unwrap_or_default().0),
    }
}

/// A refusal in the words of someone who is looking at the form, with the field at fault.
pub fn reworded(error: &Error, caller: &Caller) -> Option<Fault> {
    let Error::Refused { refusal, gate } = error else { return None };
    let (message, field) = match refusal {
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
        Refusal::OwnedByAgent(_) => ("Tick this to step in.".to_owned(), Some("override".to_owned())),
        Refusal::InvalidField { field, problem } if field == "state" => {
            (sentence(problem), Some(field.clone()))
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
    };
    Some(Fault { message, field })
}
