//! Vouching for each event as it is written, so that the sealer can tell it from a row that someone else put there.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use parking_lot::RwLock;

use crate::gate::GateId;
use crate::record::{Binding, Entry, Key};

#[derive(Default)]
pub struct Notary {
    key: RwLock<Option<Arc<Key>>>,
    /// As of this process's last look at the log.
    leaves: AtomicU64,
}

impl Notary {
    pub fn key(&self) -> Option<Arc<Key>> {
        self.key.read().clone()
    }

    pub fn set_key(&self, key: Option<Key>) {
        *self.key.write() = key.map(Arc::new);
    }

    pub fn note_size(&self, leaves: u64) {
        self.leaves.store(leaves, Ordering::Relaxed);
    }

    pub(super) fn vouch_for(
        &self,
        gate: Option<GateId>,
        document: String,
        mut binding: Binding,
        veil: Option<String>,
    ) -> Entry {
        binding.id = Some(ulid::Ulid::generate().to_string());
        binding.follows = Some(self.leaves.load(Ordering::Relaxed));
        let entry = Entry { gate, document, binding: binding.text(), veil, mac: None };
        Entry { mac: Some(entry.mac_by(self.key.read().as_deref())), ..entry }
    }
}
