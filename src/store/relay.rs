//! Passing signals between the nodes on one PostgreSQL, by `NOTIFY`.

use std::sync::Arc;
use std::time::Duration;

use indexmap::IndexSet;
use sqlx::postgres::{PgListener, PgPoolOptions};
use sqlx::{Executor, PgPool};
use tokio::sync::mpsc;
use tokio::time::timeout;
use tokio_util::sync::CancellationToken;

use super::pool::Pool;
use super::signals::Signal;
use super::sql::{Target, sql};
use super::{Backend, Error, Result, Store};
use crate::opaque::Opaque;

const RECONNECT_AFTER: Duration = Duration::from_secs(1);

/// How long the listening connection may be quiet before it is tried, and how long it has to answer.
const QUIET: Duration = Duration::from_secs(5);

/// Between two broadcasts, so that under load each carries many signals.
const GATHER_FOR: Duration = Duration::from_millis(10);
const MOST_AT_ONCE: usize = 1000;

/// It broadcasts after the commit. A transaction with a `NOTIFY` holds one lock for the whole server until it is on
/// disk, so no two such could share an `fsync`.
#[derive(Clone)]
pub struct Broadcaster {
    queue: mpsc::UnboundedSender<Signal>,
    closing: CancellationToken,
    closed: CancellationToken,
}

impl Broadcaster {
    pub fn start(pool: Opaque<Pool>, node: Arc<str>) -> Self {
        let (queue, waiting) = mpsc::unbounded_channel();
        let broadcaster = Self { queue, closing: CancellationToken::new(), closed: CancellationToken::new() };
        let (closing, closed) = (broadcaster.closing.clone(), broadcaster.closed.clone().drop_guard());
        tokio::spawn(async move {
            broadcast_until(closing, waiting, &pool, &node).await;
            drop(closed);
        });
        broadcaster
    }

    pub fn pass_on(&self, signals: &[Signal]) {
        // This fails only once the store is closed.
        let _ = signals.iter().try_for_each(|signal| self.queue.send(signal.clone()));
    }

    /// Broadcasts what is still waiting.
    pub async fn close(&self) {
        self.closing.cancel();
        let _ = timeout(QUIET, self.closed.cancelled()).await;
    }
}

async fn broadcast_until(
    closing: CancellationToken,
    mut waiting: mpsc::UnboundedReceiver<Signal>,
    pool: &Opaque<Pool>,
    node: &str,
) {
    loop {
        let mut signals = Vec::new();
        tokio::select! {
            biased;
            _ = waiting.recv_many(&mut signals, MOST_AT_ONCE) => {}
            () = closing.cancelled() => {}
        }
        if signals.is_empty() {
            return;
        }
        if let Err(error) = broadcast(pool, node, signals.into_iter().collect()).await {
            tracing::warn!(%error, "cannot tell other nodes of a change; they will find it by polling");
        }
        closing.run_until_cancelled(tokio::time::sleep(GATHER_FOR)).await;
    }
}

async fn broadcast(pool: &Opaque<Pool>, node: &str, signals: IndexSet<Signal>) -> Result<()> {
    let payloads =
        signals.iter().map(|signal| serde_json::to_string(&(node, signal))).collect::<Result<Vec<_>, _>>()?;
    let notify = "SELECT pg_notify('signoff', payload) FROM unnest(string_to_array($1, E'\\n')) AS payload";
    sql!(notify, payloads.join("\n")).run(Target::PostgresPool(pool)).await.map(drop)
}

impl Store {
    /// Passes on other nodes' signals for as long as it is polled. On SQLite there are none.
    pub async fn relay_signals(&self) {
        let Backend::Postgres { pool, .. } = &self.backend else { return std::future::pending().await };
        loop {
            if let Err(error) = self.listen(&pool.inner).await {
                tracing::warn!(%error, "cannot hear other nodes; polling until the database is back");
                tokio::time::sleep(RECONNECT_AFTER).await;
            }
        }
    }

    /// Returns when the connection is lost.
    async fn listen(&self, pool: &PgPool) -> Result<()> {
        // In a pool of its own, so that one which goes silent takes no place from the work.
        let own =
            PgPoolOptions::new().acquire_timeout(QUIET).connect_lazy_with((*pool.connect_options()).clone());
        let mut listener = PgListener::connect_with(&own).await?;
        listener.eager_reconnect(false);
        subscribe(&mut listener).await?;
        // Whatever was announced while we were not listening is gone.
        self.signals.wake_everything();
        loop {
            // After a failover, or a firewall's time-out, a connection can be dead and never say so.
            let Ok(heard) = timeout(QUIET, listener.try_recv()).await else {
                subscribe(&mut listener).await?;
                continue;
            };
            let Some(notification) = heard? else { return Ok(()) };
            match serde_json::from_str::<(&str, Signal)>(notification.payload()) {
                Ok((node, _)) if node == &*self.node => {}
                Ok((_, signal)) => self.signals.send(vec![signal]),
                Err(_) => self.signals.wake_everything(),
            }
        }
    }
}

/// Harmless to repeat, so it also serves to try the connection.
async fn subscribe(listener: &mut PgListener) -> Result<()> {
    timeout(QUIET, listener.execute("LISTEN signoff")).await.map_err(|_| Error::Silent)??;
    Ok(())
}
