//! A connection to SQLite, which runs each statement on the thread that calls it.
//!
//! sqlx hands every statement to a thread of its own and back, which costs more than most statements do. So
//! sqlx only migrates and copies a SQLite file.

use std::path::Path;

use rusqlite::config::DbConfig;
use rusqlite::types::{ToSqlOutput, ValueRef};
use rusqlite::{OpenFlags, Statement, ToSql};

use super::row::{Cell, Row};
use super::statement::{Answer, Sql, Value};
use super::{Result, WAIT_FOR_CONNECTION};

const MOST_CACHED: usize = 96;

/// A statement with more values has a row for each thing of a batch, so its text seldom comes again.
const MOST_VALUES_TO_CACHE: usize = 32;

pub struct Sqlite(rusqlite::Connection);

impl Sqlite {
    /// Opens a file that exists, and runs `setup`.
    pub fn open(path: &Path, setup: &str) -> Result<Self> {
        let flags = OpenFlags::SQLITE_OPEN_READ_WRITE | OpenFlags::SQLITE_OPEN_NO_MUTEX;
        let connection = rusqlite::Connection::open_with_flags(path, flags)?;
        connection.busy_timeout(WAIT_FOR_CONNECTION)?;
        connection.set_prepared_statement_cache_capacity(MOST_CACHED);
        // Or else a statement whose plan might depend on its values is planned afresh at every run.
        connection.set_db_config(DbConfig::SQLITE_DBCONFIG_ENABLE_QPSG, true)?;
        connection.execute_batch(setup)?;
        Ok(Self(connection))
    }

    pub fn answer(&mut self, Sql { text, values }: &Sql) -> Result<Answer> {
        // SQLite takes `$2` for a name, and `?2` for the second value.
        let text = text.replace('$', "?");
        let rows = match values.len() <= MOST_VALUES_TO_CACHE {
            true => rows_of(&mut *self.0.prepare_cached(&text)?, values)?,
            false => rows_of(&mut self.0.prepare(&text)?, values)?,
        };
        Ok(Answer { rows, changed: self.0.changes() })
    }

    pub fn close(self) -> Result<()> {
        Ok(self.0.close().map_err(|(_, error)| error)?)
    }
}

fn rows_of(statement: &mut Statement, values: &[Value]) -> rusqlite::Result<Vec<Row>> {
    let read = |row: &rusqlite::Row| {
        let cells = (0..row.as_ref().column_count()).map(|column| row.get_ref(column).map(cell));
        cells.collect::<Result<_, _>>().map(Row::Sqlite)
    };
    statement.query_map(rusqlite::params_from_iter(values), read)?.collect()
}

fn cell(value: ValueRef) -> Cell {
    match value {
        ValueRef::Null => Cell::Null,
        ValueRef::Integer(integer) => Cell::Integer(integer),
        other => other.as_str().map_or(Cell::Foreign, |text| Cell::Text(text.to_owned())),
    }
}

impl ToSql for Value {
    fn to_sql(&self) -> rusqlite::Result<ToSqlOutput<'_>> {
        match self {
            Self::Integer(integer) => integer.to_sql(),
            Self::Text(text) => text.to_sql(),
        }
    }
}
