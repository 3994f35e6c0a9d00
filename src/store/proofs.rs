//! What is known of each `confirm`, by its fingerprint. Retention leaves this alone.

use super::sql::sql;
use super::transaction::Transaction;
use super::{Result, Store};
use crate::gate::{GateId, Proof};

impl Store {
    /// With the gate that showed it, if any has.
    pub async fn proof(&self, fingerprint: &str) -> Result<(Proof, Option<GateId>)> {
        let select = sql!("SELECT proof, gate_id FROM proofs WHERE fingerprint = $1", fingerprint);
        let Some(row) = select.first(self.at_a_glance()).await? else { return Ok((Proof::Untried, None)) };
        Ok((Proof::from_repr(row.count(0)?).unwrap_or(Proof::Disproven), Some(GateId(row.get(1)?))))
    }
}

/// Of two nodes that learn at once, the one with more to say stands.
pub(super) async fn raise(
    transaction: &mut Transaction,
    (fingerprint, proof): &(String, Proof),
    gate: &GateId,
) -> Result<()> {
    let upsert = "INSERT INTO proofs (fingerprint, proof, gate_id) VALUES ($1, $2, $3)
                  ON CONFLICT (fingerprint) DO UPDATE SET proof = excluded.proof, gate_id = excluded.gate_id
                  WHERE proofs.proof < excluded.proof";
    sql!(upsert, fingerprint, *proof as usize, gate).run(transaction).await.map(drop)
}
