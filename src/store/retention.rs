//! Deleting what is older than `retention`, one small batch at a time so that no click waits long
//! behind it.
//!
//! Rejections and spent `once` keys are never deleted, since they hold later gates back. Nor are changes to
//! tokens, TTLs and the configuration, which explain the gates that remain. The log keeps the hash of each event
//! that is deleted, and an event that says so.

use indexmap::IndexMap;
use jiff::Timestamp;

use super::sql::{Row, sql};
use super::transaction::{Transaction, insert_events};
use super::{Log, Result, Store};
use crate::gate::{Event, EventType, GateId, spelling};
use crate::record::{Binding, record_hash};

const BATCH: usize = 200;

/// What a gate takes with it.
const BELONGINGS: [&str; 7] = [
    "DELETE FROM search_backlog WHERE gate_id IN ",
    "DELETE FROM search_places WHERE gate_id IN ",
    "DELETE FROM events WHERE gate_id IN ",
    "DELETE FROM messages WHERE gate_id IN ",
    "DELETE FROM attachments WHERE gate_id IN ",
    "DELETE FROM audience WHERE gate_id IN ",
    "DELETE FROM set_aside WHERE gate_id IN ",
];

pub struct Pruned {
    pub gates: usize,
    /// A batch was full, so more may be waiting.
    pub is_behind: bool,
}

impl Store {
    /// Deletes a batch of each thing that ended before `cutoff`. Rules' limits may count further
    /// back than that, so releases have a cutoff of their own.
    pub async fn prune(&self, cutoff: Timestamp, releases_cutoff: Timestamp) -> Result<Pruned> {
        let gates = self.prune_gates(cutoff).await?;
        let tokens = self.prune_tokens(cutoff).await?;
        let select = "SELECT subscription_id, number FROM notices WHERE at < $1 ORDER BY 1, 2 LIMIT $2";
        let delete = "DELETE FROM notices WHERE subscription_id = $1 AND number <= $2";
        let notices = self.prune_series(select, delete, cutoff).await?;
        let select = "SELECT rule, at FROM releases WHERE at < $1 ORDER BY 1, 2 LIMIT $2";
        let delete = "DELETE FROM releases WHERE rule = $1 AND at <= $2";
        let releases = self.prune_series(select, delete, releases_cutoff).await?;
        Ok(Pruned { gates, is_behind: [gates, tokens, notices, releases].contains(&BATCH) })
    }

    /// A gate goes once it is settled, its last event is old and sealed, and nothing about it is still to be sent, undone
    /// or reviewed.
    /// An unknown outcome, or any doubt that holds a `once` key, stays until someone has found out what happened.
    async fn prune_gates(&self, cutoff: Timestamp) -> Result<usize> {
        // Ids sort by the time of opening, so the search ends where the young gates begin.
        // Only a settled gate has neither `due_at` nor `work_at`.
        let delete = sql!(
            "DELETE FROM gates WHERE id IN (
                 SELECT id FROM gates AS old WHERE id < $1 AND due_at IS NULL AND work_at IS NULL
                   AND state <> 'unknown' AND undo_state IS NULL AND (once_key IS NULL OR state = 'succeeded')
                   AND NOT EXISTS (SELECT 1 FROM events WHERE gate_id = old.id AND (at >= $2 OR leaf IS NULL))
                   AND NOT EXISTS (SELECT 1 FROM jobs WHERE gate_id = old.id)
                   AND NOT EXISTS (SELECT 1 FROM alerts WHERE subject = old.id AND ended_at IS NULL)
                 ORDER BY id LIMIT $3
             ) RETURNING id, once_key, stood_at",
            &GateId::first_at(cutoff),
            cutoff,
            BATCH,
        );
        let now = self.now().await?;
        self.write(move |transaction| {
            Box::pin(async move {
                transaction.lock("retention").await?;
                let deleted = delete.all(&mut *transaction).await?;
                let ids = deleted.iter().map(|row| row.get(0)).collect::<Result<Vec<String>>>()?;
                if ids.is_empty() {
                    return Ok(0);
                }
                Box::pin(record_deletion(transaction, &ids, now)).await?;
                for start in BELONGINGS {
                    let mut delete = sql!(start);
                    delete.rows([ids.iter().map(Into::into)]);
                    delete.run(&mut *transaction).await?;
                }
                for row in &deleted {
                    let Some(key) = row.get::<Option<&str>>(1)? else { continue };
                    let keep = "INSERT INTO spent_keys (once_key, succeeded_at) VALUES ($1, $2)
                                ON CONFLICT (once_key) DO UPDATE SET succeeded_at = excluded.succeeded_at
                                WHERE spent_keys.succeeded_at < excluded.succeeded_at";
                    sql!(keep, key, row.time(2)?).run(&mut *transaction).await?;
                }
                Ok(ids.len())
            })
        })
        .await
    }

    async fn prune_tokens(&self, cutoff: Timestamp) -> Result<usize> {
        let delete = "DELETE FROM tokens WHERE id IN (
                          SELECT id FROM tokens WHERE expires_at < $1 OR revoked_at < $1 LIMIT $2
                      ) RETURNING id";
        let delete = sql!(delete, cutoff, BATCH);
        Ok(self.write(|transaction| Box::pin(delete.all(transaction))).await?.len())
    }

    /// For a table of named, ordered series. `select` may have to scan it, so that runs outside any
    /// transaction; `delete` then cuts each series up to its last old position, by index.
    async fn prune_series(
        &self,
        select: &'static str,
        delete: &'static str,
        cutoff: Timestamp,
    ) -> Result<usize> {
        let read = |row: &Row| Ok((row.get(0)?, row.get(1)?));
        let rows = sql!(select, cutoff, BATCH).all(self).await?;
        let ends = rows.iter().map(read).collect::<Result<std::collections::BTreeMap<String, i64>>>()?;
        if !ends.is_empty() {
            self.write_all(ends.into_iter().map(|(series, end)| sql!(delete, series, end)).collect()).await?;
        }
        Ok(rows.len())
    }
}

/// It names the leaves by hashes of the very events that go, so it can excuse the absence of no other.
async fn record_deletion(transaction: &mut Transaction, gates: &[String], now: Timestamp) -> Result<()> {
    let (mut deleted, mut from) = (IndexMap::<_, Vec<_>>::new(), 0);
    while let leaves = Log::within(transaction).leaves_of(gates, from).await?
        && let Some(last) = leaves.last()
    {
        from = last.number + 1;
        for (gate, text) in
            leaves.iter().filter_map(|leaf| leaf.event.as_ref()?.entry.gate.clone().zip(leaf.text()))
        {
            deleted.entry(gate).or_default().push(record_hash(text.as_bytes()).to_string());
        }
    }
    let note = format!("{}, past retention.", spelling::count(gates.len(), "gate"));
    let event = Event::by_system(EventType::Deleted, now).noting(note);
    let mut insert = insert_events([transaction.event_row(None, &event, Binding::deleting(deleted))?]);
    insert.push(" RETURNING id");
    let id = insert.one(&mut *transaction).await?.get::<i64>(0)?;
    let mut mark = sql!(
        "UPDATE leaves SET deleted_by = $1, gate_id = NULL WHERE number IN (SELECT leaf FROM events WHERE gate_id IN ",
        id
    );
    mark.rows([gates.iter().map(Into::into)]).push(")");
    mark.run(transaction).await.map(drop)
}
