//! Triggers that may have reached a notifier, and so are still to be resolved.

use jiff::Timestamp;

use super::sql::sql;
use super::{Lease, Result, Store};

impl Store {
    /// From when on no trigger is still on its way. `None` if none can have arrived.
    pub async fn page(&self, lease: &Lease, notifier: &str) -> Result<Option<Timestamp>> {
        let select =
            sql!("SELECT quiet_at FROM pages WHERE subject = $1 AND notifier = $2", &lease.gate, notifier);
        select.first(self).await?.map(|row| row.time(0)).transpose()
    }

    /// Returns `false`, having changed nothing, if the job is no longer this node's. So whoever has it next knows
    /// of every trigger that was begun.
    pub async fn set_page(&self, lease: &Lease, notifier: &str, quiet_at: Option<Timestamp>) -> Result<bool> {
        let hold = self.hold(lease);
        let write = match quiet_at {
            Some(at) => sql!(
                "INSERT INTO pages (subject, notifier, quiet_at) VALUES ($1, $2, $3)
                 ON CONFLICT (subject, notifier) DO UPDATE SET quiet_at = $3",
                &lease.gate,
                notifier,
                at,
            ),
            None => sql!("DELETE FROM pages WHERE subject = $1 AND notifier = $2", &lease.gate, notifier),
        };
        self.write(|transaction| {
            Box::pin(async {
                let is_ours = hold.run(&mut *transaction).await? > 0;
                if is_ours {
                    write.run(transaction).await?;
                }
                Ok(is_ours)
            })
        })
        .await
    }

    /// Whether another job in this one's lane has failed that many times.
    pub async fn has_failing_neighbour(&self, lease: &Lease, failures: usize) -> Result<bool> {
        let select = "SELECT 1 FROM jobs WHERE lane = $1 AND gate_id <> $2 AND failures >= $3 LIMIT 1";
        sql!(select, lease.task.lane(), &lease.gate, failures).exists(self).await
    }
}
