//! Adding to the record's log, and sending its checkpoint out.

use std::collections::HashSet;

use jiff::Timestamp;

use super::sql::{Sql, sql};
use super::{Found, Recipient, Result, Store, Task, outbox};
use crate::gate::GateId;
use crate::record::{Checkpoint, Hash, Source, write_hashes};

pub struct NewLeaf {
    pub number: u64,
    pub event: i64,
    pub gate: Option<GateId>,
    pub source: Option<Source>,
    /// In milliseconds.
    pub latest_time: i64,
    pub hashes: Vec<Hash>,
}

/// What an event from before the log is given as it is sealed.
#[derive(serde::Serialize)]
pub struct Inheritance(pub i64, pub Option<String>, pub Option<String>);

impl Store {
    /// Returns false, having changed nothing, if `before` is no longer the latest checkpoint's text.
    pub async fn append(
        &self,
        before: Option<String>,
        leaves: &[NewLeaf],
        inherited: &[Inheritance],
        after: &Checkpoint,
    ) -> Result<bool> {
        let swap = match before {
            Some(before) => {
                sql!("UPDATE checkpoint SET note = $1 WHERE note = $2", after.to_string(), before)
            }
            None => {
                sql!("INSERT INTO checkpoint VALUES (1, $1, 0) ON CONFLICT DO NOTHING", after.to_string())
            }
        };
        let statements = self.statements_for(leaves, inherited)?;
        self.write(|transaction| {
            Box::pin(async {
                if swap.run(&mut *transaction).await? == 0 {
                    return Ok(false);
                }
                for statement in statements {
                    statement.run(&mut *transaction).await?;
                }
                Ok(true)
            })
        })
        .await
    }

    fn statements_for(&self, leaves: &[NewLeaf], inherited: &[Inheritance]) -> Result<Vec<Sql>> {
        let Some(first) = leaves.first() else { return Ok(Vec::new()) };
        let rows = leaves
            .iter()
            .map(|it| (it.number, it.event, &it.gate, it.source, it.latest_time, write_hashes(&it.hashes)));
        let mut insert = sql!(
            "INSERT INTO leaves (number, event_id, gate_id, source, at, hashes)
             SELECT CAST(value ->> 0 AS BIGINT), CAST(value ->> 1 AS BIGINT), value ->> 2, value ->> 3,
                    CAST(value ->> 4 AS BIGINT), value ->> 5 FROM "
        );
        insert.json_rows(&rows.collect::<Vec<_>>(), self.is_postgres())?;
        // The bound on ids keeps PostgreSQL from reading every event, as it would by a plan made when they were few.
        let number = "UPDATE events SET leaf = number FROM leaves
                      WHERE number >= $1 AND events.id = event_id AND events.id BETWEEN $2 AND $3";
        let events = || leaves.iter().map(|leaf| leaf.event);
        let (least, most) = (events().fold(first.event, i64::min), events().fold(first.event, i64::max));
        let mut statements = vec![insert, sql!(number, first.number, least, most)];
        if !inherited.is_empty() {
            let mut bind = sql!("UPDATE events SET binding = value ->> 1, veil = value ->> 2 FROM ");
            bind.json_rows(&inherited, self.is_postgres())?
                .push(" WHERE events.id = CAST(value ->> 0 AS BIGINT)");
            statements.push(bind);
        }
        Ok(statements)
    }

    pub async fn find_each(&self, gates: &[&GateId]) -> Result<Vec<Found>> {
        let mut select = sql!("SELECT id, CAST(octet_length(document) AS BIGINT) FROM gates WHERE id IN ");
        select.rows([gates.iter().map(|id| (*id).into())]);
        select.found(self).await
    }

    /// The id of the last event from before the log, for each of these gates that has not changed since then.
    pub async fn last_inherited_events(&self, gates: &[Found]) -> Result<HashSet<i64>> {
        let mut select = sql!("SELECT max(CASE WHEN mac IS NULL THEN id END) FROM events WHERE gate_id IN ");
        select.rows([gates.iter().map(|gate| (&gate.id).into())]);
        select.push(r#" GROUP BY gate_id HAVING count(CASE WHEN binding LIKE '%"before":%' THEN 1 END) = 0"#);
        Ok(select.read(self, |row| row.get::<Option<i64>>(0)).await?.into_iter().flatten().collect())
    }

    /// Queues the checkpoint for each recipient, unless any node has done so after `since`.
    pub async fn send_checkpoint(&self, to: Vec<Recipient>, since: Timestamp, now: Timestamp) -> Result<()> {
        if !sql!("SELECT 1 FROM checkpoint WHERE sent_at <= $1", since).exists(self).await? {
            return Ok(());
        }
        let take = sql!("UPDATE checkpoint SET sent_at = $1 WHERE sent_at <= $2", now, since);
        let tasks = to.into_iter().map(Task::Checkpoint).collect();
        self.write(move |transaction| {
            Box::pin(async move {
                match take.run(&mut *transaction).await? {
                    0 => Ok(()),
                    _ => outbox::add_now(transaction, &"checkpoint".into(), tasks, now).await,
                }
            })
        })
        .await
    }
}
