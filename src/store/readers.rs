//! SQLite's reading connections. A reader waits for no writer.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use parking_lot::Mutex;
use tokio::sync::Semaphore;

use super::Result;
use super::sqlite::Sqlite;
use super::statement::{Answer, Sql};

const MOST_ASIDE: u32 = 4;

/// The cache is in KiB, as the minus sign tells SQLite. Every commit empties a reader's, so more is wasted.
const SETUP: &str = "PRAGMA query_only = on; PRAGMA cache_size = -512";

pub struct Readers {
    path: PathBuf,
    turns: Arc<Semaphore>,
    idle: Mutex<Vec<Sqlite>>,
}

impl Readers {
    pub fn new(path: &Path) -> Self {
        Self { path: path.into(), turns: Semaphore::new(MOST_ASIDE as usize).into(), idle: Mutex::default() }
    }

    pub fn answer_here(&self, statement: &Sql) -> Result<Answer> {
        if self.turns.is_closed() {
            return Err(sqlx::Error::PoolClosed.into());
        }
        let idle = self.idle.lock().pop();
        let mut connection = idle.map_or_else(|| self.connect(), Ok)?;
        let answer = connection.answer(statement)?;
        self.idle.lock().push(connection);
        Ok(answer)
    }

    /// On a thread of its own, so that a long read holds up no request.
    pub async fn answer_aside(self: &Arc<Self>, statement: Sql) -> Result<Answer> {
        let turn = self.turns.clone().acquire_owned().await.map_err(|_| sqlx::Error::PoolClosed)?;
        let readers = self.clone();
        let answer = tokio::task::spawn_blocking(move || {
            let _turn = turn;
            readers.answer_here(&statement)
        });
        answer.await.map_err(|_| sqlx::Error::WorkerCrashed)?
    }

    /// A connection that is its caller's to keep.
    pub fn connect(&self) -> Result<Sqlite> {
        Sqlite::open(&self.path, SETUP)
    }

    /// Waits for the long reads in progress, and refuses later ones.
    pub async fn close(&self) {
        let _every_turn = self.turns.acquire_many(MOST_ASIDE).await;
        self.turns.close();
        self.idle.lock().clear();
    }
}
