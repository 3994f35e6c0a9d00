//! An empty database for one test: a SQLite file, or a database on the server in `SIGNOFF_TEST_POSTGRES`.

use sqlx::{AssertSqlSafe, Connection, PgConnection};
use tempfile::TempDir;
use url::Url;

pub enum Database {
    Sqlite(TempDir),
    Postgres { server: Url, name: String },
}

impl Database {
    pub fn fresh() -> Self {
        std::env::var("SIGNOFF_TEST_POSTGRES").map_or_else(|_| Self::sqlite(), |server| Self::on(&server))
    }

    pub fn on(server: &str) -> Self {
        let (server, name) = (server.parse().unwrap(), format!("test_{:x}", getrandom::u64().unwrap()));
        administer(&server, format!("CREATE DATABASE {name}"))
            .expect("SIGNOFF_TEST_POSTGRES should be reachable");
        Self::Postgres { server, name }
    }

    pub fn sqlite() -> Self {
        Self::Sqlite(TempDir::new().unwrap())
    }

    /// The value for `SIGNOFF_DATABASE`.
    pub fn url(&self) -> String {
        match self {
            Self::Sqlite(directory) => directory.path().join("signoff.db").display().to_string(),
            Self::Postgres { server, name } => {
                let mut url = server.clone();
                url.set_path(name);
                url.into()
            }
        }
    }
}

impl Drop for Database {
    fn drop(&mut self) {
        if let Self::Postgres { server, name } = self {
            administer(server, format!("DROP DATABASE {name} WITH (FORCE)")).ok();
        }
    }
}

/// Blocks, so that it can be called from `drop`.
fn administer(server: &Url, statement: String) -> sqlx::Result<()> {
    let server = server.to_string();
    let execute = async move {
        let mut connection = PgConnection::connect(&server).await?;
        sqlx::raw_sql(AssertSqlSafe(statement)).execute(&mut connection).await?;
        connection.close().await
    };
    let run = || tokio::runtime::Builder::new_current_thread().enable_all().build()?.block_on(execute);
    std::thread::spawn(run).join().unwrap()
}
