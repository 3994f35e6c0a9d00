//! The database: SQLite or PostgreSQL, with each query written once.
//!
//! The store holds no rules. It keeps what the step produced, all or nothing, if the gate is still
//! at the version that was stepped; tells workers and waiters; and supplies the time.

mod absences;
mod alerts;
mod announcement;
mod audit;
mod backlog;
mod batch;
mod clock;
mod cohorts;
mod columns;
mod commit;
mod configurations;
mod connect;
mod copy;
mod deferred;
mod digests;
pub mod document;
mod filter;
mod gates;
mod grants;
mod leasing;
mod listing;
mod log;
mod notary;
mod opening;
mod outbox;
mod oversight;
mod pages;
mod peers;
mod pool;
mod presence;
mod proofs;
mod readers;
mod recent;
mod relay;
mod repeats;
mod restores;
mod retention;
mod row;
mod scope;
mod sealing;
mod search;
mod set_aside;
mod signals;
mod snapshot;
mod sql;
mod sqlite;
mod statement;
mod stuck;
mod subscriptions;
mod task;
mod time;
mod tokens;
mod transaction;
mod ttls;
mod turns;
mod writer;
mod writing;

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Duration;

use tokio::sync::Semaphore;

pub use self::absences::Absence;
pub use self::alerts::Bulletin;
pub use self::backlog::Backlog;
pub use self::batch::{BATCH_BYTES, Batch, Found, fitting};
pub use self::clock::Clock;
pub use self::cohorts::Cohort;
pub use self::commit::{Committed, Permit};
pub use self::connect::is_postgres_url;
pub use self::copy::{back_up, mark_as_left_behind, move_to_postgres};
pub use self::filter::Filter;
pub use self::leasing::{Exchange, Offer, Room};
pub use self::log::{Leaf, Log, Written};
pub use self::notary::Notary;
pub use self::opening::{Idempotency, Opened, Opening};
pub use self::outbox::{Lease, Setback};
pub use self::oversight::{Count, DECISION_BANDS, Fate};
pub use self::peers::Peer;
use self::pool::Pool;
pub use self::presence::{Presence, is_being_served};
use self::readers::Readers;
use self::relay::Broadcaster;
pub use self::scope::{Scope, Stage};
pub use self::sealing::{Inheritance, NewLeaf};
pub use self::search::{Place, Search};
pub use self::set_aside::SetAside;
pub use self::signals::{Signals, Watch};
pub use self::snapshot::{Audited, Link, Snapshot};
use self::sql::sql;
pub use self::stuck::Stuck;
pub use self::subscriptions::Subscription;
pub use self::task::{Carrier, Recipient, Task};
use self::time::LastReading;
pub use self::tokens::{Purpose, Token};
use self::transaction::Shared;
use self::writer::Writer;
use crate::gate::GateId;
use crate::opaque::Opaque;

const WAIT_FOR_CONNECTION: Duration = Duration::from_secs(5);

pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Cheap to clone, since one failed commit fails every write that shared it.
#[derive(Clone, Debug, thiserror::Error)]
pub enum Error {
    #[error("the database failed: {0}")]
    Database(Arc<dyn std::error::Error + Send + Sync>),
    #[error("the database did not answer in time")]
    Silent,
    #[error("the database holds a record that this version cannot read: {0}")]
    Unreadable(String),
    #[error("{gate} cannot be read: {error}")]
    UnreadableGate { gate: GateId, error: String },
    #[error("a change to {gate} was not stored, since it breaks the rule that {invariant}")]
    BrokenInvariant { gate: GateId, invariant: &'static str },
    #[error("the database has schema {0}, from a newer signoff than this one; upgrade signoff")]
    NewerSchema(i64),
    #[error("the database is from an older signoff; start this version's server once, to migrate it")]
    OlderSchema,
    #[error("the database was moved to PostgreSQL; set SIGNOFF_DATABASE to its URL")]
    Moved,
}

impl From<sqlx::Error> for Error {
    fn from(error: sqlx::Error) -> Self {
        Self::Database(Arc::new(error))
    }
}

impl From<rusqlite::Error> for Error {
    fn from(error: rusqlite::Error) -> Self {
        Self::Database(Arc::new(error))
    }
}

impl From<serde_json::Error> for Error {
    fn from(error: serde_json::Error) -> Self {
        Self::Unreadable(error.to_string())
    }
}

#[derive(Clone)]
pub struct Store {
    backend: Backend,
    clock: Clock,
    signals: Arc<Signals>,
    shared: Opaque<Shared>,
    last_reading: Arc<LastReading>,
    /// Tells this process from others on the same database.
    node: Arc<str>,
    failed_writes: Arc<AtomicU64>,
    listings: Arc<Semaphore>,
}

#[derive(Clone)]
enum Backend {
    Sqlite { readers: Arc<Readers>, writer: Writer },
    Postgres { pool: Opaque<Pool>, broadcaster: Broadcaster },
}

impl Store {
    pub fn signals(&self) -> &Arc<Signals> {
        &self.signals
    }

    pub fn notary(&self) -> &Notary {
        &self.shared.notary
    }

    /// How many of this process's writes have failed. Reads can go on working, as on a full disk.
    pub fn failed_writes(&self) -> u64 {
        self.failed_writes.load(Ordering::Relaxed)
    }

    pub async fn ping(&self) -> Result<()> {
        sql!("SELECT id FROM gates LIMIT 1").all(self).await.map(drop)
    }

    fn is_postgres(&self) -> bool {
        matches!(self.backend, Backend::Postgres { .. })
    }
}

#[cfg(test)]
mod contract;
