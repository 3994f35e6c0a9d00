//! Reading back: finding out what became of an action by looking at the target. Nothing here sends it again.
//!
//! A wrong `succeeded_when` would make an action that happened look like one that did not. So `not_run` is
//! believed only of a `confirm` that has recognised a known success, and has never denied one.

use jiff::Timestamp;

use super::{Change, Tell};
use crate::gate::action::{CallTemplate, Effect, ToolEffect};
use crate::gate::{
    Check, Checked, Claim, Confirming, Ending, Event, EventType, Gate, Look, Object, Outcome, Proof,
    Rulebook, Seen, State, duration,
};
use crate::seam::planted;

impl Gate {
    pub(super) fn confirming(&self) -> Option<&Confirming> {
        match &self.state {
            State::Running { claim, .. } | State::Done { claim: Some(claim), .. } => {
                claim.confirming.as_ref()
            }
            _ => None,
        }
    }

    /// What the effect answered, for the `confirm` of a gate that is being read back.
    pub fn results_so_far(&self) -> Option<&Object> {
        match &self.check.as_ref()?.of {
            Checked::Outcome { fallback, .. } => Some(&fallback.results),
            _ => None,
        }
    }
}

impl Change {
    /// Ends a running gate with this outcome, unless a read-back can say more.
    pub(super) fn conclude(&mut self, outcome: Outcome) {
        let Some(Confirming { within, always, is_on_trial, .. }) = self.gate.confirming().cloned() else {
            return self.finish(outcome);
        };
        let (next_at, until) = (outcome.at, duration::after(outcome.at, within));
        let has_succeeded = outcome.state == Ending::Succeeded;
        let of = if outcome.lacks_a_verdict() || (has_succeeded && always) {
            self.events.push(Event::by_system(EventType::Checking, next_at).noting(outcome.summary.clone()));
            let fallback = Box::new(if has_succeeded { unfinished(outcome) } else { outcome });
            Some(Checked::Outcome { until, fallback, was_accepted: has_succeeded })
        } else {
            self.finish(outcome);
            (has_succeeded && is_on_trial).then_some(Checked::Confirm { until })
        };
        self.gate.check = of.map(|of| Box::new(Check { of, next_at, trouble: None }));
    }

    pub(super) fn abandon(&mut self, book: &dyn Rulebook) {
        self.lapse(self.now);
        // A command outlives a server that is killed, so it may yet act for as long as its claim was to last.
        let effect = book.kind(&self.gate.kind).and_then(|kind| kind.effect.as_ref());
        if let Some(Effect::Call(call) | Effect::Tool(ToolEffect { server: call, .. })) = effect
            && matches!(call, CallTemplate::Command(_))
            && self.before.check.is_none()
            && let State::Running { claim: Claim { finish_by, confirming: Some(confirm), .. }, .. } =
                &self.gate.state
            && let Some(Check { of: Checked::Outcome { until, .. }, .. }) = self.gate.check.as_deref_mut()
        {
            *until = duration::after(*finish_by, confirm.within);
        }
    }

    pub(super) fn looked(&mut self, look: &Look, book: &dyn Rulebook) {
        // After a change to the effect or the confirm, a look says nothing of the pair that was claimed.
        let is_same = self.gate.confirming().is_some_and(|claimed| claimed.fingerprint == look.fingerprint);
        match self.gate.check.as_ref().map(|check| check.of.clone()) {
            Some(Checked::Outcome { until, fallback, was_accepted }) => {
                if is_same && was_accepted && matches!(look.seen, Seen::Success { is_unaided: true, .. }) {
                    self.learn(look, Proof::Proven);
                }
                if is_same && was_accepted && look.seen == Seen::Absence && look.began_at >= until {
                    self.judge_confirm(
                        look,
                        Proof::Disproven,
                        "not_run_when held, although the target had accepted it.",
                        book,
                    );
                }
                let is_proven = (is_same && look.proof == Proof::Proven) || planted!(UnprovenConfirm);
                let has_arrived = was_accepted || fallback.status.is_some_and(|status| status / 100 == 2);
                self.settle_by(look, until, *fallback, is_proven && !has_arrived);
            }
            Some(Checked::Confirm { until }) if is_same => self.try_confirm(look, until, book),
            Some(Checked::Confirm { .. }) => self.gate.check = None,
            Some(Checked::Facts | Checked::EarlierUndo) | None => {}
        }
    }

    fn settle_by(&mut self, look: &Look, until: Timestamp, fallback: Outcome, believes_absence: bool) {
        let fallback = Outcome { at: self.now, ..fallback };
        let found = |state, summary: &str, more: &Object| {
            let mut results = fallback.results.clone();
            more.fields().for_each(|(name, value)| results.insert(name.into_owned(), value));
            Outcome {
                state,
                summary: summary.into(),
                error: None,
                results,
                read_back: true,
                ..fallback.clone()
            }
        };
        let unsettled = |why: &str| {
            let error =
                format!("{} Reading back did not settle it. {why}", fallback.error.as_deref().unwrap_or(""));
            Outcome { error: Some(error.trim().to_owned()), ..fallback.clone() }
        };
        self.finish(match &look.seen {
            Seen::Success { results, .. } => found(Ending::Succeeded, "Reading back found it done.", results),
            Seen::Failure { results } if look.proof != Proof::Disproven => {
                found(Ending::Failed, "Reading back found that it failed.", results)
            }
            Seen::NoWay(why) => unsettled(why),
            // A request can land late, so only a look that began after the time is the last.
            _ if look.began_at < until => return self.look_again(look, until),
            Seen::Absence if believes_absence => {
                found(Ending::NotRun, "Reading back found that it never happened.", &Object::new())
            }
            Seen::Absence => unsettled("No trace of it was found, but that is not proof enough."),
            Seen::Failure { .. } => unsettled("failed_when held, but this confirm has been wrong before."),
            Seen::Nothing => unsettled("None of the confirm's conditions held."),
            Seen::Trouble(why) => unsettled(why),
        });
    }

    fn try_confirm(&mut self, look: &Look, until: Timestamp, book: &dyn Rulebook) {
        let (proof, why) = match &look.seen {
            Seen::Success { .. } => (Proof::Proven, ""),
            _ if look.began_at < until => return self.look_again(look, until),
            Seen::Trouble(why) | Seen::NoWay(why) => (Proof::Unanswered, why.as_str()),
            _ => (Proof::Disproven, "succeeded_when was false, so not_run_when will not be believed."),
        };
        self.gate.check = None;
        self.judge_confirm(look, proof, why, book);
    }

    /// Records what a look has shown of the confirm, and tells the admins if that is new and bad.
    fn judge_confirm(&mut self, look: &Look, proof: Proof, why: &str, book: &dyn Rulebook) {
        if self.learn(look, proof) && proof != Proof::Proven {
            let note = format!("The kind's confirm did not recognise this success. {why}");
            self.events.push(Event::by_system(EventType::Unrecognised, self.now).noting(note));
            self.tell.push(Tell::Admins(book.admins()));
        }
    }

    /// Returns whether it was news.
    fn learn(&mut self, look: &Look, proof: Proof) -> bool {
        self.proof = (proof > look.proof).then(|| (look.fingerprint.clone(), proof));
        self.proof.is_some()
    }

    fn look_again(&mut self, look: &Look, until: Timestamp) {
        if let Some(check) = &mut self.gate.check {
            check.next_at = duration::after(self.now, look.every).min(until);
        }
    }
}

/// What stands if a job that the target accepted is never seen to end.
fn unfinished(accepted: Outcome) -> Outcome {
    let error =
        Some("The target accepted it, but was not seen to finish it. Check before asking again.".into());
    Outcome { state: Ending::Unknown, error, ..accepted }
}
