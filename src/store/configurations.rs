//! The text of each configuration that has been in force.

use jiff::Timestamp;

use super::sql::sql;
use super::{Result, Store};
use crate::gate::Event;

impl Store {
    /// The event's digest names the text.
    pub async fn add_configuration(&self, text: &str, event: Event) -> Result<()> {
        let upsert = "INSERT INTO configurations (digest, text) VALUES ($1, $2) ON CONFLICT (digest) DO UPDATE SET text = $2";
        self.write_audited(sql!(upsert, event.digest.as_deref(), text), event).await.map(drop)
    }

    /// At most two, which is enough to tell whether the start of a digest names one.
    pub async fn configurations_starting(&self, start: &str) -> Result<Vec<(String, String)>> {
        let select = "SELECT digest, text FROM configurations WHERE digest >= $1 AND digest < $2 LIMIT 2";
        sql!(select, start, format!("{start}~")).read(self, |row| Ok((row.get(0)?, row.get(1)?))).await
    }

    /// The changes up to this time, newest first by the log's order, which cannot be changed unseen.
    pub async fn configuration_changes(
        &self,
        until: Timestamp,
        offset: usize,
        limit: usize,
    ) -> Result<Vec<Event>> {
        let select =
            "SELECT document FROM events WHERE gate_id IS NULL AND type = 'config_changed' AND at <= $1
                      ORDER BY leaf DESC NULLS FIRST, id DESC LIMIT $2 OFFSET $3";
        sql!(select, until, limit, offset).read(self, |row| row.document(0)).await
    }
}
