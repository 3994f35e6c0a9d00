//! Writing: one transaction for each piece of work, signalled once it is on disk.
//!
//! On SQLite one thread owns the only writing connection. Work that arrives before it commits joins
//! the transaction, and so shares its one `fsync`. Work never fails after writing for any reason
//! but the database's, so a failure rolls back, and fails, all that shared the transaction.
//!
//! Work runs to its end even if the caller goes away, so a dropped request cannot lose a signal.

use std::iter::once;
use std::panic::AssertUnwindSafe;
use std::path::Path;
use std::sync::atomic::Ordering;
use std::sync::{Arc, mpsc};

use futures_util::FutureExt;
use futures_util::future::BoxFuture;
use sqlx::PgPool;
use tokio::sync::oneshot;

use super::signals::Signals;
use super::sql::{MOST_ROWS, PATIENCE, Sql, sql};
use super::sqlite::Sqlite;
use super::transaction::{Connection, Deferred, Transaction, insert_events};
use super::{Backend, Error, Notary, Result, Store, subscriptions};
use crate::seam;

/// Bounds how long the first piece of work in a shared transaction waits for the last.
const MOST_SHARING: usize = 64;

/// A statement's own journal holds a few pages, and only until it ends.
const SETUP: &str = "PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL; PRAGMA temp_store = MEMORY";

impl Store {
    /// Runs `work` in a transaction. It must make no network call.
    pub(super) async fn write<T: Send + 'static>(
        &self,
        work: impl for<'a> FnOnce(&'a mut Transaction) -> BoxFuture<'a, Result<T>> + Send + 'static,
    ) -> Result<T> {
        let (give, result) = oneshot::channel();
        let work: Work = Box::new(|transaction| {
            Box::pin(async {
                // The caller may have gone; the work counts all the same.
                let _ = give.send(work(transaction).await?);
                Ok(())
            })
        });
        seam::write(self.commit_work(work)).await.inspect_err(|_| {
            self.failed_writes.fetch_add(1, Ordering::Relaxed);
        })?;
        result.await.map_err(|_| Error::Silent)
    }

    /// Runs statements in one transaction.
    pub(super) async fn write_all(&self, statements: Vec<Sql>) -> Result<()> {
        self.write(|transaction| {
            Box::pin(async {
                for statement in statements {
                    statement.run(&mut *transaction).await?;
                }
                Ok(())
            })
        })
        .await
    }

    /// Fails unless the database takes a write now. It changes nothing.
    pub async fn try_writing(&self) -> Result<()> {
        // Any small table would do. The key is no kind's name, and no other node's to wait for.
        let key = format!("trial by {}", self.node);
        self.write_all(vec![
            sql!("INSERT INTO ttls (kind, milliseconds) VALUES ($1, 0)", &key),
            sql!("DELETE FROM ttls WHERE kind = $1", &key),
        ])
        .await
    }

    async fn commit_work(&self, work: Work) -> Result<()> {
        let (done, committed) = oneshot::channel();
        match &self.backend {
            Backend::Sqlite { writer, .. } => {
                writer.0.send(Order::Write(work, done)).map_err(|_| sqlx::Error::PoolClosed)?;
            }
            Backend::Postgres(pool) => {
                let (store, pool) = (self.clone(), pool.clone());
                tokio::spawn(async move { done.send(store.commit_on_postgres(&pool, work).await) });
            }
        }
        let answer = tokio::time::timeout(PATIENCE, committed).await.map_err(|_| Error::Silent)?;
        answer.map_err(|_| Error::Silent)?
    }

    async fn commit_on_postgres(&self, pool: &PgPool, work: Work) -> Result<()> {
        // Whatever the server's default: a count that follows a lock must see what the lock waited for.
        let begun = pool.begin_with("BEGIN ISOLATION LEVEL READ COMMITTED").await?;
        let mut transaction = Transaction::on(Connection::Postgres(begun), self.notary.clone());
        work(&mut transaction).await?;
        write_deferred(&mut transaction).await?;
        if !transaction.signals.is_empty() {
            super::signals::announce(&self.node, &transaction.signals)?.run(&mut transaction).await?;
        }
        if let Connection::Postgres(connection) = transaction.connection {
            connection.commit().await?;
        }
        self.signals.send(transaction.signals);
        Ok(())
    }
}

type Work = Box<dyn for<'a> FnOnce(&'a mut Transaction) -> BoxFuture<'a, Result<()>> + Send>;

enum Order {
    Write(Work, oneshot::Sender<Result<()>>),
    Close(oneshot::Sender<()>),
}

/// The way to SQLite's one writing connection.
#[derive(Clone)]
pub struct Writer(mpsc::Sender<Order>);

impl Writer {
    pub fn start(path: &Path, signals: Arc<Signals>, notary: Arc<Notary>) -> Result<Self> {
        let transaction = Transaction::on(Connection::Sqlite(Sqlite::open(path, SETUP)?), notary);
        let (orders, queue) = mpsc::channel();
        // Work is written as a future for PostgreSQL's sake. Here it never has to wait.
        let serve = seam::thread(move || futures_executor::block_on(serve_orders(transaction, queue, signals)));
        std::thread::Builder::new().name("sqlite-writer".into()).spawn(serve).map_err(sqlx::Error::Io)?;
        Ok(Self(orders))
    }

    /// Finishes the work already ordered, and closes the file.
    pub async fn close(&self) {
        let (done, closed) = oneshot::channel();
        if self.0.send(Order::Close(done)).is_ok() {
            let _ = closed.await;
        }
    }
}

async fn serve_orders(
    mut transaction: Transaction,
    queue: mpsc::Receiver<Order>,
    signals: Arc<Signals>,
) {
    let mut closing = Vec::new();
    while closing.is_empty()
        && let Ok(first) = queue.recv()
    {
        let mut callers = Vec::new();
        let orders = once(first).chain(queue.try_iter()).take(MOST_SHARING);
        let works = orders.filter_map(|order| match order {
            Order::Write(work, done) => {
                callers.push(done);
                Some(work)
            }
            Order::Close(done) => {
                closing.push(done);
                None
            }
        });
        let result = commit_together(&mut transaction, works).await;
        let raised = std::mem::take(&mut transaction.signals);
        if result.is_ok() {
            signals.send(raised);
        } else {
            transaction.deferred = Deferred::default();
            // This fails when SQLite has rolled back by itself, as it does on a full disk.
            let _ = sql!("ROLLBACK").run(&mut transaction).await;
        }
        for caller in callers {
            let _ = caller.send(result.clone());
        }
    }
    if let Connection::Sqlite(connection) = transaction.connection
        && let Err(error) = connection.close()
    {
        tracing::warn!(%error, "the database did not close cleanly");
    }
}

/// Takes each piece of work only when ready for it, so that what arrives meanwhile is not left behind.
async fn commit_together(transaction: &mut Transaction, mut works: impl Iterator<Item = Work>) -> Result<()> {
    // Taken first, so that its caller hears if the transaction cannot even begin.
    let Some(first) = works.next() else { return Ok(()) };
    sql!("BEGIN IMMEDIATE").run(&mut *transaction).await?;
    for work in once(first).chain(works) {
        // A panic would otherwise end the one writer, and with it every later write.
        let done = AssertUnwindSafe(work(transaction)).catch_unwind().await;
        done.map_err(|_| sqlx::Error::WorkerCrashed)??;
    }
    write_deferred(transaction).await?;
    sql!("COMMIT").run(transaction).await.map(drop)
}

/// What a transaction writes last: its events, and the notices of them.
async fn write_deferred(transaction: &mut Transaction) -> Result<()> {
    let Deferred { events, announcements } = std::mem::take(&mut transaction.deferred);
    for rows in events.chunks(MOST_ROWS) {
        insert_events(rows).run(&mut *transaction).await?;
    }
    // One look can spare a statement for each change.
    let any_subscription = "SELECT id FROM subscriptions WHERE ended IS NULL LIMIT 1";
    if announcements.len() > 1 && !sql!(any_subscription).exists(&mut *transaction).await? {
        return Ok(());
    }
    for announcement in announcements {
        subscriptions::notify(transaction, announcement).await?;
    }
    Ok(())
}
