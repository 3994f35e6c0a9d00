//! Opening a draft: the rules have their say, and then people are asked.

use super::{Change, Tell};
use crate::gate::{
    Actor, Caller, Census, Course, Decision, Event, EventType, Kind, Reason, Refusal, Repeat, Requirement,
    Rulebook, Ruling, State, Verdict, Window, duration, repeat,
};

impl Change {
    pub(super) fn open(
        &mut self,
        caller: &Caller,
        ruling: &Ruling,
        census: &Census,
        book: &dyn Rulebook,
    ) -> Result<(), Refusal> {
        let kind = book.kind(&self.gate.kind).ok_or_else(|| Refusal::invalid("kind", "no longer exists"))?;
        self.record_with_digest(Event::by_caller(EventType::Opened, caller, self.now));
        self.tighten(ruling);
        census.repeat.iter().try_for_each(|repeat| self.note_repeat(repeat, kind))?;
        match (&ruling.course, census.objection(&self.gate)) {
            (Course::Refuse { rule, reason }, _) => self.refuse_by_rule(rule, reason),
            (Course::Wait, _) => {}
            (Course::Delay { rule, .. } | Course::Release { rule }, Some(text)) => {
                self.gate.reasons.push(Reason { rule: rule.clone(), text });
            }
            (Course::Release { rule }, None) => {
                self.release(rule);
                self.spend(ruling);
            }
            (Course::Delay { rule, window }, None) => {
                let fits = duration::after(self.now, *window) < self.gate.expires_at;
                if let Some(waiting) = self.waiting().filter(|_| census.can_be_displayed && fits) {
                    waiting.window = Some(Window { rule: rule.clone(), length: *window, ends_at: None });
                    self.spend(ruling);
                }
            }
        }
        if self.waiting().is_some() {
            if let Some((_, most)) = census.pending.filter(|(pending, most)| pending >= most) {
                return Err(Refusal::TooManyPending(most));
            }
            self.check_reachable(kind, book)?;
        }
        if self.waiting().is_some() && self.gate.owner.is_some() {
            self.give_to_owner(kind, census);
        } else {
            self.tell.push(Tell::Approvers);
        }
        self.attend(&census.attendance, book);
        Ok(())
    }

    fn note_repeat(&mut self, repeat: &Repeat, kind: &Kind) -> Result<(), Refusal> {
        if let Some(once) = kind.once.as_ref().filter(|_| repeat.by_key) {
            if once.unless.is_empty() {
                return Err(Refusal::Duplicate(Box::new(repeat.clone())));
            }
            let (approvers, rule) = (once.unless.clone(), Some(repeat::UNLESS.to_owned()));
            self.gate.requirements.push(Requirement { approvers, quorum: 1, rule });
        }
        self.gate.repeat = Some(repeat.clone());
        Ok(())
    }

    fn give_to_owner(&mut self, kind: &Kind, census: &Census) {
        let until = duration::after(self.now, kind.owner_ttl);
        if let Some(waiting) = self.waiting() {
            waiting.owned_until = Some(until);
        }
        self.hand_over_if_a_rule_asks();
        if !census.owner_is_listening {
            self.hand_over("The owner is not listening.");
        }
    }

    fn spend(&mut self, ruling: &Ruling) {
        self.spent_limits = ruling.limits.iter().map(|limit| limit.rule.clone()).collect();
    }

    /// Takes on the ruling's requirements and reasons. None is ever dropped or eased, so an edit cannot
    /// shed one. Returns the approvers of whom more is now needed.
    pub(super) fn tighten(&mut self, ruling: &Ruling) -> Vec<String> {
        let mut added = Vec::new();
        for requirement in &ruling.requirements {
            match self.gate.requirements.iter_mut().find(|held| held.rule == requirement.rule) {
                Some(held) if held.quorum >= requirement.quorum => continue,
                Some(held) => held.quorum = requirement.quorum,
                None => self.gate.requirements.push(requirement.clone()),
            }
            added.extend(requirement.approvers.iter().cloned());
        }
        for reason in &ruling.reasons {
            match self.gate.reasons.iter_mut().find(|held| held.rule == reason.rule) {
                Some(held) => held.text.clone_from(&reason.text),
                None => self.gate.reasons.push(reason.clone()),
            }
        }
        added
    }

    /// An owner stands in for the kind's approvers, and never for those whom a rule asks.
    pub(super) fn hand_over_if_a_rule_asks(&mut self) {
        if let Some(rule) = self.gate.requirements.iter().find_map(|need| need.rule.clone()) {
            self.hand_over(&format!("The rule {rule} asks for people."));
        }
    }

    /// As far as the configuration alone can tell. Those whom a step would ask count, since it would fire at once.
    pub(super) fn check_reachable(&self, kind: &Kind, book: &dyn Rulebook) -> Result<(), Refusal> {
        let gate = &self.gate;
        let people_on = |need: &Requirement| {
            let steps = gate.timely_steps().iter().filter(|_| need.rule.is_none());
            let list: Vec<_> =
                need.approvers.iter().chain(steps.flat_map(|step| &step.to)).cloned().collect();
            book.people_on(&list, gate).filter(|_| !gate.has_glass(kind))
        };
        gate.check_reachable(kind, people_on)
    }

    pub(super) fn release(&mut self, rule: &str) {
        self.record_with_digest(Event::by_rule(EventType::Approved, rule, self.now));
        self.approve(self.decision_by_rule(Verdict::Approved, rule, None));
    }

    pub(super) fn refuse_by_rule(&mut self, rule: &str, reason: &str) {
        self.events.push(Event::by_rule(EventType::Rejected, rule, self.now).noting(reason.to_owned()));
        let decision = self.decision_by_rule(Verdict::Rejected, rule, Some(reason.to_owned()));
        self.gate.state = State::Rejected { decision };
    }

    fn decision_by_rule(&self, verdict: Verdict, rule: &str, comment: Option<String>) -> Decision {
        Decision { verdict, by: vec![Actor::rule(rule)], via: None, at: self.now, comment, config: None }
    }
}
