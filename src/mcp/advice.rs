//! Results written for a model to act on: a `note` that says what happened and what to do next,
//! and then the facts.

use serde_json::{Value, json};

use super::bulk;
use super::signatures::{ANSWER, CLAIM, REPORT, WAIT};
use crate::client::{self, words};
use crate::gate::{Actor, Json, Performer, Status};
use crate::wire::{Claimed, GateView};

const BRIEF: &[&str] =
    &["id", "state", "kind", "summary", "title", "subject", "requester", "owner", "opened_at"];
const DETAIL: &[&str] = &[
    "settled",
    "context",
    "context_omitted",
    "input",
    "edited",
    "facts",
    "repeats",
    "warning",
    "digest",
    "questions",
    "attachments",
    "answers",
    "expires_at",
    "decision",
    "emergency",
    "queued",
    "outcome",
    "undo_after",
    "undo",
    "superseded_by",
];

pub fn brief(gate: &GateView) -> Value {
    with_facts(json!({}), gate, BRIEF.iter())
}

pub fn on_gate(gate: &GateView, agent: &Actor) -> Value {
    noted(gate, &next_step(gate, agent))
}

pub fn on_claim(Claimed { gate, claim_token }: &Claimed) -> Value {
    let step = format!("It is yours: do it now, once, with exactly this `input`. Then call {REPORT}.");
    let mut result = noted(gate, &step);
    result["claim_token"] = json!(claim_token);
    result
}

pub fn on_error(error: &anyhow::Error) -> Value {
    match error.downcast_ref::<client::Error>() {
        Some(client::Error::Refused(problem)) if problem.status < 500 => {
            json!({ "error": problem.detail, "code": problem.code, "gate": problem.gate.as_deref().map(brief) })
        }
        Some(failure) if failure.may_pass() => json!({
            "error": failure.to_string(),
            "note": "This is not an approval. Try again later, with the same key if you were opening a gate.",
        }),
        _ => json!({ "error": format!("{error:#}") }),
    }
}

fn noted(gate: &GateView, step: &str) -> Value {
    let edits = match gate.state {
        _ if !gate.edited => "",
        Status::Succeeded | Status::Failed => {
            " An approver edited your request: `input` has the values that ran, so use those from now on."
        }
        _ => {
            " An approver edited your request: `input` has the values that count, not the ones you proposed."
        }
    };
    let result = json!({ "note": format!("{}{edits} {step}", words::standing(gate)) });
    with_facts(result, gate, BRIEF.iter().chain(DETAIL).chain(gate.edited.then_some(&"proposed_input")))
}

fn with_facts<'a>(mut result: Value, gate: &GateView, names: impl Iterator<Item = &'a &'a str>) -> Value {
    // The inputs may be large, so they are not copied to be found.
    let (input, proposed_input) = Default::default();
    let whole =
        Json::of(&GateView { input, proposed_input, action: None, ..gate.clone() }).unwrap_or_default();
    let facts: std::collections::HashMap<_, _> = whole.fields().collect();
    for &name in names {
        result[name] = match name {
            "input" => bulk::in_a_result(&gate.input),
            "proposed_input" => bulk::in_a_result(&gate.proposed_input),
            _ => match facts.get(name) {
                Some(value) if !matches!(value.text(), "null" | "[]" | "{}") => json!(value),
                _ => continue,
            },
        };
    }
    result
}

fn next_step(gate: &GateView, agent: &Actor) -> String {
    if !gate.requester.is(agent) {
        return match gate.owned_until {
            Some(_) => format!("This question is yours to answer, with {ANSWER}."),
            None => "It needs nothing more from you.".to_owned(),
        };
    }
    match gate.state {
        Status::Pending => format!(
            "It is pending, which is normal. Carry on with other work, and do not ask again or act as if \
             it were approved. Call {WAIT} when you need the result."
        ),
        Status::Approved if gate.queued.is_some() => {
            format!("It is approved, and waits for its turn. Do not act or ask again. Call {WAIT}.")
        }
        Status::Approved if gate.performer == Performer::Requester => {
            format!("Call {CLAIM} with this digest, and act only if that succeeds.")
        }
        Status::Running if gate.checking.is_some() => {
            format!("Do not do it again, or ask again. Call {WAIT} for the outcome.")
        }
        Status::Running if gate.performer == Performer::Requester => {
            format!("It is already claimed, so do not start it again. Its claimant calls {REPORT}.")
        }
        Status::Approved | Status::Running => {
            format!("signoff is performing it, so do not do it yourself. Call {WAIT} for the outcome.")
        }
        Status::Answered if gate.questions.is_empty() => "The answer is yes. Nothing was performed.".into(),
        Status::Answered => "Go by the `answers`. Nothing was performed.".into(),
        Status::Rejected => "The answer is no. Do not do it another way, or ask again unchanged.".into(),
        Status::Expired => {
            "Nothing was done, and silence is not a yes. Ask again only if it is still needed.".into()
        }
        Status::Withdrawn => "Nothing was done.".into(),
        Status::Superseded => "Nothing was done. Follow the gate in `superseded_by`.".into(),
        Status::Succeeded => "It is done, so do not do it again.".into(),
        Status::Failed => "It is not retried. Read the `outcome` before you ask again.".into(),
        Status::NotRun => "It certainly did not happen. Ask again if it is still needed.".into(),
        Status::Unknown => {
            "It may or may not have happened. Check the target, or tell a person, before you assume anything \
             or ask again."
                .into()
        }
    }
}
