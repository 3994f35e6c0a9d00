//! Calling on more people, or on the same again: steps, repeating reminders, rosters, and more time.

use std::time::Duration;

use super::{Change, NoticeCause, Tell};
use crate::gate::ruling::distinct;
use crate::gate::{Attendance, Caller, Escalation, Event, EventType, OnCall, Refusal, Rulebook, duration};

const TOO_FEW: &str = "Too few of those asked are there to decide this.";

impl Change {
    /// Fires the steps that are due, and any others among the first `needed`, as one notice however many they are.
    pub(super) fn escalate(&mut self, needed: usize) {
        let (now, expires_at) = (self.now, self.gate.expires_at);
        let mut fired: Vec<Escalation> = Vec::new();
        while let Some(step) = self.gate.next_escalation()
            && (step.at <= now || (self.gate.escalated < needed && step.at < expires_at))
        {
            fired.push(step.clone());
            self.gate.escalated += 1;
        }
        let Some(last) = fired.last() else { return };
        let why = if last.at > now { format!("{TOO_FEW} ") } else { String::new() };
        self.waiting().into_iter().for_each(|waiting| waiting.remind_at = None);

        let added = distinct(fired.iter().flat_map(|step| &step.to));
        if !added.is_empty() {
            if let Some(own) = self.gate.requirements.first_mut() {
                own.approvers = distinct(own.approvers.iter().chain(&added));
            }
            let note = format!("{why}Also asking {}.", added.join(", "));
            self.events.push(Event::by_system(EventType::Escalated, now).noting(note));
            self.tell.push(Tell::Again(NoticeCause::Escalation(added)));
            self.tell_new_approvers();
        } else if self.before.version > 0 {
            self.remind();
        }
        self.page(distinct(fired.iter().flat_map(|step| &step.notify)), &why);
    }

    fn remind(&mut self) {
        self.events.push(Event::by_system(EventType::Reminded, self.now));
        self.tell.push(Tell::Again(NoticeCause::Reminder));
    }

    fn page(&mut self, notifiers: Vec<String>, why: &str) {
        if !notifiers.is_empty() {
            let note = format!("{why}Through {}.", notifiers.join(", "));
            self.events.push(Event::by_system(EventType::Notifying, self.now).noting(note));
            self.pages = distinct(self.pages.iter().chain(&notifiers));
        }
    }

    /// Repeats the latest step if its `every` has passed. The next repeat counts from now, so missed ones make one.
    pub(super) fn repeat_step(&mut self, book: &dyn Rulebook) {
        let Some(step) = self.gate.fired_steps().last().cloned() else { return };
        let Some((every, kind)) = step.every.zip(book.kind(&self.gate.kind)) else { return };
        let (now, due) = (self.now, self.gate.next_reminder());
        let Some(waiting) = self.waiting() else { return };
        let is_due = due.is_some_and(|due| due <= now);
        if is_due || waiting.remind_at.is_none() {
            waiting.remind_at = kind.after(now, every);
        }
        if is_due {
            self.remind();
            self.page(step.notify, "");
        }
    }

    /// Whatever ends the wait, each notifier that it has used is to be resolved.
    pub(super) fn close_pages(&mut self) {
        if self.before.state.waiting().is_some() && self.gate.state.waiting().is_none() {
            self.pages = distinct(self.gate.fired_steps().iter().flat_map(|step| &step.notify));
        }
    }

    pub(super) fn attend(&mut self, attendance: &Attendance, book: &dyn Rulebook) {
        attendance.on_call.iter().for_each(|answer| self.follow_roster(answer, book));
        if attendance.is_thin {
            self.give_up_window(TOO_FEW);
        }
        self.escalate(attendance.steps_needed);
    }

    /// A roster's first answer calls on nobody: whatever first asks the roster does that.
    fn follow_roster(&mut self, answer: &OnCall, book: &dyn Rulebook) {
        let Some(waiting) = self.waiting().filter(|waiting| answer.is_news_after(&waiting.on_call)) else {
            return;
        };
        let before = waiting.on_call.extract_if(.., |known| known.roster == answer.roster).next();
        waiting.on_call.push(answer.clone());
        let Some(before) = before.filter(|_| self.gate.asks(book).contains(&answer.roster)) else { return };

        let note = format!("The roster {} has changed.", answer.roster);
        self.events.push(Event::by_system(EventType::ApproversChanged, self.now).noting(note));
        let new: Vec<_> = answer.people.iter().filter(|one| !before.people.contains(one)).cloned().collect();
        if !new.is_empty() {
            self.give_up_window("Someone else has come on call, who may not have seen this.");
            self.tell.push(Tell::Again(NoticeCause::OnCall(new)));
            self.tell_new_approvers();
        }
    }

    /// Without `by`, it adds the kind's TTL. Either way it stops at `max_ttl`.
    pub(super) fn extend(
        &mut self,
        caller: &Caller,
        by: Option<Duration>,
        book: &dyn Rulebook,
    ) -> Result<(), Refusal> {
        self.gate.check_pending()?;
        let kind = book.kind(&self.gate.kind).ok_or(Refusal::Stale)?;
        let latest = self.gate.extendable_until(kind).ok_or(Refusal::NoMoreTime)?;
        let by = by.unwrap_or(kind.ttl);
        let wanted = kind.after(self.gate.expires_at, by).filter(|wanted| *wanted <= latest);
        self.gate.expires_at = wanted.unwrap_or(latest);
        let note = wanted
            .map_or("As far as max_ttl allows.".to_owned(), |_| format!("By {}.", duration::format(by)));
        self.events.push(Event::by_caller(EventType::Extended, caller, self.now).noting(note));
        Ok(())
    }
}
