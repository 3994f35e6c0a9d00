//! Vouching for each event as it is written, so that the sealer can tell it from a row that someone else put there.

use std::sync::Arc;

use parking_lot::{Mutex, RwLock};

use crate::gate::GateId;
use crate::record::{Binding, Checkpoint, Entry, Frontier, Key};

pub struct Notary {
    key: RwLock<Option<Arc<Key>>>,
    /// The size and the root of the longest log that this process has seen.
    longest: Mutex<(u64, String)>,
}

impl Default for Notary {
    fn default() -> Self {
        Self { key: RwLock::default(), longest: Mutex::new((0, Frontier::empty().root().to_string())) }
    }
}

impl Notary {
    pub fn key(&self) -> Option<Arc<Key>> {
        self.key.read().clone()
    }

    pub fn set_key(&self, key: Option<Key>) {
        *self.key.write() = key.map(Arc::new);
    }

    /// A shorter one changes nothing, so the next event shows it if the log is cut back under a running server.
    pub fn note(&self, checkpoint: &Checkpoint) {
        let mut longest = self.longest.lock();
        if checkpoint.size > longest.0 {
            *longest = (checkpoint.size, checkpoint.root.to_string());
        }
    }

    pub(super) fn vouch_for(
        &self,
        gate: Option<GateId>,
        document: String,
        mut binding: Binding,
        veil: Option<String>,
    ) -> Entry {
        binding.id = Some(ulid::Ulid::generate().to_string());
        binding.follows = Some(self.longest.lock().clone());
        let entry = Entry { gate, document, binding: binding.text(), veil, mac: None };
        Entry { mac: Some(entry.mac_by(self.key.read().as_deref())), ..entry }
    }
}
