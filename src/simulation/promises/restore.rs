//! What is still promised once a backup has been restored.

use super::{Broken, Judge, Promise, promise};
use crate::gate::{Gate, Status};
use crate::simulation::node::Site;

impl Judge {
    pub fn note_backup(&mut self) {
        self.tell("a backup is taken");
        self.keep_the_checkpoint();
        self.checkpoints_before_backup = self.checkpoints.len();
    }

    /// Starts afresh from the backup. What the target did for a gate that was already approved in it still counts.
    pub fn follow_restore(&mut self, site: &Site) -> Result<(), Broken> {
        self.tell("the backup is restored");
        let lost = std::mem::replace(self, Self::of(site));
        self.story = lost.story;
        self.look()?;
        self.restored = self.gates.iter().map(|gate| (gate.id.clone(), gate.status())).collect();
        (self.effects, self.lookups, self.checkpoints) = (lost.effects, lost.lookups, lost.checkpoints);
        self.effects.retain(|(id, _)| self.restored.get(id).is_some_and(|was| *was != Status::Pending));
        self.checkpoints.truncate(lost.checkpoints_before_backup);
        Ok(())
    }

    /// Only people can have one of the backup's gates sent, and only one that was pending.
    pub(super) fn judge_sending_after_a_restore(&self, gate: &Gate) -> Result<(), Broken> {
        let Some(was) = self.restored.get(&gate.id) else { return Ok(()) };
        promise!(AtMostOnce, gate, *was == Status::Pending);
        promise!(AtMostOnce, gate, gate.state.decision().is_some_and(|decision| decision.via.is_some()));
        Ok(())
    }
}
