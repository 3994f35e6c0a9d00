//! Jobs that are not getting through.

use jiff::Timestamp;

use super::signals::Signal;
use super::sql::{Row, sql};
use super::{Result, Store, Task};
use crate::gate::GateId;

pub struct Stuck {
    /// `None` if it cannot be read.
    pub task: Option<Task>,
    /// Of the last attempt, if there has been one.
    pub error: Option<String>,
    pub failures: usize,
}

/// Unless `$1` is 1 the server has no Slack, so that its jobs are not even tried.
macro_rules! stuck_jobs {
    () => {
        "jobs WHERE (error IS NOT NULL OR ($1 = 0 AND carrier = 'slack'))"
    };
}

impl Store {
    pub async fn stuck_jobs(&self, subject: &GateId, with_slack: bool, limit: usize) -> Result<Vec<Stuck>> {
        let select = concat!(
            "SELECT task, error, failures FROM ",
            stuck_jobs!(),
            " AND gate_id = $2 ORDER BY id LIMIT $3"
        );
        let read =
            |row: &Row| Ok(Stuck { task: row.json(0).ok(), error: row.get(1)?, failures: row.count(2)? });
        sql!(select, with_slack, subject, limit).read(self, read).await
    }

    /// The gates, digests and bulletins that may lack a message: the newest `limit` with a stuck job, and the
    /// newest `limit` whose timelines tell of a failure.
    pub async fn with_failed_deliveries(
        &self,
        with_slack: bool,
        since: Timestamp,
        limit: usize,
    ) -> Result<Vec<GateId>> {
        let select = concat!(
            "SELECT gate_id FROM (SELECT gate_id FROM ",
            stuck_jobs!(),
            " ORDER BY id DESC LIMIT $3) AS stuck UNION SELECT gate_id FROM (
                 SELECT gate_id FROM events WHERE type = 'delivery_failed' AND gate_id IS NOT NULL AND at >= $2
                 ORDER BY id DESC LIMIT $3
             ) AS failed"
        );
        sql!(select, with_slack, since, limit).read(self, |row| Ok(GateId(row.get(0)?))).await
    }

    /// Ends the back-off of its jobs that have failed. A lane that Slack has paused stays so.
    pub async fn hurry_jobs(&self, subject: &GateId) -> Result<()> {
        let update =
            "UPDATE jobs SET ready_at = $2 WHERE gate_id = $1 AND held_by IS NULL AND error IS NOT NULL";
        let update = sql!(update, subject, self.now().await?);
        self.write(|transaction| {
            transaction.signal(Signal::Jobs);
            Box::pin(update.run(transaction))
        })
        .await
        .map(drop)
    }
}
