//! The pager's open incidents.

use std::time::Duration;

use super::{Broken, Judge, Promise, promise};
use crate::gate::{GateId, Status};

impl Judge {
    pub fn note_trigger(&mut self, gate: GateId, lands_after: Duration) {
        self.tell(format_args!("a page lands in {lands_after:?}"));
        let lands_at = self.clock.now() + lands_after;
        self.pages.entry(gate).and_modify(|last| *last = lands_at.max(*last)).or_insert(lands_at);
    }

    /// It does nothing about a trigger that has yet to land.
    pub fn hear_resolve(&mut self, id: &GateId) -> Result<(), Broken> {
        self.tell("a page is resolved");
        promise!(NoPageLeftOpen, self.gate(id), self.gate(id).status() != Status::Pending);
        let now = self.clock.now();
        self.pages.retain(|gate, lands_at| gate != id || *lands_at > now);
        Ok(())
    }
}
