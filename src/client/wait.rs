//! Waiting for a gate: a chain of long polls, which outlives restarts of the server.

use std::time::Duration;

use jiff::Timestamp;
use tokio::time::{sleep, timeout};

use super::{Client, Error, Outage, Result};
use crate::gate::{Performer, Status, duration};
use crate::wire::{GateView, Until, WaitQuery};

/// A poll ends early only for a result, so the first ones are short: that is when a card fails to post.
const FIRST_POLL: Duration = Duration::from_secs(1);
const LONGEST_POLL: Duration = Duration::from_secs(20);
/// A server that is stopping ends each poll at once.
const BETWEEN_POLLS: Duration = Duration::from_millis(20);
/// An outage is waited out until the gate's deadline, and in any case for this long.
const LEAST_PATIENCE: Duration = Duration::from_mins(10);

/// What happens during a wait.
pub enum Progress<'a> {
    /// The gate, whether or not it has changed.
    Read(&'a GateView),
    /// The server stopped answering. The wait goes on.
    Lost(&'a Error),
}

pub struct Waited {
    /// As last read.
    pub gate: GateView,
    pub timed_out: bool,
}

/// Whether the gate is approved, and its requester's to perform now.
pub fn is_claimable(gate: &GateView) -> bool {
    gate.state == Status::Approved && gate.performer == Performer::Requester && gate.queued.is_none()
}

impl Client {
    /// The same client, for waiting on a gate that it may not have opened. Only the requester's
    /// wait ends at an approval; anyone else's goes on to the outcome.
    pub async fn watching(&self, gate: &GateView) -> Result<Self> {
        let is_onlooker =
            gate.performer == Performer::Requester && !self.identity().await?.actor.is(&gate.requester);
        Ok(Self { is_onlooker, ..self.clone() })
    }

    fn has_reached(&self, gate: &GateView, until: Until) -> bool {
        match until {
            Until::Settled => gate.settled || (is_claimable(gate) && !self.is_onlooker),
            Until::Decided => gate.state != Status::Pending,
        }
    }

    /// Waits for no longer than `limit`, if there is one. Dropping the wait leaves the gate open.
    pub async fn wait(
        &self,
        mut gate: GateView,
        until: Until,
        limit: Option<Duration>,
        on_progress: impl FnMut(Progress),
    ) -> Result<Waited> {
        let followed =
            timeout(limit.unwrap_or(Duration::MAX), self.follow(&mut gate, until, on_progress)).await;
        let timed_out = followed.ok().transpose()?.is_none();
        Ok(Waited { gate, timed_out })
    }

    async fn follow(&self, gate: &mut GateView, until: Until, mut tell: impl FnMut(Progress)) -> Result<()> {
        let mut poll = FIRST_POLL;
        let mut outage = None;
        while !self.has_reached(gate, until) {
            if outage.is_none() {
                tell(Progress::Read(gate));
            }
            sleep(BETWEEN_POLLS).await;
            let query = WaitQuery { timeout: Some(duration::format(poll)), until };
            match self.poll(self.get(&["gates", gate.id.as_str(), "wait"]).query(&query)).await {
                Ok(latest) => (*gate, poll, outage) = (latest, (poll * 2).min(LONGEST_POLL), None),
                Err(error) if error.may_pass() => {
                    let outage = outage.get_or_insert_with(|| {
                        tell(Progress::Lost(&error));
                        Outage::begin()
                    });
                    if outage.length() > LEAST_PATIENCE && Timestamp::now() > gate.expires_at {
                        return Err(error);
                    }
                    outage.pause().await;
                }
                Err(error) => return Err(error),
            }
        }
        Ok(())
    }
}
