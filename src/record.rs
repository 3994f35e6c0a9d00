//! The record's log, as pure values: what an event's leaf holds, the Merkle tree over the leaves (RFC 6962),
//! checkpoints and their key (C2SP), and the export that carries all of these.
//!
//! The hashing, the proofs and the signatures are those of the crates `tlog_tiles` and `signed_note`.

mod checkpoint;
mod entry;
mod export;
#[cfg(any(test, feature = "fuzzing"))]
pub mod fuzz;
mod key;
#[cfg(test)]
mod tests;
mod tree;

use std::fmt;

pub use tlog_tiles::{Hash, record_hash};

pub use self::checkpoint::Checkpoint;
pub use self::entry::{Binding, Entry, Order, Roots, Source};
pub use self::export::{Deletion, ExportCheck, RunProof, stub};
pub use self::key::{Key, PublicKey};
pub use self::tree::{Frontier, Nodes, parse_hashes, write_hashes};
use crate::gate::GateId;

/// Something that is not as signoff recorded it.
#[derive(Clone, Debug, PartialEq)]
pub struct Fault {
    pub gate: Option<GateId>,
    pub what: String,
}

impl Fault {
    pub fn new(what: impl Into<String>) -> Self {
        Self::of(None, what)
    }

    pub fn of(gate: Option<&GateId>, what: impl Into<String>) -> Self {
        Self { gate: gate.cloned(), what: what.into() }
    }
}

impl fmt::Display for Fault {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.gate.iter().try_for_each(|gate| write!(f, "{gate}: "))?;
        f.write_str(&self.what)
    }
}

impl std::error::Error for Fault {}
