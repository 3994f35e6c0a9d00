//! Running a statement, on either database.

use std::sync::Arc;
use std::time::Duration;

use futures_util::{FutureExt, TryStreamExt};
use sqlx::{AssertSqlSafe, Either, Executor, PgConnection};

use super::pool::{Borrowed, Pool};
use super::readers::Readers;
pub use super::row::Row;
use super::sqlite::Sqlite;
use super::statement::Answer;
pub use super::statement::{Sql, Value};
use super::{Backend, Error, Result, Store};
use crate::opaque::Opaque;
use crate::seam;

/// Longer than the database's own limits, so that it fires only when the database is gone.
pub const PATIENCE: Duration = Duration::from_secs(35);

/// In one `INSERT`, since a statement takes only so many values.
pub const MOST_ROWS: usize = 500;

/// `sql!("… $1 … $2", a, b)`. Values are always bound, never written into the text.
macro_rules! sql {
    ($text:expr $(, $value:expr)* $(,)?) => {
        $crate::store::sql::Sql::new($text, vec![$($value.into()),*])
    };
}
pub(super) use sql;

/// Where a statement runs: any reader, or the connection of a transaction.
pub enum Target<'a> {
    SqliteReaders(&'a Arc<Readers>),
    /// See [`Store::at_a_glance`].
    SqliteGlance(&'a Readers),
    Sqlite(&'a mut Sqlite),
    PostgresPool(&'a Opaque<Pool>),
    /// `held` are writes that must go first.
    Postgres {
        borrowed: &'a mut Borrowed,
        held: &'a mut Vec<(&'static str, Sql)>,
    },
    PostgresSession(&'a mut PgConnection),
}

impl<'a> From<&'a Store> for Target<'a> {
    fn from(store: &'a Store) -> Self {
        match &store.backend {
            Backend::Sqlite { readers, .. } => Self::SqliteReaders(readers),
            Backend::Postgres { pool, .. } => Self::PostgresPool(pool),
        }
    }
}

impl Store {
    /// For a read of a few rows that an index leads straight to. On SQLite it runs on the caller's thread, since
    /// waking another takes longer than the read does.
    pub(super) fn at_a_glance(&self) -> Target<'_> {
        match self.into() {
            Target::SqliteReaders(readers) => Target::SqliteGlance(readers),
            other => other,
        }
    }
}

impl Sql {
    /// Returns how many rows changed.
    pub async fn run(self, target: impl Into<Target<'_>>) -> Result<u64> {
        Ok(self.answer(target.into()).boxed().await?.changed)
    }

    pub async fn all(self, target: impl Into<Target<'_>>) -> Result<Vec<Row>> {
        Ok(self.answer(target.into()).boxed().await?.rows)
    }

    pub async fn first(self, target: impl Into<Target<'_>>) -> Result<Option<Row>> {
        Ok(self.answer(target.into()).boxed().await?.rows.into_iter().next())
    }

    pub async fn one(self, target: impl Into<Target<'_>>) -> Result<Row> {
        self.first(target).await?.ok_or_else(|| sqlx::Error::RowNotFound.into())
    }

    pub async fn exists(self, target: impl Into<Target<'_>>) -> Result<bool> {
        Ok(self.first(target).await?.is_some())
    }

    /// Makes a value of each row.
    pub async fn read<T>(self, target: impl Into<Target<'_>>, read: fn(&Row) -> Result<T>) -> Result<Vec<T>> {
        self.all(target).await?.iter().map(read).collect()
    }

    async fn answer(self, target: Target<'_>) -> Result<Answer> {
        match target {
            Target::Sqlite(connection) => connection.answer(&self),
            Target::SqliteGlance(readers) => readers.answer_here(&self),
            Target::SqliteReaders(readers) => patiently(readers.answer_aside(self)).await,
            Target::Postgres { borrowed, held } => {
                let answer = async {
                    if let Some((_, last)) = held.pop() {
                        let writes = last.along_with(held.drain(..).map(|(_, write)| write));
                        writes.on_postgres(borrowed.connection()?).await?;
                    }
                    self.on_postgres(borrowed.connection()?).await
                };
                patiently(answer).await
            }
            Target::PostgresSession(connection) => patiently(self.on_postgres(connection)).await,
            Target::PostgresPool(pool) => {
                let pool = pool.clone();
                let answer = async move {
                    let mut borrowed = pool.borrow().await?;
                    let answer = self.on_postgres(borrowed.connection()?).await?;
                    pool.give_back(borrowed);
                    Ok(answer)
                };
                // The database goes on if the caller goes away, so the read keeps its connection until it ends.
                tokio::spawn(patiently(answer)).await.map_err(|_| sqlx::Error::WorkerCrashed)?
            }
        }
    }

    async fn on_postgres(self, connection: &mut PgConnection) -> Result<Answer> {
        let unbound = sqlx::query(AssertSqlSafe(self.text));
        let query = self.values.into_iter().fold(unbound, |query, value| match value {
            Value::Integer(integer) => query.bind(integer),
            Value::Text(text) => query.bind(text),
        });
        let (mut answer, mut parts) = (Answer::default(), connection.fetch_many(query));
        while let Some(part) = parts.try_next().await? {
            match part {
                Either::Left(end) => answer.changed += end.rows_affected(),
                Either::Right(row) => answer.rows.push(Row::Postgres(row)),
            }
        }
        Ok(answer)
    }
}

fn patiently(answer: impl Future<Output = Result<Answer>>) -> impl Future<Output = Result<Answer>> {
    Box::pin(async { seam::read(tokio::time::timeout(PATIENCE, answer)).await.map_err(|_| Error::Silent)? })
}
