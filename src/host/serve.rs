//! `signoff serve`: run until told to stop, reloading on SIGHUP.

use std::net::{SocketAddr, ToSocketAddrs};

use rustix::process::{Resource, Signal, getrlimit, setrlimit};

use super::installation::{Installation, record_key};
use super::logging;
use crate::client::Interrupts;
use crate::server::{Options, Server, SlackOptions};
use crate::service::Clock;

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    installation: Installation,
    /// The address to listen on
    #[arg(long, env = "SIGNOFF_LISTEN", default_value = "127.0.0.1:7446", value_name = "HOST:PORT", value_parser = address)]
    listen: SocketAddr,
    /// How logs are written
    #[arg(long, env = "SIGNOFF_LOG_FORMAT", value_enum, default_value_t)]
    log_format: logging::Format,
    /// The database is from a backup that `signoff backup` did not make: doubt every gate that is not settled
    #[arg(long)]
    restored: bool,
}

fn address(written: &str) -> Result<SocketAddr, &'static str> {
    written.to_socket_addrs().ok().and_then(|mut found| found.next()).ok_or("write it like 127.0.0.1:7446")
}

impl Args {
    pub async fn run(self) -> anyhow::Result<()> {
        logging::start(self.log_format, "info");
        allow_many_connections();
        // Before the server starts, so that no signal meets its default action with work in flight.
        let mut hang_up = Interrupts::of([Signal::HUP])?;
        let mut stop = Interrupts::of([Signal::INT, Signal::TERM])?;

        let slack = SlackOptions::from_environment()?;
        if slack.is_none() {
            tracing::info!("SLACK_BOT_TOKEN is not set, so gates are decided by command line and console");
        }
        let database = self.installation.database()?;
        let (config, listen) = (self.installation.config, self.listen);
        let (record_key, is_restored) = (record_key()?, self.restored);
        let options =
            Options { config, database, listen, slack, clock: Clock::system(), record_key, is_restored };
        let mut server = Server::start(options).await?;
        tracing::info!(bound = %listen, "listening on {}", server.url());

        let ended = loop {
            tokio::select! {
                _ = stop.next() => break Ok(()),
                error = server.broken() => break Err(error),
                _ = hang_up.next() => match server.reload().await {
                    Ok(()) => tracing::info!("reloaded the configuration"),
                    Err(error) => tracing::error!("the configuration was not reloaded: {error:#}"),
                },
            }
        };
        tracing::info!("shutting down: finishing the effects in flight");
        ended.and(server.shutdown().await)
    }
}

/// Each waiter holds a socket, and the usual soft limit is about a thousand.
fn allow_many_connections() {
    let mut limit = getrlimit(Resource::Nofile);
    limit.current = limit.maximum;
    if let Err(error) = setrlimit(Resource::Nofile, limit) {
        tracing::debug!(%error, "cannot raise the limit on open files");
    }
}
