//! The search index: FTS5 on SQLite, and a GIN index on PostgreSQL.
//!
//! A gate's terms are its words, and tags for its state and for whose it is. So the index alone narrows a
//! search to what the reader may see, however many other gates match. Each term is a short hash, which both
//! databases take whole and which no query can break out of. The service has the last word on each gate.
//!
//! A trigger notes each gate that changes. The notes are worked off in batches, so no click pays for indexing.

use std::collections::{HashMap, HashSet};
use std::ops::Range;

use jiff::Timestamp;

use super::set_aside::unless_set_aside;
use super::sql::{Row, Sql, Value, sql};
use super::transaction::Transaction;
use super::{Filter, Found, Result, Scope, Stage, Store, fitting};
use crate::gate::{Gate, GateId, Status, sha256_hex};

/// Few enough that a click's commit does not wait long behind them.
const BATCH: usize = 100;

const TIE_BITS: u32 = 20;

/// How many of the latest gates PostgreSQL reads in order, before it turns to the index.
const RECENT: usize = 20_000;

/// Where a gate is in the history. Later is greater.
pub type Place = i64;

#[derive(Clone, Debug)]
pub struct Search {
    pub words: HashSet<String>,
    /// Of [`Gate::dated`].
    pub during: Range<Timestamp>,
    pub before: Option<Place>,
}

struct Entry {
    gate: GateId,
    version: i64,
    dated: Timestamp,
    terms: String,
}

fn term(sort: &str, text: &str) -> String {
    let mut hash = sha256_hex(format!("{sort}\0{text}"));
    hash.truncate(12);
    hash
}

fn terms_of(gate: &Gate) -> String {
    let mut scopes = vec![Scope::OpenedBy(gate.requester.clone()), Scope::Kind(gate.kind.clone())];
    scopes.extend(gate.state.waiting().map(|_| Scope::PendingOf(gate.kind.clone())));
    scopes.extend(Scope::naming(gate));
    scopes.extend(Scope::deciding(gate));
    let stages = [Stage::Stored(gate.status())].into_iter().chain(gate.owed_undo().map(|_| Stage::Owing));
    let words = gate.words(&[]).into_iter().map(|word| term("word", &word));
    let tags = scopes.iter().filter_map(scope_term).chain(stages.filter_map(stage_term));
    tags.chain(words).collect::<Vec<_>>().join(" ")
}

/// `None` if every gate has it.
fn scope_term(scope: &Scope) -> Option<String> {
    match scope {
        Scope::All => None,
        Scope::OpenedBy(actor) => Some(term("requester", &actor.key())),
        Scope::Kind(kind) => Some(term("kind", kind)),
        Scope::PendingOf(kind) => Some(term("pending", kind)),
        Scope::DecidedBy(name) => Some(term("decider", name)),
        Scope::Naming(_) | Scope::PutTo(_) => scope.name().map(|name| term("audience", &name)),
    }
}

fn stage_term(stage: Stage) -> Option<String> {
    match stage {
        Stage::Any | Stage::DueBy(_) => None,
        Stage::Stored(status) => Some(term("state", Status::label(status))),
        Stage::Owing => Some(term("undo", "owed")),
    }
}

fn first_place(at: Timestamp) -> Place {
    at.as_millisecond().saturating_mul(1 << TIE_BITS)
}

impl Store {
    /// Indexes one batch of the gates that have changed, newest first. Returns whether more may be waiting.
    pub async fn index_some(&self) -> Result<bool> {
        let select = concat!(
            "SELECT id, CAST(octet_length(document) AS BIGINT), backlog.version
             FROM search_backlog AS backlog CROSS JOIN gates WHERE id = gate_id",
            unless_set_aside!(),
            " ORDER BY gate_id DESC LIMIT $1"
        );
        let read = |row: &Row| Ok((Found::of(row)?, row.get::<i64>(2)?));
        let (found, versions): (Vec<_>, Vec<_>) =
            sql!(select, BATCH).read(self, read).await?.into_iter().unzip();
        let versions: HashMap<_, _> = found.iter().map(|one| &one.id).zip(versions).collect();
        let batch = fitting(&found);
        let entry = |gate: &Gate| {
            let version = *versions.get(&gate.id)?;
            Some(Entry { gate: gate.id.clone(), version, dated: gate.dated(), terms: terms_of(gate) })
        };
        let entries: Vec<_> = self.load(batch).await?.iter().rev().filter_map(|gate| entry(gate)).collect();
        if !entries.is_empty() {
            self.write(|transaction| Box::pin(write_entries(transaction, entries))).await?;
        }
        Ok(batch.len() < found.len() || found.len() == BATCH)
    }

    /// Candidates from any of the scopes and stages, the latest first.
    pub async fn search(
        &self,
        (scopes, stages): (&[Scope], &[Stage]),
        filter: &Filter,
        search: &Search,
        limit: usize,
    ) -> Result<Vec<(Found, Place)>> {
        let requesters = filter.requesters.iter().cloned().map(Scope::OpenedBy);
        let choices: [Option<Vec<_>>; 5] = [
            scopes.iter().map(scope_term).collect(),
            stages.iter().copied().map(stage_term).collect(),
            requesters.map(|scope| scope_term(&scope)).collect(),
            filter.kind.iter().map(|kind| scope_term(&Scope::Kind(kind.clone()))).collect(),
            filter.decided_by.iter().map(|name| scope_term(&Scope::DecidedBy(name.clone()))).collect(),
        ];
        let (and, or) = if self.is_postgres() { (" & ", " | ") } else { (" AND ", " OR ") };
        let choices = choices.into_iter().flatten().filter(|terms| !terms.is_empty());
        let choices = choices.map(|terms| format!("({})", terms.join(or)));
        let query =
            search.words.iter().map(|word| term("word", word)).chain(choices).collect::<Vec<_>>().join(and);

        let places = first_place(search.during.start)
            ..first_place(search.during.end).min(search.before.unwrap_or(Place::MAX));
        let read = |row: &Row| Ok((Found::of(row)?, row.get(2)?));
        let run = async |way| select(way, &query, &places, filter, limit).read(self, read).await;
        let _turn = self.listings.acquire().await;
        match (query.is_empty(), self.is_postgres()) {
            (true, _) => run(Way::InOrder).await,
            (false, false) => run(Way::Fts5).await,
            (false, true) => match run(Way::Recent).await? {
                found if found.len() == limit => Ok(found),
                _ => run(Way::Gin).await,
            },
        }
    }
}

/// A GIN index has no order, so it is slow for a word that most gates have, and reading in order is slow for
/// one that none has. PostgreSQL's planner cannot tell the two apart.
#[derive(Clone, Copy)]
enum Way {
    InOrder,
    Fts5,
    Recent,
    Gin,
}

fn select(way: Way, query: &str, places: &Range<Place>, filter: &Filter, limit: usize) -> Sql {
    let mut select = filter.select_found();
    let within = |select: &mut Sql, place| {
        select
            .push(place)
            .push(" >= ")
            .bind(places.start)
            .push(" AND ")
            .push(place)
            .push(" < ")
            .bind(places.end);
    };
    select.push(", place FROM ");
    let order = match way {
        Way::InOrder => {
            within(select.push("search_places CROSS JOIN gates WHERE "), "place");
            "place"
        }
        Way::Fts5 => {
            select
                .push("search_terms CROSS JOIN search_places CROSS JOIN gates WHERE search_terms MATCH ")
                .bind(query);
            within(select.push(" AND place = search_terms.rowid AND "), "search_terms.rowid");
            "search_terms.rowid"
        }
        Way::Recent => {
            within(select.push("(SELECT * FROM search_places WHERE "), "place");
            select.push(" ORDER BY place DESC LIMIT ").bind(RECENT).push(") AS recent CROSS JOIN gates");
            select.push(" WHERE terms @@ CAST(").bind(query).push(" AS tsquery)");
            "place"
        }
        Way::Gin => {
            select.push("(SELECT place, gate_id FROM search_places WHERE terms @@ CAST(").bind(query);
            within(select.push(" AS tsquery) AND "), "place + 0");
            select.push(" ORDER BY place + 0 DESC OFFSET 0) AS matches CROSS JOIN gates WHERE TRUE");
            "place + 0"
        }
    };
    filter.push_tests(select.push(" AND id = gate_id"));
    filter.ids().push_tests(&mut select, "id");
    select.push(" ORDER BY ").push(order).push(" DESC LIMIT ").bind(limit);
    select
}

/// An entry is dropped if its gate has changed again since it was read, or has been deleted.
async fn write_entries(transaction: &mut Transaction, mut entries: Vec<Entry>) -> Result<()> {
    transaction.lock("retention").await?;
    let mut take = sql!("DELETE FROM search_backlog WHERE gate_id IN ");
    take.rows([entries.iter().map(|entry| (&entry.gate).into())]).push(" AND (gate_id, version) IN (VALUES ");
    take.rows(entries.iter().map(|entry| [(&entry.gate).into(), entry.version.into()]))
        .push(") RETURNING gate_id");
    let taken = take.all(&mut *transaction).await?;
    let taken = taken.iter().map(|row| row.get(0)).collect::<Result<HashSet<&str>>>()?;
    entries.retain(|entry| taken.contains(entry.gate.as_str()));
    if entries.is_empty() {
        return Ok(());
    }
    let mut forget = sql!("DELETE FROM search_places WHERE gate_id IN ");
    forget.rows([entries.iter().map(|entry| (&entry.gate).into())]);
    forget.run(&mut *transaction).await?;

    // FTS5 writes a segment each time that a row comes out of order.
    entries.sort_by_key(|entry| entry.dated);
    let places = free_places(transaction, &entries).await?;
    let rows = || places.iter().zip(&entries);
    if transaction.is_postgres() {
        let mut insert = sql!(
            "INSERT INTO search_places SELECT column1, column2, CAST(column3 AS tsvector) FROM (VALUES "
        );
        insert.rows(
            rows().map(|(place, entry)| [(*place).into(), (&entry.gate).into(), (&entry.terms).into()]),
        );
        insert.push(") AS fresh");
        return insert.run(transaction).await.map(drop);
    }
    let mut insert = sql!("INSERT INTO search_places (place, gate_id) VALUES ");
    insert.rows(rows().map(|(place, entry)| [(*place).into(), (&entry.gate).into()]));
    insert.run(&mut *transaction).await?;
    let mut insert = sql!("INSERT INTO search_terms (rowid, terms) VALUES ");
    insert.rows(rows().map(|(place, entry)| [(*place).into(), (&entry.terms).into()]));
    insert.run(transaction).await.map(drop)
}

/// For each entry, the next place in its millisecond.
async fn free_places(transaction: &mut Transaction, entries: &[Entry]) -> Result<Vec<Place>> {
    let starts = || entries.iter().map(|entry| first_place(entry.dated));
    let mut select = sql!(
        "SELECT column1, coalesce((SELECT max(place) + 1 FROM search_places WHERE place BETWEEN column1 AND column1 + $1), column1)
         FROM (VALUES ",
        (1_i64 << TIE_BITS) - 1
    );
    select.rows(starts().map(|start| [Value::from(start)])).push(") AS starts");
    let rows = select.all(transaction).await?;
    let mut next =
        rows.iter().map(|row| Ok((row.get(0)?, row.get(1)?))).collect::<Result<HashMap<Place, Place>>>()?;
    Ok(starts()
        .map(|start| {
            let place = next.entry(start).or_insert(start);
            std::mem::replace(place, *place + 1)
        })
        .collect())
}
