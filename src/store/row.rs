//! A row of an answer, from either database.

use jiff::Timestamp;
use serde::de::DeserializeOwned;
use sqlx::postgres::PgRow;
use sqlx::{Postgres, Row as _};

use super::document::{self, Stored};
use super::{Error, Result};

pub enum Row {
    Sqlite(Vec<Cell>),
    Postgres(PgRow),
}

pub enum Cell {
    Null,
    Integer(i64),
    Text(String),
    /// Something that signoff never stores. It fails only a reader of this very cell.
    Foreign,
}

/// What a column can be read as.
pub trait Column<'r>: sqlx::Decode<'r, Postgres> + sqlx::Type<Postgres> {
    fn of(cell: &'r Cell) -> Option<Self>;
}

impl Column<'_> for i64 {
    fn of(cell: &Cell) -> Option<Self> {
        if let Cell::Integer(integer) = cell { Some(*integer) } else { None }
    }
}

impl<'r> Column<'r> for &'r str {
    fn of(cell: &'r Cell) -> Option<Self> {
        if let Cell::Text(text) = cell { Some(text) } else { None }
    }
}

impl Column<'_> for String {
    fn of(cell: &Cell) -> Option<Self> {
        <&str>::of(cell).map(str::to_owned)
    }
}

impl<'r, T: Column<'r>> Column<'r> for Option<T> {
    fn of(cell: &'r Cell) -> Option<Self> {
        if let Cell::Null = cell { Some(None) } else { T::of(cell).map(Some) }
    }
}

impl Row {
    pub fn get<'r, T: Column<'r>>(&'r self, column: usize) -> Result<T> {
        let mistyped = || Error::Unreadable(format!("column {column} holds a value of the wrong type"));
        match self {
            Self::Sqlite(cells) => cells.get(column).and_then(T::of).ok_or_else(mistyped),
            Self::Postgres(row) => Ok(row.try_get(column)?),
        }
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
