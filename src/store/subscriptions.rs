//! Subscriptions, and the notices that a commit leaves for them.
//!
//! Each subscription numbers its own notices. Taking a number locks its row until the commit, so
//! notices appear in order and a stream that resumes after number N misses none.

use jiff::Timestamp;

use super::announcement::Announcement;
use super::set_aside::unless_set_aside;
use super::signals::Signal;
use super::sql::{Row, Value, sql};
use super::transaction::Transaction;
use super::{Result, Store, Task, outbox};
use crate::gate::{Actor, Gate, Notice};

#[derive(Clone)]
pub struct Subscription {
    pub id: String,
    /// An [`Actor::key`].
    pub holder: String,
    pub subject_prefix: String,
    /// With `secret`, for webhooks. Without, it is a stream.
    pub url: Option<String>,
    pub secret: Option<String>,
    pub created_at: Timestamp,
    pub live_until: Option<Timestamp>,
    pub ended: Option<String>,
    /// It is deleted once it has had no reader for a while.
    pub is_temporary: bool,
}

impl Subscription {
    pub fn is_live(&self, now: Timestamp) -> bool {
        self.ended.is_none() && self.live_until.is_none_or(|until| until > now)
    }
}

/// That a subscription is live at `$1` and covers the subject that follows.
macro_rules! live_and_covering {
    ($subject:literal) => {
        concat!(
            "ended IS NULL AND coalesce(live_until > $1, TRUE)
             AND substr(coalesce(",
            $subject,
            ", ''), 1, length(subject_prefix)) = subject_prefix"
        )
    };
}

pub(super) async fn is_listening(
    transaction: &mut Transaction,
    owner: &str,
    gate: &Gate,
    now: Timestamp,
) -> Result<bool> {
    let select =
        concat!("SELECT id FROM subscriptions WHERE holder = $2 AND ", live_and_covering!("$3"), " LIMIT 1");
    sql!(select, now, Actor::agent(owner).key(), gate.subject.as_deref()).exists(transaction).await
}

/// Leaves a notice of each event for the gate's agents, and for people. Whether a person may see
/// the gate can change, so that is checked when they read.
pub(super) async fn notify(transaction: &mut Transaction, announcement: Announcement) -> Result<()> {
    let Announcement { gate, requester, owner, subject, at, notices } = announcement;
    let number = "UPDATE subscriptions SET last_number = last_number + $1 WHERE id IN (
        SELECT id FROM subscriptions
        WHERE (holder IN ($2, $3) OR holder BETWEEN 'person:' AND 'person;') AND ended IS NULL
          AND substr($4, 1, length(subject_prefix)) = subject_prefix";
    let mut number = sql!(number, notices.len(), requester, owner, subject);
    // In one order, so that two commits cannot deadlock.
    number.push(if transaction.is_postgres() { " ORDER BY id FOR UPDATE" } else { "" });
    number.push(") RETURNING id, last_number - $1, url");

    for row in number.all(&mut *transaction).await? {
        let subscription: String = row.get(0)?;
        let numbered = (row.get::<i64>(1)? + 1..).zip(notices.iter().cloned());
        if row.get::<Option<&str>>(2)?.is_some() {
            let task =
                |(number, notice)| (Task::Webhook { subscription: subscription.clone(), number, notice }, at);
            outbox::add(transaction, &gate, "", numbered.map(task).collect(), at).await?;
            continue;
        }
        let row = |(number, notice): (i64, Notice)| {
            let document = serde_json::to_string(&notice)?;
            Ok([(&subscription).into(), number.into(), notice.at.into(), document.into()])
        };
        let mut insert = sql!("INSERT INTO notices (subscription_id, number, at, document) VALUES ");
        insert.rows(numbered.map(row).collect::<Result<Vec<[Value; 4]>>>()?);
        insert.run(&mut *transaction).await?;
        transaction.signal(Signal::Changed(subscription));
    }
    Ok(())
}

macro_rules! select_subscriptions {
    ($condition:literal) => {
        concat!(
            "SELECT id, holder, subject_prefix, url, secret, created_at, live_until, ended, is_temporary
             FROM subscriptions WHERE ",
            $condition
        )
    };
}

fn read(row: &Row) -> Result<Subscription> {
    Ok(Subscription {
        id: row.get(0)?,
        holder: row.get(1)?,
        subject_prefix: row.get(2)?,
        url: row.get(3)?,
        secret: row.get(4)?,
        created_at: row.time(5)?,
        live_until: row.optional_time(6)?,
        ended: row.get(7)?,
        is_temporary: row.flag(8)?,
    })
}

impl Store {
    pub async fn add_subscription(&self, new: Subscription) -> Result<()> {
        let lane = new.url.is_some().then(|| {
            sql!("INSERT INTO slow_lanes (lane, paused_until, carrier) VALUES ($1, 0, 'webhook')", &new.id)
        });
        let insert = sql!(
            "INSERT INTO subscriptions (id, holder, subject_prefix, url, secret, created_at, live_until, is_temporary)
             VALUES ($1, $2, $3, $4, $5, $6, $7, $8)",
            new.id,
            new.holder,
            new.subject_prefix,
            new.url,
            new.secret,
            new.created_at,
            new.live_until,
            new.is_temporary,
        );
        self.write_all([insert].into_iter().chain(lane).collect()).await
    }

    pub async fn subscription(&self, id: &str) -> Result<Option<Subscription>> {
        sql!(select_subscriptions!("id = $1"), id).first(self).await?.as_ref().map(read).transpose()
    }

    pub async fn subscriptions_of(&self, holder: &Actor) -> Result<Vec<Subscription>> {
        sql!(select_subscriptions!("holder = $1 ORDER BY id"), holder.key()).read(self, read).await
    }

    /// The ids of the temporary subscriptions that have not been live since `time`.
    pub async fn abandoned_subscriptions(&self, time: Timestamp) -> Result<Vec<String>> {
        let select = "SELECT id FROM subscriptions WHERE is_temporary = 1 AND live_until < $1";
        sql!(select, time).read(self, |row| row.get(0)).await
    }

    pub async fn remove_subscription(&self, id: &str) -> Result<()> {
        let id = id.to_owned();
        self.write(|transaction| {
            Box::pin(async move {
                sql!("DELETE FROM subscriptions WHERE id = $1", &id).run(&mut *transaction).await?;
                for statement in drop_backlog(&id) {
                    statement.run(&mut *transaction).await?;
                }
                transaction.signal(Signal::Changed(id));
                Ok(())
            })
        })
        .await
    }

    /// Stops a subscription's webhooks, keeping the reason for its holder to read.
    pub async fn end_subscription(&self, id: &str, reason: &str) -> Result<()> {
        let end = sql!("UPDATE subscriptions SET ended = $2 WHERE id = $1", id, reason);
        self.write_all([end].into_iter().chain(drop_backlog(id)).collect()).await
    }

    pub async fn keep_live(&self, id: &str, until: Timestamp) -> Result<()> {
        self.write_all(vec![sql!("UPDATE subscriptions SET live_until = $2 WHERE id = $1", id, until)]).await
    }

    /// The number of a subscription's latest notice, or 0.
    pub async fn last_notice_number(&self, id: &str) -> Result<i64> {
        let row = sql!("SELECT last_number FROM subscriptions WHERE id = $1", id).first(self).await?;
        row.map_or(Ok(0), |row| row.get(0))
    }

    pub async fn notices_after(&self, id: &str, number: i64, limit: usize) -> Result<Vec<(i64, Notice)>> {
        let select = "SELECT number, document FROM notices WHERE subscription_id = $1 AND number > $2 ORDER BY number LIMIT $3";
        sql!(select, id, number, limit).read(self, |row| Ok((row.get(0)?, row.json(1)?))).await
    }

    /// Questions whose owner has no live subscription that covers them.
    pub async fn unheard(&self, now: Timestamp, limit: usize) -> Result<super::Batch> {
        let select = concat!(
            "SELECT id, CAST(octet_length(document) AS BIGINT) FROM gates WHERE held_by IS NOT NULL AND NOT EXISTS (
                SELECT 1 FROM subscriptions WHERE holder = held_by AND ",
            live_and_covering!("subject"),
            ")",
            unless_set_aside!(),
            " LIMIT $2"
        );
        self.batch(&sql!(select, now, limit).found(self).await?, limit).await
    }
}

fn drop_backlog(id: &str) -> [super::sql::Sql; 3] {
    [
        sql!("DELETE FROM notices WHERE subscription_id = $1", id),
        sql!("DELETE FROM jobs WHERE lane = $1", id),
        sql!("DELETE FROM slow_lanes WHERE lane = $1", id),
    ]
}
