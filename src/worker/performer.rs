//! Performs approved gates: claim, send once, record.
//!
//! Recording is retried; sending cannot be, since it consumes the permit. If this process dies in
//! between, the claim lapses and the sweep records `unknown`.

use std::collections::HashSet;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use tokio_util::task::TaskTracker;

use crate::effect::Sender;
use crate::gate::{Ending, Gate, GateId, Outcome};
use crate::service::{Result, Service};
use crate::store::Permit;

const MOST_IN_FLIGHT: usize = 256;

#[derive(Clone)]
pub struct Performer {
    service: Service,
    sender: Sender,
    in_flight: Arc<Mutex<HashSet<GateId>>>,
}

impl Performer {
    pub fn new(service: Service, sender: Sender) -> Self {
        Self { service, sender, in_flight: Arc::default() }
    }

    /// Claims until the server is stopping, then finishes what is in flight.
    pub async fn run(self) {
        let tasks = TaskTracker::new();
        while !self.service.stopping().is_cancelled() {
            match self.service.store().ready_to_perform(MOST_IN_FLIGHT).await {
                Ok(gates) => gates.into_iter().for_each(|gate| self.start(gate, &tasks)),
                Err(error) => tracing::warn!(%error, "cannot look for approved gates"),
            }
            self.service
                .stopping()
                .run_until_cancelled(self.service.store().signals().approved.notified())
                .await;
        }
        tasks.close();
        tasks.wait().await;
    }

    pub async fn is_idle(&self) -> Result<bool> {
        Ok(self.service.store().ready_to_perform(1).await?.is_empty() && self.in_flight().is_empty())
    }

    fn start(&self, gate: Gate, tasks: &TaskTracker) {
        let mut in_flight = self.in_flight();
        if in_flight.len() >= MOST_IN_FLIGHT || !in_flight.insert(gate.id.clone()) {
            return;
        }
        let (performer, id) = (self.clone(), gate.id.clone());
        let task = async move {
            if let Err(error) = performer.perform(gate).await {
                tracing::error!(gate = %id, error = error.for_the_log(), "cannot perform");
            }
            let mut in_flight = performer.in_flight();
            if in_flight.len() == MOST_IN_FLIGHT {
                performer.service.store().signals().approved.notify_one();
            }
            in_flight.remove(&id);
        };
        tasks.spawn(task);
    }

    async fn perform(&self, gate: Gate) -> Result<()> {
        let Some((claimed, permit)) = self.service.claim_for_server(gate).await? else { return Ok(()) };
        let outcome_at = self.send(permit).await;
        let record = || async {
            self.service.record_outcome(claimed.clone(), &outcome_at(self.service.now().await?)).await
        };
        self.service.insist(&claimed.id, "the outcome", record).await
    }

    /// Sends in a task of its own, so that even a panic touches only this gate.
    async fn send(&self, permit: Permit) -> impl Fn(jiff::Timestamp) -> Outcome + use<> {
        let (sender, config) = (self.sender.clone(), self.service.config());
        let sent = tokio::spawn(async move { sender.send(permit, &config.secrets).await }).await.ok();
        move |now| match sent.clone() {
            Some(report) => report.at(now),
            None => Outcome::new(Ending::Unknown, "signoff failed while sending this.", now),
        }
    }

    fn in_flight(&self) -> MutexGuard<'_, HashSet<GateId>> {
        self.in_flight.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
