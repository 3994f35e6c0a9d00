//! Alerts, and the bulletins in which they are told.

use jiff::Timestamp;

use super::sql::{Row, sql};
use super::transaction::Transaction;
use super::{Error, Result, Store, Task, outbox};
use crate::gate::{Alert, Cause, GateId};

/// Alerts of one cause that nobody has been told of.
pub struct Untold {
    pub cause: Cause,
    pub since: Timestamp,
    /// When others of that cause last were.
    pub last_told_at: Option<Timestamp>,
}

/// Alerts of one cause that are told in one message.
pub struct Bulletin {
    pub cause: Cause,
    pub alerts: Vec<Alert>,
    pub is_closed: bool,
}

/// An alert that is open already stays as it is.
pub(super) async fn raise(transaction: &mut Transaction, alert: &Alert, now: Timestamp) -> Result<()> {
    let insert = "INSERT INTO alerts (cause, subject, detail, raised_at) VALUES ($1, $2, $3, $4) ON CONFLICT DO NOTHING";
    sql!(insert, alert.cause.to_string(), &alert.subject, &alert.detail, now).run(transaction).await.map(drop)
}

/// One that nobody has been told of is simply forgotten.
pub(super) async fn end(
    transaction: &mut Transaction,
    cause: Cause,
    subject: &str,
    now: Timestamp,
) -> Result<()> {
    if !cause.is_never_silent() {
        let delete =
            "DELETE FROM alerts WHERE subject = $1 AND cause = $2 AND ended_at IS NULL AND bulletin IS NULL";
        sql!(delete, subject, cause.to_string()).run(&mut *transaction).await?;
    }
    let update = "UPDATE alerts SET ended_at = $3 WHERE subject = $1 AND cause = $2 AND ended_at IS NULL";
    sql!(update, subject, cause.to_string(), now).run(transaction).await.map(drop)
}

impl Store {
    pub async fn raise_alert(&self, alert: Alert) -> Result<()> {
        let now = self.now().await?;
        self.write(move |transaction| Box::pin(async move { raise(transaction, &alert, now).await })).await
    }

    /// `None` unless it is open.
    pub async fn alert_raised_at(&self, cause: Cause, subject: &str) -> Result<Option<Timestamp>> {
        let select = "SELECT raised_at FROM alerts WHERE subject = $1 AND cause = $2 AND ended_at IS NULL";
        sql!(select, subject, cause.to_string()).first(self).await?.map(|row| row.time(0)).transpose()
    }

    /// It writes nothing unless the alert is open.
    pub async fn end_alert(&self, cause: Cause, subject: &str) -> Result<()> {
        if self.alert_raised_at(cause, subject).await?.is_none() {
            return Ok(());
        }
        let (subject, now) = (subject.to_owned(), self.now().await?);
        self.write(move |transaction| Box::pin(async move { end(transaction, cause, &subject, now).await }))
            .await
    }

    /// Oldest first, each with the time at which it was raised.
    pub async fn open_alerts(&self) -> Result<Vec<(Alert, Timestamp)>> {
        let select = "SELECT cause, subject, detail, raised_at FROM alerts WHERE ended_at IS NULL ORDER BY raised_at, subject";
        sql!(select).read(self, |row| Ok((alert(row)?, row.time(3)?))).await
    }

    pub async fn untold_alerts(&self) -> Result<Vec<Untold>> {
        let select =
            "SELECT cause, min(raised_at), (SELECT max(told_at) FROM alerts WHERE cause = untold.cause)
            FROM alerts AS untold WHERE bulletin IS NULL GROUP BY cause";
        let read = |row: &Row| {
            Ok(Untold { cause: cause(row)?, since: row.time(1)?, last_told_at: row.optional_time(2)? })
        };
        sql!(select).read(self, read).await
    }

    /// Makes a bulletin of the untold alerts of this cause, unless another node has, and queues its messages.
    pub async fn tell_alerts(&self, cause: Cause, bulletin: GateId, tasks: Vec<Task>) -> Result<()> {
        let now = self.now().await?;
        let update = "UPDATE alerts SET bulletin = $1, told_at = $2 WHERE cause = $3 AND bulletin IS NULL";
        let update = sql!(update, &bulletin, now, cause.to_string());
        self.write(move |transaction| {
            Box::pin(async move {
                transaction.lock("alerts").await?;
                if update.run(&mut *transaction).await? == 0 {
                    return Ok(());
                }
                outbox::add_now(transaction, &bulletin, tasks, now).await
            })
        })
        .await
    }

    /// Those that are not closed, although all of their alerts have ended. Closing drops a trigger that has not gone
    /// out, so what is never silent stays open until it has.
    pub async fn spent_bulletins(&self) -> Result<Vec<GateId>> {
        let select = "SELECT bulletin FROM alerts WHERE bulletin IS NOT NULL AND closed_at IS NULL
            AND NOT (cause = $1 AND EXISTS (SELECT 1 FROM jobs WHERE gate_id = bulletin AND carrier = 'notifier'))
                GROUP BY bulletin HAVING count(ended_at) = count(*)";
        sql!(select, Cause::BrokenGlass.to_string()).read(self, |row| Ok(GateId(row.get(0)?))).await
    }

    /// Queues these messages, and a resolve for each of its pages. It also deletes the bulletins that were closed
    /// before `cutoff`, and have nothing left to send.
    pub async fn close_bulletin(
        &self,
        bulletin: GateId,
        mut tasks: Vec<Task>,
        cutoff: Timestamp,
    ) -> Result<()> {
        let now = self.now().await?;
        let update = sql!(
            "UPDATE alerts SET closed_at = $2 WHERE bulletin = $1 AND closed_at IS NULL",
            &bulletin,
            now
        );
        let delete = "DELETE FROM alerts WHERE closed_at < $1 AND NOT EXISTS (SELECT 1 FROM jobs WHERE gate_id = bulletin)";
        self.write(move |transaction| {
            Box::pin(async move {
                transaction.lock("alerts").await?;
                if update.run(&mut *transaction).await? == 0 {
                    return Ok(());
                }
                sql!(delete, cutoff).run(&mut *transaction).await?;
                for row in sql!("SELECT notifier FROM pages WHERE subject = $1", &bulletin)
                    .all(&mut *transaction)
                    .await?
                {
                    let task = Task::Page { notifier: row.get(0)? };
                    tasks.extend((!tasks.contains(&task)).then_some(task));
                }
                outbox::add_now(transaction, &bulletin, tasks, now).await
            })
        })
        .await
    }

    pub async fn bulletin(&self, id: &GateId) -> Result<Option<Bulletin>> {
        let select = "SELECT cause, subject, detail, closed_at FROM alerts WHERE bulletin = $1 ORDER BY raised_at, subject";
        let rows = sql!(select, id).all(self).await?;
        let Some(first) = rows.first() else { return Ok(None) };
        let alerts = rows.iter().map(alert).collect::<Result<_>>()?;
        Ok(Some(Bulletin { cause: cause(first)?, alerts, is_closed: first.optional_time(3)?.is_some() }))
    }
}

fn cause(row: &Row) -> Result<Cause> {
    row.get::<&str>(0)?.parse().map_err(|_| Error::Unreadable("an alert's cause".to_owned()))
}

fn alert(row: &Row) -> Result<Alert> {
    Ok(Alert { cause: cause(row)?, subject: row.get(1)?, detail: row.get(2)? })
}
