//! Taking turns, for a kind whose `concurrency` caps its actions in flight.

use super::{Gate, GateId, Performer, Status};

/// An approved gate's place among those of its kind.
#[derive(Clone, Debug, PartialEq)]
pub enum Turn {
    /// `behind` is known once the gate is first in the queue.
    Awaited {
        limit: usize,
        behind: Option<Ahead>,
    },
    Taken,
}

/// A gate that has one of the places.
#[derive(Clone, Debug, PartialEq)]
pub struct Ahead {
    pub gate: GateId,
    pub is_unknown: bool,
}

impl Gate {
    pub fn is_queued(&self) -> bool {
        self.status() == Status::Approved && matches!(self.turn, Some(Turn::Awaited { .. }))
    }

    pub fn is_its_requesters_to_claim(&self) -> bool {
        self.status() == Status::Approved && self.performer == Performer::Requester && !self.is_queued()
    }

    /// What a queued gate waits for, in a sentence or two.
    pub fn awaits(&self) -> Option<String> {
        let Turn::Awaited { limit, behind } = self.turn.as_ref().filter(|_| self.is_queued())? else {
            return None;
        };
        let ahead = match behind {
            Some(Ahead { gate, is_unknown: true }) => {
                format!("an admin to settle the unknown outcome of {gate}")
            }
            Some(Ahead { gate, is_unknown: false }) => format!("{gate} to end"),
            None => "those that were approved before it".to_owned(),
        };
        Some(format!("Gates of this kind run {limit} at a time. This waits for {ahead}."))
    }
}
