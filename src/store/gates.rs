//! Reading gates, their timelines and their attachments.

use jiff::Timestamp;

use super::set_aside::{select_gates, unless_set_aside};
use super::sql::{Target, sql};
use super::{Batch, Found, Result, Store};
use crate::gate::{Event, EventType, GateId};
use crate::messages::StoredGate;

impl Store {
    /// The gate as last committed. Time may have moved it since: see [`StoredGate::caught_up`].
    pub async fn gate(&self, id: &GateId) -> Result<Option<StoredGate>> {
        let Some(row) = sql!(select_gates!("id = $1"), id).first(self.at_a_glance()).await? else {
            return Ok(None);
        };
        self.read_gate(row).await.map(Some)
    }

    /// Gates that time has changed, the longest overdue first.
    pub async fn due(&self, now: Timestamp, limit: usize) -> Result<Batch> {
        let select = concat!(
            "SELECT id, CAST(octet_length(document) AS BIGINT) FROM gates WHERE due_at <= $1",
            unless_set_aside!(),
            " ORDER BY due_at LIMIT $2"
        );
        self.batch(&sql!(select, now, limit).found(self).await?, limit).await
    }

    /// Gates for which the server has a call to make, other than those of these kinds: approved ones first,
    /// and oldest first.
    pub async fn with_work_due(&self, busy_kinds: &[String], limit: usize) -> Result<Vec<StoredGate>> {
        let mut select = sql!(
            concat!(
                "SELECT id, CAST(octet_length(document) AS BIGINT) FROM gates WHERE work_at <= $1",
                unless_set_aside!()
            ),
            self.now().await?
        );
        if !busy_kinds.is_empty() {
            select.push(" AND kind NOT IN ").rows([busy_kinds.iter().map(Into::into)]);
        }
        select.push(" ORDER BY work_at, id LIMIT ").bind(limit);
        // The gates of a busy kind are read to be passed over, and there may be any number.
        let target = if busy_kinds.is_empty() { self.at_a_glance() } else { self.into() };
        Ok(self.batch(&select.read(target, Found::of).await?, limit).await?.gates)
    }

    pub async fn attachment(&self, gate: &GateId, name: &str) -> Result<Option<String>> {
        attachment(self.into(), gate, name).await
    }

    pub async fn events(&self, gate: &GateId) -> Result<Vec<Event>> {
        let select = "SELECT document FROM events WHERE gate_id = $1 ORDER BY id";
        sql!(select, gate).read(self, |row| row.document(0)).await
    }

    pub async fn last_admin_event(&self, r#type: EventType) -> Result<Option<Event>> {
        let select =
            "SELECT document FROM events WHERE gate_id IS NULL AND type = $1 ORDER BY id DESC LIMIT 1";
        sql!(select, r#type.to_string()).first(self).await?.map(|row| row.document(0)).transpose()
    }

    pub async fn add_admin_event(&self, event: Event) -> Result<()> {
        self.write(|transaction| Box::pin(async move { transaction.add_admin_event(&event) })).await
    }
}

pub(super) async fn attachment(target: Target<'_>, gate: &GateId, name: &str) -> Result<Option<String>> {
    let select = sql!("SELECT content FROM attachments WHERE gate_id = $1 AND name = $2", gate, name);
    select.first(target).await?.map(|row| row.get(0)).transpose()
}
