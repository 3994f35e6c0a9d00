//! A transaction in progress, on either database.

use std::sync::Arc;

use super::announcement::Announcement;
use super::signals::Signal;
use super::sql::{Sql, Target, Value, sql};
use super::sqlite::Sqlite;
use super::{Notary, Result, document};
use crate::gate::{Change, Event, Gate};
use crate::record::{Binding, Entry};

pub type EventRow = [Value; 7];

pub fn insert_events(rows: &[EventRow]) -> Sql {
    let mut insert = sql!("INSERT INTO events (gate_id, type, at, document, binding, veil, mac) VALUES ");
    insert.rows(rows.iter().cloned());
    insert
}

pub struct Transaction {
    pub connection: Connection,
    pub signals: Vec<Signal>,
    pub deferred: Deferred,
    notary: Arc<Notary>,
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
    Postgres(sqlx::Transaction<'static, sqlx::Postgres>),
}

impl<'a> From<&'a mut Transaction> for Target<'a> {
    fn from(transaction: &'a mut Transaction) -> Self {
        match &mut transaction.connection {
            Connection::Sqlite(connection) => Self::Sqlite(connection),
            Connection::Postgres(connection) => Self::Postgres(connection),
        }
    }
}

impl Transaction {
    pub fn on(connection: Connection, notary: Arc<Notary>) -> Self {
        Self { connection, notary, signals: Vec::new(), deferred: Deferred::default() }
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
        let Entry { gate, document, binding, veil, mac } =
            self.notary.vouch_for(gate.map(|gate| gate.id.clone()), document::encode(event)?, binding, veil);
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
