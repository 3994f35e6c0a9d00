//! A gate's card, drawn from the gate alone, so that any copy of it can be made true at any time.
//!
//! Commentary is cut to fit a message, and can be read whole in a dialog. The action is never cut: the card
//! either shows all of it, or has Review where Approve would be.

use slack_morphism::prelude::SlackBlockButtonElement;

use super::blocks::{self, Block};
use super::control::Verb;
use super::scene::Scene;
use super::words::{self, caption, label};
use super::{lead, questions, reply};
use crate::gate::{Control, Gate, Performer, Presentation, Refusal, Waiting};
use crate::messages::StoredGate;
use crate::slack_client::{Message, limits};

const MOST_ACTION_LINES: usize = 20;
const MOST_ACTION_BYTES: usize = 2000;
/// The bytes allowed to each piece of commentary, tried in turn until the card fits.
const ALLOWANCES: [usize; 3] = [2500, 1000, 300];

impl Scene<'_> {
    pub fn card(&self) -> Message {
        self.card_within(&ALLOWANCES)
    }

    /// For Home, where several are listed.
    pub fn short_card(&self) -> Message {
        self.card_within(&[300])
    }

    fn card_within(&self, allowances: &[usize]) -> Message {
        let mut drafts = allowances.iter().map(|&allowance| self.draw(allowance));
        match drafts.find(|blocks| blocks::size(blocks) <= limits::MESSAGE) {
            Some(blocks) => blocks::message(&words::card_preview(self.gate, &self.progress()), blocks),
            None => self.bare_card(),
        }
    }

    /// The smallest card that still leads to a decision, for when Slack will take no other.
    pub fn bare_card(&self) -> Message {
        let gate = self.gate;
        let mut blocks = vec![blocks::title(gate.headline())];
        match gate.state.waiting() {
            Some(waiting) => {
                let lines = [vec![words::TOO_BIG_FOR_A_CARD.to_owned()], words::while_waiting(gate, waiting)];
                blocks.push(blocks::section(lines.concat().join("\n")));
                blocks.push(self.controls(waiting, Showing::TooLittle));
            }
            None => {
                blocks.extend([blocks::section(words::status(gate))].into_iter().chain(self.afterwards()))
            }
        }
        blocks.push(blocks::footnote(words::footer(gate)));
        blocks::message(&words::card_preview(gate, &self.progress()), blocks)
    }

    fn draw(&self, allowance: usize) -> Vec<Block> {
        let gate = self.gate;
        let facts = lead::fact_lines(&self.public.facts());
        let checked = facts.iter().map(|facts| blocks::quote(caption::FACTS, facts, allowance));
        let mut blocks = self.lead(checked.collect(), allowance);
        let (caption, why) = self.why();
        let mut quoted: Vec<_> = why.iter().map(|why| blocks::quote(caption, why, allowance)).collect();
        quoted.extend(gate.context_omitted.then(|| blocks::footnote(words::context_cut(gate))));
        let action =
            self.action().into_iter().chain(self.undo()).chain(reply::changes(gate, allowance)).collect();
        blocks.extend(self.in_order(quoted, action));
        match gate.state.waiting() {
            Some(waiting) => {
                let asked = questions::summary(&gate.questions);
                blocks.extend(asked.iter().map(|asked| blocks::quote(caption::QUESTION, asked, allowance)));
                let fits = |text: &Option<String>| text.iter().all(|text| blocks::fits(text, allowance));
                let showing = match (
                    self.shows_whole_action() && fits(&asked) && fits(&facts),
                    fits(&why) && !self.public.hides_facts(),
                ) {
                    (false, _) => Showing::TooLittle,
                    (true, false) => Showing::AllButContext,
                    (true, true) => Showing::All,
                };
                let needs = self.progress().iter().map(words::needs).collect();
                blocks.push(blocks::section([origin(gate), needs].concat().join("\n")));
                blocks.push(blocks::section(words::while_waiting(gate, waiting).join("\n")));
                blocks.push(self.controls(waiting, showing));
            }
            None => {
                blocks.push(blocks::section(origin(gate).join("\n")));
                blocks.push(blocks::section(words::status(gate)));
                blocks.extend(self.particulars(allowance));
                blocks.extend(self.response(allowance).filter(|_| gate.messages.caveats.is_unthreaded));
                blocks.extend(self.afterwards());
            }
        }
        blocks.push(blocks::footnote(words::footer(gate)));
        blocks
    }

    /// Whether a card can show everything that an approval would bind to.
    fn shows_whole_action(&self) -> bool {
        !self.public.hides_values()
            && self.gate.messages.caveats.missing_files.is_empty()
            && self.public.action().is_none_or(is_short)
            && self.public.undo().is_none_or(|(_, call)| is_short(&call))
    }

    fn undo(&self) -> Vec<Block> {
        let Some((after, call)) = self.public.undo() else { return Vec::new() };
        let button = self.public.offers(Control::Read).then_some(label::REVIEW);
        match is_short(&call) {
            true => blocks::whole_box(Some(&words::undo_caption(after)), &call),
            false => vec![blocks::section(words::long_undo(self.gate, after, button))],
        }
    }

    /// The buttons of a gate that has been decided.
    pub fn afterwards(&self) -> Option<Block> {
        let buttons = self.offered([
            (Control::EndNow, Verb::Undo, label::END_NOW),
            (Control::ReviewEmergency, Verb::Reviewed, label::MARK_REVIEWED),
        ]);
        (!buttons.is_empty()).then(|| blocks::buttons(buttons))
    }

    fn offered(&self, buttons: [(Control, Verb, &str); 2]) -> Vec<SlackBlockButtonElement> {
        let offered = buttons.into_iter().filter(|(control, ..)| self.public.offers(*control));
        offered.map(|(_, verb, label)| verb.button(label, self.gate)).collect()
    }

    fn action(&self) -> Vec<Block> {
        let (gate, Some(action)) = (self.gate, self.public.action()) else { return Vec::new() };
        let label = if gate.questions.is_empty() { label::REVIEW } else { label::ANSWER };
        let button = self.public.offers(Control::Read).then_some(label);
        if !is_short(action) {
            return vec![blocks::section(words::long_action(gate, action.lines().count(), button))];
        }
        let is_pending = gate.state.waiting().is_some();
        let mut blocks = blocks::whole_box(is_pending.then(|| words::action_caption(gate)), action);
        if is_pending && self.public.hides_values() {
            blocks.push(blocks::footnote(words::private_values(gate, button)));
        }
        blocks
    }

    fn controls(&self, waiting: &Waiting, showing: Showing) -> Block {
        let gate = self.gate;
        if let Err(Refusal::WrongSurface { allowed, .. }) = self.public.check(Control::Read) {
            return blocks::section(words::decide_elsewhere(&allowed));
        }
        let (agree, disagree) = verdict_labels(gate);
        let mut buttons = match (Presentation::of(&gate.questions), showing) {
            (None, Showing::TooLittle) => vec![Verb::Review.button(label::REVIEW, gate)],
            (None, _) => vec![Verb::Approve.button(agree, gate)],
            (Some(Presentation::Buttons), Showing::All | Showing::AllButContext) => option_buttons(gate),
            (Some(_), _) => vec![Verb::Answer.button(label::ANSWER, gate)],
        };
        if self.public.offers(Control::Edit) {
            buttons.push(Verb::Edit.button(label::EDIT, gate));
        }
        buttons.push(Verb::Reject.button(disagree, gate));
        if showing == Showing::AllButContext {
            buttons.push(Verb::Details.button(label::DETAILS, gate));
        }
        buttons.push(match waiting.parked_by {
            Some(_) => Verb::Unpark.button(label::UNPARK, gate),
            None => Verb::Park.button(label::PARK, gate),
        });
        buttons.extend(self.offered([
            (Control::Extend, Verb::Extend, label::MORE_TIME),
            (Control::BreakGlass, Verb::BreakGlass, label::BREAK_GLASS),
        ]));
        blocks::buttons(buttons)
    }
}

/// How much of a pending gate its card has room for.
#[derive(Clone, Copy, PartialEq)]
enum Showing {
    All,
    /// Or but for private facts.
    AllButContext,
    /// Not enough to agree to it on the card.
    TooLittle,
}

/// The labels for agreeing and for disagreeing. A question's never suggest that something will be run.
pub fn verdict_labels(gate: &Gate) -> (&'static str, &'static str) {
    match gate.performer {
        Performer::Nobody if gate.questions.is_empty() => (label::YES, label::NO),
        Performer::Nobody => (label::ANSWER, label::DECLINE),
        _ if gate.state.window().is_some() => (label::GO_NOW, label::STOP),
        _ => (label::APPROVE, label::REJECT),
    }
}

fn is_short(action: &str) -> bool {
    blocks::fits(action, MOST_ACTION_BYTES) && action.lines().count() <= MOST_ACTION_LINES
}

/// Who is asking, and what the rules have to say about it.
pub fn origin(gate: &StoredGate) -> Vec<String> {
    let mut lines = vec![words::asked_by(gate)];
    lines.extend(words::attachments(gate));
    lines.extend(gate.reasons_now().map(words::reason));
    lines
}

fn option_buttons(gate: &Gate) -> Vec<SlackBlockButtonElement> {
    let labels = gate.questions.iter().flat_map(questions::short_labels);
    let options = labels.enumerate().map(|(index, label)| Verb::Pick(index).button(&label, gate));
    options.chain([Verb::Answer.button(label::ANSWER_WITH_NOTE, gate)]).collect()
}
