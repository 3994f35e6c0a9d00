//! Reading the record's log: its checkpoint, its leaves with their events, and the events that await a seal.

use std::collections::HashSet;
use std::ops::Range;

use jiff::Timestamp;

use super::sql::{Row, Sql, Target, sql};
use super::transaction::Transaction;
use super::{BATCH_BYTES, Result, Store};
use crate::gate::GateId;
use crate::record::{Checkpoint, Entry, Hash, Nodes, Roots, Source, parse_hashes};

const PAGE: usize = 1000;

/// An event may be megabytes. A large one is fetched by itself, so that no page of rows is.
macro_rules! event_columns {
    () => {
        "events.id, events.gate_id, CASE WHEN octet_length(events.document) <= 8192 THEN events.document END,
         binding, veil, mac, events.at, type"
    };
}

macro_rules! leaves_where {
    ($condition:literal) => {
        concat!(
            "SELECT ",
            event_columns!(),
            ", number, leaves.gate_id, source, hashes, deleted_by, (SELECT id FROM gates WHERE id = events.gate_id), leaves.at
             FROM leaves LEFT JOIN events ON events.id = event_id AND leaf = number WHERE ",
            $condition
        )
    };
}

/// An event's row.
pub struct Written {
    pub id: i64,
    pub entry: Entry,
    /// These two are copies from the document, in the form of their columns.
    pub at: i64,
    pub r#type: String,
}

pub struct Leaf {
    pub number: u64,
    /// It outlives the event, to name what is missing.
    pub gate: Option<GateId>,
    pub source: Option<Source>,
    /// Its own, and then those of the subtrees that it completes.
    pub hashes: Vec<Hash>,
    /// The id of retention's event.
    pub deleted_by: Option<i64>,
    pub event: Option<Written>,
    pub is_gate_stored: bool,
    /// Of any event up to it, in milliseconds.
    pub latest_time: i64,
}

impl Leaf {
    /// `None` once the event has gone.
    pub fn text(&self) -> Option<String> {
        Some(self.event.as_ref()?.entry.leaf(self.number, self.source))
    }
}

/// Each method that gives a list gives one page of it, which is empty only at the end.
pub struct Log<'a>(Within<'a>);

enum Within<'a> {
    Store(&'a Store),
    Transaction(&'a mut Transaction),
}

impl Store {
    pub fn log(&self) -> Log<'_> {
        Log(Within::Store(self))
    }
}

impl<'a> Log<'a> {
    pub(super) fn within(transaction: &'a mut Transaction) -> Self {
        Self(Within::Transaction(transaction))
    }

    fn target(&mut self) -> Target<'_> {
        match &mut self.0 {
            Within::Store(store) => (*store).into(),
            Within::Transaction(transaction) => (&mut **transaction).into(),
        }
    }

    /// The latest, unless there is none or it cannot be read.
    pub async fn checkpoint(&mut self) -> Result<Option<Checkpoint>> {
        Ok(self.checkpoint_text().await?.as_deref().and_then(Checkpoint::find_in))
    }

    pub async fn checkpoint_text(&mut self) -> Result<Option<String>> {
        sql!("SELECT note FROM checkpoint").first(self.target()).await?.map(|row| row.get(0)).transpose()
    }

    /// In the order of their ids.
    pub async fn unsealed(&mut self, after: i64) -> Result<Vec<Written>> {
        let select = concat!(
            "SELECT ",
            event_columns!(),
            " FROM events WHERE leaf IS NULL AND id > $1 ORDER BY id LIMIT $2"
        );
        let events = self.page(sql!(select, after, PAGE), |_, event| Ok(event)).await?;
        Ok(events.into_iter().flatten().collect())
    }

    /// The id of the newest event that waits.
    pub async fn last_unsealed(&mut self) -> Result<Option<i64>> {
        sql!("SELECT max(id) FROM events WHERE leaf IS NULL").one(self.target()).await?.get(0)
    }

    pub async fn leaves(&mut self, numbers: Range<u64>) -> Result<Vec<Leaf>> {
        let select = leaves_where!("number >= $1 AND number < $2 ORDER BY number LIMIT $3");
        self.page(sql!(select, numbers.start, numbers.end, PAGE), leaf).await
    }

    pub(super) async fn leaves_of(&mut self, gates: &[String], from: u64) -> Result<Vec<Leaf>> {
        let mut select =
            sql!(leaves_where!("number IN (SELECT leaf FROM events WHERE leaf >= $1 AND gate_id IN "), from);
        select.rows([gates.iter().map(Into::into)]).push(") ORDER BY number LIMIT ").bind(PAGE);
        self.page(select, leaf).await
    }

    /// An admin event's binding, and its leaf's number once it has one.
    pub async fn deletion(&mut self, id: i64) -> Result<Option<(Option<String>, Option<u64>)>> {
        let select = sql!("SELECT binding, leaf FROM events WHERE id = $1 AND gate_id IS NULL", id);
        let read = |row: Row| Ok((row.get(0)?, row.get::<Option<i64>>(1)?.map(i64::unsigned_abs)));
        select.first(self.target()).await?.map(read).transpose()
    }

    /// The source of this leaf, and the latest time of any event up to it.
    pub async fn standing_at(&mut self, number: u64) -> Result<Option<(Option<Source>, i64)>> {
        let select = sql!("SELECT source, at FROM leaves WHERE number = $1", number);
        select.first(self.target()).await?.map(|row| Ok((source(&row, 0)?, row.get(1)?))).transpose()
    }

    /// The number of the first leaf whose event is from this time or later, or else `size`.
    pub async fn first_from(&mut self, time: Timestamp, size: u64) -> Result<u64> {
        let mut within = 0..size;
        while !within.is_empty() {
            let middle = within.start.midpoint(within.end);
            match self.standing_at(middle).await?.is_some_and(|(_, at)| at < time.as_millisecond()) {
                true => within.start = middle + 1,
                false => within.end = middle,
            }
        }
        Ok(within.start)
    }

    /// The log's root at each size that these events were written after, where it has that many leaves.
    pub async fn roots_before(&mut self, events: &[Written]) -> Result<Roots> {
        let sizes: HashSet<_> =
            events.iter().filter_map(|event| Some(event.entry.predecessors()?.0)).collect();
        let mut roots = Roots::new();
        for size in sizes {
            roots.extend(self.with_nodes(|nodes| nodes.root(size)).await?.map(|root| (size, root)));
        }
        Ok(roots)
    }

    /// Gives `work` the nodes that it reads, as far as they are stored.
    pub async fn with_nodes<T>(&mut self, work: impl Fn(&Nodes) -> T) -> Result<T> {
        let (needed, mut nodes) = (Nodes::needed_by(&work), Nodes::default());
        if !needed.is_empty() {
            let mut select = sql!("SELECT number, hashes FROM leaves WHERE number IN ");
            select.rows([needed.iter().map(|node| node.leaf.into())]);
            for row in select.all(self.target()).await? {
                let (number, hashes) = (row.get::<i64>(0)?.unsigned_abs(), parse_hashes(row.get(1)?));
                for node in needed.iter().filter(|node| node.leaf == number) {
                    hashes
                        .get(usize::from(node.level))
                        .into_iter()
                        .for_each(|hash| nodes.insert(*node, *hash));
                }
            }
        }
        Ok(work(&nodes))
    }

    /// As many of the rows as make one batch.
    async fn page<T>(&mut self, select: Sql, read: fn(&Row, Option<Written>) -> Result<T>) -> Result<Vec<T>> {
        let (mut page, mut bytes) = (Vec::new(), 0);
        for row in select.all(self.target()).await? {
            let event = self.event_in(&row).await?;
            bytes += event.as_ref().map_or(0, |event| event.entry.document.len());
            page.push(read(&row, event)?);
            if bytes > BATCH_BYTES {
                break;
            }
        }
        Ok(page)
    }

    async fn event_in(&mut self, row: &Row) -> Result<Option<Written>> {
        let Some(id) = row.get::<Option<i64>>(0)? else { return Ok(None) };
        let document = match row.get(2)? {
            Some(document) => document,
            None => Box::pin(sql!("SELECT document FROM events WHERE id = $1", id).one(self.target()))
                .await?
                .get(0)?,
        };
        let gate = row.get::<Option<String>>(1)?.map(GateId);
        let entry = Entry { gate, document, binding: row.get(3)?, veil: row.get(4)?, mac: row.get(5)? };
        Ok(Some(Written { id, entry, at: row.get(6)?, r#type: row.get(7)? }))
    }
}

fn leaf(row: &Row, event: Option<Written>) -> Result<Leaf> {
    Ok(Leaf {
        number: row.get::<i64>(8)?.unsigned_abs(),
        gate: row.get::<Option<String>>(9)?.map(GateId),
        source: source(row, 10)?,
        hashes: parse_hashes(row.get(11)?),
        deleted_by: row.get(12)?,
        event,
        is_gate_stored: row.get::<Option<&str>>(13)?.is_some(),
        latest_time: row.get(14)?,
    })
}

fn source(row: &Row, column: usize) -> Result<Option<Source>> {
    Ok(row.get::<Option<&str>>(column)?.map(|name| name.parse().unwrap_or(Source::Unknown)))
}
