//! Breaking the glass, and reviewing that.

use super::{Change, Shown, Tell, checked_comment};
use crate::gate::{Caller, Course, Emergency, Event, EventType, Refusal, Review, Rulebook, Verdict};

impl Change {
    /// It stands in for every list of approvers, and for no rule that refuses.
    pub(super) fn break_glass(
        &mut self,
        caller: &Caller,
        shown: &Shown,
        reason: &str,
        book: &dyn Rulebook,
    ) -> Result<(), Refusal> {
        self.gate.check_shown(shown)?;
        let reason = checked_comment(Some(reason))?;
        let reason =
            reason.ok_or_else(|| Refusal::invalid("reason", "is required: say what the emergency is"))?;
        if let Course::Refuse { rule, reason } = book.ruling(&self.gate, self.now).course {
            return Err(Refusal::Forbidden(format!(
                "Rule {rule} refuses this, even in an emergency: {reason}"
            )));
        }

        self.record_with_digest(
            Event::by_caller(EventType::GlassBroken, caller, self.now).noting(reason.clone()),
        );
        self.record_with_digest(Event::by_caller(EventType::Approved, caller, self.now));
        self.approve(self.decision_by(caller, Verdict::Approved, Some(reason.clone())));
        self.gate.emergency =
            Some(Box::new(Emergency { by: caller.actor.clone(), reason, at: self.now, review: None }));
        self.tell.push(Tell::Emergency);
        Ok(())
    }

    /// The first review stands.
    pub(super) fn review_emergency(&mut self, caller: &Caller, comment: Option<&str>) -> Result<(), Refusal> {
        let comment = checked_comment(comment)?;
        let emergency = self.gate.emergency.as_deref_mut().ok_or(Refusal::NothingToReview)?;
        if emergency.review.is_none() {
            self.events.push(Event::by_caller(EventType::Reviewed, caller, self.now).noting(comment.clone()));
            emergency.review = Some(Review { by: caller.actor.clone(), comment, at: self.now });
        }
        Ok(())
    }
}
