//! The messages that follow a card: calls for approvers, and the outcome.

use super::blocks::{self, Block};
use super::questions;
use super::scene::Scene;
use super::words::{self, caption};
use crate::gate::{Ending, Gate, NoticeCause, Outcome, State, Verdict};
use crate::slack_api::Message;

/// For each piece of somebody's words in a reply.
const ALLOWANCE: usize = 1000;
const RESPONSE_EXCERPT: usize = 500;

impl Scene<'_> {
    pub fn notice(&self, cause: &NoticeCause) -> Message {
        let parties = match cause {
            NoticeCause::Reminder => words::everyone_in(&self.unmet()),
            NoticeCause::Escalation(lists) | NoticeCause::Requirement(lists) => self.parties(lists),
        };
        self.about_this_gate(&words::notice(self.gate, cause, &parties), Vec::new())
    }

    /// The outcome, in a card's thread.
    pub fn reply(&self) -> Message {
        let gate = self.gate;
        let mut details = particulars(gate, ALLOWANCE);
        details.extend(changes(gate, ALLOWANCE));
        details.extend(
            response(gate).map(|output| blocks::excerpt(caption::RESPONSE, output, RESPONSE_EXCERPT)),
        );
        self.about_this_gate(&words::reply(gate), details)
    }

    /// The outcome, for a place without a card. It holds nothing that the requester wrote.
    pub fn report(&self) -> Message {
        blocks::say(words::report(self.gate))
    }

    /// A requester's thread may hold several cards, so there a message must say which it is about.
    fn about_this_gate(&self, sentence: &str, details: Vec<Block>) -> Message {
        let footer = self.gate.delivery.thread.is_some().then(|| blocks::footnote(words::footer(self.gate)));
        blocks::message(
            sentence,
            [blocks::section(sentence)].into_iter().chain(details).chain(footer).collect(),
        )
    }
}

/// What people and the target said when the gate was settled.
pub fn particulars(gate: &Gate, allowance: usize) -> Vec<Block> {
    let said = gate.state.decision().and_then(|decision| {
        let caption = if decision.verdict == Verdict::Rejected { caption::REASON } else { caption::COMMENT };
        Some((caption, decision.comment.clone()?))
    });
    let ended = match &gate.state {
        State::Answered { answers: Some(answers), .. } => {
            Some((caption::ANSWER, questions::answered(&gate.questions, answers)))
        }
        State::Withdrawn { reason: Some(reason), .. } => Some((caption::REASON, reason.clone())),
        State::Done { outcome, .. } => result(gate, outcome).map(|result| (caption::RESULT, result)),
        _ => None,
    };
    ended.into_iter().chain(said).map(|(caption, text)| blocks::quote(caption, &text, allowance)).collect()
}

pub fn changes(gate: &Gate, allowance: usize) -> Option<Block> {
    let changes = gate.changes_since(&gate.proposed_input);
    let each_value = (allowance / (3 * changes.len().max(1))).max(40);
    gate.is_edited()
        .then(|| blocks::quote(caption::CHANGES, &words::changes(&changes, each_value), allowance))
}

/// The server's own account never quotes an input. A requester's may, so it is left out beside private ones.
fn result(gate: &Gate, outcome: &Outcome) -> Option<String> {
    if outcome.by.as_ref().is_some_and(|by| by.is(&gate.requester)) && !gate.private_inputs.is_empty() {
        return None;
    }
    let lines = [&outcome.summary].into_iter().chain(&outcome.error).map(|line| line.trim());
    let lines: Vec<_> = lines.filter(|line| !line.is_empty()).collect();
    (!lines.is_empty()).then(|| lines.join("\n"))
}

/// A target may repeat a private value in any form, so none of its words are shown where there could be one.
fn response(gate: &Gate) -> Option<&str> {
    let failure = gate.state.outcome().filter(|outcome| outcome.state == Ending::Failed)?;
    failure
        .output
        .as_deref()
        .map(str::trim)
        .filter(|output| !output.is_empty() && gate.private_inputs.is_empty())
}
