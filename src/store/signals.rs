//! Waking workers and waiters after a commit.
//!
//! A signal only says "look again". Everything that waits on one also polls slowly, so a lost
//! signal costs time and nothing else.

use std::collections::HashMap;
use std::sync::Arc;

use parking_lot::Mutex;
use serde::{Deserialize, Serialize};
use tokio::sync::{Notify, watch};

use crate::gate::GateId;

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Signal {
    Jobs,
    Approved,
    /// The gate or subscription with this id changed.
    Changed(String),
}

#[derive(Default)]
pub struct Signals {
    /// The outbox may have something to do.
    pub jobs: Notify,
    /// A gate may be ready for the server to perform.
    pub approved: Notify,
    watched: Mutex<HashMap<String, watch::Sender<()>>>,
}

/// Sees every change to one gate or subscription from its creation on. It holds no connection.
pub struct Watch {
    signals: Arc<Signals>,
    id: String,
    changes: watch::Receiver<()>,
}

impl Signals {
    pub fn watch(self: &Arc<Self>, id: &str) -> Watch {
        let changes = self.watched.lock().entry(id.to_owned()).or_default().subscribe();
        Watch { signals: self.clone(), id: id.to_owned(), changes }
    }

    /// Watches for a change to any gate.
    pub fn watch_gates(self: &Arc<Self>) -> Watch {
        self.watch(ANY_GATE)
    }

    pub(super) fn send(&self, signals: Vec<Signal>) {
        for signal in signals {
            match signal {
                Signal::Jobs => self.jobs.notify_one(),
                Signal::Approved => self.approved.notify_one(),
                Signal::Changed(id) => {
                    let watched = self.watched.lock();
                    let watchers = [id.as_str(), ANY_GATE].into_iter().filter_map(|id| watched.get(id));
                    watchers.for_each(|watcher| watcher.send_replace(()));
                }
            }
        }
    }

    pub(super) fn wake_everything(&self) {
        self.send(vec![Signal::Jobs, Signal::Approved]);
        self.watched.lock().values().for_each(|watcher| watcher.send_replace(()));
    }
}

/// Not the id of anything.
const ANY_GATE: &str = "*";

impl Signal {
    pub(super) fn gate(id: &GateId) -> Self {
        Self::Changed(id.to_string())
    }
}

impl Watch {
    pub async fn changed(&mut self) {
        // The sender lives as long as any of its watches.
        let _ = self.changes.changed().await;
    }
}

impl Drop for Watch {
    fn drop(&mut self) {
        // Under the lock, so that of two last watches one is sure to see itself as the last.
        let mut watched = self.signals.watched.lock();
        self.changes = watch::channel(()).1;
        if watched.get(&self.id).is_some_and(watch::Sender::is_closed) {
            watched.remove(&self.id);
        }
    }
}
