//! Reaching into a test's database behind the server's back.

use std::sync::Mutex;

use sqlx::sqlite::SqliteConnectOptions;
use sqlx::{AssertSqlSafe, Connection, PgConnection, SqliteConnection};

use super::database::Database;
use super::net::{PATIENCE, lock};

/// The URLs of those that a test has written to.
static TAMPERED_WITH: Mutex<Vec<String>> = Mutex::new(Vec::new());

impl Database {
    pub fn is_untouched(&self) -> bool {
        !lock(&TAMPERED_WITH).contains(&self.url())
    }

    pub async fn execute(&self, statements: &str) {
        lock(&TAMPERED_WITH).push(self.url());
        let statements = sqlx::raw_sql(AssertSqlSafe(statements));
        if let Self::Sqlite(_) = self {
            let mut connection = self.file().await;
            statements.execute(&mut connection).await.unwrap();
            connection.close().await.unwrap();
        } else {
            statements.execute(&mut PgConnection::connect(&self.url()).await.unwrap()).await.unwrap();
        }
    }

    /// The one number that a query gives.
    pub async fn number(&self, query: &'static str) -> i64 {
        if let Self::Sqlite(_) = self {
            return sqlx::query_scalar(query).fetch_one(&mut self.file().await).await.unwrap();
        }
        let mut connection = PgConnection::connect(&self.url()).await.unwrap();
        sqlx::query_scalar(query).fetch_one(&mut connection).await.unwrap()
    }

    async fn file(&self) -> SqliteConnection {
        let file = SqliteConnectOptions::new().filename(self.url()).create_if_missing(true);
        SqliteConnection::connect_with(&file.busy_timeout(PATIENCE)).await.unwrap()
    }
}
