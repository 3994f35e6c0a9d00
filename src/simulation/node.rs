//! A real node, on a runtime of its own that runs only when it is told to. To crash it is to drop it.

use std::sync::LazyLock;
use std::time::Duration;

use tempfile::TempDir;
use tokio::runtime::{Builder, Runtime};
use tokio_util::sync::CancellationToken;

use crate::config::Config;
use crate::seam::{Bug, PLANTED, WAITS, Wait};
use crate::sender::Sender;
use crate::service::{Clock, Service};
use crate::slack_client::{Directory, SlackClient};
use crate::slack_ui::SlackUi;
use crate::worker::{Outbox, Performer, Sweeper};

/// Every request ends at the seam, so nothing is ever sent here.
const NOWHERE: &str = "http://127.0.0.1:9/api";

/// What the nodes share.
pub struct Site {
    pub clock: Clock,
    /// Runs each node's SQLite writer, while the node's own thread waits for it.
    disk: Runtime,
    folder: TempDir,
}

pub struct Node {
    runtime: Runtime,
    pub service: Service,
    pub sweeper: Sweeper,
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
        let mut disk = Builder::new_multi_thread();
        let disk = disk.worker_threads(1).enable_time().on_thread_start(move || PLANTED.set(bug));
        let clock = Clock::manual("2027-03-01T10:00:00Z".parse().unwrap());
        Self { clock, disk: disk.build().unwrap(), folder: TempDir::new().unwrap() }
    }

    pub fn database(&self) -> String {
        self.folder.path().join("signoff.db").display().to_string()
    }

    pub fn start_node(&self, config: &Config) -> Node {
        static SENDER: LazyLock<Sender> = LazyLock::new(|| Sender::new(None, Default::default()).unwrap());
        let client = SlackClient::new(NOWHERE.parse().unwrap(), "xoxb-simulated".into()).unwrap();
        let (database, directory) = (self.database(), Some(Directory::new(client.clone())));
        let service = Service::connect(&database, self.clock.clone(), config.clone(), directory);
        let service = self.disk.block_on(service).unwrap();

        let runtime = Builder::new_current_thread().enable_time().start_paused(true).build().unwrap();
        let slack = SlackUi::new(service.clone(), client.clone(), NOWHERE);
        runtime.spawn(
            Outbox::new(service.clone(), Some(slack), SENDER.clone(), NOWHERE)
                .unwrap()
                .run(CancellationToken::new()),
        );
        runtime.spawn(Performer::new(service.clone(), SENDER.clone()).run());
        let sweeper = Sweeper::new(service.clone(), Some(client), self.clock.now());
        Node { runtime, service, sweeper, waiting: Vec::new(), behind: Duration::ZERO, is_frozen: false }
    }
}

impl Node {
    pub fn start(&self, task: impl Future<Output: Send> + Send + 'static) {
        self.runtime.spawn(task);
    }

    /// Runs until every task waits, since a paused clock moves only then. Returns the waits that are new.
    pub fn run(&mut self) -> Vec<Wait> {
        let length = std::mem::take(&mut self.behind) + Duration::from_millis(1);
        self.runtime.block_on(async { tokio::time::sleep(length).await });
        WAITS.replace(Some(Vec::new())).unwrap_or_default()
    }
}
