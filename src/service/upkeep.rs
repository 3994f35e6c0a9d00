//! What signoff does by itself: the sweep, retention, and following a change of configuration.

use std::sync::Arc;

use futures_util::{StreamExt, stream};
use jiff::Timestamp;

use super::{Asking, Context, Result, Upkeep};
use crate::config::Config;
use crate::gate::{Census, Command, Status, duration};
use crate::messages::{News, StoredGate};
use crate::slack_client::Directory;
use crate::store::{Batch, Filter, Presence, Scope, Stage};

const BATCH: usize = 256;

/// Enough to share commits, and few enough that a click's commit is never far back in the queue.
const AT_ONCE: usize = 16;

impl Upkeep {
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

    async fn advance(&self, gate: StoredGate, listening_since: Option<Timestamp>) -> Result<()> {
        if gate.state.window().is_none() {
            return self
                .count_approvers_without_card(self.apply(gate, || Command::Tick).await?.gate)
                .await
                .map(drop);
        }
        let (config, now) = (self.config(), self.now().await?);
        let lookups = self.look_up_without_slack(&gate, &config, now).await;
        let attendance = Asking { gate: &gate, config: &config, lookups: &lookups }.attendance();
        let requester_is_a_stranger = self.is_from_a_stranger(&gate, &config, now).await;
        let census =
            Census { requester_is_a_stranger, attendance, ..self.store.objections_to(&gate, now).await? };
        self.apply(gate, || Command::EndWindow { listening_since, census: &census }).await.map(drop)
    }

    /// Puts a checked configuration in force, which it is even if this fails.
    pub async fn reconfigure(&self, config: Config) -> Result<()> {
        self.tool_servers
            .keep_only(|kind| config.kinds.get(kind).is_some_and(|it| it.tool_effect().is_some()));
        *self.config.write() = Arc::new(config);
        self.directory.iter().for_each(Directory::forget);
        self.looker.forget_rosters();
        self.follow_configuration().await
    }

    /// Brings tokens and pending gates into line with the configuration, and records it if it is new. Even the
    /// same file may follow a change in Slack. Each use checks again, so a crash here is harmless.
    pub async fn follow_configuration(&self) -> Result<()> {
        self.record_configuration().await?;
        self.store.take_back_repaired().await?;
        self.end_tokens_of_the_removed().await?;
        self.end_alerts_of_the_removed().await?;
        self.read_absences().await?;
        self.for_all(Status::Pending, |gate| self.reconfigure_gate(gate)).await
    }

    async fn reconfigure_gate(&self, gate: StoredGate) -> Result<()> {
        let gate = self.hear(gate, News::Reloaded { slack_is_on: self.directory.is_some() }).await?;
        self.count_approvers_without_card(gate).await.map(drop)
    }

    /// Announces this server, having first recovered if no other is using the database.
    pub async fn arrive(&self, database: &str) -> Result<Presence> {
        Presence::announce(database, self.recover()).await
    }

    /// Picks up after servers that are known to be dead: their jobs run again, and what they were
    /// performing is `unknown`.
    async fn recover(&self) -> Result<()> {
        self.store.break_leases().await?;
        self.for_all(Status::Running, |gate| async { self.apply(gate, || Command::Abandon).await.map(drop) })
            .await
    }

    /// Brings the search index up to date.
    pub async fn index(&self) -> Result<()> {
        while self.store.index_some().await? && !self.stopping.is_cancelled() {}
        Ok(())
    }

    /// Deletes one batch of what is past `retention`, and returns whether more may be waiting.
    pub async fn prune(&self, now: Timestamp) -> Result<bool> {
        let config = self.config();
        let Some(retention) = config.retention else { return Ok(false) };
        let limits = config.rules.iter().filter_map(|rule| rule.mode.limit());
        let longest_memory = limits.map(|limit| limit.per).fold(retention, Ord::max);
        let pruned =
            self.store.prune(duration::before(now, retention), duration::before(now, longest_memory)).await?;
        if pruned.gates > 0 {
            tracing::info!(gates = pruned.gates, "deleted settled gates that were past retention");
        }
        Ok(pruned.is_behind)
    }
}

impl Context {
    pub(super) async fn for_all<F: Future<Output = Result<()>>>(
        &self,
        status: Status,
        act: impl Fn(StoredGate) -> F,
    ) -> Result<()> {
        let mut filter = Filter::default();
        loop {
            let batch = self.store.candidates(&Scope::All, Stage::Stored(status), &filter, BATCH).await?;
            // If none of a batch could be read, they are now set aside, and the same query goes further.
            filter.before = batch.gates.last().map(|gate| gate.id.clone()).or(filter.before);
            if !for_each(batch, &act).await? {
                return Ok(());
            }
        }
    }
}

/// Acts on every gate of a batch, even if some fail. Returns whether the batch was a full one.
async fn for_each<F: Future<Output = Result<()>>>(
    batch: Batch,
    act: impl Fn(StoredGate) -> F,
) -> Result<bool> {
    let Batch { gates, is_full } = batch;
    let results: Vec<_> = stream::iter(gates).map(act).buffer_unordered(AT_ONCE).collect().await;
    results.into_iter().collect::<Result<()>>().map(|()| is_full)
}
