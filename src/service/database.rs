//! Opening a database: to serve it, or for a command on the host to look into it.

use std::collections::HashMap;
use std::time::Duration;

use jiff::Timestamp;

use super::{Context, Service};
use crate::config::Config;
use crate::gate::{Event, EventType, GateId, Proof};
use crate::messages::StoredGate;
use crate::slack_client::Directory;
use crate::store::{self, Absence, Backlog, Clock, Filter, Result, Scope, SetAside, Stage, Store};

const PAGE: usize = 200;

#[derive(Debug, thiserror::Error)]
pub enum OpenError {
    #[error("the database must be a SQLite file's path, or a postgres:// URL")]
    UnknownScheme,
    #[error("cannot open {0}")]
    Store(String, #[source] store::Error),
}

impl Service {
    /// Creates and migrates the database if need be. `directory` is `None` without Slack.
    pub async fn connect(
        database: &str,
        clock: Clock,
        config: Config,
        directory: Option<Directory>,
    ) -> Result<Self, OpenError> {
        // A URL may hold a password.
        let name = if store::is_postgres_url(database) { "PostgreSQL" } else { database };
        if name.contains("://") {
            return Err(OpenError::UnknownScheme);
        }
        let store =
            Store::connect(database, clock).await.map_err(|why| OpenError::Store(name.to_owned(), why))?;
        Ok(Self::new(Context::new(store, config, directory).into()))
    }
}

/// A database that is only read. It is not migrated, since a server of another version may be using it.
pub struct Inspection(pub(super) Store);

impl Inspection {
    /// What `look` finds, or `None` if there is no such database.
    pub async fn of<T>(database: &str, look: impl AsyncFnOnce(&Self) -> T) -> Result<Option<T>> {
        let Some(inspection) = Store::inspect(database).await?.map(Self) else { return Ok(None) };
        let found = look(&inspection).await;
        inspection.0.close().await;
        Ok(Some(found))
    }

    pub async fn ttls(&self) -> Result<HashMap<String, Duration>> {
        self.0.ttls().await
    }

    /// None if the database must be migrated before that can be told.
    pub async fn absences(&self, now: Timestamp) -> Result<Vec<Absence>> {
        if self.0.needs_migrating().await? { Ok(Vec::new()) } else { self.0.absences(now).await }
    }

    pub async fn has_been_served(&self) -> Result<bool> {
        let is_ours = self.0.schema().await? > 0;
        Ok(is_ours && self.0.last_admin_event(EventType::ConfigChanged).await?.is_some())
    }

    /// What waits for an admin, or `None` if the database must be migrated before that can be told.
    pub async fn loose_ends(&self) -> Result<Option<(Backlog, Vec<SetAside>)>> {
        if self.0.needs_migrating().await? {
            return Ok(None);
        }
        Ok(Some((self.0.backlog().await?, self.0.set_aside().await?)))
    }

    /// What is known of the `confirm` with this fingerprint, and the gate that showed it.
    pub async fn proof(&self, fingerprint: &str) -> Result<(Proof, Option<GateId>)> {
        self.0.proof(fingerprint).await
    }

    /// The next few gates that opened at or after `since`, newest first.
    pub async fn gates(&self, since: Timestamp, before: Option<GateId>) -> Result<Vec<StoredGate>> {
        if self.0.needs_migrating().await? {
            return Err(store::Error::OlderSchema);
        }
        let filter = Filter { since: Some(since), before, ..Filter::default() };
        Ok(self.0.candidates(&Scope::All, Stage::Any, &filter, PAGE).await?.gates)
    }

    pub async fn gate(&self, id: &GateId) -> Result<Option<(StoredGate, Vec<Event>)>> {
        Ok(self.0.gate(id).await?.zip(Some(self.0.events(id).await?)))
    }
}
