//! Breaking the glass: one person approves alone, and another reviews that afterwards.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::ruling::distinct;
use super::{Actor, Caller, Gate, Kind, Membership, Performer, Refusal, Rulebook};
use crate::seam::planted;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Emergency {
    pub by: Actor,
    pub reason: String,
    pub at: Timestamp,
    /// `null` until an approver who took no part has reviewed it.
    pub review: Option<Review>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Review {
    pub by: Actor,
    pub comment: Option<String>,
    pub at: Timestamp,
}

impl Gate {
    pub fn unreviewed_emergency(&self) -> Option<&Emergency> {
        self.emergency.as_deref().filter(|emergency| emergency.review.is_none())
    }

    /// Whether somebody could break its glass, as far as its kind and its state go.
    pub fn has_glass(&self, kind: &Kind) -> bool {
        self.state.waiting().is_some() && self.performer != Performer::Nobody && !kind.break_glass.is_empty()
    }

    /// The lists that may review it. Its steps' count too, since whoever broke the glass may be alone on the rest.
    pub fn reviewers(&self, book: &dyn Rulebook) -> Vec<String> {
        distinct(self.live_approvers(book).iter().chain(self.escalations.iter().flat_map(|step| &step.to)))
    }

    /// Those who asked for it, edited it, said yes to it, or were barred from it.
    pub fn involved(&self) -> impl Iterator<Item = &Actor> {
        let asked = [&self.requester].into_iter().chain(&self.on_behalf_of).chain(&self.barred);
        let agreed = self.emergency.iter().map(|emergency| &emergency.by).chain(&self.revision.edited_by);
        asked.chain(agreed).chain(self.votes.iter().map(|vote| &vote.by))
    }

    pub fn involves(&self, person: &Actor) -> bool {
        self.involved().any(|one| one.is(person))
    }

    pub(super) fn check_may_break_glass(
        &self,
        caller: &Caller,
        kind: &Kind,
        membership: &Membership,
    ) -> Result<(), Refusal> {
        let forbidden = |why: &str| Err(Refusal::Forbidden(why.to_owned()));
        self.check_pending()?;
        if !caller.actor.is_person() {
            return Err(Refusal::AgentCannotDecide);
        }
        if !self.has_glass(kind) {
            return forbidden("This kind of gate has no break_glass.");
        }
        if !membership.may_break_glass {
            return forbidden("You are not among those who may break the glass for this kind.");
        }
        self.check_is_not_barred_from_the_glass(caller)?;
        kind.check_surface(caller)
    }

    pub fn check_is_not_barred_from_the_glass(&self, caller: &Caller) -> Result<(), Refusal> {
        if self.barred.iter().any(|barred| barred.is(&caller.actor)) && !planted!(GlassIgnoresBar) {
            return Err(Refusal::Barred);
        }
        // Or a script that holds a person's token could approve whatever it asked for.
        if self.was_opened_with_token_of(caller) {
            let why = "The token that opened a gate cannot break its glass. Use Slack, or another token.";
            return Err(Refusal::Forbidden(why.to_owned()));
        }
        Ok(())
    }
}
