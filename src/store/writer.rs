//! SQLite's one writer: a thread that owns the only writing connection.
//!
//! Work that arrives before it commits joins the transaction, and so shares its one `fsync`. Work never fails
//! after writing for any reason but the database's, so a failure rolls back, and fails, all that shared the
//! transaction.

use std::iter::once;
use std::panic::AssertUnwindSafe;
use std::path::Path;
use std::sync::{Arc, mpsc};

use futures_util::FutureExt;
use parking_lot::Mutex;
use tokio::sync::oneshot;

use super::Result;
use super::signals::{Signal, Signals};
use super::sql::sql;
use super::sqlite::Sqlite;
use super::transaction::{Connection, Deferred, Shared, Transaction, Work};
use crate::opaque::Opaque;
use crate::seam;

/// Bounds how long the first piece of work in a shared transaction waits for the last.
const MOST_SHARING: usize = 64;

/// A statement's own journal holds a few pages, and only until it ends.
const SETUP: &str = "PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL; PRAGMA temp_store = MEMORY";

pub struct Piece {
    pub work: Work,
    pub committed: oneshot::Sender<Result<()>>,
}

/// Where in its transaction a piece of work goes.
#[derive(Clone, Copy, PartialEq)]
pub enum Position {
    Any,
    /// It sees the jobs of all the rest, and may add no event.
    Last,
}

enum Order {
    Write(Piece, Position),
    Close(oneshot::Sender<()>),
}

#[derive(Clone)]
pub struct Writer {
    orders: mpsc::Sender<Order>,
    /// It goes last in the next transaction that makes a job ready.
    pub standing: Arc<Mutex<Option<Piece>>>,
}

impl Writer {
    pub fn start(path: &Path, signals: Arc<Signals>, shared: Opaque<Shared>) -> Result<Self> {
        let (orders, queue) = mpsc::channel();
        let writer = Self { orders, standing: Arc::default() };
        let transaction = Transaction::on(Connection::Sqlite(Sqlite::open(path, SETUP)?), shared);
        let desk =
            Desk { transaction, standing: writer.standing.clone(), callers: Vec::new(), closing: None };
        // Work is written as a future for PostgreSQL's sake. Here it never has to wait.
        let serve = seam::thread(move || futures_executor::block_on(desk.serve(queue, signals)));
        std::thread::Builder::new().name("sqlite-writer".into()).spawn(serve).map_err(sqlx::Error::Io)?;
        Ok(writer)
    }

    pub fn write(&self, piece: Piece, position: Position) -> Result<()> {
        Ok(self.orders.send(Order::Write(piece, position)).map_err(|_| sqlx::Error::PoolClosed)?)
    }

    /// Finishes the work already ordered, and closes the file.
    pub async fn close(&self) {
        let (done, closed) = oneshot::channel();
        if self.orders.send(Order::Close(done)).is_ok() {
            let _ = closed.await;
        }
    }
}

/// What the writer's thread holds.
struct Desk {
    transaction: Transaction,
    standing: Arc<Mutex<Option<Piece>>>,
    /// Of the work that has been taken into the transaction.
    callers: Vec<oneshot::Sender<Result<()>>>,
    closing: Option<oneshot::Sender<()>>,
}

impl Desk {
    async fn serve(mut self, queue: mpsc::Receiver<Order>, signals: Arc<Signals>) {
        while self.closing.is_none()
            && let Ok(first) = queue.recv()
        {
            let result = self.commit_together(once(first).chain(queue.try_iter()).take(MOST_SHARING)).await;
            let raised = std::mem::take(&mut self.transaction.signals);
            if result.is_ok() {
                signals.send(raised);
            } else {
                self.transaction.deferred = Deferred::default();
                // This fails when SQLite has rolled back by itself, as it does on a full disk.
                let _ = sql!("ROLLBACK").run(&mut self.transaction).await;
            }
            for caller in self.callers.drain(..) {
                let _ = caller.send(result.clone());
            }
        }
        if let Connection::Sqlite(connection) = self.transaction.connection
            && let Err(error) = connection.close()
        {
            tracing::warn!(%error, "the database did not close cleanly");
        }
    }

    /// Takes each order only when ready for it, so that what arrives meanwhile is not left behind.
    async fn commit_together(&mut self, orders: impl Iterator<Item = Order>) -> Result<()> {
        let mut last = Vec::new();
        for order in orders {
            let (Piece { work, committed }, position) = match order {
                Order::Write(piece, position) => (piece, position),
                Order::Close(done) => {
                    self.closing = Some(done);
                    break;
                }
            };
            // Taken first, so that its caller hears if the transaction cannot even begin.
            self.callers.push(committed);
            if self.callers.len() == 1 {
                sql!("BEGIN IMMEDIATE").run(&mut self.transaction).await?;
            }
            match position {
                Position::Any => self.carry_out(work).await?,
                Position::Last => last.push(work),
            }
        }
        if self.callers.is_empty() {
            return Ok(());
        }
        self.transaction.write_deferred().await?;
        let standing = self.standing.lock().take_if(|_| self.transaction.signals.contains(&Signal::Jobs));
        if let Some(Piece { work, committed }) = standing {
            // Told first, as it would have been by the signal.
            self.callers.insert(0, committed);
            last.push(work);
        }
        for work in last {
            self.carry_out(work).await?;
        }
        sql!("COMMIT").run(&mut self.transaction).await.map(drop)
    }

    /// A panic would otherwise end the one writer, and with it every later write.
    async fn carry_out(&mut self, work: Work) -> Result<()> {
        let done = AssertUnwindSafe(work(&mut self.transaction)).catch_unwind().await;
        done.map_err(|_| sqlx::Error::WorkerCrashed)?
    }
}
