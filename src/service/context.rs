//! What all use cases share, and their one way to change a gate: load, step, commit, and start again if
//! someone else was first.

use std::sync::Arc;
use std::time::Duration;

use futures_util::FutureExt;
use jiff::Timestamp;
use parking_lot::{Mutex, RwLock};
use tokio_util::sync::CancellationToken;

use super::counters::Counters;
use super::{Error, Result};
use crate::call::ToolServers;
use crate::config::Config;
use crate::gate::{self, Command, Gate, GateId, Kin};
use crate::lookup::Looker;
use crate::messages::{News, StoredGate, Update};
use crate::seam::planted;
use crate::slack_client::Directory;
use crate::store::{Absence, Committed, Signals, Store};

const RECORD_AGAIN_AFTER: Duration = Duration::from_secs(1);

/// At shutdown, how many more times a record is offered to a failing database.
const LAST_ATTEMPTS: usize = 10;

pub struct Context {
    pub(super) store: Store,
    pub(super) config: RwLock<Arc<Config>>,
    /// `None` without Slack.
    pub directory: Option<Directory>,
    pub counters: Counters,
    pub looker: Arc<Looker>,
    pub tool_servers: ToolServers,
    /// As of the last watch, or this node's last change to them.
    pub(super) absences: RwLock<Arc<[Absence]>>,
    /// Cancelled when the server begins to shut down: waits return, and nothing more is claimed.
    pub stopping: CancellationToken,
    ids: Mutex<ulid::Generator>,
}

impl Context {
    pub(super) fn new(store: Store, config: Config, directory: Option<Directory>) -> Self {
        let (counters, looker, tool_servers, absences, stopping, ids) = Default::default();
        Self {
            store,
            config: RwLock::new(config.into()),
            directory,
            counters,
            looker,
            tool_servers,
            absences,
            stopping,
            ids,
        }
    }

    /// The configuration in force. Hold on to it for one whole use case.
    pub fn config(&self) -> Arc<Config> {
        self.config.read().clone()
    }

    /// What wakes workers and waiters after a commit.
    pub fn signals(&self) -> &Arc<Signals> {
        self.store.signals()
    }

    pub async fn now(&self) -> Result<Timestamp> {
        Ok(self.store.now().await?)
    }

    /// A gate as it stands now, for signoff's own use: nobody's right to see it is checked.
    pub async fn current(&self, id: &GateId) -> Result<StoredGate> {
        Ok(self.stored(id).await?.caught_up(self.now().await?))
    }

    /// Records what has already happened elsewhere, waiting out a database that fails: giving up
    /// would lose the fact, or have the thing done again. `record` must be safe to repeat.
    pub(super) async fn retry_until_stored<T, Recorded: Future<Output = Result<T>>>(
        &self,
        gate: &GateId,
        what: &str,
        record: impl Fn() -> Recorded,
    ) -> Result<T> {
        let mut attempts_left = LAST_ATTEMPTS;
        loop {
            match record().await {
                Err(Error::Store(error)) if attempts_left > 0 => {
                    tracing::warn!(%gate, %error, "cannot record {what} yet")
                }
                recorded => return recorded,
            }
            attempts_left -= usize::from(self.stopping.is_cancelled());
            tokio::time::sleep(RECORD_AGAIN_AFTER).await;
        }
    }

    pub(super) async fn stored(&self, id: &GateId) -> Result<StoredGate> {
        self.store.gate(id).boxed().await?.ok_or(Error::NotFound("gate"))
    }

    pub(super) async fn kin_of(&self, gate: &Gate) -> Result<Kin> {
        Ok(self.store.kin(&gate.id, gate.grant_key()).await?)
    }

    /// Steps and commits, on a fresh copy of the gate each time that another commit came first.
    pub(super) async fn apply<'a>(
        &self,
        mut gate: StoredGate,
        command: impl Fn() -> Command<'a>,
    ) -> Result<Committed> {
        loop {
            match self.attempt(&gate, command(), &self.config()).boxed().await? {
                Some(committed) => return Ok(committed),
                None => gate = self.stored(&gate.id).await?,
            }
        }
    }

    /// One step and its commit. `None` if the gate had moved on.
    pub(super) async fn attempt(
        &self,
        gate: &StoredGate,
        command: Command<'_>,
        config: &Config,
    ) -> Result<Option<Committed>> {
        let now = self.now().await?;
        // A refusal may rest on what time has done, so that is stored first.
        let (change, refusal) = match gate::step(gate, command, config, now) {
            Ok(change) => (change, None),
            Err(refusal) => (gate::step(gate, Command::Tick, config, now)?, Some(refusal)),
        };
        match (self.commit(Update::following(change, gate.messages.clone())).await?, refusal) {
            (Some(committed), Some(refusal)) => Err(Error::refused_on(committed.gate, refusal)),
            (committed, _) => Ok(committed),
        }
    }

    /// Has the gate's messages take in `news`. The gate itself changes only if that bears on it.
    pub(super) async fn hear(&self, mut gate: StoredGate, news: News) -> Result<StoredGate> {
        loop {
            let now = self.now().await?;
            let update = Update::hearing(news.clone(), &gate, &*self.config(), now)?;
            match self.commit(update).await? {
                Some(committed) => return Ok(committed.gate),
                None => gate = self.stored(&gate.id).await?,
            }
        }
    }

    async fn commit(&self, update: Update) -> Result<Option<Committed>> {
        Ok(self.store.commit(update).boxed().await?.inspect(|committed| self.observe(committed)))
    }

    /// The gate as time has left it, fit to tell a caller. That it has run out is stored first: a
    /// decision or claim from just before the deadline may still be on its way to the database, and
    /// only one of the two can be true.
    pub(super) async fn up_to_date(&self, gate: StoredGate, now: Timestamp) -> Result<StoredGate> {
        if gate.has_lapsed(now) && !planted!(UnstoredLapse) {
            return Ok(self.apply(gate, || Command::Tick).boxed().await?.gate);
        }
        Ok(gate.caught_up(now))
    }

    /// Sees every commit once. Logs name what happened, never what a requester wrote.
    pub(super) fn observe(&self, Committed { gate, events, .. }: &Committed) {
        for event in events {
            self.counters.count(gate, event);
            tracing::info!(gate = %gate.id, kind = gate.kind, by = event.actor.name, "{}", event.r#type);
        }
    }

    /// An id that sorts after every one that this node has made before.
    pub(super) fn new_id(&self, now: Timestamp) -> ulid::Ulid {
        let mut ids = self.ids.lock();
        ids.generate_from_datetime(now.into()).unwrap_or_else(|overflow| overflow.commit_overflow_increment())
    }
}
