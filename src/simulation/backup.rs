//! Taking a backup in the middle of things, and later starting every node from it.

use std::path::Path;

use super::promises::Broken;
use super::{MOVES, Simulation};
use crate::gate::{Gate, Status};
use crate::service::back_up;

const MOST_MOVES_LOST: usize = 100;

pub enum Plan {
    Take,
    Restore { at_move: usize },
    Nothing,
}

impl Simulation {
    pub fn follow_backup_plan(&mut self, number: usize) -> Result<(), Broken> {
        match self.backup {
            Plan::Take if self.is_time_for_a_backup(number) => {
                self.judge.note_backup();
                let (source, copy, now) = (self.site.database(), self.site.backup(), self.site.clock.now());
                self.site.on_the_host(back_up(Path::new(&source), &copy, Some(now))).unwrap();
                self.backup = Plan::Restore { at_move: number + 1 + self.dice.below(MOST_MOVES_LOST) };
            }
            Plan::Restore { at_move } if number == at_move => {
                self.backup = Plan::Nothing;
                self.restore()?;
            }
            _ => {}
        }
        Ok(())
    }

    /// The worst moment is when a gate is about to be sent.
    fn is_time_for_a_backup(&self, number: usize) -> bool {
        let is_about_to_be_sent = |gate: &Gate| gate.status() == Status::Approved && gate.work_at().is_some();
        number >= if self.judge.gates.iter().any(is_about_to_be_sent) { MOVES / 4 } else { MOVES / 2 }
    }

    fn restore(&mut self) -> Result<(), Broken> {
        self.site.is_restored = true;
        (0..self.nodes.len()).for_each(|node| self.crash(node));
        self.judge.follow_restore(&self.site)?;
        self.slack.cards.retain(|posted| self.judge.gates.iter().any(|gate| gate.id == posted.gate));
        // Nothing tells the nodes of the edits that were made since the backup.
        self.slack.cards.iter_mut().for_each(|posted| posted.is_beyond_repair = true);
        Ok(())
    }
}
