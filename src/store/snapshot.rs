//! The whole database as it is at one moment, for checking while servers go on writing. It changes nothing.

use super::columns::deciders_of;
use super::sql::sql;
use super::transaction::{Connection, Transaction};
use super::{Backend, Found, Log, Result, Store, fitting, gates};
use crate::gate::{Event, EventType, Gate, GateId};

const PAGE: usize = 200;

/// On SQLite it reads on the caller's thread, so it is for a command and not for a server.
pub struct Snapshot(Transaction);

/// A gate's row, and its events in order.
pub struct Audited {
    pub id: GateId,
    /// `None` if it cannot be read.
    pub gate: Option<Gate>,
    /// Whether the columns that lists go by say what the document does.
    pub is_filed_rightly: bool,
    pub events: Vec<Link>,
}

pub struct Link {
    pub binding: Option<String>,
    /// It names a leaf that is not its own, or is out of the log's order.
    pub is_stray: bool,
}

impl Store {
    pub async fn snapshot(&self) -> Result<Snapshot> {
        let connection = match &self.backend {
            Backend::Sqlite { readers, .. } => {
                let mut connection = readers.connect()?;
                connection.answer(&sql!("PRAGMA cache_size = -16384"))?;
                connection.answer(&sql!("BEGIN"))?;
                Connection::Sqlite(connection)
            }
            Backend::Postgres { pool, .. } => {
                let begin = "BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY; SET LOCAL idle_in_transaction_session_timeout = 0";
                let mut borrowed = pool.borrow().await?;
                sqlx::raw_sql(begin).execute(borrowed.connection()?).await?;
                Connection::Postgres(borrowed)
            }
        };
        Ok(Snapshot(Transaction::on(connection, self.shared.clone())))
    }
}

impl Snapshot {
    pub fn log(&mut self) -> Log<'_> {
        Log::within(&mut self.0)
    }

    pub async fn count_gates(&mut self) -> Result<u64> {
        Ok(sql!("SELECT count(*) FROM gates").one(&mut self.0).await?.get::<i64>(0)?.unsigned_abs())
    }

    /// The next batch, in the order of their ids.
    pub async fn gates_after(&mut self, after: &str) -> Result<Vec<Audited>> {
        let select =
            "SELECT id, CAST(octet_length(document) AS BIGINT) FROM gates WHERE id > $1 ORDER BY id LIMIT $2";
        let rows = sql!(select, after, PAGE).all(&mut self.0).await?;
        let found = rows.iter().map(Found::of).collect::<Result<Vec<_>>>()?;
        let Some(last) = fitting(&found).last() else { return Ok(Vec::new()) };

        let select = "SELECT id, document, state, kind, requester, decided_by, opened_at, subject, verdict, decided_at, decider_type
                      FROM gates WHERE id > $1 AND id <= $2 ORDER BY id";
        let mut gates = Vec::new();
        for row in sql!(select, after, &last.id).all(&mut self.0).await? {
            let (id, gate) = (GateId(row.get(0)?), row.document::<Gate>(1).ok());
            let filed = (&id, row.get(2)?, row.get(3)?, row.get(4)?, row.get(5)?, row.get(6)?);
            let details = (row.get(7)?, row.get(8)?, row.get(9)?, row.get(10)?);
            let is_filed_rightly = gate.as_ref().is_some_and(|it| {
                let decision = it.state.decision();
                let (verdict, decided_at) =
                    decision.map(|it| (it.verdict.to_string(), it.at.as_millisecond())).unzip();
                let decider_type = decision.and_then(|it| Some(it.by.first()?.r#type.to_string()));
                let subject = it.subject.as_ref().map(|subject| subject.replace('\0', "\u{fffd}"));
                let (state, opened_at) = (it.status().to_string(), it.opened_at.as_millisecond());
                filed == (&it.id, state, it.kind.as_str(), it.requester.key(), deciders_of(it), opened_at)
                    && details == (subject, verdict, decided_at, decider_type)
            });
            gates.push(Audited { id, gate, is_filed_rightly, events: Vec::new() });
        }

        let select = "SELECT events.gate_id, binding, leaf, (SELECT number FROM leaves WHERE number = leaf AND event_id = events.id)
                      FROM events WHERE gate_id > $1 AND gate_id <= $2 ORDER BY gate_id, id";
        let mut previous = (0, 0);
        for row in sql!(select, after, &last.id).all(&mut self.0).await? {
            let (id, leaf) = (row.get::<&str>(0)?, row.get::<Option<i64>>(2)?);
            if let Ok(place) = gates.binary_search_by(|gate| gate.id.as_str().cmp(id)) {
                let position = (place, leaf.unwrap_or(i64::MAX));
                let is_stray = std::mem::replace(&mut previous, position) > position || leaf != row.get(3)?;
                gates[place].events.push(Link { binding: row.get(1)?, is_stray });
            }
        }
        Ok(gates)
    }

    pub async fn attachment(&mut self, gate: &GateId, name: &str) -> Result<Option<String>> {
        gates::attachment((&mut self.0).into(), gate, name).await
    }

    pub async fn configuration(&mut self, digest: &str) -> Result<Option<String>> {
        let select = sql!("SELECT text FROM configurations WHERE digest = $1", digest);
        select.first(&mut self.0).await?.map(|row| row.get(0)).transpose()
    }

    /// Whether an admin event is a copy of another, or names a leaf that is not its own.
    pub async fn has_a_stray_admin_event(&mut self) -> Result<bool> {
        let select = "SELECT 1 FROM events WHERE gate_id IS NULL AND leaf IS NOT NULL
                        AND NOT EXISTS (SELECT 1 FROM leaves WHERE number = leaf AND event_id = events.id)
                      UNION ALL SELECT 1 FROM events WHERE gate_id IS NULL AND mac IS NOT NULL GROUP BY mac HAVING count(*) > 1
                      LIMIT 1";
        sql!(select).exists(&mut self.0).await
    }

    /// The latest admin event of this type whose leaf comes before `end`, with that leaf's number.
    pub async fn last_sealed(&mut self, r#type: EventType, end: u64) -> Result<Option<(u64, Event)>> {
        let select = "SELECT leaf, document FROM events WHERE gate_id IS NULL AND type = $1 AND leaf < $2 ORDER BY leaf DESC LIMIT 1";
        let row = sql!(select, r#type.to_string(), end).first(&mut self.0).await?;
        Ok(row.and_then(|row| Some((row.get::<i64>(0).ok()?.unsigned_abs(), row.document(1).ok()?))))
    }
}
