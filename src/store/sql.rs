//! A statement and its values, ready to run on either database.
//!
//! SQLite plans a statement afresh at every run if a bare parameter is its `LIMIT` or a `LIKE`
//! pattern. So statements that run for every gate say `LIMIT $1 + 0`, and match only literals.

use std::borrow::Cow;
use std::fmt::Write;
use std::time::Duration;

use jiff::Timestamp;
use serde::Serialize;
use serde::de::DeserializeOwned;
use sqlx::postgres::PgRow;
use sqlx::sqlite::SqliteRow;
use sqlx::{AssertSqlSafe, PgConnection, PgPool, Row as _, SqliteConnection};

use super::document::{self, Stored};
use super::readers::Readers;
use super::{Backend, Error, Result, Store};
use crate::gate::GateId;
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

pub struct Sql {
    text: Cow<'static, str>,
    values: Vec<Value>,
}

#[derive(Clone, Debug)]
pub enum Value {
    Integer(Option<i64>),
    Text(Option<String>),
}

/// Where a statement runs: any reader, or the connection of a transaction.
pub enum Target<'a> {
    SqliteReaders(&'a Readers),
    PostgresPool(&'a PgPool),
    Sqlite(&'a mut SqliteConnection),
    Postgres(&'a mut PgConnection),
}

impl<'a> From<&'a Store> for Target<'a> {
    fn from(store: &'a Store) -> Self {
        match &store.backend {
            Backend::Sqlite { readers, .. } => Self::SqliteReaders(readers),
            Backend::Postgres(pool) => Self::PostgresPool(pool),
        }
    }
}

/// Evaluates `$body` with the bound query and its executor, whichever database they are for.
macro_rules! on_target {
    ($sql:ident, $target:ident, |$query:ident, $executor:ident| $body:expr) => {{
        macro_rules! on {
            ($connection:expr) => {{
                let (unbound, $executor) = (sqlx::query(AssertSqlSafe($sql.text)), $connection);
                let $query = $sql.values.into_iter().fold(unbound, |query, value| match value {
                    Value::Integer(integer) => query.bind(integer),
                    Value::Text(text) => query.bind(text),
                });
                $body
            }};
        }
        let run = async {
            Ok(match $target {
                Target::SqliteReaders(readers) => {
                    let mut reader = readers.borrow().await?;
                    let result = on!(&mut reader.connection);
                    reader.give_back();
                    result
                }
                Target::PostgresPool(pool) => on!(pool),
                Target::Sqlite(connection) => on!(connection),
                Target::Postgres(connection) => on!(connection),
            })
        };
        seam::read(tokio::time::timeout(PATIENCE, Box::pin(run))).await.map_err(|_| Error::Silent)?
    }};
}

impl Sql {
    pub fn new(text: &'static str, values: Vec<Value>) -> Self {
        Self { text: text.into(), values }
    }

    pub fn push(&mut self, text: &'static str) -> &mut Self {
        self.text.to_mut().push_str(text);
        self
    }

    /// Appends a placeholder for `value`.
    pub fn bind(&mut self, value: impl Into<Value>) -> &mut Self {
        self.values.push(value.into());
        // Writing to a string cannot fail.
        let _ = write!(self.text.to_mut(), "${}", self.values.len());
        self
    }

    /// Appends `(a, b), (c, d)`.
    pub fn rows<R: IntoIterator<Item = Value>>(&mut self, rows: impl IntoIterator<Item = R>) -> &mut Self {
        for (index, row) in rows.into_iter().enumerate() {
            self.push(if index == 0 { "(" } else { ", (" });
            for (index, value) in row.into_iter().enumerate() {
                self.push(if index == 0 { "" } else { ", " }).bind(value);
            }
            self.push(")");
        }
        self
    }

    /// Appends a table whose column `value` is a JSON list for each row. One value binds far sooner than thousands.
    pub fn json_rows(&mut self, rows: &impl Serialize, is_postgres: bool) -> Result<&mut Self> {
        let (start, end) = match is_postgres {
            true => ("json_array_elements(CAST(", " AS json)) AS given(value)"),
            false => ("json_each(", ") AS given"),
        };
        Ok(self.push(start).bind(serde_json::to_string(rows)?).push(end))
    }

    /// Returns how many rows changed.
    pub async fn run(self, target: impl Into<Target<'_>>) -> Result<u64> {
        self.run_on(target.into()).await
    }

    pub async fn all(self, target: impl Into<Target<'_>>) -> Result<Vec<Row>> {
        self.all_on(target.into()).await
    }

    pub async fn first(self, target: impl Into<Target<'_>>) -> Result<Option<Row>> {
        Ok(self.all_on(target.into()).await?.into_iter().next())
    }

    pub async fn one(self, target: impl Into<Target<'_>>) -> Result<Row> {
        self.first(target).await?.ok_or_else(|| sqlx::Error::RowNotFound.into())
    }

    pub async fn exists(self, target: impl Into<Target<'_>>) -> Result<bool> {
        Ok(self.first(target).await?.is_some())
    }

    /// Makes a value of each row.
    pub async fn read<T>(self, store: &Store, read: fn(&Row) -> Result<T>) -> Result<Vec<T>> {
        self.all(store).await?.iter().map(read).collect()
    }

    async fn run_on(self, target: Target<'_>) -> Result<u64> {
        on_target!(self, target, |query, executor| query.execute(executor).await?.rows_affected())
    }

    async fn all_on(self, target: Target<'_>) -> Result<Vec<Row>> {
        on_target!(self, target, |query, executor| {
            query.fetch_all(executor).await?.into_iter().map(Row::from).collect()
        })
    }
}

impl From<Option<String>> for Value {
    /// PostgreSQL cannot hold a NUL. Nothing stored has one, so a search for one finds nothing.
    fn from(text: Option<String>) -> Self {
        Self::Text(text.map(|text| if text.contains('\0') { text.replace('\0', "\u{fffd}") } else { text }))
    }
}

macro_rules! value_from {
    ($($from:ty => |$it:ident| $value:expr,)*) => {
        $(impl From<$from> for Value {
            fn from($it: $from) -> Self {
                $value
            }
        })*
    };
}

value_from! {
    String => |text| Some(text).into(),
    &str => |text| text.to_owned().into(),
    &String => |text| text.clone().into(),
    Option<&str> => |text| text.map(str::to_owned).into(),
    &GateId => |id| id.as_str().into(),
    i64 => |integer| Self::Integer(Some(integer)),
    bool => |flag| i64::from(flag).into(),
    u32 => |integer| i64::from(integer).into(),
    u64 => |number| i64::try_from(number).unwrap_or(i64::MAX).into(),
    usize => |count| i64::try_from(count).unwrap_or(i64::MAX).into(),
    Timestamp => |time| Some(time).into(),
    Option<Timestamp> => |time| Self::Integer(time.map(Timestamp::as_millisecond)),
}

pub enum Row {
    Sqlite(SqliteRow),
    Postgres(PgRow),
}

impl From<SqliteRow> for Row {
    fn from(row: SqliteRow) -> Self {
        Self::Sqlite(row)
    }
}

impl From<PgRow> for Row {
    fn from(row: PgRow) -> Self {
        Self::Postgres(row)
    }
}

impl Row {
    /// A column as `i64`, `String`, `&str`, or an `Option` of one.
    pub fn get<'r, T>(&'r self, column: usize) -> Result<T>
    where
        T: sqlx::Decode<'r, sqlx::Sqlite> + sqlx::Type<sqlx::Sqlite>,
        T: sqlx::Decode<'r, sqlx::Postgres> + sqlx::Type<sqlx::Postgres>,
    {
        Ok(match self {
            Self::Sqlite(row) => row.try_get(column)?,
            Self::Postgres(row) => row.try_get(column)?,
        })
    }

    pub fn flag(&self, column: usize) -> Result<bool> {
        Ok(self.get::<i64>(column)? != 0)
    }

    pub fn count(&self, column: usize) -> Result<usize> {
        Ok(self.get::<i64>(column)?.try_into().unwrap_or_default())
    }

    pub fn time(&self, column: usize) -> Result<Timestamp> {
        self.optional_time(column)?.ok_or_else(|| Error::Unreadable("a time is missing".to_owned()))
    }

    pub fn optional_time(&self, column: usize) -> Result<Option<Timestamp>> {
        let time = self.get::<Option<i64>>(column)?.map(Timestamp::from_millisecond);
        time.transpose().map_err(|error| Error::Unreadable(error.to_string()))
    }

    pub fn document<T: Stored>(&self, column: usize) -> Result<T> {
        Ok(document::decode(self.get(column)?)?)
    }

    pub fn json<T: DeserializeOwned>(&self, column: usize) -> Result<T> {
        Ok(serde_json::from_str(self.get(column)?)?)
    }
}
