//! Connections to PostgreSQL, directly or through a pooler such as PgBouncer.
//!
//! A pooler refuses start-up parameters that it does not know, so settings are made once connected.
//! Those, `LISTEN`, prepared statements and the migration's lock all belong to a session, so a pooler
//! must give each connection one of its own.

use sqlx::postgres::{PgConnectOptions, PgPoolOptions};
use sqlx::{AssertSqlSafe, ConnectOptions, Connection, Executor, PgConnection, PgPool, Row};
use tokio::time::timeout;
use ulid::Ulid;

use crate::store::{Error, Result, WAIT_FOR_CONNECTION};

const MOST_CONNECTIONS: u32 = 16;

const LIMITS: &str = concat!(
    "SET statement_timeout = '30s';",
    // Ends the transaction of a frozen node, whose locks would hold up the others.
    "SET idle_in_transaction_session_timeout = '5s';",
    // Ends those that it had queued for a lock, each of which would hold it for as long again.
    "SET lock_timeout = '8s';",
);

/// A busy pooler may hand a connection the same session again by chance, though hardly this often.
const LOOKS_AT_A_SESSION: usize = 4;

const SHARED_SESSIONS: &str = "a pooler in transaction or statement mode shares its sessions, and signoff needs \
    its own for LISTEN, prepared statements and time limits; use the pooler's session mode, or connect directly";

pub struct Address(PgConnectOptions);

impl Address {
    pub fn parse(url: &str) -> Result<Self> {
        let options = url.parse::<PgConnectOptions>()?.application_name("signoff");
        // sqlx would send this at start-up. Nothing stored is a float.
        Ok(Self(options.extra_float_digits(None).disable_statement_logging()))
    }

    /// One connection with no time limits, for work as long as a migration. Fails if sessions are shared.
    pub async fn session(&self) -> Result<PgConnection> {
        let connecting = async {
            let (mut session, mut rival) = tokio::try_join!(self.0.connect(), self.0.connect())?;
            let is_own = keeps_its_session(&mut session, &mut rival).await?;
            rival.close().await?;
            if is_own { Ok(session) } else { Err(sqlx::Error::Configuration(SHARED_SESSIONS.into())) }
        };
        Ok(timeout(WAIT_FOR_CONNECTION, connecting).await.map_err(|_| Error::Silent)??)
    }

    pub fn into_pool(self) -> PgPool {
        PgPoolOptions::new()
            .max_connections(MOST_CONNECTIONS)
            .acquire_timeout(WAIT_FOR_CONNECTION)
            .after_connect(|connection, _| Box::pin(async { connection.execute(LIMITS).await.map(drop) }))
            .connect_lazy_with(self.0)
    }
}

/// Whether a setting stays with `connection`, whatever `rival` sets. A pooler does not say which mode
/// it is in. No statement is prepared, since it would be left in a session that others use.
async fn keeps_its_session(connection: &mut PgConnection, rival: &mut PgConnection) -> sqlx::Result<bool> {
    let set = |mark: Ulid| AssertSqlSafe(format!("SET signoff.session = '{mark}'"));
    let mark = Ulid::generate();
    connection.execute(set(mark)).await?;
    rival.execute(set(Ulid::generate())).await?;
    for _ in 0..LOOKS_AT_A_SESSION {
        let seen = connection.fetch_one("SELECT current_setting('signoff.session', true)").await?;
        if seen.try_get::<Option<String>, _>(0)? != Some(mark.to_string()) {
            return Ok(false);
        }
    }
    Ok(true)
}
