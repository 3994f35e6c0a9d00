//! A real node, on a runtime of its own that runs only when it is told to. To crash it is to drop it.

use std::path::PathBuf;
use std::sync::LazyLock;
use std::time::Duration;

use tempfile::TempDir;
use tokio::runtime::{Builder, Runtime};
use tokio_util::sync::CancellationToken;

use crate::config::Config;
use crate::record::Key;
use crate::seam::{Bug, PLANTED, WAITS, Wait};
use crate::sender::Sender;
use crate::service::{Clock, Service};
use crate::slack_client::{Directory, SlackClient};
use crate::slack_ui::SlackUi;
use crate::worker::{Outbox, Performer, Sweeper, Watcher};

/// Every request ends at the seam, so nothing is ever sent here.
const NOWHERE: &str = "http://127.0.0.1:9/api";

pub static KEY: LazyLock<Key> = LazyLock::new(|| Key::from_seed("signoff/simulated", [7; 32]).unwrap());

/// What the nodes share.
pub struct Site {
    pub clock: Clock,
    host: Runtime,
    folder: TempDir,
    /// Whether the backup is served, in place of the first database.
    pub is_restored: bool,
}

pub struct Node {
    runtime: Runtime,
    pub service: Service,
    pub sweeper: Sweeper,
    pub watcher: Watcher,
    /// Cancelled once it has followed any restore. As on a real server, nothing else runs before that.
    starting: CancellationToken,
    pub waiting: Vec<Waiting>,
    /// Time that has passed since it last ran.
    pub behind: Duration,
    pub is_frozen: bool,
}

/// One of a node's tasks, held up.
pub enum Waiting {
    AtTheSeam {
        wait: Wait,
        serial: usize,
    },
    /// An undo, which reaches its target when the seed lets it, or never if that is after its time-out.
    OnItsWay {
        request: Box<reqwest::Request>,
        task: tokio::sync::oneshot::Sender<reqwest::Response>,
        until: jiff::Timestamp,
    },
    ForAnswer(tokio::sync::oneshot::Sender<reqwest::Response>, reqwest::Response),
}

impl Site {
    pub fn new(bug: Option<Bug>) -> Self {
        PLANTED.set(bug);
        WAITS.set(Some(Vec::new()));
        let host = Builder::new_current_thread().enable_time().build().unwrap();
        let clock = Clock::manual("2027-03-01T10:00:00Z".parse().unwrap());
        Self { clock, host, folder: TempDir::new().unwrap(), is_restored: false }
    }

    pub fn database(&self) -> String {
        let path = if self.is_restored { self.backup() } else { self.folder.path().join("signoff.db") };
        path.display().to_string()
    }

    pub fn backup(&self) -> PathBuf {
        self.folder.path().join("backup.db")
    }

    /// Runs what a command on the host would, while every node stands still.
    pub fn on_the_host<T>(&self, command: impl Future<Output = T>) -> T {
        self.host.block_on(command)
    }

    pub fn start_node(&self, config: &Config) -> Node {
        static SENDER: LazyLock<Sender> = LazyLock::new(|| Sender::new(None, Default::default()).unwrap());
        let client = SlackClient::new(NOWHERE.parse().unwrap(), "xoxb-simulated".into()).unwrap();
        let (database, directory) = (self.database(), Some(Directory::new(client.clone())));
        let service = Service::connect(&database, self.clock.clone(), config.clone(), directory);
        let service = self.on_the_host(service).unwrap();

        let runtime = Builder::new_current_thread().enable_time().start_paused(true).build().unwrap();
        let slack = SlackUi::new(service.clone(), client.clone(), NOWHERE);
        let outbox = Outbox::new(service.clone(), Some(slack), SENDER.clone(), NOWHERE).unwrap();
        let node = Node {
            runtime,
            sweeper: Sweeper::new(service.clone(), Some(client), self.clock.now()),
            watcher: Watcher::new(service.clone()),
            starting: CancellationToken::new(),
            service: service.clone(),
            waiting: Vec::new(),
            behind: Duration::ZERO,
            is_frozen: false,
        };
        let starting = node.starting.clone();
        node.runtime.spawn(async move {
            service.sealing.use_key(Some(KEY.secret().clone())).await.unwrap();
            Box::pin(service.upkeep.follow_restore(false)).await.unwrap();
            starting.cancel();
        });
        node.start(outbox.run(CancellationToken::new()));
        node.start(Performer::new(node.service.clone(), SENDER.clone()).run());
        node
    }
}

impl Node {
    pub fn start(&self, task: impl Future<Output: Send> + Send + 'static) {
        let (started, task) = (self.starting.clone().cancelled_owned(), Box::pin(task));
        self.runtime.spawn(async move {
            started.await;
            task.await
        });
    }

    /// Runs until every task waits, since a paused clock moves only then. Returns the waits that are new.
    pub fn run(&mut self) -> Vec<Wait> {
        self.runtime.block_on(async {
            // First, so that a task which has stalled finds that its time-out has been running.
            tokio::time::advance(std::mem::take(&mut self.behind)).await;
            tokio::time::sleep(Duration::from_millis(1)).await;
        });
        WAITS.replace(Some(Vec::new())).unwrap_or_default()
    }
}
