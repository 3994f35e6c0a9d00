//! Writing: one transaction for each piece of work, signalled once it is on disk.
//!
//! Work runs to its end even if the caller goes away, so a dropped request cannot lose a signal.

use std::sync::atomic::Ordering;

use futures_util::future::{BoxFuture, FutureExt};
use tokio::sync::oneshot;

use super::pool::Pool;
use super::signals::Signal;
use super::sql::{PATIENCE, Sql, sql};
use super::transaction::{Connection, Transaction, Work};
use super::writer::{Piece, Position, Writer};
use super::{Backend, Error, Result, Store};
use crate::seam;

impl Store {
    /// Runs `work` in a transaction. It must make no network call.
    pub(super) fn write<T: Send + 'static>(
        &self,
        work: impl for<'a> FnOnce(&'a mut Transaction) -> BoxFuture<'a, Result<T>> + Send + 'static,
    ) -> BoxFuture<'_, Result<T>> {
        self.write_in(Position::Any, work)
    }

    pub(super) fn write_in<T: Send + 'static>(
        &self,
        position: Position,
        work: impl for<'a> FnOnce(&'a mut Transaction) -> BoxFuture<'a, Result<T>> + Send + 'static,
    ) -> BoxFuture<'_, Result<T>> {
        let (piece, mut receipt) = prepare(work);
        async move {
            let commit = async {
                self.hand_over(piece, position)?;
                receipt.take().await
            };
            seam::write(commit).await.inspect_err(|_| {
                self.failed_writes.fetch_add(1, Ordering::Relaxed);
            })
        }
        .boxed()
    }

    /// Has `work` end the next transaction that makes a job ready. `None` on PostgreSQL.
    pub(super) fn write_with_next_job<T: Send + 'static>(
        &self,
        work: impl for<'a> FnOnce(&'a mut Transaction) -> BoxFuture<'a, Result<T>> + Send + 'static,
    ) -> Option<WaitingWrite<T>> {
        let Backend::Sqlite { writer, .. } = &self.backend else { return None };
        let (piece, receipt) = prepare(work);
        *writer.standing.lock() = Some(piece);
        Some(WaitingWrite { writer: writer.clone(), receipt })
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

    fn hand_over(&self, piece: Piece, position: Position) -> Result<()> {
        let (pool, broadcaster) = match &self.backend {
            Backend::Sqlite { writer, .. } => return writer.write(piece, position),
            Backend::Postgres { pool, broadcaster } => (pool.clone(), broadcaster.clone()),
        };
        let store = self.clone();
        tokio::spawn(async move {
            let committed = store.commit_on_postgres(&pool, piece.work).await.map(|signals| {
                broadcaster.pass_on(&signals);
                store.signals.send(signals);
            });
            piece.committed.send(committed)
        });
        Ok(())
    }

    async fn commit_on_postgres(&self, pool: &Pool, work: Work) -> Result<Vec<Signal>> {
        let mut transaction =
            Transaction::on(Connection::Postgres(pool.borrow().await?), self.shared.clone());
        // Whatever the server's default: a count that follows a lock must see what the lock waited for.
        sql!("BEGIN ISOLATION LEVEL READ COMMITTED").run(&mut transaction).await?;
        work(&mut transaction).await?;
        transaction.write_deferred().await?;
        sql!("COMMIT").run(&mut transaction).await?;
        if let Connection::Postgres(borrowed) = transaction.connection {
            pool.give_back(borrowed);
        }
        Ok(transaction.signals)
    }
}

fn prepare<T: Send + 'static>(
    work: impl for<'a> FnOnce(&'a mut Transaction) -> BoxFuture<'a, Result<T>> + Send + 'static,
) -> (Piece, Receipt<T>) {
    let ((give, result), (committed, commit)) = (oneshot::channel(), oneshot::channel());
    let work: Work = Box::new(|transaction| {
        let working = work(transaction);
        Box::pin(async {
            // The caller may have gone; the work counts all the same.
            let _ = give.send(working.await?);
            Ok(())
        })
    });
    (Piece { work, committed }, Receipt { result, commit, ending: None })
}

struct Receipt<T> {
    result: oneshot::Receiver<T>,
    commit: oneshot::Receiver<Result<()>>,
    ending: Option<Result<()>>,
}

impl<T> Receipt<T> {
    async fn ended(&mut self) -> Result<()> {
        if let Some(ending) = &self.ending {
            return ending.clone();
        }
        let ending = (&mut self.commit).await.unwrap_or(Err(Error::Silent));
        self.ending.insert(ending).clone()
    }

    /// What the work gave, once that is on disk.
    async fn take(&mut self) -> Result<T> {
        tokio::time::timeout(PATIENCE, self.ended()).await.map_err(|_| Error::Silent)??;
        self.result.try_recv().map_err(|_| Error::Silent)
    }
}

/// Work that waits for a transaction to join. A store has one such at a time.
pub struct WaitingWrite<T> {
    writer: Writer,
    receipt: Receipt<T>,
}

impl<T> WaitingWrite<T> {
    /// Waits until a transaction has taken the work, and has ended.
    pub async fn ended(&mut self) {
        let _ = self.receipt.ended().await;
    }

    /// What the work gave, or `None` if it had not been taken, and now never will be.
    pub async fn withdraw(mut self) -> Result<Option<T>> {
        if self.writer.standing.lock().take().is_some() {
            return Ok(None);
        }
        seam::read(self.receipt.take()).await.map(Some)
    }
}

impl<T> Drop for WaitingWrite<T> {
    fn drop(&mut self) {
        self.writer.standing.lock().take();
    }
}
