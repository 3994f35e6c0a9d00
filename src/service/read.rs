//! Reading one gate, and waiting for it.

use std::time::Duration;

use futures_util::FutureExt;
use jiff::Timestamp;
use tokio::time::{Instant, sleep_until};

use super::{Error, Reading, Result};
use crate::gate::{Caller, Event, Gate, GateId, Status};
use crate::messages::StoredGate;
use crate::wire::Until;

/// How often a waiter looks for itself, in case a signal was lost.
const SAFETY_POLL: Duration = Duration::from_secs(30);

impl Reading {
    pub async fn gate(&self, caller: &Caller, id: &GateId) -> Result<StoredGate> {
        let gate = self.up_to_date(self.visible(caller, id).boxed().await?, self.now().await?).await?;
        Ok(self.copy_for(caller, gate).await)
    }

    /// The same without a write, for a list that need not be the last word on an expiry.
    pub(super) async fn seen(&self, caller: &Caller, id: &GateId, now: Timestamp) -> Result<StoredGate> {
        Ok(self.copy_for(caller, self.visible(caller, id).boxed().await?.caught_up(now)).await)
    }

    /// The timeline, including whatever time has made true since the last sweep.
    pub async fn events(&self, caller: &Caller, id: &GateId) -> Result<Vec<Event>> {
        let gate = self.visible(caller, id).boxed().await?;
        let now = self.now().await?;
        if gate.due_at().is_some_and(|due| due <= now) {
            self.apply(gate, || crate::gate::Command::Tick).await?;
        }
        Ok(self.store.events(id).await?)
    }

    pub async fn attachment(&self, caller: &Caller, id: &GateId, name: &str) -> Result<String> {
        self.visible(caller, id).boxed().await?;
        self.store.attachment(id, name).await?.ok_or(Error::NotFound("attachment"))
    }

    /// The gate once it has got as far as `until`, or as it is when `timeout` ends or the server
    /// stops. In between, a waiter holds neither the gate nor a connection.
    pub async fn wait(
        &self,
        caller: &Caller,
        id: &GateId,
        until: Until,
        timeout: Duration,
    ) -> Result<StoredGate> {
        let deadline = Instant::now() + timeout;
        // Watching starts before the first look, so no change can fall between the two.
        let mut watch = self.signals().watch(id.as_str());
        loop {
            // Boxed, so that a sleeping waiter does not carry the space that a read needs.
            match self.gate(caller, id).boxed().await? {
                gate if has_reached(&gate, until, caller) => return Ok(gate),
                gate if Instant::now() >= deadline || self.stopping.is_cancelled() => return Ok(gate),
                _ => {}
            }
            tokio::select! {
                () = watch.changed() => {}
                () = sleep_until(deadline.min(Instant::now() + SAFETY_POLL)) => {}
                () = self.stopping.cancelled() => {}
            }
        }
    }
}

fn has_reached(gate: &Gate, until: Until, caller: &Caller) -> bool {
    match (gate.status(), until) {
        (Status::Pending, _) => false,
        (_, Until::Decided) => true,
        (Status::Approved, _) => gate.is_its_requesters_to_claim() && gate.requester.is(&caller.actor),
        (status, _) => status.is_settled(),
    }
}
