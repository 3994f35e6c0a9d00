//! Whole copies of a SQLite database: a backup, and the move to PostgreSQL.
//!
//! Both use connections of their own, free of the time limits that suit a server. The move reads
//! its tables and columns from the source's schema, so a later migration needs no change here.
//! It leaves out the search index, which the server makes again.

use std::path::Path;

use anyhow::{Context, Result, bail, ensure};
use futures_util::TryStreamExt;
use jiff::Timestamp;
use sqlx::sqlite::{SqliteConnectOptions, SqliteLockingMode};
use sqlx::{AssertSqlSafe, ConnectOptions, Connection, PgConnection, SqliteConnection};

use super::connect::postgres::Address;
use super::connect::{POSTGRES_SCHEMA, SQLITE_SCHEMA, explain, refuse_if_moved};

const BATCH_BYTES: usize = 1 << 20;

/// Copies `source`, as it is at one moment, into the empty file `copy`, and checks the result.
/// With `taken_at` the copy is marked as a backup, and a server that is using `source` is not held up. Without it
/// the copy is to go on in the source's place, so the source must not be in use.
pub async fn back_up(source: &Path, copy: &Path, taken_at: Option<Timestamp>) -> Result<()> {
    let target = std::path::absolute(copy)?;
    let mut connection = match taken_at {
        Some(_) => existing(source)?.connect().await?,
        None => sole_connection(source).await?,
    };
    refuse_if_moved(&mut connection).await?;
    let gates = sqlx::query("SELECT 1 FROM sqlite_schema WHERE name = 'gates'");
    let is_ours = gates.fetch_optional(&mut connection).await?.is_some();
    ensure!(is_ours, "{} is not a signoff database", source.display());
    let name = target.to_str().context("the backup's path is not UTF-8")?;
    sqlx::query("VACUUM INTO $1").bind(name).execute(&mut connection).await?;
    connection.close().await?;

    let mut connection = existing(copy)?.connect().await?;
    if let Some(at) = taken_at {
        mark(&mut connection, at).await?;
    }
    let verdict: String = sqlx::query_scalar("PRAGMA quick_check(1)").fetch_one(&mut connection).await?;
    ensure!(verdict == "ok", "the copy is damaged: {verdict}");
    Ok(connection.close().await?)
}

/// A server that starts from this database then doubts each gate that is not settled.
async fn mark(connection: &mut SqliteConnection, taken_at: Timestamp) -> Result<()> {
    let table = "CREATE TABLE IF NOT EXISTS backup_mark (single INTEGER PRIMARY KEY CHECK (single = 1), taken_at INTEGER, restored_at INTEGER)";
    sqlx::raw_sql(table).execute(&mut *connection).await?;
    // A copy of a backup is as old as that is.
    let insert = "INSERT INTO backup_mark VALUES (1, $1, NULL) ON CONFLICT DO UPDATE SET restored_at = NULL";
    sqlx::query(insert).bind(taken_at.as_millisecond()).execute(connection).await?;
    Ok(())
}

/// For a database whose copy goes on in its place: should it be served again, it is a backup like any other.
pub async fn mark_as_left_behind(source: &Path, at: Timestamp) -> Result<()> {
    let mut connection = sole_connection(source).await?;
    mark(&mut connection, at).await?;
    Ok(connection.close().await?)
}

/// Copies every row into an empty PostgreSQL database in one transaction, and returns each table's
/// count. The source is then marked, since serving both would perform approved actions twice.
pub async fn move_to_postgres(source: &Path, url: &str) -> Result<Vec<(String, i64)>> {
    let mut source = sole_connection(source).await?;
    refuse_if_moved(&mut source).await?;
    SQLITE_SCHEMA.run_direct(None, &mut source, false).await.map_err(explain)?;
    let select = "SELECT name FROM sqlite_schema
                  WHERE type = 'table' AND name NOT LIKE 'sqlite%' AND name NOT LIKE 'search%'
                    AND name <> '_sqlx_migrations' ORDER BY name";
    let tables: Vec<String> = sqlx::query_scalar(select).fetch_all(&mut source).await?;

    let mut target = Address::parse(url)?.session().await.context("cannot open PostgreSQL")?;
    // Before migrating too, which would pull the schema from under an older server.
    refuse_if_used(&mut target, &tables).await?;
    POSTGRES_SCHEMA.run_direct(None, &mut target, false).await.map_err(explain)?;

    let mut transaction = target.begin().await?;
    let lock = format!("LOCK {} NOWAIT", tables.join(", "));
    sqlx::raw_sql(AssertSqlSafe(lock)).execute(&mut *transaction).await?;
    refuse_if_used(&mut transaction, &tables).await?;
    let mut counts = Vec::new();
    for table in tables {
        let count = copy_table(&table, &mut source, &mut transaction).await;
        counts
            .push((table.clone(), count.with_context(|| format!("cannot copy {table}; nothing was moved"))?));
    }
    transaction.commit().await?;

    let marked = sqlx::raw_sql("PRAGMA user_version = 1").execute(&mut source).await;
    marked.context("every row was moved, but the SQLite file could not be marked: never serve it again")?;
    source.close().await?;
    target.close().await?;
    Ok(counts)
}

fn existing(path: &Path) -> Result<SqliteConnectOptions> {
    ensure!(path.is_file(), "there is no database at {}; name it with --database", path.display());
    Ok(SqliteConnectOptions::new().filename(path).disable_statement_logging())
}

/// Fails while any other process has the file open, and keeps all others out until it is closed.
async fn sole_connection(path: &Path) -> Result<SqliteConnection> {
    const SQLITE_BUSY: &str = "5";
    let options = existing(path)?.locking_mode(SqliteLockingMode::Exclusive).busy_timeout(Default::default());
    let locked = async {
        let mut connection = options.connect().await?;
        sqlx::raw_sql("BEGIN EXCLUSIVE; COMMIT").execute(&mut connection).await?;
        Ok(connection)
    };
    match locked.await {
        Err(sqlx::Error::Database(error)) if error.code().as_deref() == Some(SQLITE_BUSY) => {
            bail!("{} is in use; stop the server first, so that nothing is left behind", path.display())
        }
        locked => Ok(locked?),
    }
}

/// A server records its configuration when it starts, so one that is running has left a row.
async fn refuse_if_used(target: &mut PgConnection, tables: &[String]) -> Result<()> {
    for table in tables {
        let exists = sqlx::query_scalar("SELECT to_regclass($1) IS NOT NULL").bind(table);
        let has_rows = sqlx::query_scalar(AssertSqlSafe(format!("SELECT EXISTS (SELECT 1 FROM {table})")));
        if exists.fetch_one(&mut *target).await? && has_rows.fetch_one(&mut *target).await? {
            bail!("the PostgreSQL database is in use: its table {table} has rows; create an empty one");
        }
    }
    Ok(())
}

/// Rows travel as JSON objects, which both databases can match to columns by name.
async fn copy_table(table: &str, source: &mut SqliteConnection, target: &mut PgConnection) -> Result<i64> {
    let columns = sqlx::query_scalar("SELECT name FROM pragma_table_info($1)").bind(table);
    let columns: Vec<String> = columns.fetch_all(&mut *source).await?;
    let pairs: Vec<_> = columns.iter().map(|column| format!("'{column}', {column}")).collect();
    let select = format!("SELECT json_object({}) FROM {table}", pairs.join(", "));
    let names = columns.join(", ");
    let insert = format!(
        "INSERT INTO {table} ({names}) SELECT {names} FROM json_populate_recordset(NULL::{table}, $1::json)"
    );

    let mut rows = sqlx::query_scalar::<_, String>(AssertSqlSafe(select)).fetch(&mut *source);
    let mut is_last = false;
    while !is_last {
        let (mut batch, mut bytes) = (Vec::new(), 0);
        while bytes < BATCH_BYTES && !is_last {
            let row = rows.try_next().await?;
            is_last = row.is_none();
            bytes += row.as_ref().map_or(0, String::len);
            batch.extend(row);
        }
        let batch = format!("[{}]", batch.join(","));
        sqlx::query(AssertSqlSafe(insert.as_str())).bind(batch).execute(&mut *target).await?;
    }
    drop(rows);

    if columns.iter().any(|column| column == "id") {
        // An id that is text has no sequence, and the query then does nothing.
        let advance = format!(
            "SELECT setval(sequence, (SELECT max(id) FROM {table})::text::bigint)
             FROM pg_get_serial_sequence('{table}', 'id') AS sequence WHERE sequence IS NOT NULL"
        );
        sqlx::raw_sql(AssertSqlSafe(advance)).execute(&mut *target).await?;
    }
    sqlx::raw_sql(AssertSqlSafe(format!("ANALYZE {table}"))).execute(&mut *target).await?;

    let count = || AssertSqlSafe(format!("SELECT count(*) FROM {table}"));
    let held: i64 = sqlx::query_scalar(count()).fetch_one(source).await?;
    let copied: i64 = sqlx::query_scalar(count()).fetch_one(target).await?;
    ensure!(held == copied, "SQLite has {held} rows, and PostgreSQL {copied}");
    Ok(copied)
}
