//! The outbox's jobs: taking them, ending them, and taking in what came of them.

use futures_util::FutureExt;

use super::{Deliveries, Lookups, Result};
use crate::config::Config;
use crate::gate::{Destination, GateId};
use crate::messages::{Card, Job, News, StoredGate};
use crate::store::{Exchange, Lease, Offer, Room, Setback};

impl Deliveries {
    /// Ends the jobs that are `done`, and leases what is ready: `room` jobs at most from ordinary lanes, and one from
    /// each slow lane.
    pub async fn exchange(&self, done: &[Lease], room: usize) -> Result<Exchange> {
        Ok(self.store.exchange(done, self.room_for(room)).await?)
    }

    /// Has the next commit that queues a job lease it too.
    pub fn offer(&self, room: usize) -> Offer {
        self.store.offer(self.room_for(room))
    }

    fn room_for(&self, jobs: usize) -> Room {
        Room { jobs, with_slack: self.directory.is_some() }
    }

    pub async fn renew(&self, running: &[Lease]) -> Result<()> {
        Ok(self.store.renew_leases(running).await?)
    }

    /// Ends a job, or with a setback puts it off.
    pub async fn let_go(&self, lease: &Lease, setback: Option<&Setback>) -> Result<()> {
        let record = || async {
            match setback {
                None => Ok(self.store.complete(lease).await?),
                Some(setback) => Ok(self.store.postpone(lease, setback).await?),
            }
        };
        self.retry_until_stored(&lease.gate, "a delivery", record).await
    }

    pub async fn is_idle(&self) -> Result<bool> {
        Ok(!self.store.has_work(self.directory.is_some()).await?)
    }

    /// The gate to draw a job's message from, and who is behind its lists if the message calls on them.
    pub async fn subject_of(&self, job: &Job, id: &GateId, config: &Config) -> Result<(StoredGate, Lookups)> {
        let gate = self.current(id).await?;
        let calls_for_people = match job {
            Job::Card { to: Destination::EachApprover } | Job::Alarm { .. } => true,
            Job::Card { .. } | Job::Receipt { .. } | Job::Refresh { .. } | Job::Notice { .. } => {
                gate.state.waiting().is_some()
            }
            _ => false,
        };
        if calls_for_people {
            self.count_approvers(gate, config).boxed().await
        } else {
            Ok((gate, Lookups::default()))
        }
    }

    pub async fn attachment(&self, id: &GateId, name: &str) -> Result<Option<String>> {
        Ok(self.store.attachment(id, name).await?)
    }

    pub async fn record(&self, id: &GateId, news: News) -> Result<()> {
        let record = || async { self.hear(self.stored(id).await?, news.clone()).await };
        self.retry_until_stored(id, "a delivery", record).await.map(drop)
    }

    /// A click may be all that tells of a card, so one that is not known yet is recorded.
    pub async fn note_click(&self, id: &GateId, card: Card) -> Result<()> {
        self.hear(self.stored(id).await?, News::CardClicked(card)).await.map(drop)
    }
}
