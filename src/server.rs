//! Wiring: start-up and shutdown.

pub mod disk;
mod health;
mod metrics;
mod options;

use std::net::{Ipv4Addr, Ipv6Addr, SocketAddr};
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use anyhow::Context;
use axum::serve::ListenerExt;
use futures_util::FutureExt;
use secrecy::ExposeSecret;
use tokio::net::TcpListener;
use tokio::task::JoinSet;
use tokio_util::sync::CancellationToken;

pub use self::options::{DEFAULT_SLACK_API, Options, SlackOptions};
use crate::config::Config;
use crate::gate::Actor;
use crate::sender::Sender;
use crate::service::{Presence, Purpose, Service};
use crate::slack_client::{Directory, SlackClient};
use crate::slack_ui::{self, SlackUi};
use crate::worker::{Outbox, Performer, Sweeper, Watcher};
use crate::{api, console, mcp, outbound};

/// At shutdown, how long requests in progress get to end.
const LAST_REQUESTS: Duration = Duration::from_secs(5);

/// A running signoff.
pub struct Server {
    url: String,
    config_path: PathBuf,
    last_reload_failed: Arc<AtomicBool>,
    pub(crate) service: Service,
    presence: Presence,
    slack: Option<SlackUi>,
    sweeper: Sweeper,
    watcher: Watcher,
    performer: Performer,
    outbox: Outbox,
    /// What takes in and performs work. Each ends once the service is stopping.
    tasks: JoinSet<anyhow::Result<()>>,
    /// What reports work, and so ends last.
    couriers: JoinSet<anyhow::Result<()>>,
    stop_couriers: CancellationToken,
}

impl Server {
    pub async fn start(options: Options) -> anyhow::Result<Self> {
        let config = load_config(&options.config).await?;
        if let Some(warning) = outbound::check_proxies()? {
            tracing::warn!("{warning}");
        }
        // First, so that a second server started by mistake fails before it migrates or withdraws anything.
        let listener = TcpListener::bind(options.listen).await;
        let listener = listener
            .with_context(|| format!("cannot listen on {}; choose another with --listen", options.listen))?;
        let connect = |slack: &SlackOptions| SlackClient::new(slack.api_url.clone(), slack.bot_token.clone());
        let api = options.slack.as_ref().map(connect).transpose()?;
        let directory = api.clone().map(Directory::new);
        let service = Service::connect(&options.database, options.clock, config, directory).await?;
        service.sealing.use_key(options.record_key).await?;
        service.upkeep.follow_restore(options.is_restored).boxed().await?;
        let presence = service.upkeep.arrive(&options.database).await?;
        service.upkeep.follow_configuration().await?;

        let url = url_of(listener.local_addr()?);
        let slack = api.clone().map(|api| SlackUi::new(service.clone(), api, &url));
        let started_at = service.now().await?;
        if slack.is_some() {
            // Before a socket is opened, or another node could take it for a stranger's.
            service.node.report(started_at, Some(started_at)).await?;
        }
        let sender = Sender::new(api.clone(), service.tool_servers.clone())?;
        let mut server = Self {
            config_path: options.config,
            last_reload_failed: Arc::default(),
            sweeper: Sweeper::new(service.clone(), api.clone(), started_at),
            watcher: Watcher::new(service.clone()),
            performer: Performer::new(service.clone(), sender.clone()),
            outbox: Outbox::new(service.clone(), slack.clone(), sender, &url)?,
            url,
            tasks: JoinSet::new(),
            couriers: JoinSet::new(),
            stop_couriers: CancellationToken::new(),
            service: service.clone(),
            presence,
            slack,
        };
        let api_routes = api::routes(service.clone());
        let mcp = mcp::router(api_routes.clone(), server.url.parse()?, service.stopping.clone())?;
        let routes = api_routes
            .merge(console::routes(service.clone()))
            .merge(mcp)
            .merge(metrics::routes(service.clone(), api.clone(), server.last_reload_failed.clone()))
            .merge(health::routes(service, api, options.database));
        let routes = routes.merge(server.start_hearing_slack(options.slack));
        server.start_workers();
        server.start_listening(listener, routes);
        Ok(server)
    }

    fn start_workers(&mut self) {
        let (sweeper, performer, outbox) =
            (self.sweeper.clone(), self.performer.clone(), self.outbox.clone());
        self.tasks.spawn(async { sweeper.run().await.context("the scheduler failed") });
        self.tasks.spawn(infallible(performer.run()));
        self.tasks.spawn(infallible(self.watcher.clone().run()));
        self.couriers.spawn(infallible(outbox.run(self.stop_couriers.clone())));

        let (node, stop) = (self.service.node.clone(), self.stop_couriers.clone());
        self.couriers.spawn(infallible(async move { stop.run_until_cancelled(node.relay_signals()).await }));
    }

    /// Starts Socket Mode, or returns the route for signed HTTP, or both.
    fn start_hearing_slack(&mut self, options: Option<SlackOptions>) -> axum::Router {
        let Some((slack, options)) = self.slack.clone().zip(options) else { return axum::Router::new() };
        if let Some(app_token) = options.app_token {
            let stopping = self.service.stopping.clone();
            self.tasks.spawn(infallible(slack_ui::run_socket_mode(slack.clone(), app_token, stopping)));
        }
        options.signing_secret.map(|secret| slack_ui::routes(slack, &secret)).unwrap_or_default()
    }

    fn start_listening(&mut self, listener: TcpListener, routes: axum::Router) {
        let stopping = self.service.stopping.clone();
        // Without this a small reply can wait for the last one's acknowledgement.
        let listener = listener.tap_io(|socket| drop(socket.set_nodelay(true)));
        // Given a bare router, axum would copy it for every connection.
        let serving = axum::serve(listener, routes.into_make_service())
            .with_graceful_shutdown(stopping.clone().cancelled_owned());
        self.tasks.spawn(async move {
            let patience = async {
                stopping.cancelled().await;
                tokio::time::sleep(LAST_REQUESTS).await;
            };
            tokio::select! {
                served = serving => Ok(served?),
                () = patience => Ok(()),
            }
        });
    }

    pub fn url(&self) -> String {
        self.url.clone()
    }

    pub async fn agent_token(&self, name: &str) -> anyhow::Result<String> {
        self.token_for(&self.service.agent_named(name)?).await
    }

    pub async fn person_token(&self, name: &str) -> anyhow::Result<String> {
        self.token_for(&self.service.person_named(name)?).await
    }

    /// A one-time link that signs this person in to the console.
    pub async fn sign_in_link(&self, name: &str) -> anyhow::Result<String> {
        let link = self.service.credentials.sign_in_link(&self.service.person_named(name)?, None).await?;
        Ok(link.or_under(&self.url))
    }

    async fn token_for(&self, holder: &Actor) -> anyhow::Result<String> {
        let minted = self.service.credentials.mint(holder, Purpose::Api, None, None).await?;
        Ok(minted.secret.expose_secret().to_owned())
    }

    /// Reads the configuration again. If anything is wrong with it, the old one stays.
    pub async fn reload(&self) -> anyhow::Result<()> {
        let set_failed = |has_failed| self.last_reload_failed.store(has_failed, Ordering::Relaxed);
        let config = load_config(&self.config_path).await.inspect_err(|_| set_failed(true))?;
        let followed = self.service.upkeep.reconfigure(config).await;
        set_failed(followed.is_err());
        if let Err(error) = followed {
            tracing::error!(
                error = error.for_the_log(),
                "the new configuration is in force, but pending gates may not show it yet; send SIGHUP again"
            );
        }
        Ok(())
    }

    /// What `signoff verify` would find.
    pub async fn faults_in_the_record(&self) -> anyhow::Result<Vec<String>> {
        Ok(self.service.faults_in_the_record().boxed().await?.iter().map(ToString::to_string).collect())
    }

    /// One sweep now, besides those that come every second.
    pub async fn sweep(&self) -> anyhow::Result<()> {
        Ok(self.sweeper.sweep().await?)
    }

    /// Sweeps, then returns once nothing is left that could be done now.
    pub async fn settle(&self) -> anyhow::Result<()> {
        self.sweep().await?;
        // In the order in which work flows, so that none can slip from one stage to an earlier check.
        loop {
            if let Some(slack) = &self.slack {
                slack.idle().await;
            }
            // The watch gives both of them work, and what they do gives it more.
            if self.is_idle().await? {
                self.watcher.watch().await?;
                if self.is_idle().await? {
                    return Ok(());
                }
            }
            self.service.signals().jobs.notify_one();
            tokio::time::sleep(Duration::from_millis(2)).await;
        }
    }

    async fn is_idle(&self) -> anyhow::Result<bool> {
        Ok(self.performer.is_idle().await? && self.service.deliveries.is_idle().await?)
    }

    /// Returns only if a task that should run until shutdown has ended, with the cause.
    pub(crate) async fn broken(&mut self) -> anyhow::Error {
        let ended = tokio::select! {
            Some(ended) = self.tasks.join_next() => ended,
            Some(ended) = self.couriers.join_next() => ended,
        };
        match ended {
            Ok(Ok(())) => anyhow::anyhow!("a background task ended early"),
            Ok(Err(error)) => error,
            Err(panic) => panic.into(),
        }
    }

    /// Stops taking and claiming work, finishes the effects in flight, and reports them.
    pub async fn shutdown(mut self) -> anyhow::Result<()> {
        self.service.stopping.cancel();
        let tasks = join(&mut self.tasks).await;
        if let Some(slack) = &self.slack {
            tokio::time::timeout(LAST_REQUESTS, slack.idle()).await.ok();
        }
        self.service.tool_servers.stop().await;
        self.stop_couriers.cancel();
        let couriers = join(&mut self.couriers).await;
        // What is left is sealed at the next start.
        tokio::time::timeout(LAST_REQUESTS, self.service.sealing.seal().boxed()).await.ok();
        self.service.node.close().await;
        self.presence.end();
        tasks.and(couriers)
    }
}

/// A browser cannot follow a link to "every address", which is what a container listens on.
fn url_of(mut address: SocketAddr) -> String {
    if address.ip().is_unspecified() {
        let loopback =
            if address.is_ipv4() { Ipv4Addr::LOCALHOST.into() } else { Ipv6Addr::LOCALHOST.into() };
        address.set_ip(loopback);
    }
    format!("http://{address}")
}

async fn load_config(path: &std::path::Path) -> anyhow::Result<Config> {
    let config = Config::load(path)?;
    config.check_secrets().await?;
    config.warnings.iter().for_each(|warning| tracing::warn!("{warning}"));
    Ok(config)
}

async fn infallible<T>(task: impl Future<Output = T>) -> anyhow::Result<()> {
    task.await;
    Ok(())
}

/// Waits for every task, and returns the first failure.
async fn join(tasks: &mut JoinSet<anyhow::Result<()>>) -> anyhow::Result<()> {
    let mut result = Ok(());
    while let Some(ended) = tasks.join_next().await {
        result = result.and(ended.unwrap_or_else(|panic| Err(panic.into())));
    }
    result
}

#[test]
fn a_server_on_every_address_links_to_loopback() {
    let urls = ["0.0.0.0:7446", "[::]:7446", "192.0.2.1:80"].map(|address| address.parse().map(url_of).ok());
    let expected = ["http://127.0.0.1:7446", "http://[::1]:7446", "http://192.0.2.1:80"];
    assert_eq!(urls.map(Option::unwrap_or_default), expected);
}
