//! Whether any other server is using this SQLite file.
//!
//! Each server holds a shared lock on a file beside the database, which the system drops when the
//! process dies. One that can take the lock exclusively is alone, so whatever leases and claims it
//! finds belong to the dead, and it need not wait for them to run out.

use std::fs::File;

use super::connect::postgres::Address;
use super::sql::{Target, sql};
use super::{Result, Store, is_postgres_url};

/// Held for as long as the server may have work in flight.
pub struct Presence(Option<File>);

impl Presence {
    /// Runs `recover` first if no other server is present. On PostgreSQL one may always be.
    pub async fn announce<E: From<super::Error>>(
        database: &str,
        recover: impl Future<Output = Result<(), E>>,
    ) -> Result<Self, E> {
        if is_postgres_url(database) {
            return Ok(Self(None));
        }
        let file = lock_file(database)?;
        if file.try_lock().is_ok() {
            recover.await?;
        }
        // This waits only while another server that has just started is recovering.
        file.lock_shared().map_err(failed)?;
        Ok(Self(Some(file)))
    }

    pub fn end(self) {
        drop(self.0);
    }
}

/// On PostgreSQL, a server shows by the queries of its sweep. Ask before this process makes any of its own.
pub async fn is_being_served(database: &str) -> Result<bool> {
    if !is_postgres_url(database) {
        return Ok(std::path::Path::new(database).exists() && lock_file(database)?.try_lock().is_err());
    }
    let select =
        "SELECT 1 FROM pg_stat_activity WHERE datname = current_database() AND application_name = 'signoff'
                    AND query NOT LIKE '%signoff.session%' AND pid <> pg_backend_pid()
                    AND state_change > clock_timestamp() - interval '3 seconds'";
    sql!(select).exists(Target::PostgresSession(&mut Address::parse(database)?.session().await?)).await
}

fn lock_file(database: &str) -> Result<File> {
    // By its real path, so that every spelling of one database leads to one lock.
    let mut path = std::fs::canonicalize(database).map_err(failed)?.into_os_string();
    path.push("-lock");
    File::create(path).map_err(failed)
}

fn failed(error: std::io::Error) -> super::Error {
    sqlx::Error::Io(error).into()
}

impl Store {
    /// Makes every leased job ready again. Only for a server that is alone.
    pub async fn break_leases(&self) -> Result<()> {
        let update = "UPDATE jobs SET held_by = NULL, ready_at = $1 WHERE held_by IS NOT NULL";
        let now = self.now().await?;
        self.write_all(vec![sql!(update, now)]).await
    }
}
