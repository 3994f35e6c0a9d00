//! Counts of what still needs something done. Each reads an index or the outbox and never the
//! settled gates, so history does not make it slower.

use jiff::Timestamp;

use super::sql::{Row, sql};
use super::{Carrier, Result, Store};

pub struct Backlog {
    /// Gates that are not settled, or whose outcome is unknown: kind, state and count.
    pub gates: Vec<(String, String, i64)>,
    /// Undos that are owed: kind, state and count.
    pub undos: Vec<(String, String, i64)>,
    /// How many gates cannot be read.
    pub set_aside: i64,
    pub slack: JobQueue,
    pub webhooks: JobQueue,
    pub notifiers: JobQueue,
    /// Open alerts: cause and count.
    pub alerts: Vec<(String, i64)>,
}

pub struct JobQueue {
    pub depth: i64,
    pub oldest: Option<Timestamp>,
}

impl Store {
    pub async fn backlog(&self) -> Result<Backlog> {
        let mut gates = sql!("SELECT kind, 'pending', count(*) FROM gates");
        // Left alone, SQLite would fetch every pending gate's row to learn its kind.
        gates.push(if self.is_postgres() { "" } else { " INDEXED BY pending_by_kind" }).push(
            " WHERE state = 'pending' GROUP BY kind
             UNION ALL
             SELECT kind, state, count(*) FROM gates WHERE state IN ('approved', 'running', 'unknown')
             GROUP BY state, kind",
        );
        let mut undos = sql!("SELECT kind, undo_state, count(*) FROM gates");
        undos.push(if self.is_postgres() { "" } else { " INDEXED BY gates_owing" });
        undos.push(" WHERE undo_state IS NOT NULL GROUP BY 1, 2");
        let alerts = sql!("SELECT cause, count(*) FROM alerts WHERE ended_at IS NULL GROUP BY cause");
        let read = |row: &Row| Ok((row.get(0)?, row.get(1)?, row.get(2)?));
        Ok(Backlog {
            gates: gates.read(self, read).await?,
            undos: undos.read(self, read).await?,
            set_aside: sql!("SELECT count(*) FROM set_aside").one(self).await?.get(0)?,
            slack: self.queue(Carrier::Slack).await?,
            webhooks: self.queue(Carrier::Webhook).await?,
            notifiers: self.queue(Carrier::Notifier).await?,
            alerts: alerts.read(self, |row| Ok((row.get(0)?, row.get(1)?))).await?,
        })
    }

    async fn queue(&self, carrier: Carrier) -> Result<JobQueue> {
        let select = "SELECT count(*), min(queued_at) FROM jobs WHERE carrier = $1";
        let row = sql!(select, carrier.to_string()).one(self).await?;
        Ok(JobQueue { depth: row.get(0)?, oldest: row.optional_time(1)? })
    }
}
