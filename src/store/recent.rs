//! The gates that this process has just written, so that the next to read one need not parse it again.
//!
//! Every read still goes to the database. A gate is taken from here only if the document there is the very text
//! that it was written as, so nothing here can be stale.

use std::collections::VecDeque;
use std::sync::Arc;

use parking_lot::Mutex;

use super::document;
use crate::gate::Gate;

const MOST_GATES: usize = 64;
const MOST_DOCUMENT_BYTES: usize = 16 * 1024;

/// Each gate's latest document, and the newest first.
#[derive(Default)]
pub struct Recent(Mutex<VecDeque<Arc<(String, Gate)>>>);

impl Recent {
    pub fn encode(&self, gate: &Gate) -> serde_json::Result<String> {
        let text = document::encode(gate)?;
        if text.len() <= MOST_DOCUMENT_BYTES {
            debug_assert_eq!(document::decode::<Gate>(&text).ok().as_ref(), Some(gate));
            let entry = Arc::new((text.clone(), gate.clone()));
            let mut entries = self.0.lock();
            let place = entries.iter().position(|entry| entry.1.id == gate.id).unwrap_or(MOST_GATES - 1);
            entries.remove(place);
            entries.push_front(entry);
        }
        Ok(text)
    }

    pub fn decode(&self, text: &str) -> serde_json::Result<Box<Gate>> {
        let known = self.0.lock().iter().find(|entry| entry.0 == text).cloned();
        known.map_or_else(|| document::decode(text), |entry| Ok(entry.1.clone())).map(Box::new)
    }
}
