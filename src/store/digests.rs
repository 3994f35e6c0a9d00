//! The gates that one message is to list.
//!
//! A digest is a job of its own. Gates join it only while none of its attempts can have got through, so every
//! attempt that may have posted is for the same gates.

use jiff::Timestamp;

use super::sql::{Row, sql};
use super::{Error, Lease, Result, Store, Task, outbox};
use crate::gate::{GateId, Status, duration};
use crate::messages::Digest;

macro_rules! joinable {
    () => {
        " FROM jobs WHERE lane = $1 AND priority = $2 AND requester = '' AND task = $3
            AND held_by IS NULL AND tried_at IS NULL AND doubted_at IS NULL LIMIT 1"
    };
}

impl Store {
    /// Whether this job's card would be one of several for settled gates.
    pub async fn has_settled_company(&self, lease: &Lease, digest: &Digest) -> Result<bool> {
        let (task, card) = (Task::Digest(digest.clone()), serde_json::to_string(&lease.task)?);
        let gathering = sql!(
            concat!("SELECT 1", joinable!()),
            task.lane(),
            task.priority() as i64,
            serde_json::to_string(&task)?
        );
        let others = "SELECT 1 FROM jobs JOIN gates ON gates.id = gate_id WHERE lane = $1 AND task = $2 AND gate_id <> $3
            AND state NOT IN ('pending', 'approved', 'running') LIMIT 1";
        Ok(gathering.exists(self).await? || sql!(others, task.lane(), card, &lease.gate).exists(self).await?)
    }

    pub async fn has_pending_company(&self, gate: &GateId) -> Result<bool> {
        sql!("SELECT 1 FROM gates WHERE state = 'pending' AND id <> $1 LIMIT 1", gate).exists(self).await
    }

    /// Adds the gate to such a digest, which then waits a little longer for others. `id` is for a new one.
    pub async fn join_digest(&self, gate: &GateId, digest: Digest, mut id: GateId) -> Result<()> {
        let (gate, now, (for_one, for_all)) = (gate.clone(), self.now().await?, digest.topic.patience());
        let task = Task::Digest(digest);
        let ready_at =
            move |begun: Timestamp| duration::after(now, for_one).min(duration::after(begun, for_all));
        let select = concat!("SELECT gate_id, queued_at", joinable!());
        let mut select = sql!(select, task.lane(), task.priority() as i64, serde_json::to_string(&task)?);
        select.push(if self.is_postgres() { " FOR UPDATE" } else { "" });
        self.write(move |transaction| {
            Box::pin(async move {
                transaction.lock(&task.lane()).await?;
                if let Some(row) = select.first(&mut *transaction).await? {
                    id = GateId(row.get(0)?);
                    let update = "UPDATE jobs SET ready_at = $2 WHERE gate_id = $1 AND ready_at < $2";
                    sql!(update, &id, ready_at(row.time(1)?)).run(&mut *transaction).await?;
                } else {
                    outbox::add(transaction, &id, "", vec![(task, ready_at(now))], now).await?;
                }
                let insert = "INSERT INTO digested (digest, gate_id) VALUES ($1, $2) ON CONFLICT DO NOTHING";
                sql!(insert, &id, &gate).run(transaction).await.map(drop)
            })
        })
        .await
    }

    /// Soonest deadline first.
    pub async fn digested(&self, digest: &GateId) -> Result<Vec<(GateId, Status)>> {
        let select = "SELECT id, state FROM digested JOIN gates ON id = gate_id WHERE digest = $1 ORDER BY expires_at, id";
        let read = |row: &Row| {
            let status =
                row.get::<&str>(1)?.parse().map_err(|_| Error::Unreadable("a gate's state".to_owned()))?;
            Ok((GateId(row.get(0)?), status))
        };
        sql!(select, digest).read(self, read).await
    }
}
