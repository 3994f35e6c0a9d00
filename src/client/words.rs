//! Where a gate stands, in a sentence or two that every client uses.

use jiff::Timestamp;
use jiff::tz::TimeZone;

use crate::gate::{Actor, GateId, InputChange, Requirement, Status, UndoState};
use crate::messages::DeliveryState;
use crate::wire::{GateView, UndoView};

/// In the reader's time zone.
pub fn time(at: Timestamp) -> String {
    at.to_zoned(TimeZone::system()).strftime("%Y-%m-%d %H:%M:%S %Z").to_string()
}

pub fn names<'a>(actors: impl IntoIterator<Item = &'a Actor>) -> String {
    actors.into_iter().map(Actor::to_string).collect::<Vec<_>>().join(", ")
}

/// As in "2 of leads, and finance (rule large-refund)".
pub fn approvers(gate: &GateView) -> String {
    let describe = |Requirement { approvers, quorum, rule }: &Requirement| {
        let count = if *quorum > 1 { format!("{quorum} of ") } else { String::new() };
        let rule = rule.as_ref().map(|rule| format!(" (rule {rule})")).unwrap_or_default();
        format!("{count}{}{rule}", approvers.join(" or "))
    };
    gate.requirements.iter().map(describe).collect::<Vec<_>>().join(", and ")
}

/// It quotes people and targets, so a terminal needs it made visible first.
pub fn standing(gate: &GateView) -> String {
    let mut sentences = Vec::new();
    if let Some(decision) = &gate.decision {
        sentences
            .push(with_reason(decision.after_edits_by(gate.edited_by.as_ref()), decision.comment.as_deref()));
    }
    sentences.extend(gate.emergency.iter().map(|emergency| match &emergency.review {
        Some(review) => format!("{} broke the glass, and {} has reviewed that", emergency.by, review.by),
        None => format!("{} broke the glass, and nobody has reviewed that yet", emergency.by),
    }));
    if let Some(withdrawal) = &gate.withdrawal {
        sentences.push(with_reason(format!("Withdrawn by {}", withdrawal.by), withdrawal.reason.as_deref()));
    }
    sentences.extend(gate.superseded_by.iter().map(|newer| format!("Superseded by {newer}")));
    sentences.extend(gate.answers.iter().flatten().map(|(id, answer)| {
        let note = answer.note.as_ref().map(|note| format!(" ({note})")).unwrap_or_default();
        format!("{id}: {}{note}", answer.value)
    }));
    sentences.extend(gate.warning.iter().map(|warning| warning.trim_end_matches('.').to_owned()));
    let summary = gate.outcome.as_ref().map(|outcome| outcome.summary.as_str());
    match gate.state {
        Status::Pending => sentences.extend(waiting(gate)),
        Status::Expired => sentences.push("It expired with no decision".into()),
        Status::Approved if let Some(queued) = &gate.queued => {
            sentences.extend([format!("It is queued until {}", time(queued.until)), queued.reason.clone()]);
        }
        Status::Approved => {
            let trouble = gate.checking.as_ref().and_then(|checking| checking.error.as_deref());
            sentences.push(with_reason(
                format!(
                    "It is not yet performed{}",
                    if gate.warning.is_some() { " since the restore" } else { "" }
                ),
                trouble,
            ));
        }
        Status::Running if let Some(checking) = &gate.checking => {
            sentences.push(format!("signoff is checking what became of it, until {}", time(checking.until)));
        }
        Status::Running => sentences.push("It is running".into()),
        Status::Succeeded => sentences.push(with_reason("It succeeded".into(), summary)),
        Status::Failed => sentences.push(with_reason("It failed".into(), summary)),
        Status::NotRun => sentences.push(with_reason("It was not run".into(), summary)),
        Status::Unknown => sentences.push(with_reason("Its outcome is unknown".into(), summary)),
        Status::Answered | Status::Rejected | Status::Withdrawn | Status::Superseded => {}
    }
    if let Some(outcome) = &gate.outcome {
        sentences.extend(outcome.changed_facts.iter().map(change));
        sentences.extend(outcome.error.clone());
        sentences.extend(
            outcome.results.fields().map(|(name, value)| format!("Its {name} is {}", value.in_words())),
        );
    }
    sentences.extend(gate.undo.as_ref().and_then(undo));
    let ended = |text: String| if text.ends_with(['.', '!', '?']) { text } else { text + "." };
    sentences.into_iter().map(ended).collect::<Vec<_>>().join(" ")
}

fn undo(undo: &UndoView) -> Option<String> {
    let due = time(undo.due_at?);
    Some(match (undo.state, &undo.ended_by, &undo.done_by) {
        (UndoState::Scheduled, Some(by), _) => format!("{by} has ended it, and it is being taken back"),
        (UndoState::Scheduled, None, _) => format!("It is taken back at {due}"),
        (UndoState::Failing, ..) => with_reason("Taking it back is failing".into(), undo.error.as_deref()),
        (UndoState::Done, _, Some(by)) => format!("{by} took it back by hand"),
        (UndoState::Done, _, None) => format!("It was taken back at {}", time(undo.done_at?)),
        (UndoState::Covered, ..) if let Some(at) = undo.done_at => {
            format!("It was taken back at {}", time(at))
        }
        (UndoState::Covered, ..) => {
            format!("It ends with {}, which is the same grant", undo.covered_by.as_ref()?)
        }
        (UndoState::NotNeeded, ..) => return None,
    })
}

pub fn change(InputChange { name, from, to }: &InputChange) -> String {
    let [from, to] = [from, to].map(|value| value.as_ref().map_or("nothing".into(), ToString::to_string));
    format!("{name}: {from} → {to}")
}

/// As in "gate_1, which was rejected: too much".
pub fn repeated(gate: &GateView) -> Option<String> {
    let (earlier, repeat) =
        (gate.repeats.as_ref().map_or("an earlier gate", GateId::as_str), gate.repeat.as_ref()?);
    Some(with_reason(format!("{earlier}, which {}", repeat.state.as_precedent()), repeat.reason.as_deref()))
}

fn waiting(gate: &GateView) -> Vec<String> {
    let mut sentences = vec![match (&gate.owner, gate.owned_until, gate.releases_at) {
        (Some(owner), Some(until), _) => format!("Waiting for the agent {owner} until {}", time(until)),
        (_, _, Some(at)) => format!("It goes ahead at {} unless an approver stops it", time(at)),
        _ => format!("Waiting for {} until {}", approvers(gate), time(gate.expires_at)),
    }];
    if !gate.votes.is_empty() {
        sentences.push(format!("Votes so far: {}", names(gate.votes.iter().map(|vote| &vote.by))));
    }
    if gate.parked {
        sentences.push("It is parked".into());
    }
    sentences.extend(gate.delivery.error.iter().map(|error| match gate.delivery.state {
        DeliveryState::Failed => format!("A card could not be posted: {error}"),
        _ => error.clone(),
    }));
    sentences
}

fn with_reason(statement: String, reason: Option<&str>) -> String {
    reason.map_or_else(|| statement.clone(), |reason| format!("{statement}: {reason}"))
}
