//! Reading many gates without holding many bytes.
//!
//! A gate may be a kilobyte or a megabyte, so a count bounds nothing. A query first finds ids and
//! sizes, which neither database reads a document for, and then as many are loaded as fit.

use super::set_aside::select_gates;
use super::sql::{Row, Sql, sql};
use super::{Error, Result, Store};
use crate::gate::GateId;
use crate::messages::StoredGate;

/// Of stored JSON, in one batch or one page. The API shows an unedited input twice, so a page may be double this.
pub const BATCH_BYTES: usize = 1024 * 1024;

const A_FEW: usize = 16;

/// A gate that has been found, and not yet read.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Found {
    pub id: GateId,
    pub bytes: usize,
}

impl Found {
    /// From a row that begins with an id and a size.
    pub(super) fn of(row: &Row) -> Result<Self> {
        Ok(Self { id: GateId(row.get(0)?), bytes: row.count(1)? })
    }
}

pub struct Batch {
    pub gates: Vec<StoredGate>,
    /// Whether the count or the bytes ran out, so that more may be waiting.
    pub is_full: bool,
}

impl Sql {
    pub(super) async fn found(self, store: &Store) -> Result<Vec<Found>> {
        self.read(store, Found::of).await
    }
}

/// As many from the start as make one batch, and at least one.
pub fn fitting(found: &[Found]) -> &[Found] {
    let totals = found.iter().scan(0, |total, one| {
        *total += one.bytes;
        Some(*total)
    });
    &found[..totals.take_while(|total| *total <= BATCH_BYTES).count().max(1).min(found.len())]
}

impl Store {
    /// The first batch of what a query for at most `limit` gates found.
    pub(super) async fn batch(&self, found: &[Found], limit: usize) -> Result<Batch> {
        let first = fitting(found);
        let is_full = first.len() < found.len() || found.len() == limit;
        Ok(Batch { gates: self.load(first).await?, is_full })
    }

    /// In the order given, and as they are now, which may not be as they were found. One that
    /// cannot be read is set aside and left out.
    pub async fn load(&self, found: &[Found]) -> Result<Vec<StoredGate>> {
        if found.is_empty() {
            return Ok(Vec::new());
        }
        let mut select = sql!(select_gates!("id IN "));
        select.rows([found.iter().map(|one| (&one.id).into())]);
        let mut gates = Vec::new();
        for row in select.all(if found.len() <= A_FEW { self.at_a_glance() } else { self.into() }).await? {
            match self.read_gate(row).await {
                Err(Error::UnreadableGate { .. }) => {}
                gate => gates.push(gate?),
            }
        }
        gates.sort_by_cached_key(|gate| found.iter().position(|one| one.id == gate.id));
        Ok(gates)
    }
}
