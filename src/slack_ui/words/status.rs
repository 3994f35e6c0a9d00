//! What became of a gate.

use super::{all_of, name, when, who};
use crate::gate::{ActorType, Decision, Ending, Gate, Outcome, Performer, State};

/// Where a gate stands, in a sentence or two. It is the same on the card and in replies.
pub fn status(gate: &Gate) -> String {
    super::undo(gate).into_iter().fold(state(gate), |state, undo| format!("{state}\n{undo}"))
}

fn state(gate: &Gate) -> String {
    let is_question = gate.performer == Performer::Nobody;
    let nothing_done = match gate.performer {
        Performer::Nobody => "",
        Performer::Server => " Nothing was done.",
        // A requester can act without us, as when Claude Code is answered in its own terminal.
        Performer::Requester => " signoff gave no go-ahead.",
    };
    if let Some(checking) = checking(gate).or_else(|| queued(gate)) {
        return checking;
    }
    match &gate.state {
        State::Pending(_) => format!(":hourglass_flowing_sand: *Waiting* until {}.", when(gate.expires_at)),
        State::Answered { decision, answers: Some(_) } => {
            format!(":speech_balloon: *Answered* by {}.", all_of(&decision.by))
        }
        State::Answered { decision, answers: None } => {
            format!(":white_check_mark: *Answered yes* by {}.", all_of(&decision.by))
        }
        State::Rejected { decision } => {
            let verdict = match (is_by_rule(decision), is_question, gate.questions.is_empty()) {
                (true, ..) => "Refused",
                (_, true, true) => "Answered no",
                (_, true, false) => "Declined",
                _ => "Rejected",
            };
            format!(":no_entry_sign: *{verdict}* by {}.{nothing_done}", all_of(&decision.by))
        }
        State::Expired => {
            format!(":alarm_clock: *Expired* {} with no decision.{nothing_done}", when(gate.expires_at))
        }
        State::Withdrawn { by, .. } => {
            format!(":leftwards_arrow_with_hook: *Withdrawn* by {}.{nothing_done}", who(by))
        }
        State::Superseded { by, .. } => {
            format!(":arrows_counterclockwise: *Superseded* by a newer request, `{by}`.{nothing_done}")
        }
        State::Approved { decision, start_by } if gate.performer == Performer::Requester => {
            let (requester, by) = (who(&gate.requester), when(*start_by));
            format!(":white_check_mark: {} {requester} may start it until {by}.", approval(gate, decision))
        }
        State::Running { decision, .. } if gate.performer == Performer::Requester => {
            format!(":gear: {} {} is running it.", approval(gate, decision), who(&gate.requester))
        }
        State::Approved { decision, .. } | State::Running { decision, .. } => {
            format!(":gear: {} signoff is carrying it out.", approval(gate, decision))
        }
        State::Done { decision, outcome, .. } => {
            format!("{}\n{}", ending(gate, outcome), approval(gate, decision))
        }
    }
}

fn queued(gate: &Gate) -> Option<String> {
    let (approval, awaits) = (approval(gate, gate.state.decision()?), name(&gate.awaits()?));
    Some(format!(":vertical_traffic_light: {approval} *Queued* until {}. {awaits}", when(gate.due_at()?)))
}

/// While signoff cannot go on without another look.
fn checking(gate: &Gate) -> Option<String> {
    let approval = approval(gate, gate.state.decision()?);
    Some(match gate.hindrance() {
        Some((condition, trouble)) => format!(
            ":mag: {approval} It starts once {condition}, if that is by {}. {}",
            when(gate.due_at()?),
            name(trouble)
        ),
        None => format!(
            ":mag: {approval} signoff is checking what became of it, until {}. It will not be sent again.",
            when(gate.reads_back_until()?)
        ),
    })
}

fn is_by_rule(decision: &Decision) -> bool {
    decision.by.iter().any(|actor| actor.r#type == ActorType::Rule)
}

fn approval(gate: &Gate, decision: &Decision) -> String {
    let by = all_of(&decision.by);
    match (is_by_rule(decision), gate.editor()) {
        _ if let Some(emergency) = &gate.emergency => super::broken_glass(emergency),
        (true, _) => format!("Released by {by}, without a person's approval."),
        (_, Some(_)) if decision.by.len() == 1 && decision.by.first() == gate.editor() => {
            format!("Approved by {by}, with edits.")
        }
        (_, Some(editor)) => format!("Approved by {by}, after edits by {}.", all_of([editor])),
        _ => format!("Approved by {by}."),
    }
}

/// What the server did not see for itself is given as somebody's statement.
fn ending(gate: &Gate, outcome: &Outcome) -> String {
    let source = match &outcome.by {
        Some(by) => format!(", according to {}", who(by)),
        None if outcome.read_back => ", according to a read-back".to_owned(),
        None => String::new(),
    };
    let (mark, advice) = match outcome.state {
        Ending::Succeeded => (":white_check_mark:", ""),
        Ending::Failed => (":x:", ""),
        Ending::NotRun
            if gate.performer == Performer::Requester && outcome.by.is_none() && !outcome.read_back =>
        {
            (":no_entry_sign:", " The approval was not used.")
        }
        Ending::NotRun => (":no_entry_sign:", " Nothing was done."),
        Ending::Unknown => (":warning:", " It may or may not have happened, and will not be tried again."),
    };
    format!("{mark} *{}*{source}.{advice}", gate.status().label())
}

/// For a place where there is no card, and so none of the requester's words.
pub fn report(gate: &Gate) -> String {
    format!("{}\n{}", status(gate), which_request(gate))
}

pub(super) fn which_request(gate: &Gate) -> String {
    let for_whom =
        gate.on_behalf_of.as_ref().map(|person| format!(" for {}", who(person))).unwrap_or_default();
    let (kind, requester) = (name(&gate.kind), who(&gate.requester));
    format!("This is about the {kind} request that {requester} made{for_whom}, `{}`.", gate.id)
}

/// Under a card. It mentions whoever is waiting to hear.
pub fn reply(gate: &Gate) -> String {
    let requester = Some(&gate.requester).filter(|requester| requester.is_person());
    let mut waiting: Vec<_> = requester.into_iter().chain(&gate.on_behalf_of).collect();
    waiting.dedup();
    if waiting.is_empty() { status(gate) } else { format!("{}\nFor {}.", status(gate), all_of(waiting)) }
}
