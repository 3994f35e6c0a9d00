//! Gates whose document cannot be read, as after a slip in a manual repair.
//!
//! A batch that meets one sets it aside and goes on, so that one bad row stops no timer, effect or list.
//! The row itself is never touched.

use super::sql::{Row, sql};
use super::{Error, Result, Store, document};
use crate::gate::{Gate, GateId};
use crate::messages::StoredGate;

/// For the end of a batch's `WHERE`.
macro_rules! unless_set_aside {
    () => {
        " AND id NOT IN (SELECT gate_id FROM set_aside)"
    };
}
pub(super) use unless_set_aside;

macro_rules! select_gates {
    ($condition:literal) => {
        concat!(
            "SELECT id, format, gates.document, messages.document
             FROM gates LEFT JOIN messages ON gate_id = id WHERE ",
            $condition
        )
    };
}
pub(super) use select_gates;

/// Reads a row of [`select_gates`].
pub(super) fn decode(row: &Row) -> Result<StoredGate> {
    with_messages(row, Box::new(row.document(2)?), row.get(3)?)
}

fn with_messages(row: &Row, gate: Box<Gate>, messages: Option<&str>) -> Result<StoredGate> {
    Ok(StoredGate { gate, messages: document::decode_messages(row.get(1)?, row.get(2)?, messages)? })
}

pub struct SetAside {
    pub gate: GateId,
    pub error: String,
}

impl Store {
    /// Decodes a row, or else sets its gate aside.
    pub(super) async fn read_gate(&self, row: Row) -> Result<StoredGate> {
        let read = |messages| with_messages(&row, self.shared.recent.decode(row.get(2)?)?, messages);
        let why = match row.get(3).and_then(read) {
            Ok(gate) => return Ok(gate),
            Err(why) => why.to_string(),
        };
        // Serde's own words may quote a private value.
        let position = why.rsplit_once(" at line ").map(|(_, rest)| format!(" at line {rest}"));
        let is_sound = read(None).is_ok();
        let (gate, table) = (GateId(row.get(0)?), if is_sound { "messages" } else { "gates" });
        let error = format!("its document in the table {table} is damaged{}", position.unwrap_or_default());
        let insert = "INSERT INTO set_aside (gate_id, error) VALUES ($1, $2) ON CONFLICT DO NOTHING";
        let insert = sql!(insert, &gate, &error);
        if self.write(|transaction| Box::pin(insert.run(transaction))).await? > 0 {
            tracing::error!(%gate, error, "a stored gate cannot be read, and is set aside");
        }
        Err(Error::UnreadableGate { gate, error })
    }

    pub async fn set_aside(&self) -> Result<Vec<SetAside>> {
        let select = sql!("SELECT gate_id, error FROM set_aside ORDER BY gate_id");
        select.read(self, |row| Ok(SetAside { gate: GateId(row.get(0)?), error: row.get(1)? })).await
    }

    /// Takes back the gates that have been repaired or deleted since.
    pub async fn take_back_repaired(&self) -> Result<()> {
        for SetAside { gate, .. } in self.set_aside().await? {
            match self.gate(&gate).await {
                Ok(_) => {
                    self.write_all(vec![sql!("DELETE FROM set_aside WHERE gate_id = $1", &gate)]).await?
                }
                Err(Error::UnreadableGate { .. }) => {}
                Err(error) => return Err(error),
            }
        }
        Ok(())
    }
}
