//! Bringing a pending gate into line with the configuration: its action, its rules and its people.

use super::{Change, NoticeCause, Tell};
use crate::gate::{Actor, Course, Event, EventType, Gate, Performer, Reason, Rulebook, Ruling, State};

impl Change {
    pub(super) fn reconfigure(&mut self, book: &dyn Rulebook) {
        if self.waiting().is_none() {
            return;
        }
        if let Err(reason) = self.gate.rebuild(book.kind(&self.gate.kind)) {
            return self.give_up(reason);
        }
        // As if today's rules had stood at the opening: the hour alone asks nothing more of a gate.
        let ruling = book.ruling(&self.gate, self.gate.opened_at);
        self.follow_refusal(&ruling, book);
        if self.waiting().is_none() {
            return;
        }
        let is_spared_by = |rule| book.ruling(&self.gate, self.now).course.sparing_rule() == Some(rule);
        if self.gate.state.window().is_some_and(|window| !is_spared_by(&window.rule)) {
            self.give_up_window("The rules no longer let this through.");
        }
        self.drop_votes(|voter| book.has_left(voter));
        self.follow_approvers(&ruling, book);
    }

    fn give_up(&mut self, reason: String) {
        self.events.push(Event::by_system(EventType::Withdrawn, self.now).noting(reason.clone()));
        self.gate.state = State::Withdrawn { by: Actor::system(), reason: Some(reason), at: self.now };
    }

    /// An action is checked again at its claim, and the rule may be lifted by then, so for now it is only
    /// said. A question has no such later check. What only the hour has brought on is left to the claim.
    fn follow_refusal(&mut self, at_opening: &Ruling, book: &dyn Rulebook) {
        let was_due = matches!(at_opening.course, Course::Refuse { .. });
        let refusal = match was_due.then(|| book.ruling(&self.gate, self.now).course) {
            Some(Course::Refuse { rule, reason }) if self.gate.performer == Performer::Nobody => {
                return self.refuse_by_rule(&rule, &reason);
            }
            Some(Course::Refuse { rule, reason }) => {
                let text = format!("This is now refused, and will not be run even if approved: {reason}");
                Some(Reason { rule, text })
            }
            _ => None,
        };
        if let Some(waiting) = self.waiting() {
            waiting.refusal = refusal;
        }
    }

    fn follow_approvers(&mut self, ruling: &Ruling, book: &dyn Rulebook) {
        let before = self.gate.requirements.clone();
        let remembered = self.gate.state.waiting().and_then(|waiting| waiting.asked.clone());
        let asked_before = remembered.unwrap_or_else(|| self.gate.asks(book));

        self.gate.requirements = self.gate.live_requirements(book);
        let by_new_rules = book.spelt_out(&self.tighten(ruling), &self.gate);
        if self.gate.check_answerable_by_one().is_err() {
            return self
                .give_up("A rule now asks for a quorum, and one person answers a question.".to_owned());
        }
        self.hand_over_if_a_rule_asks();

        let asked = self.gate.asks(book);
        if self.gate.requirements == before && asked == asked_before {
            return;
        }
        self.events.push(Event::by_system(EventType::ApproversChanged, self.now));
        let is_new = |one: &&String| !asked_before.contains(one) || by_new_rules.contains(one);
        let new: Vec<_> = asked.iter().filter(is_new).cloned().collect();
        if !new.is_empty() {
            self.tell.push(Tell::Again(NoticeCause::NewApprovers(new)));
        }
        self.tell_new_approvers();
        if let Some(waiting) = self.waiting() {
            waiting.asked = Some(asked);
        }
    }

    /// An opening, an escalation or an edit calls for its people itself, so a later reload must not.
    pub(super) fn remember_who_is_asked(&mut self, book: &dyn Rulebook) {
        let is_new = self.before.version == 0 || self.gate.requirements != self.before.requirements;
        if is_new && self.waiting().is_some() {
            let asked = self.gate.asks(book);
            self.waiting().into_iter().for_each(|waiting| waiting.asked = Some(asked.clone()));
        }
    }

    /// Takes back the votes of people who have left.
    pub(super) fn drop_votes(&mut self, has_left: impl Fn(&Actor) -> bool) {
        for vote in self.gate.votes.extract_if(.., |vote| has_left(&vote.by)) {
            let note = format!("{} has left, so their yes no longer counts.", vote.by);
            self.events.push(Event::by_system(EventType::ApproversChanged, self.now).noting(note));
        }
    }
}

impl Gate {
    pub(super) fn asks(&self, book: &dyn Rulebook) -> Vec<String> {
        let lists: Vec<_> = self.requirements.iter().flat_map(|need| need.approvers.clone()).collect();
        let mut asked = book.spelt_out(&lists, self);
        asked.sort();
        asked
    }
}
