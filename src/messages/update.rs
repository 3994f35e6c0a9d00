//! What one commit writes: a change to a gate, its messages after that, and the jobs that they need.

use std::time::Duration;

use jiff::Timestamp;

use super::job::Job;
use super::news::{Hearing, News};
use super::plan::Plan;
use super::{Messages, StoredGate};
use crate::gate::{self, Alert, Change, Command, Performer, Refusal, Rulebook, Status, duration};

/// Most effects end within this, so one edit of the card can show both approval and outcome.
const OUTCOME_PATIENCE: Duration = Duration::from_secs(1);

#[derive(Clone, Debug)]
pub struct Update {
    pub change: Change,
    pub messages: Messages,
    /// Each with the time from which it may run.
    pub jobs: Vec<(Job, Timestamp)>,
    earlier: Messages,
    holds_news: bool,
}

impl Update {
    pub fn following(change: Change, messages: Messages) -> Self {
        Self::of(change, Plan { messages: messages.clone(), ..Plan::default() }, messages, false)
    }

    pub fn hearing(
        news: News,
        StoredGate { gate, messages }: &StoredGate,
        book: &dyn Rulebook,
        now: Timestamp,
    ) -> Result<Self, Refusal> {
        let mut plan = Plan { messages: messages.clone(), ..Plan::default() };
        let (kind, current) = (book.kind(&gate.kind), &gate.clone().caught_up(now));
        let cue = Hearing { plan: &mut plan, gate: current, kind, now }.take(news);
        let change = gate::step(gate, cue.unwrap_or(Command::Tick), book, now)?;
        Ok(Self::of(change, plan, messages.clone(), true))
    }

    fn of(mut change: Change, mut plan: Plan, earlier: Messages, holds_news: bool) -> Self {
        plan.follow(&change, &earlier.caveats);
        let (gate, now) = (&change.gate, change.at());
        let is_performing = gate.performer == Performer::Server
            && matches!(gate.status(), Status::Approved | Status::Running);
        let schedule = |job| match job {
            Job::Refresh { .. } if is_performing => (job, duration::after(now, OUTCOME_PATIENCE)),
            _ => (job, now),
        };
        let jobs = plan.jobs.into_iter().map(schedule).collect();
        // After what time had already done, and before what the news itself caused.
        let place = change.events.iter().take_while(|event| event.at < now).count();
        change.events.splice(place..place, plan.events);
        Self { change, messages: plan.messages, jobs, earlier, holds_news }
    }

    /// The same update, given the messages as they are by now. A change to the gate does not depend on them,
    /// so it always stands. `None` for news, which must be heard again if they have moved.
    pub fn onto(self, current: Messages) -> Option<Self> {
        match current == self.earlier {
            true => Some(self),
            false => (!self.holds_news).then(|| Self::following(self.change, current)),
        }
    }

    /// The alerts that this raises, and those that it ends.
    pub fn alerts(&self) -> (Vec<Alert>, Vec<Alert>) {
        let (before, after) =
            (self.earlier.alerts(&self.change.before), self.messages.alerts(&self.change.gate));
        let only_in = |these: &[Alert], those: &[Alert]| {
            these.iter().filter(|this| those.iter().all(|that| that.cause != this.cause)).cloned().collect()
        };
        (only_in(&after, &before), only_in(&before, &after))
    }

    pub fn changes_messages(&self) -> bool {
        self.messages != self.earlier
    }

    /// Whether there is nothing to commit.
    pub fn is_empty(&self) -> bool {
        let changes_gate = self.change.is_new_version() || !self.change.events.is_empty();
        !changes_gate && !self.changes_messages() && self.jobs.is_empty()
    }
}
