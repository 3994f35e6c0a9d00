//! The queue of each kind that has a `concurrency`, and the gates that have its places.

use super::set_aside::unless_set_aside;
use super::sql::{Row, Target, sql};
use super::transaction::Transaction;
use super::{Result, Store};
use crate::gate::{Ahead, Gate, GateId};
use crate::seam::planted;

impl Store {
    pub async fn kinds_with_a_queue(&self) -> Result<Vec<String>> {
        sql!("SELECT DISTINCT kind FROM gates WHERE queued_at IS NOT NULL").read(self, |row| row.get(0)).await
    }

    pub async fn first_in_queue(&self, kind: &str) -> Result<Option<GateId>> {
        first_in_queue(self.into(), kind).await
    }

    /// A gate that has one of the kind's places, if all `limit` of them are taken.
    pub async fn gate_in_the_way(&self, kind: &str, limit: usize) -> Result<Option<Ahead>> {
        gate_in_the_way(self.into(), kind, limit).await
    }
}

/// Whether the gate may take a place. No other of its kind can do so until this transaction has ended.
pub(super) async fn is_next(transaction: &mut Transaction, gate: &Gate, limit: usize) -> Result<bool> {
    transaction.lock(&format!("turn:{}", gate.kind)).await?;
    Ok(first_in_queue(transaction.into(), &gate.kind).await?.as_ref() == Some(&gate.id)
        && gate_in_the_way(transaction.into(), &gate.kind, limit).await?.is_none())
}

async fn first_in_queue(target: Target<'_>, kind: &str) -> Result<Option<GateId>> {
    let select = concat!(
        "SELECT id FROM gates WHERE kind = $1 AND queued_at IS NOT NULL",
        unless_set_aside!(),
        " ORDER BY queued_at, id LIMIT 1"
    );
    sql!(select, kind).first(target).await?.map(|row| row.get(0).map(GateId)).transpose()
}

/// An unknown outcome is named before any other, since only a person can free its place.
async fn gate_in_the_way(target: Target<'_>, kind: &str, limit: usize) -> Result<Option<Ahead>> {
    // The `||` keeps SQLite from walking the kind's whole history.
    let select = "SELECT id, state FROM gates WHERE state IN ('approved', 'running', 'unknown')
        AND kind || '' = $1 AND queued_at IS NULL ORDER BY state DESC, id LIMIT $2";
    let holders = sql!(select, kind, limit).all(target).await?;
    let read =
        |row: &Row| Ok(Ahead { gate: GateId(row.get(0)?), is_unknown: row.get::<&str>(1)? == "unknown" });
    let is_ignored = |row: &Row| planted!(UnknownFreesItsPlace) && matches!(row.get(1), Ok("unknown"));
    holders.first().filter(|row| holders.len() >= limit && !is_ignored(row)).map(read).transpose()
}
