//! Giving queued gates their turns, in the order approved.

use futures_util::FutureExt;

use super::{Claims, Result};
use crate::gate::Command;

impl Claims {
    pub async fn give_turns(&self) -> Result<()> {
        for kind in self.store.kinds_with_a_queue().await? {
            self.give_turns_in(&kind).await?;
        }
        Ok(())
    }

    /// The commit checks again, so any number of nodes may do this at once.
    pub(super) async fn give_turns_in(&self, kind: &str) -> Result<()> {
        let config = self.config();
        let limit = config.kinds.get(kind).and_then(|kind| kind.concurrency).unwrap_or(usize::MAX);
        while let Some(first) = self.store.first_in_queue(kind).await? {
            let gate = self.stored(&first).await?;
            match self.store.gate_in_the_way(kind, limit).await? {
                Some(ahead) => {
                    return self.apply(gate, || Command::WaitBehind { ahead: &ahead, limit }).await.map(drop);
                }
                None => drop(self.attempt(&gate, Command::TakeTurn { limit }, &config).boxed().await?),
            }
        }
        Ok(())
    }
}
