//! Performs approved gates: check their facts, claim, send once, record, read back what is in doubt, and undo.
//!
//! Recording is retried; sending cannot be, since it consumes the permit. If this process dies in
//! between, the claim lapses, and the outcome is read back or else `unknown`.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use parking_lot::Mutex;
use tokio_util::task::TaskTracker;

use crate::gate::action::Action;
use crate::gate::{GateId, Status};
use crate::messages::StoredGate;
use crate::sender::{Report, Sender};
use crate::service::{Claims, Grants, Result, Service};

/// Each kind has its own, so that a target that hangs holds up no other kind.
const MOST_IN_FLIGHT_FOR_A_KIND: usize = 256;

#[derive(Clone)]
pub struct Performer {
    claims: Claims,
    grants: Grants,
    sender: Sender,
    in_flight: Arc<Mutex<HashMap<String, Flight>>>,
}

/// The gates of one kind that this node is working on.
#[derive(Default)]
struct Flight {
    gates: HashSet<GateId>,
    /// One of them was found to have more work, which had to wait for this.
    is_awaited: bool,
}

impl Flight {
    fn is_full(&self) -> bool {
        self.gates.len() >= MOST_IN_FLIGHT_FOR_A_KIND
    }
}

impl Performer {
    pub fn new(Service { claims, grants, .. }: Service, sender: Sender) -> Self {
        Self { claims, grants, sender, in_flight: Arc::default() }
    }

    /// Claims until the server is stopping, then finishes what is in flight.
    pub async fn run(self) {
        let tasks = TaskTracker::new();
        while !self.claims.stopping.is_cancelled() {
            if self.claims.config().kinds.values().any(|kind| kind.concurrency.is_some())
                && let Err(error) = self.claims.give_turns().await
            {
                tracing::warn!(error = error.for_the_log(), "cannot give gates their turns");
            }
            let busy = self.busy_kinds();
            match self.claims.ready(&busy, MOST_IN_FLIGHT_FOR_A_KIND).await {
                Ok(gates) => gates.into_iter().for_each(|gate| self.start(gate, &tasks)),
                Err(error) => tracing::warn!(error = error.for_the_log(), "cannot look for approved gates"),
            }
            // A kind that has just filled up may have crowded others out of that batch.
            if self.busy_kinds().len() <= busy.len() {
                self.claims.stopping.run_until_cancelled(self.claims.signals().approved.notified()).await;
            }
        }
        tasks.close();
        tasks.wait().await;
    }

    pub async fn is_idle(&self) -> Result<bool> {
        // One task's end can leave work for another, so nothing may be in flight on either side of the look.
        let is_resting = || self.in_flight.lock().values().all(|flight| flight.gates.is_empty());
        Ok(is_resting() && self.claims.ready(&[], 1).await?.is_empty() && is_resting())
    }

    fn busy_kinds(&self) -> Vec<String> {
        self.in_flight
            .lock()
            .iter()
            .filter(|(_, flight)| flight.is_full())
            .map(|(kind, _)| kind.clone())
            .collect()
    }

    fn start(&self, gate: StoredGate, tasks: &TaskTracker) {
        let (performer, kind, id) = (self.clone(), gate.kind.clone(), gate.id.clone());
        let mut in_flight = self.in_flight.lock();
        let flight = in_flight.entry(kind.clone()).or_default();
        if flight.is_full() || !flight.gates.insert(id.clone()) {
            flight.is_awaited |= gate.check.is_some() || gate.undo.is_some();
            return;
        }
        tasks.spawn(async move {
            let worker = performer.clone();
            let work = async move {
                if gate.status() == Status::Approved {
                    worker.perform(gate).await
                } else {
                    worker.follow_up(gate).await
                }
            };
            // In a task of its own, so that even a panic frees the gate's place.
            let worked = tokio::spawn(work).await;
            if let Ok(Err(error)) = &worked {
                tracing::error!(gate = %id, error = error.for_the_log(), "cannot perform");
            }
            let mut in_flight = performer.in_flight.lock();
            let flight = in_flight.entry(kind).or_default();
            // After a failure it is left to the sweep, or a database that takes no writes would be asked without pause.
            if (flight.is_full() | std::mem::take(&mut flight.is_awaited)) && matches!(worked, Ok(Ok(()))) {
                performer.claims.signals().approved.notify_one();
            }
            flight.gates.remove(&id);
        });
    }

    async fn follow_up(&self, gate: StoredGate) -> Result<()> {
        if !gate.is_undo_due(self.claims.now().await?) {
            return self.claims.read_back(gate).await;
        }
        let Some((gate, errand, began)) = self.grants.begin_undo(gate).await? else { return Ok(()) };
        let (call, config) = (Action::Call(errand.call), self.grants.config());
        let result = self
            .sender
            .run_errand(&call, gate.id.as_str(), began, &config.secrets)
            .await
            .map_err(|miss| miss.why);
        if let Err(error) = &result {
            tracing::warn!(gate = %gate.id, error, "the undo will be tried again");
        }
        self.grants.record_attempt(&gate, errand.attempt, result).await
    }

    async fn perform(&self, gate: StoredGate) -> Result<()> {
        let Some((claimed, permit)) = self.claims.claim_for_server(gate).await? else { return Ok(()) };
        let (sender, config, kind) = (self.sender.clone(), self.claims.config(), claimed.kind.clone());
        // In a task of its own, so that even a panic touches only this gate.
        let sent = tokio::spawn(async move { sender.send(permit, &kind, &config).await }).await;
        self.claims.record_outcome(&claimed, &sent.unwrap_or_else(|_| Report::lost())).await
    }
}
