//! The MCP servers that kinds have as their effects: one connection for each kind, made at first need.
//!
//! Passed and gated calls share it, since a server may keep state, such as a browser's open page. Whatever leaves
//! here is scrubbed of the server's secrets.

mod connection;
mod link;
mod process;

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use tokio::time::{Instant, timeout_at};

use self::connection::Connection;
pub use self::connection::{Freshness, Listed, ToolAnswer};
use self::process::Processes;
use super::{Failure, Revealed};
use crate::config::Secrets;
use crate::gate::Json;
use crate::gate::action::Call;
use crate::opaque::Opaque;

/// A secret that has changed by then gives a new connection.
const SECRETS_READ_EVERY: Duration = Duration::from_secs(60);

/// Clones share their connections.
#[derive(Clone, Default)]
pub struct ToolServers {
    by_kind: Opaque<Mutex<HashMap<String, Arc<Place>>>>,
    processes: Processes,
}

/// A kind's connection, and when its secrets were last read. Locked while a server starts.
type Place = tokio::sync::Mutex<Option<(Arc<Connection>, Instant)>>;

/// A server's tools. A call made through it goes to the very process or session that listed them.
pub struct Catalogue {
    pub tools: Arc<[Listed]>,
    connection: Arc<Connection>,
    deadline: Instant,
}

impl Catalogue {
    pub fn find(&self, tool: &str) -> Option<&Listed> {
        self.tools.iter().find(|listed| listed.name == tool)
    }

    /// Sends once, and returns by the deadline.
    pub async fn call(&self, tool: &str, arguments: &Json) -> Result<ToolAnswer, Failure> {
        self.connection.call(tool, arguments, self.deadline).await
    }
}

impl ToolServers {
    /// Starts or reaches the server if need be. No failure of this has called a tool.
    pub async fn catalogue(
        &self,
        kind: &str,
        server: &Call,
        secrets: &Secrets,
        freshness: Freshness,
        deadline: Instant,
    ) -> Result<Catalogue, Failure> {
        let place = self.by_kind.lock().entry(kind.to_owned()).or_default().clone();
        let attempt = async || {
            let connection = connect(&place, server, secrets, &self.processes, deadline).await?;
            Ok((connection.tools(freshness, deadline).await, connection))
        };
        let listed = match attempt().await {
            // It may only have died, or ended the session, since it was last used.
            Ok((Err(_), connection)) if connection.has_answered() && Instant::now() < deadline => {
                attempt().await
            }
            first => first,
        };
        let catalogue =
            listed.and_then(|(tools, connection)| Ok(Catalogue { tools: tools?, connection, deadline }));
        catalogue.inspect_err(|Failure { summary, cause, output, .. }| {
            let said = String::from_utf8_lossy(&output.bytes);
            tracing::warn!(kind, ?said, "the MCP server cannot be used. {summary}: {cause}");
        })
    }

    /// Lets go of the other kinds' servers. Each stops once its calls have ended.
    pub fn keep_only(&self, is_kept: impl Fn(&str) -> bool) {
        self.by_kind.lock().retain(|kind, _| is_kept(kind));
    }

    /// Returns once every program has ended, or been killed.
    pub async fn stop(&self) {
        self.keep_only(|_| false);
        self.processes.stop().await;
    }
}

async fn connect(
    place: &Arc<Place>,
    server: &Call,
    secrets: &Secrets,
    processes: &Processes,
    deadline: Instant,
) -> Result<Arc<Connection>, Failure> {
    let unstarted = || Failure::unsent("Out of time", "The MCP server was still starting at the timeout.");
    let mut place = timeout_at(deadline, place.clone().lock_owned()).await.map_err(|_| unstarted())?;
    place.take_if(|(connection, _)| !connection.is_alive() || connection.server != *server);
    if let Some((connection, _)) =
        place.as_ref().filter(|(_, read_at)| read_at.elapsed() < SECRETS_READ_EVERY)
    {
        return Ok(connection.clone());
    }
    // In a task of its own, or a client that gives up sooner than a server starts would never see it start.
    let (server, secrets, processes) = (server.clone(), secrets.clone(), processes.clone());
    let renew = async move {
        let secrets = Revealed::read(server.secrets(), &secrets, deadline).await?;
        let connection = match place.take().filter(|(connection, _)| connection.secrets.is_same_as(&secrets))
        {
            Some((connection, _)) => connection,
            None => Arc::new(Connection::open(server, secrets, &processes, deadline).await?),
        };
        *place = Some((connection.clone(), Instant::now()));
        Ok(connection)
    };
    tokio::spawn(renew).await.map_err(|_| unstarted())?
}
