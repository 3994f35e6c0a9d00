//! A transaction in progress, on either database.

use futures_util::future::BoxFuture;

use super::announcement::Announcement;
use super::pool::Borrowed;
use super::recent::Recent;
use super::signals::Signal;
use super::sql::{Sql, Target, Value, sql};
use super::sqlite::Sqlite;
use super::{Notary, Result, document};
use crate::gate::{Change, Event, Gate};
use crate::opaque::Opaque;
use crate::record::{Binding, Entry};

pub type Work = Box<dyn for<'a> FnOnce(&'a mut Transaction) -> BoxFuture<'a, Result<()>> + Send>;

pub type EventRow = [Value; 7];

pub fn insert_events(rows: impl IntoIterator<Item = EventRow>) -> Sql {
    let mut insert = sql!("INSERT INTO events (gate_id, type, at, document, binding, veil, mac) VALUES ");
    insert.rows(rows);
    insert
}

pub struct Transaction {
    pub connection: Connection,
    pub signals: Vec<Signal>,
    pub deferred: Deferred,
    pub shared: Opaque<Shared>,
    /// See [`Self::put`].
    held: Vec<(&'static str, Sql)>,
}

/// What all of a store's transactions have in common.
#[derive(Default)]
pub struct Shared {
    pub notary: Notary,
    pub recent: Recent,
}

/// What is written just before the commit. No work reads it back, so all the work that shares a transaction
/// shares these statements too.
#[derive(Default)]
pub struct Deferred {
    pub events: Vec<EventRow>,
    pub announcements: Vec<Announcement>,
}

pub enum Connection {
    Sqlite(Sqlite),
    Postgres(Borrowed),
}

impl<'a> From<&'a mut Transaction> for Target<'a> {
    fn from(transaction: &'a mut Transaction) -> Self {
        match &mut transaction.connection {
            Connection::Sqlite(connection) => Self::Sqlite(connection),
            Connection::Postgres(borrowed) => Self::Postgres { borrowed, held: &mut transaction.held },
        }
    }
}

impl Transaction {
    pub fn on(connection: Connection, shared: Opaque<Shared>) -> Self {
        Self { connection, shared, signals: Vec::new(), deferred: Deferred::default(), held: Vec::new() }
    }

    /// Runs a statement that writes to `table`, reads no other, and whose answer nobody needs. On PostgreSQL it is
    /// held back until the next statement that must see it, so that a run of them takes one round trip. They
    /// are joined by a `WITH`, so none may begin with one.
    pub async fn put(&mut self, table: &'static str, statement: Sql) -> Result<()> {
        if !self.is_postgres() || self.held.iter().any(|(written, _)| *written == table) {
            return statement.run(self).await.map(drop);
        }
        self.held.push((table, statement));
        Ok(())
    }

    /// Has a statement that reads none of the tables which [`Self::put`] writes to take those writes along.
    pub fn with_held(&mut self, statement: Sql) -> Sql {
        statement.along_with(self.held.drain(..).map(|(_, held)| held))
    }

    /// Sends `signal` if and when the transaction commits.
    pub fn signal(&mut self, signal: Signal) {
        self.signals.push(signal);
    }

    pub fn add_events_of(&mut self, change: &Change) -> Result<()> {
        for (event, binding) in change.events.iter().zip(Binding::of_each(change)) {
            self.deferred.events.push(self.event_row(Some(&change.gate), event, binding)?);
        }
        Ok(())
    }

    pub fn add_admin_event(&mut self, event: &Event) -> Result<()> {
        self.deferred.events.push(self.event_row(None, event, Binding::default())?);
        Ok(())
    }

    pub fn event_row(&self, gate: Option<&Gate>, event: &Event, binding: Binding) -> Result<EventRow> {
        let veil = gate.and_then(|gate| Entry::veil_for(event, gate));
        let Entry { gate, document, binding, veil, mac } = self.shared.notary.vouch_for(
            gate.map(|gate| gate.id.clone()),
            document::encode(event)?,
            binding,
            veil,
        );
        let (gate, r#type) = (gate.map(|id| id.0), event.r#type.to_string());
        Ok([
            gate.into(),
            r#type.into(),
            event.at.into(),
            document.into(),
            binding.into(),
            veil.into(),
            mac.into(),
        ])
    }

    pub fn is_postgres(&self) -> bool {
        matches!(self.connection, Connection::Postgres(_))
    }

    /// Keeps every other transaction that locks `name` waiting, on any node, until this one ends.
    /// SQLite's one writer does that already.
    pub async fn lock(&mut self, name: &str) -> Result<()> {
        if self.is_postgres() {
            sql!("SELECT pg_advisory_xact_lock(hashtextextended($1, 0))", name).run(self).await?;
        }
        Ok(())
    }
}
