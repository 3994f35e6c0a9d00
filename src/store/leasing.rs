//! Taking jobs from the outbox, with as few transactions as can be.

use super::outbox::{LEASE, startable};
use super::signals::Signal;
use super::sql::{Row, Sql, sql};
use super::transaction::Transaction;
use super::writer::Position;
use super::writing::WaitingWrite;
use super::{Lease, Result, Store, Task};
use crate::gate::{GateId, duration};

/// What a node has room for.
#[derive(Clone, Copy)]
pub struct Room {
    /// From Slack's ordinary lanes. One from each slow lane comes on top.
    pub jobs: usize,
    pub with_slack: bool,
}

pub struct Exchange {
    pub leases: Vec<Lease>,
    /// Jobs that are done, and are still to be [completed](Store::complete).
    pub unended: Vec<Lease>,
}

/// A node's offer to take jobs in the very commit that queues them. Only SQLite takes one up: on PostgreSQL the
/// commit would hold its locks for longer.
pub struct Offer(Option<WaitingWrite<Vec<Row>>>);

impl Offer {
    pub async fn taken(&mut self) {
        match &mut self.0 {
            Some(standing) => standing.ended().await,
            None => std::future::pending().await,
        }
    }

    /// Gives what was leased, if the offer had been taken up.
    pub async fn close(self) -> Result<Vec<Lease>> {
        let Some(standing) = self.0 else { return Ok(Vec::new()) };
        leases_of(standing.withdraw().await?.unwrap_or_default())
    }
}

impl Store {
    pub fn offer(&self, room: Room) -> Offer {
        let store = self.clone();
        Offer(self.write_with_next_job(move |transaction| {
            Box::pin(async move { store.lease(transaction, room).await })
        }))
    }

    /// Ends the jobs that are `done`, but for those that need a look of their own, and leases what is ready.
    pub async fn exchange(&self, done: &[Lease], room: Room) -> Result<Exchange> {
        let (store, delete) = (self.clone(), self.delete_plainly(done));
        let both = self.write_in(Position::Last, move |transaction| {
            Box::pin(async move {
                let deleted = match delete {
                    Some(delete) => delete.read(&mut *transaction, |row| row.get::<i64>(0)).await?,
                    None => Vec::new(),
                };
                Ok((deleted, store.lease(transaction, room).await?))
            })
        });
        let (deleted, leased) = both.await?;
        let unended = done.iter().filter(|lease| !deleted.contains(&lease.id)).cloned().collect();
        Ok(Exchange { leases: leases_of(leased)?, unended })
    }

    /// Deletes the jobs that are still this node's, have not been queued again, and leave nothing behind.
    fn delete_plainly(&self, done: &[Lease]) -> Option<Sql> {
        let plain: Vec<_> = done.iter().filter(|lease| !matches!(lease.task, Task::Digest(_))).collect();
        plain.first()?;
        let mut delete = sql!("DELETE FROM jobs WHERE id IN (SELECT id FROM (VALUES ");
        delete.rows(plain.iter().map(|lease| [lease.id.into(), lease.generation.into()]));
        delete.push(") AS done CROSS JOIN jobs WHERE id = column1 AND generation = column2 AND held_by = ");
        delete.bind(&*self.node).push(self.unless_locked()).push(") RETURNING id");
        Some(delete)
    }

    async fn lease(
        &self,
        transaction: &mut Transaction,
        Room { jobs, with_slack }: Room,
    ) -> Result<Vec<Row>> {
        let now = self.now_on(transaction.into()).await?;
        let update = concat!(
            "UPDATE jobs SET held_by = $2, ready_at = $5, doubted_at = coalesce(tried_at, doubted_at), tried_at = $1
             WHERE id IN (
                 SELECT id FROM jobs WHERE ready_at <= $1 AND id IN (",
            startable!(),
            ")"
        );
        let mut update = sql!(update, now, &*self.node, jobs, with_slack, duration::after(now, LEASE));
        update.push(self.unless_locked());
        update.push(") RETURNING gate_id, task, failures, id, generation, queued_at, doubted_at");
        let rows = update.all(&mut *transaction).await?;
        if with_slack && rows.len() < jobs {
            // Nothing is left for another look to find.
            transaction.signals.retain(|signal| *signal != Signal::Jobs);
        }
        Ok(rows)
    }
}

fn leases_of(rows: Vec<Row>) -> Result<Vec<Lease>> {
    let mut leases = Vec::new();
    for row in rows {
        let gate = GateId(row.get(0)?);
        // It is not renewed, so it waits out its lease and holds up no other.
        let Ok(task) = row.json(1) else {
            tracing::error!(%gate, "a queued message cannot be read, and is passed over");
            continue;
        };
        leases.push(Lease {
            gate,
            task,
            failures: row.count(2)?,
            id: row.get(3)?,
            generation: row.get(4)?,
            queued_at: row.time(5)?,
            doubted_at: row.optional_time(6)?,
        });
    }
    leases.sort_by_key(|lease| (lease.task.priority(), lease.id));
    Ok(leases)
}
