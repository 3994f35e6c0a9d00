//! PostgreSQL's connections.
//!
//! sqlx's pool tries each connection as it goes out and as it comes back, which triples the round trips of a read.
//! So one that has just answered is kept at hand, and passed straight to the next borrower.

use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use sqlx::pool::PoolConnection;
use sqlx::{PgConnection, PgPool, Postgres};
use tokio::sync::{OwnedSemaphorePermit, Semaphore};
use tokio::time::{Instant, timeout};

use super::{Result, WAIT_FOR_CONNECTION};

/// Less than a database takes to restart.
const TRUSTED_FOR: Duration = Duration::from_millis(50);

pub struct Pool {
    pub inner: PgPool,
    /// One for each connection, so that nobody waits in `inner` for one that is at hand.
    turns: Arc<Semaphore>,
    at_hand: Mutex<Vec<(PoolConnection<Postgres>, Instant)>>,
}

/// Dropped before it is [given back](Pool::give_back), as after a failure, it closes. That ends its transaction.
pub struct Borrowed {
    connection: Option<PoolConnection<Postgres>>,
    _turn: OwnedSemaphorePermit,
}

impl Pool {
    pub fn new(inner: PgPool) -> Self {
        let turns = Semaphore::new(inner.options().get_max_connections() as usize).into();
        Self { inner, turns, at_hand: Mutex::default() }
    }

    pub async fn borrow(&self) -> Result<Borrowed> {
        let borrow = async {
            let _turn = self.turns.clone().acquire_owned().await.map_err(|_| sqlx::Error::PoolClosed)?;
            let connection = match self.latest_at_hand() {
                Some(connection) => connection,
                None => Box::pin(self.inner.acquire()).await?,
            };
            Ok(Borrowed { connection: Some(connection), _turn })
        };
        timeout(WAIT_FOR_CONNECTION, borrow).await.map_err(|_| sqlx::Error::PoolTimedOut)?
    }

    fn latest_at_hand(&self) -> Option<PoolConnection<Postgres>> {
        let mut at_hand = self.at_hand.lock();
        at_hand.retain(|(_, since)| since.elapsed() < TRUSTED_FOR);
        at_hand.pop().map(|(connection, _)| connection)
    }

    pub fn give_back(&self, mut borrowed: Borrowed) {
        let connection = borrowed.connection.take().filter(|_| !self.turns.is_closed());
        self.at_hand.lock().extend(connection.map(|connection| (connection, Instant::now())));
    }

    pub async fn close(&self) {
        self.turns.close();
        self.at_hand.lock().clear();
        // A connection that has gone silent would never be handed back.
        let _ = timeout(WAIT_FOR_CONNECTION, self.inner.close()).await;
    }
}

impl Borrowed {
    pub fn connection(&mut self) -> Result<&mut PgConnection> {
        Ok(self.connection.as_deref_mut().ok_or(sqlx::Error::PoolClosed)?)
    }
}

impl Drop for Borrowed {
    fn drop(&mut self) {
        drop(self.connection.take().map(PoolConnection::detach));
    }
}
