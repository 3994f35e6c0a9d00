//! The signed log, checked as `signoff verify` checks it.

use super::{Broken, Judge, Promise, promise};
use crate::record::Checkpoint;
use crate::service::{Inspection, Witnesses};
use crate::simulation::node::{KEY, Site};

impl Judge {
    pub fn keep_the_checkpoint(&mut self) {
        let notes = self.select("SELECT note FROM checkpoint", None);
        self.checkpoints.extend(notes.iter().map(|note| Checkpoint::find_in(note).unwrap()));
        self.checkpoints.dedup();
    }

    /// Every event is sealed, and the log begins with each checkpoint that was kept on the way.
    pub fn verify_the_record(&self, site: &Site) -> Result<(), Broken> {
        let public_keys = std::slice::from_ref(&KEY.public);
        let witnesses = Witnesses { key: Some(&KEY), public_keys, checkpoints: &self.checkpoints };
        let verify = async |stored: &Inspection| Box::pin(stored.verify(&witnesses, &|_, _| {})).await;
        let verdict = site.on_the_host(Inspection::of(&site.database(), verify)).unwrap().unwrap().unwrap();
        promise!(TheRecordVerifies, verdict.faults, verdict.faults.is_empty());
        let counts = (verdict.gates, verdict.unsealed, verdict.inherited);
        promise!(TheRecordVerifies, counts, counts == (self.gates.len() as u64, 0, 0));
        Ok(())
    }
}
