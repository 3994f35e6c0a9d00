//! For scenarios about PostgreSQL itself. It is apart from `database.rs`, which the store's own tests share.

use sqlx::{Connection, PgConnection};

use super::database::Database;

impl Database {
    /// For a test that means nothing on SQLite.
    pub fn postgres() -> Self {
        Self::on(&std::env::var("SIGNOFF_TEST_POSTGRES").expect("this test needs SIGNOFF_TEST_POSTGRES"))
    }

    /// A session of the test's own, beside the servers'.
    pub async fn session(&self) -> PgConnection {
        PgConnection::connect(&self.url()).await.unwrap()
    }
}
