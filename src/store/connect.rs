//! Opening, migrating and closing the database.

pub(super) mod postgres;

use std::fs::File;
use std::os::unix::fs::OpenOptionsExt;
use std::path::Path;
use std::sync::{Arc, LazyLock};

use sqlx::migrate::{MigrateError, Migration, MigrationType, Migrator};
use sqlx::sqlite::{SqliteConnectOptions, SqliteJournalMode, SqliteSynchronous};
use sqlx::{ConnectOptions, Connection, SqlSafeStr, SqliteConnection};
use tokio::sync::Semaphore;

use super::pool::Pool;
use super::readers::Readers;
use super::relay::Broadcaster;
use super::sql::sql;
use super::transaction::Shared;
use super::writer::Writer;
use super::{Backend, Clock, Error, Result, Signals, Store, WAIT_FOR_CONNECTION, listing};
use crate::opaque::Opaque;

/// `sqlx::migrate!` would find the files by itself, at the cost of compiling sqlx and its TLS a second time.
macro_rules! schema {
    ($database:literal) => {
        schema!($database: 1 "0001_initial", 2 "0002_doubts", 3 "0003_messages", 4 "0004_certainty", 5 "0005_undo",
            6 "0006_escalation", 7 "0007_console", 8 "0008_record", 9 "0009_lists")
    };
    ($database:literal: $($version:literal $file:literal),*) => {
        LazyLock::new(|| Migrator::with_migrations(vec![$({
            let sql = include_str!(concat!("../../migrations/", $database, "/", $file, ".sql"));
            Migration::new($version, $file["0001_".len()..].into(), MigrationType::Simple, sql.into_sql_str(), false)
        }),*]))
    };
}

pub(super) static SQLITE_SCHEMA: LazyLock<Migrator> = schema!("sqlite");
pub(super) static POSTGRES_SCHEMA: LazyLock<Migrator> = schema!("postgres");

#[derive(PartialEq)]
enum Schema {
    Migrate,
    Leave,
}

pub fn is_postgres_url(database: &str) -> bool {
    database.starts_with("postgres://") || database.starts_with("postgresql://")
}

impl Store {
    /// Opens a `postgres://` URL or a SQLite file, which is created if need be, and migrates it.
    pub async fn connect(database: &str, clock: Clock) -> Result<Self> {
        Self::connect_and(Schema::Migrate, database, clock).await
    }

    /// Opens a database, if it exists, without migrating it: a server of another version may be
    /// using it.
    pub async fn inspect(database: &str) -> Result<Option<Self>> {
        if !is_postgres_url(database) && !Path::new(database).exists() {
            return Ok(None);
        }
        Self::connect_and(Schema::Leave, database, Clock::system()).await.map(Some)
    }

    async fn connect_and(schema: Schema, database: &str, clock: Clock) -> Result<Self> {
        let (signals, shared) = (Arc::<Signals>::default(), Opaque::<Shared>::default());
        let node: Arc<str> = ulid::Ulid::generate().to_string().into();
        let backend = match is_postgres_url(database) {
            true => connect_to_postgres(database, schema, &node).await?,
            false => open_sqlite(database, schema, &signals, &shared).await?,
        };
        Ok(Self {
            backend,
            clock,
            signals,
            shared,
            node,
            last_reading: Arc::default(),
            failed_writes: Arc::default(),
            listings: Semaphore::new(listing::MOST_AT_ONCE).into(),
        })
    }

    /// Whether starting a server would migrate the database. Fails if it is from a newer signoff.
    pub async fn needs_migrating(&self) -> Result<bool> {
        let stored = self.schema().await?;
        let known = SQLITE_SCHEMA.iter().map(|migration| migration.version).max().unwrap_or_default();
        if stored > known { Err(Error::NewerSchema(stored)) } else { Ok(stored < known) }
    }

    /// The number of the last migration that was applied, or 0.
    pub async fn schema(&self) -> Result<i64> {
        let table = match self.is_postgres() {
            true => "SELECT 1 WHERE to_regclass('_sqlx_migrations') IS NOT NULL",
            false => "SELECT 1 FROM sqlite_schema WHERE name = '_sqlx_migrations'",
        };
        if !sql!(table).exists(self).await? {
            return Ok(0);
        }
        sql!("SELECT coalesce(max(version), 0) FROM _sqlx_migrations").one(self).await?.get(0)
    }

    pub async fn close(&self) {
        match &self.backend {
            Backend::Sqlite { readers, writer } => {
                // The writer goes last, since the last connection folds the log into the file.
                readers.close().await;
                writer.close().await;
            }
            Backend::Postgres { pool, broadcaster } => {
                broadcaster.close().await;
                pool.close().await;
            }
        }
    }
}

async fn open_sqlite(
    path: &str,
    schema: Schema,
    signals: &Arc<Signals>,
    shared: &Opaque<Shared>,
) -> Result<Backend> {
    // The file holds private inputs, so it is made for its owner alone. It is never opened here
    // once it exists: closing it again would drop the locks that SQLite holds in this process.
    match File::options().write(true).create_new(true).mode(0o600).open(path) {
        Err(error) if error.kind() != std::io::ErrorKind::AlreadyExists => {
            return Err(sqlx::Error::Io(error).into());
        }
        _ => {}
    }
    let path = Path::new(path);
    let options = SqliteConnectOptions::new()
        .filename(path)
        .journal_mode(SqliteJournalMode::Wal)
        .synchronous(SqliteSynchronous::Full)
        .busy_timeout(WAIT_FOR_CONNECTION)
        .disable_statement_logging();
    let _turn = take_a_turn(path).await.map_err(sqlx::Error::Io)?;
    let mut migrator = options.connect().await?;
    refuse_if_moved(&mut migrator).await?;
    if schema == Schema::Migrate {
        SQLITE_SCHEMA.run_direct(None, &mut migrator, false).await.map_err(explain)?;
    }
    let writer = Writer::start(path, signals.clone(), shared.clone())?;
    migrator.close().await?;
    Ok(Backend::Sqlite { readers: Readers::new(path).into(), writer })
}

/// The move to PostgreSQL leaves this mark, since serving both would perform approved actions twice.
pub(super) async fn refuse_if_moved(connection: &mut SqliteConnection) -> Result<()> {
    let mark: i64 = sqlx::query_scalar("PRAGMA user_version").fetch_one(connection).await?;
    if mark == 0 { Ok(()) } else { Err(Error::Moved) }
}

/// Locks the file's folder. SQLite lets two processes that start together both turn on the log or
/// apply a migration, and then fails one of them.
async fn take_a_turn(path: &Path) -> std::io::Result<File> {
    let folder = File::open(std::path::absolute(path)?.with_file_name("."))?;
    tokio::task::spawn_blocking(|| folder.lock().map(|()| folder)).await?
}

async fn connect_to_postgres(url: &str, schema: Schema, node: &Arc<str>) -> Result<Backend> {
    let address = postgres::Address::parse(url)?;
    let mut session = address.session().await?;
    if schema == Schema::Migrate {
        POSTGRES_SCHEMA.run_direct(None, &mut session, false).await.map_err(explain)?;
    }
    session.close().await?;
    let pool = Opaque::from(Pool::new(address.into_pool()));
    Ok(Backend::Postgres { broadcaster: Broadcaster::start(pool.clone(), node.clone()), pool })
}

pub(super) fn explain(error: MigrateError) -> Error {
    match error {
        MigrateError::VersionMissing(version) => Error::NewerSchema(version),
        other => sqlx::Error::from(other).into(),
    }
}
