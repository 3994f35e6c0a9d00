//! The top of a card or a dialog: what is asked in one line, and what signoff has found out for itself.

use super::blocks::{self, Block};
use super::scene::Scene;
use super::words::{self, caption};
use crate::gate::Fact;

impl Scene<'_> {
    /// The summary or else the title, the facts, and any warning that this is a repeat or is from a backup.
    pub fn lead(&self, facts: Vec<Block>, allowance: usize) -> Vec<Block> {
        let gate = self.gate;
        let mut blocks = [vec![blocks::title(gate.headline())], facts].concat();
        blocks.extend(words::restored(gate).map(blocks::section));
        blocks.extend(words::unchecked(gate).map(blocks::section));
        if let Some(repeat) = &gate.repeat {
            let page = repeat.of.as_ref().and_then(|earlier| self.console_url_of(earlier));
            blocks.push(blocks::section(words::repeat(
                repeat,
                gate.messages.caveats.earlier_card.as_ref(),
                page,
            )));
            blocks
                .extend(repeat.reason.iter().map(|why| blocks::quote(caption::REJECTED_FOR, why, allowance)));
        }
        blocks
    }

    /// A caption, and what the requester wrote. Under a summary that includes their title, marked as theirs.
    pub fn why(&self) -> (&'static str, Option<String>) {
        if self.gate.revision.summary.is_none() {
            return (caption::WHY, self.gate.context.clone());
        }
        let title = self.gate.title.split_whitespace().collect::<Vec<_>>().join(" ");
        let lines =
            Some(title).filter(|title| !title.is_empty()).into_iter().chain(self.gate.context.clone());
        (caption::REQUESTER_SAYS, lines.reduce(|title, context| format!("{title}\n{context}")))
    }

    /// Without a summary, only the action says for certain what is asked, so it comes first.
    pub fn in_order(&self, why: Vec<Block>, action: Vec<Block>) -> Vec<Block> {
        if self.gate.revision.summary.is_some() { [why, action] } else { [action, why] }.concat()
    }
}

/// One line for each, which no value can break.
pub fn fact_lines(facts: &[Fact]) -> Option<String> {
    let lines = facts.iter().map(|fact| format!("{}: {}", fact.label, fact.value.in_words()));
    lines.reduce(|all, line| format!("{all}\n{line}"))
}
