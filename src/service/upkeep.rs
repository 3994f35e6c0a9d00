//! What signoff does by itself: the sweep, and following a change of configuration.

use std::sync::{Arc, PoisonError};

use futures_util::{StreamExt, stream};
use jiff::Timestamp;

use super::{Result, Service};
use crate::config::Config;
use crate::gate::{Command, EventType, Gate, Status};
use crate::store::{Filter, Scope, Stage};

const BATCH: usize = 256;

/// Enough to share commits, and few enough that a click's commit is never far back in the queue.
const AT_ONCE: usize = 16;

impl Service {
    /// Steps every gate that is due. `listening_since` is the start of the unbroken stretch in
    /// which a veto could have reached us, if one can now.
    pub async fn sweep(&self, listening_since: Option<Timestamp>) -> Result<()> {
        let now = self.now().await?;
        let advance = |gate| self.advance(gate, listening_since);
        while for_each(self.store.due(now, BATCH).await?, advance).await? && !self.stopping.is_cancelled() {}

        let hand_over = |gate| async { self.apply(gate, || Command::HandOver).await.map(drop) };
        while for_each(self.store.unheard(now, BATCH).await?, hand_over).await? {}
        Ok(())
    }

    async fn advance(&self, gate: Gate, listening_since: Option<Timestamp>) -> Result<()> {
        if gate.state.window().is_none() {
            return self.apply(gate, || Command::Tick).await.map(drop);
        }
        let census = self.store.rejections_against(&gate, self.now().await?).await?;
        self.apply(gate, || Command::EndWindow { listening_since, census: &census }).await.map(drop)
    }

    /// Puts a checked configuration in force, which it is even if this fails.
    pub async fn reconfigure(&self, config: Config) -> Result<()> {
        *self.config.write().unwrap_or_else(PoisonError::into_inner) = Arc::new(config);
        self.follow_configuration().await
    }

    /// If the configuration is not the one last recorded, brings pending gates into line with it
    /// and records it. Deciding and claiming check each gate again, so a crash here is harmless.
    pub async fn follow_configuration(&self) -> Result<()> {
        let note = format!("sha256:{}", self.config().fingerprint);
        let last = self.store.last_admin_event(EventType::ConfigChanged).await?;
        if last.is_some_and(|event| event.note.as_ref() == Some(&note)) {
            return Ok(());
        }
        self.apply_to_all(Status::Pending, || Command::Reconfigure).await?;
        Ok(self
            .store
            .add_admin_event(self.admin_event(EventType::ConfigChanged, None).await?.noting(note))
            .await?)
    }

    /// Picks up after servers that are known to be dead: their jobs run again, and what they were
    /// performing is `unknown`.
    pub async fn recover(&self) -> Result<()> {
        self.store.break_leases().await?;
        self.apply_to_all(Status::Running, || Command::Abandon).await
    }

    async fn apply_to_all(&self, status: Status, command: fn() -> Command<'static>) -> Result<()> {
        let mut filter = Filter::default();
        loop {
            let batch = self.store.candidates(&Scope::All, Stage::Stored(status), &filter, BATCH).await?;
            filter.before = batch.last().map(|gate| gate.id.clone());
            if !for_each(batch, |gate| async { self.apply(gate, command).await.map(drop) }).await? {
                return Ok(());
            }
        }
    }
}

/// Acts on every gate of a batch, even if some fail. Returns whether the batch was a full one.
async fn for_each<F: Future<Output = Result<()>>>(batch: Vec<Gate>, act: impl Fn(Gate) -> F) -> Result<bool> {
    let is_full = batch.len() == BATCH;
    let results: Vec<_> = stream::iter(batch).map(act).buffer_unordered(AT_ONCE).collect().await;
    results.into_iter().collect::<Result<()>>().map(|()| is_full)
}
