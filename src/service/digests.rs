//! Gathering gates into one message.

use super::{Deliveries, Result};
use crate::gate::{GateId, Status};
use crate::messages::{Digest, Topic};
use crate::store::Lease;

impl Deliveries {
    /// Has the job's gate listed in such a digest, unless no other gate could be. Returns whether it will be.
    pub async fn gather(&self, lease: &Lease, digest: Digest) -> Result<bool> {
        let has_company = match digest.topic {
            Topic::Settled => self.store.has_settled_company(lease, &digest).await?,
            Topic::Waiting { .. } => self.store.has_pending_company(&lease.gate).await?,
        };
        if has_company {
            let id = GateId(format!("digest_{}", self.new_id(self.now().await?)));
            self.store.join_digest(&lease.gate, digest, id).await?;
        }
        Ok(has_company)
    }

    /// Soonest deadline first.
    pub async fn gathered(&self, digest: &GateId) -> Result<Vec<(GateId, Status)>> {
        Ok(self.store.digested(digest).await?)
    }
}
