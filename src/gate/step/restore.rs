//! A gate from a backup, which may have been decided and performed since the backup was taken.

use jiff::Timestamp;

use super::Change;
use crate::gate::{Claim, Confirming, Event, EventType, Gate, Kin, Proof, Rulebook, State, duration};
use crate::seam::planted;

/// A revision's number is on its buttons. This passes any that the lost edits could have used.
const REVISIONS_SKIPPED: u32 = 1000;

impl Gate {
    /// What every surface says of a restored gate, until it has an outcome to say it instead.
    pub fn restore_warning(&self) -> Option<String> {
        let at =
            self.restored_at.filter(|_| self.state.outcome().is_none())?.strftime("%-d %b %Y at %H:%M UTC");
        Some(format!(
            "This may already have been done. signoff was restored from a backup on {at}, and does not know what \
             became of it before that. Check the target first."
        ))
    }
}

impl Change {
    /// It comes before what time has done, which would call an approval that has lapsed `not_run`.
    pub(super) fn restore(&mut self, at: Timestamp, book: &dyn Rulebook) {
        let gate = &mut self.gate;
        let is_spared = planted!(RestoreKeepsApprovals) && matches!(gate.state, State::Approved { .. });
        if gate.status().is_settled() || gate.restored_at == Some(at) || is_spared {
            return;
        }
        let kind = book.kind(&gate.kind);
        let still_builds = gate.rebuild(kind).is_ok();
        gate.restored_at = Some(at);
        let event = Event::by_system(EventType::Restored, self.now);
        match gate.state.clone() {
            State::Pending(_) => {
                // No card, page or terminal that lacks the warning can then approve it.
                gate.revision.number = gate.revision.number.saturating_add(REVISIONS_SKIPPED);
                if let Some(digest) = kind.filter(|_| still_builds).and_then(|kind| gate.digest_now(kind)) {
                    gate.revision.digest = digest;
                }
                gate.votes.clear();
                self.record_with_digest(event.noting("Earlier votes no longer count.".to_owned()));
                return self.give_up_window("A backup was restored.");
            }
            State::Approved { decision, start_by } => {
                let confirm = kind.and_then(|kind| kind.confirm.as_ref());
                let confirming = confirm.map(|confirm| Confirming::of(confirm, Proof::Proven));
                let claim = Claim { token_hash: None, finish_by: self.now, confirming };
                (gate.state, gate.check) = (State::Running { decision, claim }, None);
                // From the latest moment at which it could have been claimed.
                if let Some(plan) = gate.revision.undo.clone() {
                    let due_at = duration::after(start_by.min(self.now), plan.after);
                    self.schedule_undo(*plan, &Kin::default());
                    self.gate.undo.iter_mut().for_each(|undo| undo.due_at = due_at);
                }
            }
            _ => {}
        }
        self.events.push(event);
        if self.gate.check.is_none() {
            self.conclude_unknown(
                "signoff was restored from a backup, which does not say what became of this.",
                self.now,
            );
        }
    }
}
