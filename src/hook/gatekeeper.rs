//! Before a tool call: open, wait, claim.

use anyhow::{Result, anyhow, bail, ensure};
use serde_json::json;
use tokio::time::sleep;

use super::USER_AGENT;
use super::claims::{Claims, Held};
use super::options::{GRACE, Options};
use super::outcome;
use super::protocol::{Call, Event, Handled};
use crate::client::{Client, Interrupts, is_claimable, words};
use crate::gate::{Ending, GateId, Input, Performer, Status, duration};
use crate::wire::{Claimed, GateView, OpenRequest, Until};

const ARGUMENTS: &str = "arguments";

pub async fn ask(options: &Options, call: &Call, mut interrupts: Interrupts) -> Result<Handled> {
    let client = Client::from_env(USER_AGENT)?;
    let claims = Claims::open()?;
    let mut opened = None;
    let error = tokio::select! {
        verdict = seek_approval(&client, &claims, options, call, &mut opened) => match verdict {
            Ok(allowed) => return Ok(allowed),
            Err(error) => error,
        },
        () = sleep(options.timeout) => {
            anyhow!("No approval came within {}, so the call was not made.", duration::format(options.timeout))
        }
        _ = interrupts.next() => anyhow!("The hook was interrupted, so the call was not made."),
    };
    // If this fails too, the gate soon expires, and nothing is left to act on a yes.
    if let Some(id) = opened {
        let reason = if call.is_asked_in_the_terminal_too() {
            claims.forget(&call.key(&call.tool_input), &id);
            "The hook is no longer waiting. Someone may have allowed or denied the call in Claude Code itself."
        } else {
            outcome::NO_LONGER_WAITING
        };
        outcome::withdraw(&id, reason).await.ok();
    }
    Err(error)
}

/// `opened` holds the gate for as long as it would need withdrawing.
async fn seek_approval(
    client: &Client,
    claims: &Claims,
    options: &Options,
    call: &Call,
    opened: &mut Option<GateId>,
) -> Result<Handled> {
    client.agent().await?;
    let request = request(client, options, call).await?;
    let key = call.key(&call.tool_input);
    let gate = client.open(&request, call.tool_use_id.is_some().then_some(&key)).await?;
    *opened = Some(gate.id.clone());

    // Only a later event can tell of an answer in the terminal, so it must be able to find the gate.
    let is_asked_twice = call.is_asked_in_the_terminal_too();
    let waiting = Held { gate: gate.id.clone(), claim_token: None, origin: Some(call.origin()), news: None };
    if is_asked_twice {
        claims.keep(&key, &waiting)?;
    }
    let mut gate = client.wait(gate, Until::Decided, None, |_| ()).await?.gate;
    if gate.queued.is_some() {
        gate = client.wait(gate, Until::Settled, None, |_| ()).await?.gate;
    }
    if is_asked_twice {
        claims.forget(&key, &gate.id);
    }
    if !is_claimable(&gate) {
        *opened = None;
        return Err(refusal(&gate));
    }
    let edited = edited_arguments(&gate)?;
    let Claimed { gate, claim_token } = match client.claim(&gate.id, &gate.digest).await {
        Ok(claimed) => claimed,
        Err(error) => return Err(refusal(&error.conflicting_gate()?)),
    };
    let news = news(&gate, edited.as_ref());
    let for_later = news.clone().filter(|_| call.hook_event_name == Event::PermissionRequest);
    let held = Held { claim_token: Some(claim_token.clone()), news: for_later, ..waiting };
    if let Err(error) = claims.keep(&call.key(edited.as_ref().unwrap_or(&call.tool_input)), &held) {
        // The call is denied, so the record must not come to say that it may have been made.
        let summary = "The hook could not keep its claim, and denied the call";
        outcome::tell(&gate.id, &claim_token, Ending::NotRun, summary).await.ok();
        return Err(error);
    }
    Ok(Handled::Allowed { reason: words::standing(&gate), edited, news })
}

fn news(gate: &GateView, edited: Option<&Input>) -> Option<String> {
    let decision = gate.decision.as_ref()?;
    let edit = edited.map(|input| format!(" The call's input was edited to: {}", json!(input)));
    let comment = decision.comment.as_ref().map(|comment| format!(" Their comment: {comment}"));
    let said: String = edit.into_iter().chain(comment).collect();
    (!said.is_empty()).then(|| format!("signoff: {decision}.{said}"))
}

async fn request(client: &Client, options: &Options, call: &Call) -> Result<OpenRequest> {
    let kind = client.kind(&options.kind).await?;
    let is_ours = kind.performer == Performer::Requester;
    ensure!(is_ours, "The hook needs a kind with performer = \"requester\", and {} is not one.", kind.name);
    let outlives_the_hook = duration::parse(&kind.ttl).is_ok_and(|ttl| ttl > options.timeout + GRACE);
    let input =
        [("tool", json!(call.tool_name)), ("cwd", json!(call.cwd)), (ARGUMENTS, json!(call.tool_input))];
    // The arguments stay out of the title and context, which cannot be edited or kept private.
    Ok(OpenRequest {
        kind: kind.name,
        title: Some(format!("Claude Code wants to use {}", call.tool_name)),
        context: Some(format!("Session {} is waiting to make this call.", call.session_id)),
        input: input.into_iter().map(|(name, value)| (name.to_owned(), value)).collect(),
        ttl: outlives_the_hook.then(|| duration::format(options.timeout + GRACE)),
        ..OpenRequest::default()
    })
}

fn refusal(gate: &GateView) -> anyhow::Error {
    let advice = match gate.state {
        Status::Rejected => "Do not try to do the same another way.",
        Status::Running | Status::Succeeded | Status::Failed | Status::Unknown => {
            "This approval has been used, and is good for one call."
        }
        _ => "The call was not made.",
    };
    anyhow!("{} {advice}", words::standing(gate))
}

fn edited_arguments(gate: &GateView) -> Result<Option<Input>> {
    let is_edited = |name: &str| gate.input.get(name) != gate.proposed_input.get(name);
    if is_edited("tool") || is_edited("cwd") {
        bail!("An approver changed the tool or its directory, and a hook can change only the arguments.");
    }
    match gate.input.get(ARGUMENTS) {
        _ if !is_edited(ARGUMENTS) => Ok(None),
        Some(arguments) if arguments.is_object() => Ok(Input::try_from(arguments).ok()),
        _ => bail!("An approver edited the arguments into something other than a JSON object."),
    }
}
