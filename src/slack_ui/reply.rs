//! The messages that follow a card: calls for approvers, and the outcome.

use super::blocks::{self, Block};
use super::questions;
use super::scene::Scene;
use super::words::{self, caption};
use crate::gate::{Gate, NoticeCause, Outcome, State, Status, Verdict};
use crate::slack_client::Message;

/// For each piece of somebody's words in a reply.
const ALLOWANCE: usize = 1000;
const EACH_VALUE: usize = 200;
const RESPONSE_EXCERPT: usize = 500;

impl Scene<'_> {
    /// Whom to mention, and why. If none of those who were added can be, it is a reminder.
    pub fn call(&self, cause: &NoticeCause) -> (NoticeCause, String) {
        let added = match cause {
            NoticeCause::Reminder => Vec::new(),
            NoticeCause::Escalation(lists)
            | NoticeCause::Requirement(lists)
            | NoticeCause::NewApprovers(lists)
            | NoticeCause::OnCall(lists) => self.asking.parties(lists),
        };
        match added.is_empty() {
            true => (NoticeCause::Reminder, words::mentions(&words::everyone_in(&self.unmet()))),
            false => (cause.clone(), words::mentions(&added)),
        }
    }

    /// `is_in_thread` is whether it goes under its card.
    pub fn notice(&self, cause: &NoticeCause, whom: &str, is_in_thread: bool) -> Message {
        self.about_this_gate(&words::notice(self.gate, cause, whom), Vec::new(), is_in_thread)
    }

    pub fn alarm(&self) -> Option<Message> {
        let (gate, emergency) = (self.gate, self.gate.emergency.as_ref()?);
        let reviewers = self.asking.parties(&gate.reviewers(self.asking.config));
        let mut details = vec![
            blocks::title(gate.headline()),
            blocks::quote(caption::REASON, &emergency.reason, ALLOWANCE),
        ];
        details.extend(self.afterwards());
        Some(self.about_this_gate(&words::alarm(emergency, &reviewers), details, false))
    }

    /// The outcome, in a card's thread.
    pub fn reply(&self) -> Message {
        let gate = self.gate;
        let mut details = self.particulars(ALLOWANCE);
        details.extend(changes(gate, ALLOWANCE));
        details.extend(self.response(ALLOWANCE));
        self.about_this_gate(&words::reply(gate), details, true)
    }

    /// The outcome, for a place without a card. It holds nothing that the requester wrote.
    pub fn report(&self) -> Message {
        blocks::say(words::report(self.gate))
    }

    /// It holds nothing that the requester wrote either.
    pub fn news_of_its_undo(&self) -> Message {
        blocks::say(words::undo_report(self.gate))
    }

    pub fn warning_of_its_confirm(&self) -> Message {
        blocks::say(words::unrecognised(self.gate))
    }

    /// A channel or a requester's thread may hold several cards, so there a message must say which it is about.
    fn about_this_gate(&self, sentence: &str, details: Vec<Block>, is_in_thread: bool) -> Message {
        let is_shared = !is_in_thread || self.gate.messages.thread.is_some();
        let footer = is_shared.then(|| blocks::footnote(words::footer(self.gate)));
        let blocks = [blocks::section(sentence)].into_iter().chain(details).chain(footer);
        blocks::message(sentence, blocks.collect())
    }

    /// What people and the target said when the gate was settled.
    pub fn particulars(&self, allowance: usize) -> Vec<Block> {
        let gate = self.gate;
        let said = gate.state.decision().and_then(|decision| {
            let caption = if decision.verdict == Verdict::Rejected || gate.emergency.is_some() {
                caption::REASON
            } else {
                caption::COMMENT
            };
            Some((caption, decision.comment.clone()?))
        });
        let ended = match &gate.state {
            State::Answered { answers: Some(answers), .. } => {
                Some((caption::ANSWER, questions::answered(&gate.questions, answers)))
            }
            State::Withdrawn { reason: Some(reason), .. } => Some((caption::REASON, reason.clone())),
            State::Done { outcome, .. } => self.result(outcome).map(|result| (caption::RESULT, result)),
            _ => None,
        };
        let quotes = ended.into_iter().chain(said);
        quotes.map(|(caption, text)| blocks::quote(caption, &text, allowance)).collect()
    }

    fn result(&self, outcome: &Outcome) -> Option<String> {
        if self.public.hides_report_by(outcome.by.as_ref()) {
            return None;
        }
        let lines = [&outcome.summary].into_iter().chain(&outcome.error).map(|line| line.trim());
        let mut lines: Vec<_> = lines.filter(|line| !line.is_empty()).map(str::to_owned).collect();
        lines.extend(self.public.changed_facts().chunks(1).map(|change| words::changes(change, EACH_VALUE)));
        lines.extend(outcome.results.fields().map(|(name, value)| format!("{name} {}", value.in_words())));
        (!lines.is_empty()).then(|| lines.join("\n"))
    }

    /// The start of what the target answered, after a failure.
    pub fn response(&self, allowance: usize) -> Option<Block> {
        let output = self.public.output().filter(|_| self.gate.status() == Status::Failed)?.trim();
        (!output.is_empty())
            .then(|| blocks::excerpt(caption::RESPONSE, output, allowance.min(RESPONSE_EXCERPT)))
    }
}

pub fn changes(gate: &Gate, allowance: usize) -> Option<Block> {
    let changes = gate.changes_since(gate.proposed_input());
    let each_value = (allowance / (3 * changes.len().max(1))).max(40);
    gate.is_edited()
        .then(|| blocks::quote(caption::CHANGES, &words::changes(&changes, each_value), allowance))
}
