//! Checking an approved gate's facts again, just before its claim.

use std::time::Duration;

use super::Change;
use crate::gate::{
    Check, Checked, Ending, Event, EventType, Fact, Found, Gate, InputChange, Kind, Outcome, Refusal,
    Rulebook, duration,
};
use crate::seam::planted;

/// How long after a lookup's own time-out its answer may take to be recorded.
const LOOK_GRACE: Duration = Duration::from_secs(2);

const ASK_AGAIN_AFTER: Duration = Duration::from_secs(5);

impl Gate {
    /// The facts that must still hold at the claim.
    pub fn facts_to_recheck<'a>(&'a self, kind: &'a Kind) -> impl Iterator<Item = &'a Fact> {
        self.facts.iter().filter(|fact| kind.fact(&fact.name).is_some_and(|spec| spec.recheck))
    }
}

impl Change {
    pub(super) fn begin_look(&mut self, book: &dyn Rulebook) -> Result<(), Refusal> {
        if self.gate.call_at().is_none_or(|due| due > self.now) {
            return Err(Refusal::AlreadyClaimed);
        }
        let timeouts = book.kind(&self.gate.kind).into_iter().flat_map(|kind| {
            let confirm = kind.confirm.iter().map(|confirm| &confirm.call);
            kind.lookups.iter().map(|lookup| &lookup.call).chain(confirm).map(|call| call.lookup_timeout())
        });
        self.look_again_after(timeouts.max().unwrap_or_default() + LOOK_GRACE);
        Ok(())
    }

    /// If they do not, the gate is either not run, or left approved for another try.
    pub(super) fn facts_still_hold(&mut self, Found { facts, errors }: &Found, kind: &Kind) -> bool {
        let compare = |then: &Fact| {
            let now = facts.iter().find(|now| now.name == then.name).map(|now| now.value.clone());
            let change = InputChange { name: then.name.clone(), from: Some(then.value.clone()), to: now };
            change.to.as_ref().is_none_or(|now| !then.is_still(now)).then_some(change)
        };
        let (changed, missing): (Vec<_>, Vec<_>) =
            self.gate.facts_to_recheck(kind).filter_map(compare).partition(|change| change.to.is_some());
        let now = self.now;
        let not_run = |summary: &str| Outcome::new(Ending::NotRun, summary, now);
        match errors.iter().min_by_key(|error| error.may_pass) {
            _ if !changed.is_empty() && !planted!(ChangedFactIgnored) => {
                let names: Vec<_> = changed.iter().map(|change| change.name.as_str()).collect();
                let summary = format!("A fact changed after it was checked: {}.", names.join(", "));
                let error =
                    Some("Ask again if it is still needed, to have it decided on the new facts.".into());
                self.finish(Outcome { error, changed_facts: changed, ..not_run(&summary) });
            }
            _ if missing.is_empty() => return true,
            Some(error) if error.may_pass => {
                self.hold_back(Checked::Facts, error.to_string(), ASK_AGAIN_AFTER)
            }
            error => {
                let error = error.map(ToString::to_string);
                self.finish(Outcome { error, ..not_run("The facts could not be checked again.") });
            }
        }
        false
    }

    /// Leaves the gate approved, for another try at its claim.
    pub(super) fn hold_back(&mut self, of: Checked, trouble: String, pause: Duration) {
        if self.gate.hindrance().is_none() || self.gate.check.as_ref().is_some_and(|check| check.of != of) {
            self.events.push(Event::by_system(EventType::Checking, self.now).noting(trouble.clone()));
        }
        let check = self.look_again_after(pause);
        (check.of, check.trouble) = (of, Some(trouble));
    }

    /// A gate that has no check yet is about to have its facts checked.
    fn look_again_after(&mut self, pause: Duration) -> &mut Check {
        let next_at = duration::after(self.now, pause);
        let first = || Box::new(Check { of: Checked::Facts, next_at, trouble: None });
        let check = self.gate.check.get_or_insert_with(first);
        check.next_at = next_at;
        check
    }
}
