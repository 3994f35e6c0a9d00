//! What must be true of every change. The commit checks it, so a fault in the step costs one write and
//! leaves the record sound.

use super::Change;
use crate::gate::{Actor, Checked, Outcome, Performer, State, Status, UndoStage, Verdict};

impl Change {
    /// Fails with the first invariant that does not hold.
    pub fn check_invariants(&self) -> Result<(), &'static str> {
        let Self { before, gate, .. } = self;
        let (from, to) = (before.status(), gate.status());
        let (earlier, decision) = (before.state.decision(), gate.state.decision());
        let fresh = decision.filter(|_| earlier.is_none());
        let is_restore = gate.restored_at != before.restored_at;
        let is_claim = from == Status::Approved && to == Status::Running && !is_restore;
        let is_edit = from == Status::Pending && gate.revision.number == before.revision.number + 1;
        let is_a_yes_of_people = fresh.is_some_and(|decision| {
            decision.verdict == Verdict::Approved && decision.by.iter().all(Actor::is_person)
        });
        let mut needs = gate.requirements.iter().enumerate();
        let has_quorum = needs.all(|(index, need)| gate.votes_towards(index) >= need.quorum);

        let check_fits = gate.check.as_ref().is_none_or(|check| match check.of {
            Checked::Facts | Checked::EarlierUndo => to == Status::Approved,
            Checked::Outcome { .. } => to == Status::Running,
            Checked::Confirm { .. } => to == Status::Succeeded,
        });

        let is_claimed = matches!(gate.state, State::Running { .. } | State::Done { claim: Some(_), .. });
        let may_have_granted = gate.state.outcome().map_or(is_claimed, Outcome::may_have_granted);
        let keeps_its_undo = gate.undo.as_ref().is_some_and(|undo| undo.stage != UndoStage::NotNeeded);
        let is_undo_due =
            gate.state.outcome().is_some() && gate.owed_undo().is_some_and(|undo| undo.due_at <= self.now);
        let reviewer = gate.emergency.as_ref().and_then(|it| Some(&it.review.as_ref()?.by));
        let invariants = [
            (gate.version == before.version + 1 || gate == before, "each change makes the next version"),
            (from == to || self.leads_on() || (is_restore && to == Status::Unknown), "no state leads back"),
            (from == to || !self.events.is_empty(), "each new state is on the timeline"),
            (earlier.is_none() || earlier == decision, "a decision never changes"),
            (fresh.is_none_or(|decision| decision.at < gate.expires_at), "nothing is decided too late"),
            (!is_a_yes_of_people || has_quorum || gate.emergency.is_some(), "an approval has its quorum"),
            (gate.emergency.as_ref().is_none_or(|it| it.by.is_person()), "only a person breaks the glass"),
            (reviewer.is_none_or(|reviewer| !gate.involves(reviewer)), "nobody reviews their own emergency"),
            (!is_claim || !before.is_queued(), "nothing is claimed out of turn"),
            (is_edit || is_restore || gate.revision == before.revision, "only an edit changes what is asked"),
            (gate.facts == before.facts, "facts never change"),
            (check_fits, "each check belongs to one state"),
            (keeps_its_undo || !may_have_granted || gate.revision.undo.is_none(), "each grant has its undo"),
            (self.errand.is_none() || is_undo_due, "no undo is sent early"),
            (
                self.claimed.is_some() == (is_claim && gate.performer == Performer::Server),
                "only the server's claim yields an action to send",
            ),
            (
                !self.events.is_empty()
                    || !self.is_new_version()
                    || gate.attestation() == before.attestation(),
                "what the log attests changes only with an event",
            ),
        ];
        invariants.into_iter().find(|(holds, _)| !holds).map_or(Ok(()), |(_, invariant)| Err(invariant))
    }

    fn leads_on(&self) -> bool {
        let (to, is_over) = (self.gate.status(), self.gate.state.outcome().is_some());
        match self.before.status() {
            Status::Pending => to != Status::Running && !is_over,
            Status::Approved => matches!(to, Status::Running | Status::NotRun),
            Status::Running => is_over,
            _ => is_over && self.before.state.outcome().is_some_and(Outcome::may_be_corrected),
        }
    }
}
