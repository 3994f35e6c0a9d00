//! Messages that should have been sent and have not been, as things stand now.

use std::collections::BTreeSet;

use jiff::Timestamp;

use super::{Deliveries, Error, Result};
use crate::gate::{Caller, Cause, GateId, Status};
use crate::messages::{News, StoredGate};
use crate::store::{Carrier, Filter, Scope, Stage, Stuck, Task};

const MOST_LISTED: usize = 100;
const MOST_EXAMINED: usize = 500;

const SLACK_IS_OFF: &str = "This server has no Slack. Start it with SLACK_BOT_TOKEN, and this is sent.";

pub struct Missing {
    /// A gate's id, or that of a message about several.
    pub subject: GateId,
    pub carrier: Carrier,
    /// To begin a sentence with.
    pub what: String,
    pub why: String,
    pub prospect: Prospect,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Prospect {
    /// With how many attempts have failed.
    Retrying(usize),
    /// Until an admin tries again.
    GivenUp,
    /// Trying is of no use until the set-up has changed.
    Blocked,
}

impl Deliveries {
    /// The newest first, and whether there are more. `since` bounds the search for those that were given up.
    pub async fn missing(&self, caller: &Caller, since: Timestamp) -> Result<(Vec<Missing>, bool)> {
        self.check_admin(caller, "see this page")?;
        let with_slack = self.directory.is_some();
        let mut subjects =
            BTreeSet::from_iter(self.store.with_failed_deliveries(with_slack, since, MOST_EXAMINED).await?);
        let alerts = self.store.open_alerts().await?.into_iter().map(|(alert, _)| alert);
        subjects.extend(
            alerts.filter(|alert| alert.cause == Cause::UndeliveredCard).map(|alert| GateId(alert.subject)),
        );
        for kind in self.config().kinds.values().filter(|kind| with_slack && kind.channel.is_none()) {
            let (scope, stage) = (Scope::Kind(kind.name.clone()), Stage::Stored(Status::Pending));
            let found = self.store.find(&scope, stage, &Filter::default(), MOST_LISTED + 1).await?;
            subjects.extend(found.into_iter().map(|gate| gate.id));
        }
        let mut missing = Vec::new();
        for subject in subjects.iter().rev() {
            match self.current(subject).await {
                Ok(gate) => missing.extend(self.missing_of(&gate).await?),
                Err(Error::NotFound(_)) => missing.extend(self.stuck(subject, None).await?),
                Err(Error::SetAside(_)) => {}
                Err(error) => return Err(error),
            }
            if missing.len() > MOST_LISTED {
                missing.truncate(MOST_LISTED);
                return Ok((missing, true));
            }
        }
        Ok((missing, false))
    }

    pub async fn missing_of(&self, gate: &StoredGate) -> Result<Vec<Missing>> {
        let line = |what, why: &str, prospect| Missing {
            subject: gate.id.clone(),
            carrier: Carrier::Slack,
            what,
            why: why.to_owned(),
            prospect,
        };
        let mut missing = self.stuck(&gate.id, Some(gate)).await?;
        let has_nowhere_to_go = gate.messages.error.as_ref().filter(|_| gate.state.waiting().is_some());
        missing.extend(has_nowhere_to_go.map(|why| line("The card".to_owned(), why, Prospect::Blocked)));
        for (job, why) in gate.refused() {
            if missing.iter().all(|listed| listed.what != job.describe()) {
                missing.push(line(job.describe(), why, Prospect::GivenUp));
            }
        }
        Ok(missing)
    }

    async fn stuck(&self, subject: &GateId, gate: Option<&StoredGate>) -> Result<Vec<Missing>> {
        let with_slack = self.directory.is_some();
        let line = |Stuck { task, error, failures }| {
            let task = task.filter(|task| match (task, gate) {
                (Task::Slack(job), Some(gate)) => job.is_wanted(gate),
                _ => true,
            })?;
            let (why, prospect) = match task.carrier() {
                Carrier::Slack if !with_slack => (SLACK_IS_OFF.to_owned(), Prospect::Blocked),
                _ => (error?, Prospect::Retrying(failures)),
            };
            Some(Missing {
                subject: subject.clone(),
                carrier: task.carrier(),
                what: task.describe(),
                why,
                prospect,
            })
        };
        Ok(self
            .store
            .stuck_jobs(subject, with_slack, MOST_LISTED + 1)
            .await?
            .into_iter()
            .filter_map(line)
            .collect())
    }

    /// Sends whatever is missing of it now, and not after the next back-off.
    pub async fn try_again(&self, caller: &Caller, subject: &GateId) -> Result<()> {
        self.check_admin(caller, "have a message sent again")?;
        if let Some(gate) = self.store.gate(subject).await? {
            self.hear(gate, News::TryAgain).await?;
        }
        Ok(self.store.hurry_jobs(subject).await?)
    }
}
