//! What time does to a gate: expiry, hand-over, veto windows and lapsed claims.

use jiff::Timestamp;

use super::{Change, Tell};
use crate::gate::{Census, Ending, Event, EventType, Outcome, Performer, Rulebook, State, duration};
use crate::seam::planted;

impl Change {
    /// Applies everything that is due. It never releases: only [`Self::end_window`] does that.
    pub(super) fn catch_up(&mut self) {
        let now = self.now;
        match &self.gate.state {
            State::Pending(_) if self.gate.expires_at <= now => {
                self.gate.state = State::Expired;
                self.events.push(Event::by_system(EventType::Expired, self.gate.expires_at));
            }
            State::Pending(waiting) => {
                if waiting.owned_until.is_some_and(|until| until <= now) {
                    self.hand_over("The owner did not answer in time.");
                }
                self.escalate(0);
            }
            State::Approved { start_by, .. } if *start_by <= now && self.gate.is_queued() => {
                let why = "Its turn did not come before it expired.";
                self.finish(Outcome {
                    error: self.gate.awaits(),
                    ..Outcome::new(Ending::NotRun, why, *start_by)
                });
            }
            State::Approved { start_by, .. } if *start_by <= now => {
                let why =
                    format!("Not started within {} of approval.", duration::format(self.gate.start_within));
                let error = self.gate.hindrance().map(|(_, trouble)| trouble.to_owned());
                self.finish(Outcome { error, ..Outcome::new(Ending::NotRun, why, *start_by) });
            }
            State::Running { claim, .. } if claim.finish_by <= now => self.lapse(claim.finish_by),
            _ => {}
        }
    }

    /// Gives up on a claim's result. The claim is never handed to anyone else.
    pub(super) fn lapse(&mut self, at: Timestamp) {
        let summary = match (&self.gate.state, self.gate.performer) {
            _ if self.gate.check.is_some() => return,
            (State::Running { decision, .. }, _) if planted!(ResendAfterCrash) => {
                return self.approve(decision.clone());
            }
            (State::Running { .. }, Performer::Requester) => "The requester claimed this but never reported.",
            (State::Running { .. }, _) => "The server was interrupted while performing this.",
            _ => return,
        };
        self.conclude_unknown(summary, at);
    }

    pub(super) fn conclude_unknown(&mut self, summary: &str, at: Timestamp) {
        let error = Some("It may or may not have happened. Check the target before asking again.".to_owned());
        self.conclude(Outcome { error, ..Outcome::new(Ending::Unknown, summary, at) });
    }

    pub(super) fn hand_over(&mut self, why: &str) {
        if self.waiting().and_then(|waiting| waiting.owned_until.take()).is_some() {
            self.events.push(Event::by_system(EventType::HandedOver, self.now).noting(why.to_owned()));
            self.tell.push(Tell::Approvers);
        }
    }

    /// Starts the veto window at `from`, or gives it up if it would outlast the gate.
    pub(super) fn start_window(&mut self, from: Timestamp) {
        let (now, expires_at) = (self.now, self.gate.expires_at);
        let Some(window) = self.window_mut() else { return };
        let ends_at = duration::after(from, window.length);
        if ends_at >= expires_at {
            return self.give_up_window("The window would outlast the gate.");
        }
        let again =
            window.ends_at.replace(ends_at).map(|_| "Started again: a veto may have been lost.".to_owned());
        let event = Event::by_rule(EventType::WindowStarted, &window.rule, now).noting(again);
        self.events.push(event);
    }

    pub(super) fn end_window(
        &mut self,
        listening_since: Option<Timestamp>,
        census: &Census,
        book: &dyn Rulebook,
    ) {
        self.reconfigure(book);
        self.attend(&census.attendance, book);
        let now = self.now;
        let has_ended = self.gate.state.window_ends_at().is_some_and(|end| end <= now);
        let Some(window) = self.gate.state.window().filter(|_| has_ended).cloned() else { return };

        let heard_from = listening_since.unwrap_or(now);
        match census.objection(&self.gate) {
            Some(objection) => self.give_up_window(&objection),
            None if duration::after(heard_from, window.length) > now => self.start_window(heard_from),
            None => self.release(&window.rule),
        }
    }

    pub(super) fn give_up_window(&mut self, why: &str) {
        self.stop_window(Event::by_system(EventType::WindowStopped, self.now).noting(why.to_owned()));
    }

    /// Makes the gate an ordinary wait, recording `event` if it was not one already.
    pub(super) fn stop_window(&mut self, event: Event) {
        if let Some(window) = self.waiting().and_then(|waiting| waiting.window.take()) {
            self.events.push(Event { rule: Some(window.rule), ..event });
        }
    }
}
