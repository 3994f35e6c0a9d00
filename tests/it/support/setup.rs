//! How a world differs from the standard one, and the installation that results.

use std::path::{Path, PathBuf};

use tempfile::TempDir;
use tokio::process::Command;
use toml::{Table, Value};

use super::database::Database;
use super::slack::{APP_TOKEN, BOT_TOKEN, SIGNING_SECRET};
use super::{Authority, Slack, Target, World, process};

/// The value of the standard configuration's one secret.
pub const PAYMENTS_KEY: &str = "sk_test_4eC39HqLyjWD";

const STANDARD: &str = include_str!("signoff.toml");

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Transport {
    Http,
    SocketMode,
}

tokio::task_local! {
    static TRANSPORT: Transport;
}

impl Transport {
    /// Runs a scenario with this as the transport of the worlds that it sets up.
    pub async fn carries(self, scenario: impl Future<Output = ()>) {
        TRANSPORT.scope(self, Box::pin(scenario)).await;
    }
}

/// Begun by [`World::setup`].
#[must_use]
pub struct Setup {
    config: String,
    directory: TempDir,
    database: Option<Database>,
    transport: Option<Transport>,
    real_binary: bool,
    tls: Option<Authority>,
    env: Vec<(String, String)>,
    prepare_slack: Box<dyn FnOnce(&Slack) + Send>,
    starts_at: jiff::Timestamp,
}

impl Setup {
    pub(super) fn standard() -> Self {
        let setup = Self {
            config: extend(STANDARD, ""),
            directory: TempDir::new().unwrap(),
            database: None,
            transport: Some(TRANSPORT.try_get().unwrap_or(Transport::Http)),
            real_binary: false,
            tls: None,
            env: Vec::new(),
            prepare_slack: Box::new(|_| {}),
            starts_at: "2027-03-01T10:00:00Z".parse().unwrap(),
        };
        setup.file("payments-key", PAYMENTS_KEY)
    }

    /// Merges TOML into the standard configuration: tables key by key, while any other value is replaced.
    /// An `effect` that gives a `type` is replaced whole.
    pub fn with(self, toml: &str) -> Self {
        Self { config: extend(&self.config, toml), ..self }
    }

    /// Uses exactly this configuration, but for `$TARGET` and `$DIR`.
    pub fn config(self, toml: &str) -> Self {
        Self { config: toml.to_owned(), ..self }
    }

    /// Writes `$DIR/NAME`.
    pub fn file(self, name: &str, content: &str) -> Self {
        std::fs::write(self.directory.path().join(name), content).unwrap();
        self
    }

    pub fn database(self, database: Database) -> Self {
        Self { database: Some(database), ..self }
    }

    /// Sets the clock, which otherwise starts on a Monday at 10:00 UTC.
    pub fn starting_at(self, timestamp: &str) -> Self {
        Self { starts_at: timestamp.parse().unwrap(), ..self }
    }

    pub fn socket_mode(self) -> Self {
        Self { transport: Some(Transport::SocketMode), ..self }
    }

    pub fn without_slack(self) -> Self {
        Self { transport: None, ..self }
    }

    /// Changes the fake Slack before the server first calls it.
    pub fn slack(self, prepare: impl FnOnce(&Slack) + Send + 'static) -> Self {
        Self { prepare_slack: Box::new(prepare), ..self }
    }

    /// Runs `signoff serve` as a process: it can be killed and its log read, but it keeps real time, and
    /// cannot be asked to settle.
    pub fn real_binary(self) -> Self {
        Self { real_binary: true, ..self }
    }

    /// Sets a variable for the real binary.
    pub fn env(mut self, name: &str, value: &str) -> Self {
        self.env.push((name.to_owned(), value.to_owned()));
        self
    }

    /// Serves Slack and the target over TLS, signed by the authority in `$DIR/ca.pem`. The real binary trusts
    /// it; a server in this process cannot be made to, except by an effect's `ca_file`.
    pub fn tls(self) -> Self {
        let authority = Authority::generate();
        let (pem, path) = (authority.pem(), self.directory.path().join("ca.pem"));
        Self { tls: Some(authority), ..self }
            .file("ca.pem", &pem)
            .env("SSL_CERT_FILE", path.to_str().unwrap())
    }

    pub async fn start(self) -> World {
        let world = self.stopped();
        world.start_server().await;
        world
    }

    /// A world whose server has not been started.
    pub fn stopped(self) -> World {
        let (slack, target) = (Slack::start_with(self.tls.as_ref()), Target::start_with(self.tls.as_ref()));
        if !self.real_binary {
            slack.set_clock(self.starts_at);
        }
        (self.prepare_slack)(&slack);
        let installation = Installation {
            directory: self.directory,
            database: self.database.unwrap_or_else(Database::fresh),
            transport: self.transport,
            env: self.env,
            slack_url: slack.api_url(),
            target_url: target.url().to_owned(),
            config: self.config,
        };
        installation.write_config(&installation.config);
        World::new(installation, slack, target, (!self.real_binary).then_some(self.starts_at))
    }
}

/// What is on the server's host.
pub struct Installation {
    directory: TempDir,
    pub database: Database,
    pub transport: Option<Transport>,
    pub slack_url: String,
    env: Vec<(String, String)>,
    target_url: String,
    config: String,
}

impl Installation {
    pub fn directory(&self) -> &Path {
        self.directory.path()
    }

    pub fn config_path(&self) -> PathBuf {
        self.directory().join("signoff.toml")
    }

    /// The one that `signoff record key` has put into `signoff.env`.
    pub fn record_key(&self) -> Option<String> {
        let variables = std::fs::read_to_string(self.directory().join("signoff.env")).ok()?;
        Some(variables.split_once("SIGNOFF_RECORD_KEY='")?.1.split_once('\'')?.0.to_owned())
    }

    pub fn write_config(&self, toml: &str) {
        let toml =
            toml.replace("$TARGET", &self.target_url).replace("$DIR", self.directory().to_str().unwrap());
        std::fs::write(self.config_path(), toml).unwrap();
    }

    /// Writes the configuration that the world started with, with `toml` merged in.
    pub fn write_config_with(&self, toml: &str) {
        self.write_config(&extend(&self.config, toml));
    }

    /// The binary, with the server's environment.
    pub fn command(&self, args: &[&str]) -> Command {
        let mut command = process::signoff(args);
        command.current_dir(self.directory()).env("SIGNOFF_DATABASE", self.database.url());
        if let Some(transport) = self.transport {
            command.env("SLACK_API_URL", &self.slack_url).env("SLACK_BOT_TOKEN", BOT_TOKEN);
            match transport {
                Transport::Http => command.env("SLACK_SIGNING_SECRET", SIGNING_SECRET),
                Transport::SocketMode => command.env("SLACK_APP_TOKEN", APP_TOKEN),
            };
        }
        command.envs(self.env.iter().cloned());
        command
    }
}

fn extend(base: &str, extra: &str) -> String {
    let mut config: Table = base.parse().unwrap();
    let kinds =
        |config: &Table| Value::from(config["kinds"].as_table().unwrap().keys().cloned().collect::<Vec<_>>());
    let all_before = kinds(&config);
    merge(&mut config, extra.parse().unwrap_or_else(|error| panic!("{error}")));
    let all_now = kinds(&config);
    for (_, agent) in config["agents"].as_table_mut().unwrap() {
        if agent.get("kinds").is_none_or(|listed| *listed == all_before) {
            agent.as_table_mut().unwrap().insert("kinds".to_owned(), all_now.clone());
        }
    }
    config.to_string()
}

fn merge(base: &mut Table, extra: Table) {
    for (key, value) in extra {
        match (base.get_mut(&key), value) {
            (Some(Value::Table(inner)), Value::Table(more))
                if key != "effect" || !more.contains_key("type") =>
            {
                merge(inner, more);
            }
            (_, value) => drop(base.insert(key, value)),
        }
    }
}
