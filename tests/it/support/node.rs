//! One running server: inside this process on the test's clock, or the real binary.

use std::net::SocketAddr;
use std::path::PathBuf;
use std::process::{Child, ExitStatus, Stdio};
use std::sync::{Arc, Mutex};

use anyhow::{Context, bail, ensure};
use rustix::process::Signal;
use signoff::harness::{Clock, Options, Server, SlackOptions};
use tokio::sync::RwLock;

use super::net::{Background, PATIENCE, eventually, lock};
use super::process;
use super::setup::{Installation, Transport};
use super::slack::{APP_TOKEN, BOT_TOKEN, SIGNING_SECRET};

pub struct Node {
    pub address: SocketAddr,
    host: Host,
}

enum Host {
    /// On threads of its own, so that a world can block on its shutdown when dropped.
    InProcess {
        server: Arc<RwLock<Option<Server>>>,
        threads: Background,
    },
    Binary(Process),
}

impl Node {
    /// Only a server in this process can follow a test's clock, so with none it is the real binary.
    pub async fn start(
        installation: &Installation,
        clock: Option<Clock>,
        listen: SocketAddr,
    ) -> anyhow::Result<Self> {
        let Some(clock) = clock else {
            let process = Process::spawn(installation, listen);
            return Ok(Self { address: process.listening().await?, host: Host::Binary(process) });
        };
        Self::in_process(installation, installation.transport, clock, listen).await
    }

    pub(super) async fn in_process(
        installation: &Installation,
        transport: Option<Transport>,
        clock: Clock,
        listen: SocketAddr,
    ) -> anyhow::Result<Self> {
        let options = Options {
            config: installation.config_path(),
            database: installation.database.url(),
            listen,
            slack: transport.map(|transport| SlackOptions {
                api_url: installation.slack_url.parse().unwrap(),
                bot_token: BOT_TOKEN.into(),
                signing_secret: (transport == Transport::Http).then(|| SIGNING_SECRET.into()),
                app_token: (transport == Transport::SocketMode).then(|| APP_TOKEN.into()),
            }),
            clock,
            record_key: installation.record_key().map(Into::into),
            is_restored: false,
        };
        let threads = Background::start(2);
        let server = threads.run(async move || Server::start(options).await).await?;
        let address = server.url().trim_start_matches("http://").parse()?;
        Ok(Self { address, host: Host::InProcess { server: Arc::new(RwLock::new(Some(server))), threads } })
    }

    pub fn url(&self) -> String {
        format!("http://{}", self.address)
    }

    /// Does something to a server that runs inside this process.
    pub async fn ask<T: Send + 'static>(
        &self,
        job: impl AsyncFnOnce(&Server) -> anyhow::Result<T> + Send + 'static,
    ) -> anyhow::Result<T> {
        let Host::InProcess { server, threads } = &self.host else {
            panic!("the real binary takes no such request: use `World::reaches` or `eventually`");
        };
        let server = server.clone();
        let patiently = async move || {
            let server = server.read().await;
            let done =
                tokio::time::timeout(PATIENCE, job(server.as_ref().context("the server has stopped")?));
            done.await.context("the server never finished")?
        };
        threads.run(patiently).await
    }

    /// Shuts down gracefully. An error means that a background task had died, or that it never stopped.
    pub async fn stop(&self) -> anyhow::Result<()> {
        match &self.host {
            Host::InProcess { server, threads } => {
                let server = server.clone();
                threads.run(async move || shut_down(&server).await).await
            }
            Host::Binary(process) => {
                self.signal(Signal::TERM);
                let status = self.exited().await;
                ensure!(status.success(), "the server ended with {status}:\n{}", process.log());
                Ok(())
            }
        }
    }

    /// Ends it at the close of a test, and says whether it was healthy until then.
    pub(super) fn tear_down(&self, verifies_the_record: bool) -> anyhow::Result<()> {
        match &self.host {
            Host::InProcess { server, threads } => std::thread::scope(|scope| {
                let end = async {
                    let faults = match server.read().await.as_ref().filter(|_| verifies_the_record) {
                        Some(server) => server.faults_in_the_record().await?,
                        None => Vec::new(),
                    };
                    shut_down(server).await?;
                    ensure!(faults.is_empty(), "its record does not verify: {faults:#?}");
                    Ok(())
                };
                scope.spawn(|| threads.handle().block_on(end)).join().unwrap()
            }),
            Host::Binary(process) => {
                let healthy = process.status().is_none() && !process.log().contains("panicked");
                ensure!(healthy, "the server died or panicked:\n{}", process.log());
                Ok(())
            }
        }
    }

    fn process(&self) -> &Process {
        let Host::Binary(process) = &self.host else { panic!("this needs `World::setup().real_binary()`") };
        process
    }

    pub fn pid(&self) -> u32 {
        lock(&self.process().child).id()
    }

    pub fn signal(&self, signal: Signal) {
        process::send(self.pid(), signal);
    }

    pub async fn exited(&self) -> ExitStatus {
        eventually("the server to exit", async || self.process().status()).await
    }
}

async fn shut_down(server: &RwLock<Option<Server>>) -> anyhow::Result<()> {
    let server = server.write().await.take().context("the server has stopped")?;
    tokio::time::timeout(PATIENCE, server.shutdown()).await.context("the server never shut down")?
}

/// Everything that the real binary has printed while serving this installation.
pub fn log_path(installation: &Installation) -> PathBuf {
    installation.directory().join("server.log")
}

struct Process {
    child: Mutex<Child>,
    log_path: PathBuf,
    /// Where this run's part of the log begins.
    log_start: usize,
}

impl Process {
    fn spawn(installation: &Installation, listen: SocketAddr) -> Self {
        let log_path = log_path(installation);
        let log = std::fs::File::options().create(true).append(true).open(&log_path).unwrap();
        let log_start = log.metadata().unwrap().len().try_into().unwrap();
        let mut command = installation.command(&["serve", "--listen", &listen.to_string()]).into_std();
        let child =
            command.stdin(Stdio::null()).stdout(log.try_clone().unwrap()).stderr(log).spawn().unwrap();
        Self { child: Mutex::new(child), log_path, log_start }
    }

    fn log(&self) -> String {
        String::from_utf8_lossy(&std::fs::read(&self.log_path).unwrap()[self.log_start..]).into_owned()
    }

    fn status(&self) -> Option<ExitStatus> {
        lock(&self.child).try_wait().unwrap()
    }

    async fn listening(&self) -> anyhow::Result<SocketAddr> {
        let announcement = regex::Regex::new(r"listening on http://([\d.]+:\d+)\D").unwrap();
        let started_or_not = async || match announcement.captures(&self.log()) {
            Some(found) => Some(Some(found[1].parse().unwrap())),
            None => self.status().map(|_| None),
        };
        let Some(address) = eventually("the server to listen", started_or_not).await else {
            bail!(self.log())
        };
        Ok(address)
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        let mut child = lock(&self.child);
        child.kill().ok();
        child.wait().ok();
    }
}
