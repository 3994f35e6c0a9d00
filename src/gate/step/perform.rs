//! The one claim path, for the server and for requesters, and the outcomes that follow it.

use std::time::Duration;

use super::{Change, Claimant, checked_comment};
use crate::gate::revision::Built;
use crate::gate::{
    Actor, Caller, Claim, Confirming, Course, Decision, Ending, Event, EventType, Gate, Outcome, Performer,
    Proof, Recheck, Refusal, Rulebook, State, UndoStage, duration,
};

/// How long after an effect's own time-out its outcome may take to be recorded.
const RECORDING_GRACE: Duration = Duration::from_secs(10);

impl Gate {
    pub fn check_claimable(&self, claimant: &Claimant) -> Result<&Decision, Refusal> {
        let (performer, digest) = match claimant {
            Claimant::Server => (Performer::Server, &self.revision.digest),
            Claimant::Requester { digest, .. } => (Performer::Requester, digest),
        };
        match &self.state {
            _ if performer != self.performer => {
                Err(Refusal::Forbidden("This gate is not the requester's to perform.".to_owned()))
            }
            State::Approved { .. } if *digest != self.revision.digest => Err(Refusal::Stale),
            State::Approved { .. } if let Some(awaits) = self.awaits() => Err(Refusal::Queued(awaits)),
            State::Approved { decision, .. } => Ok(decision),
            State::Pending(_) => Err(Refusal::NotApproved),
            State::Running { .. } | State::Done { claim: Some(_), .. } => Err(Refusal::AlreadyClaimed),
            State::Expired => Err(Refusal::Expired),
            _ => Err(Refusal::Closed(self.status())),
        }
    }
}

/// A job that was only started may well have failed afterwards.
fn denies_success(recorded: &Outcome, only_started: bool) -> bool {
    recorded.read_back
        && (recorded.state == Ending::NotRun || (recorded.state == Ending::Failed && !only_started))
}

impl Change {
    /// Moves `approved` to `running`, or to `not_run` if the approval no longer holds. While that cannot be
    /// told, the gate stays `approved`.
    pub(super) fn claim(
        &mut self,
        claimant: Claimant,
        recheck: &Recheck,
        book: &dyn Rulebook,
    ) -> Result<(), Refusal> {
        let decision = self.gate.check_claimable(&claimant)?.clone();
        let (event, token_hash) = match claimant {
            Claimant::Server => (Event::by_system(EventType::Claimed, self.now), None),
            Claimant::Requester { caller, token_hash, .. } => {
                (Event::by_caller(EventType::Claimed, caller, self.now), Some(token_hash))
            }
        };
        let kind = book.kind(&self.gate.kind);
        let built = match self.still_allowed(book) {
            Ok(_) if kind.is_some_and(|kind| !self.facts_still_hold(&recheck.found, kind)) => return Ok(()),
            Ok(_) if self.waits_for_an_undo(&recheck.kin) => return Ok(()),
            Ok(built) => built,
            Err(why) => {
                self.not_run(why);
                return Ok(());
            }
        };
        self.claimed = match built.undo.zip(kind) {
            Some((plan, kind)) => {
                let ends_at = self.schedule_undo(plan, &recheck.kin);
                self.gate.action_ending_at(ends_at, kind)?
            }
            None => built.action,
        };
        let confirm = kind.and_then(|kind| kind.confirm.as_ref());
        let confirming = confirm.map(|confirm| Confirming::of(confirm, recheck.proof));
        let allowed = self
            .claimed
            .as_ref()
            .map_or(self.gate.finish_within, |action| action.timeout() + RECORDING_GRACE);
        let claim = Claim { token_hash, finish_by: duration::after(self.now, allowed), confirming };
        self.gate.check = None;
        self.gate.state = State::Running { decision, claim };
        self.record_with_digest(event);
        Ok(())
    }

    fn still_allowed(&self, book: &dyn Rulebook) -> Result<Built, String> {
        let built = self.gate.rebuild(book.kind(&self.gate.kind))?;
        match book.ruling(&self.gate, self.now).course {
            Course::Refuse { rule, reason } => Err(format!("Rule {rule} now refuses this: {reason}")),
            _ => Ok(built),
        }
    }

    pub(super) fn report(&mut self, token_hash: Option<&str>, outcome: Outcome) -> Result<(), Refusal> {
        let (claim, recorded) = match &self.gate.state {
            State::Running { claim, .. } => (claim, None),
            State::Done { claim: Some(claim), outcome, .. } => (claim, Some(outcome)),
            State::Pending(_) | State::Approved { .. } => {
                return Err(Refusal::Forbidden("This gate has not been claimed. Claim it first.".to_owned()));
            }
            _ => return Err(Refusal::Closed(self.gate.status())),
        };
        if claim.token_hash.as_deref() != token_hash {
            return Err(Refusal::Forbidden(
                "This is not the claim_token that the claim returned.".to_owned(),
            ));
        }
        let has_succeeded = outcome.state == Ending::Succeeded;
        let only_started = has_succeeded && claim.confirming.as_ref().is_some_and(|confirm| confirm.always);
        let is_news = recorded.is_some_and(|recorded| recorded.state != Ending::Succeeded);
        let comes_late = is_news && outcome.may_have_granted();
        match recorded {
            None => self.conclude(outcome),
            // The same report again: its first answer was lost.
            Some(recorded) if (recorded.state, &recorded.by) == (outcome.state, &outcome.by) => return Ok(()),
            Some(recorded) if recorded.state == Ending::Unknown && !only_started => self.finish(outcome),
            // What its performer saw goes before what was inferred, and the confirm is not believed again.
            Some(recorded) if has_succeeded && denies_success(recorded, only_started) => {
                self.proof = claim.confirming.clone().map(|confirm| (confirm.fingerprint, Proof::Disproven));
                let state = if only_started { Ending::Unknown } else { outcome.state };
                self.finish(Outcome { state, ..outcome });
            }
            Some(recorded) if recorded.by == outcome.by && !recorded.read_back && !only_started => {
                return Err(Refusal::Closed(self.gate.status()));
            }
            // An admin's finding or a read-back came first. It stands, and this is kept beside it.
            Some(_) => {
                let note = format!("{}: {}", EventType::from(outcome.state), outcome.summary);
                // An undo may need them.
                if let State::Done { outcome: kept, .. } = &mut self.gate.state
                    && kept.results.is_empty()
                {
                    kept.results = outcome.results;
                }
                let actor = outcome.by.unwrap_or_else(Actor::system);
                self.events.push(Event::new(EventType::LateResult, actor, self.now).noting(note));
            }
        }
        if comes_late {
            self.owe_undo_again();
        }
        Ok(())
    }

    pub(super) fn resolve(&mut self, caller: &Caller, ending: Ending, comment: &str) -> Result<(), Refusal> {
        let doubted = self.gate.state.outcome().filter(|outcome| outcome.may_be_corrected());
        let doubted = doubted.cloned().ok_or(Refusal::Closed(self.gate.status()))?;
        if ending == Ending::Unknown {
            return Err(Refusal::invalid("state", "must be succeeded, failed or not_run"));
        }
        let finding = checked_comment(Some(comment))?;
        let finding =
            finding.ok_or_else(|| Refusal::invalid("comment", "is required: say what you found"))?;
        // What the target said stays beside what the admin found.
        self.finish(Outcome {
            status: doubted.status,
            output: doubted.output,
            results: doubted.results,
            by: Some(caller.actor.clone()),
            ..Outcome::new(ending, finding, self.now)
        });
        if let Some(event) = self.events.last_mut() {
            event.via = Some(caller.via);
        }
        // If the grant is there to be found, it may have landed after its undo.
        let was_sent =
            self.gate.undo.as_ref().is_some_and(|it| matches!(it.stage, UndoStage::Done { by: None, .. }));
        if was_sent && ending == Ending::Succeeded {
            self.owe_undo_again();
        }
        Ok(())
    }

    pub(super) fn not_run(&mut self, why: String) {
        self.finish(Outcome::new(Ending::NotRun, why, self.now));
    }

    pub(super) fn finish(&mut self, outcome: Outcome) {
        let (decision, claim) = match &self.gate.state {
            State::Approved { decision, .. } => (decision.clone(), None),
            State::Running { decision, claim } => (decision.clone(), Some(claim.clone())),
            State::Done { decision, claim, .. } => (decision.clone(), claim.clone()),
            _ => return,
        };
        let actor = outcome.by.clone().unwrap_or_else(Actor::system);
        self.events.push(Event::new(outcome.state.into(), actor, outcome.at).noting(outcome.summary.clone()));
        self.gate.state = State::Done { decision, outcome, claim };
        self.gate.check = None;
        self.follow_outcome();
    }
}
