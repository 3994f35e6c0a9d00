//! SQLite's reading connections.
//!
//! sqlx's own pool pings each connection as it comes back, and on SQLite that hand-over between
//! threads costs as much as reading a gate does.

use parking_lot::Mutex;
use sqlx::sqlite::SqliteConnectOptions;
use sqlx::{ConnectOptions, Connection, SqliteConnection};
use tokio::sync::{Semaphore, SemaphorePermit};

const MOST_AT_ONCE: u32 = 4;

/// In KiB, as the minus sign tells SQLite. Every commit empties a reader's cache, so more is wasted.
const CACHE_SIZE: &str = "-512";

pub struct Readers {
    options: SqliteConnectOptions,
    turns: Semaphore,
    idle: Mutex<Vec<SqliteConnection>>,
}

/// Dropped before it is [given back](Self::give_back), as by a read that was abandoned, it closes.
pub struct Reader<'a> {
    pub connection: SqliteConnection,
    home: &'a Readers,
    _turn: SemaphorePermit<'a>,
}

impl Readers {
    pub fn new(options: SqliteConnectOptions) -> Self {
        let options = options.pragma("query_only", "on").pragma("cache_size", CACHE_SIZE);
        Self { options, turns: Semaphore::new(MOST_AT_ONCE as usize), idle: Mutex::default() }
    }

    pub async fn borrow(&self) -> sqlx::Result<Reader<'_>> {
        let _turn = self.turns.acquire().await.map_err(|_| sqlx::Error::PoolClosed)?;
        let idle = self.idle.lock().pop();
        let connection = match idle {
            Some(connection) => connection,
            None => self.connect().await?,
        };
        Ok(Reader { connection, home: self, _turn })
    }

    /// A connection that is its caller's to keep.
    pub async fn connect(&self) -> sqlx::Result<SqliteConnection> {
        Box::pin(self.options.connect()).await
    }

    /// Waits for the reads in progress, and refuses later ones.
    pub async fn close(&self) {
        let _every_turn = self.turns.acquire_many(MOST_AT_ONCE).await;
        self.turns.close();
        let idle = std::mem::take(&mut *self.idle.lock());
        for connection in idle {
            // A reader has nothing to lose.
            let _ = connection.close().await;
        }
    }
}

impl Reader<'_> {
    pub fn give_back(self) {
        self.home.idle.lock().push(self.connection);
    }
}
