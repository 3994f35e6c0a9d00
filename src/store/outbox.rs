//! The outbox: jobs that run at least once.
//!
//! A job is known by its gate and its task, so queueing it again merges with the one that waits,
//! and makes one that is running run once more. A node leases jobs and renews the leases while it
//! lives; another node takes over a lease that has run out.
//!
//! An attempt counts as in doubt from the moment of its lease, unless it ends knowing that it sent nothing.
//! So a crash leaves the doubt behind by itself, for the next attempt to settle.
//!
//! Each job is in a lane, which is what a rate limit applies to. A slow lane can be paused, and
//! its jobs go one at a time, so that the end of a pause is not met with a flood. Within a lane,
//! requesters take turns: a newcomer's job joins the turn that is being served, and each further one the next.

use std::time::Duration;

use jiff::Timestamp;

use super::signals::Signal;
use super::sql::{MOST_ROWS, Sql, Value, sql};
use super::transaction::Transaction;
use super::{Carrier, Result, Store, Task};
use crate::gate::{GateId, duration};
use crate::messages::Job;
use crate::seam::planted;

pub(super) const LEASE: Duration = Duration::from_secs(10);

/// How long after its last pause one of Slack's lanes stays slow.
const CAUTION: Duration = Duration::from_secs(10);

/// A job that this node holds.
#[derive(Clone, Debug)]
pub struct Lease {
    /// Or the id of a digest or a bulletin, for a job of theirs.
    pub gate: GateId,
    pub task: Task,
    /// How many attempts have failed so far.
    pub failures: usize,
    pub queued_at: Timestamp,
    /// When the latest earlier attempt began that may have got through.
    pub doubted_at: Option<Timestamp>,
    pub(super) id: i64,
    pub(super) generation: i64,
}

/// Why a job must run again, and when.
#[derive(Clone, Debug)]
pub struct Setback {
    pub error: String,
    pub wait: Duration,
    /// The other jobs in its lane would fare no better until then.
    pub pauses_lane: bool,
    /// This attempt may have got through all the same.
    pub is_in_doubt: bool,
}

impl Setback {
    /// For this job alone, which sent nothing.
    pub fn new(error: impl Into<String>, wait: Duration) -> Self {
        Self { error: error.into(), wait, pauses_lane: false, is_in_doubt: false }
    }

    pub fn for_the_lane(self) -> Self {
        Self { pauses_lane: true, ..self }
    }

    pub fn in_doubt(self) -> Self {
        Self { is_in_doubt: true, ..self }
    }
}

/// For jobs that are no requester's.
pub(super) async fn add_now(
    transaction: &mut Transaction,
    id: &GateId,
    tasks: Vec<Task>,
    now: Timestamp,
) -> Result<()> {
    add(transaction, id, "", tasks.into_iter().map(|task| (task, now)).collect(), now).await
}

pub(super) async fn add(
    transaction: &mut Transaction,
    gate: &GateId,
    requester: &str,
    tasks: Vec<(Task, Timestamp)>,
    now: Timestamp,
) -> Result<()> {
    if tasks.iter().any(|(_, ready_at)| *ready_at <= now) {
        transaction.signal(Signal::Jobs);
    }
    let row = |(task, ready_at): &(Task, Timestamp)| {
        let json = serde_json::to_string(task)?;
        Ok([
            gate.into(),
            json.into(),
            task.lane().into(),
            task.carrier().to_string().into(),
            (task.priority() as i64).into(),
            now.into(),
            (*ready_at).into(),
            if task.takes_turns() { requester } else { "" }.into(),
        ])
    };
    // A notifier is sent one thing at a time, so that one which hangs takes up one place.
    for (task, _) in tasks.iter().filter(|(task, _)| task.carrier() == Carrier::Notifier) {
        let insert =
            "INSERT INTO slow_lanes (lane, paused_until, carrier) VALUES ($1, 0, $2) ON CONFLICT DO NOTHING";
        sql!(insert, task.lane(), task.carrier().to_string()).run(&mut *transaction).await?;
    }
    let on_the_same_job = match transaction.is_postgres() {
        true => " ON CONFLICT (gate_id, hashtextextended(task, 0))",
        false => " ON CONFLICT (gate_id, task)",
    };
    // A large group can mean many cards.
    for tasks in tasks.chunks(MOST_ROWS) {
        let mut insert = sql!(
            "INSERT INTO jobs (gate_id, task, lane, carrier, priority, queued_at, ready_at, requester, turn)
             SELECT fresh.*, coalesce(
                (SELECT max(turn) + 1 FROM jobs WHERE lane = column3 AND priority = column5 AND requester = column8
                    AND column8 <> ''),
                (SELECT min(turn) FROM jobs WHERE lane = column3 AND priority = column5),
                0
             ) FROM (VALUES "
        );
        insert
            .rows(tasks.iter().map(row).collect::<Result<Vec<[Value; 8]>>>()?)
            .push(") AS fresh WHERE TRUE");
        insert.push(on_the_same_job).push(
            " DO UPDATE SET generation = jobs.generation + 1, ready_at =
                CASE WHEN jobs.held_by IS NULL AND excluded.ready_at < jobs.ready_at
                     THEN excluded.ready_at ELSE jobs.ready_at END",
        );
        transaction.put("jobs", insert).await?;
    }
    Ok(())
}

/// The ids of the jobs that node `$2` may start at `$1`: up to `$3` from Slack's ordinary lanes,
/// and the first of each slow lane that is neither paused nor busy.
/// Unless `$4` is 1 the node has no Slack, and takes only the rest.
/// No webhook may pass an earlier one, so their lane's first is given even if it is not ready.
macro_rules! startable {
    () => {
        "SELECT id FROM (
             SELECT id FROM jobs
             WHERE carrier = 'slack' AND ready_at <= $1 AND coalesce(held_by, '') <> $2
               AND $4 = 1 AND lane NOT IN (SELECT lane FROM slow_lanes)
               AND gate_id NOT IN (SELECT gate_id FROM set_aside)
             ORDER BY priority, turn, id LIMIT $3
         ) AS ordinary
         UNION ALL
         SELECT (
             SELECT id FROM jobs WHERE jobs.lane = slow.lane AND (ready_at <= $1 OR slow.carrier = 'webhook')
             ORDER BY priority, turn, id LIMIT 1
         )
         FROM slow_lanes AS slow
         WHERE paused_until <= $1 AND ($4 = 1 OR carrier <> 'slack') AND NOT EXISTS (
             SELECT 1 FROM jobs WHERE jobs.lane = slow.lane AND held_by IS NOT NULL AND (ready_at > $1 OR held_by = $2)
         )"
    };
}
pub(super) use startable;

impl Store {
    pub async fn add_jobs(&self, id: GateId, tasks: Vec<Task>) -> Result<()> {
        let now = self.now().await?;
        self.write(move |transaction| Box::pin(async move { add_now(transaction, &id, tasks, now).await }))
            .await
    }

    pub async fn has_job(&self, id: &GateId, task: &Task) -> Result<bool> {
        sql!("SELECT 1 FROM jobs WHERE gate_id = $1 AND task = $2", id, serde_json::to_string(task)?)
            .exists(self)
            .await
    }

    /// Whether any job could be started now, or is held by this node.
    pub async fn has_work(&self, with_slack: bool) -> Result<bool> {
        let select = concat!(
            "SELECT id FROM jobs WHERE held_by = $2 OR (ready_at <= $1 AND id IN (",
            startable!(),
            ")) LIMIT 1"
        );
        sql!(select, self.now().await?, &*self.node, 1_i64, with_slack).exists(self).await
    }

    /// Extends the leases of `running`, and gives up any other that this node is down for, as it
    /// is when a lease was committed but the news of it was lost.
    pub async fn renew_leases(&self, running: &[Lease]) -> Result<()> {
        let now = self.now().await?;
        let ids = || running.iter().map(|lease| lease.id).chain([0]).map(Value::from);
        let renew =
            "UPDATE jobs SET ready_at = $1 WHERE id IN (SELECT id FROM jobs WHERE held_by = $2 AND id IN ";
        let mut renew = sql!(renew, duration::after(now, LEASE), &*self.node);
        renew.rows([ids()]).push(self.unless_locked()).push(")");
        let mut release = sql!(
            "UPDATE jobs SET held_by = NULL WHERE id IN (SELECT id FROM jobs WHERE held_by = $1 AND id NOT IN ",
            &*self.node,
        );
        release.rows([ids()]).push(self.unless_locked()).push(")");
        let mut forget = sql!(
            "DELETE FROM slow_lanes WHERE lane IN (
                SELECT lane FROM slow_lanes WHERE carrier = 'slack' AND paused_until < $1",
            duration::before(now, CAUTION),
        );
        forget.push(self.unless_locked()).push(")");
        self.write_all(vec![renew, release, forget]).await
    }

    /// A statement over many jobs waits for none. It could deadlock with a commit, which might be a
    /// click's, or be held up by a frozen node. What it skips, it gets the next time round.
    pub(super) fn unless_locked(&self) -> &'static str {
        if self.is_postgres() { " FOR UPDATE SKIP LOCKED" } else { "" }
    }

    /// Changes one row while the job is this node's, and keeps it so until the transaction ends.
    pub(super) fn hold(&self, lease: &Lease) -> Sql {
        sql!("UPDATE jobs SET held_by = $2 WHERE id = $1 AND held_by = $2", lease.id, &*self.node)
    }

    /// Ends a job, unless it was queued again while it ran.
    pub async fn complete(&self, lease: &Lease) -> Result<()> {
        let (lease, node, now) = (lease.clone(), self.node.clone(), self.now().await?);
        self.write(move |transaction| {
            Box::pin(async move {
                let delete = "DELETE FROM jobs WHERE id = $1 AND held_by = $2 AND generation = $3";
                if sql!(delete, lease.id, &*node, lease.generation).run(&mut *transaction).await? > 0 {
                    if matches!(lease.task, Task::Digest(_)) {
                        sql!("DELETE FROM digested WHERE digest = $1", &lease.gate).run(transaction).await?;
                    }
                    return Ok(());
                }
                let release =
                    "UPDATE jobs SET held_by = NULL, ready_at = $3, tried_at = NULL, doubted_at = NULL
                               WHERE id = $1 AND held_by = $2";
                let_go(transaction, sql!(release, lease.id, &*node, now), lease, now).await
            })
        })
        .await
    }

    pub async fn postpone(&self, lease: &Lease, setback: &Setback) -> Result<()> {
        let until = duration::after(self.now().await?, setback.wait);
        // A page that has failed goes after those that have not, or a few that hang would take all of its lane's time.
        let release = "UPDATE jobs SET held_by = NULL, ready_at = $3, failures = failures + 1, error = $4,
            priority = CASE WHEN carrier = 'notifier' THEN priority + 1 ELSE priority END,
                           tried_at = CASE WHEN $5 = 1 THEN tried_at END
                       WHERE id = $1 AND held_by = $2";
        let release = sql!(release, lease.id, &*self.node, until, &setback.error, setback.is_in_doubt);
        let pause = setback.pauses_lane.then(|| {
            let upsert = "INSERT INTO slow_lanes (lane, paused_until, carrier) VALUES ($1, $2, $3)
                          ON CONFLICT (lane) DO UPDATE SET paused_until = $2 WHERE slow_lanes.paused_until < $2";
            sql!(upsert, lease.task.lane(), until, lease.task.carrier().to_string())
        });
        let lease = lease.clone();
        self.write(move |transaction| {
            Box::pin(async move {
                let_go(transaction, release, lease, until).await?;
                if let Some(pause) = pause {
                    pause.run(transaction).await?;
                }
                Ok(())
            })
        })
        .await
    }
}

/// Runs the statement that releases a lease. If another node had taken it over, our late edit may
/// have landed on top of that node's fresh one, so the card is edited once more.
async fn let_go(transaction: &mut Transaction, release: Sql, lease: Lease, at: Timestamp) -> Result<()> {
    let was_ours = release.run(&mut *transaction).await? > 0;
    if !was_ours && matches!(lease.task, Task::Slack(Job::Refresh { .. })) && !planted!(ForgottenLateEdit) {
        add_now(transaction, &lease.gate, vec![lease.task], at).await?;
    }
    Ok(())
}
