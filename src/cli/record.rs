//! `record export`, `record checkpoint` and `record config`: what an auditor reads.

use std::io::{self, Write};
use std::process::ExitCode;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use clap::{Args, Subcommand};
use jiff::Timestamp;

use super::read::moment;
use super::screen::note;
use super::{Exit, Remote, Screen};
use crate::client::Client;
use crate::wire::{ConfigQuery, LeafQuery};

/// As often as the log is sealed.
const PAUSE: Duration = Duration::from_secs(1);

#[derive(Subcommand)]
pub enum RecordCommand {
    /// Write out the log's leaves as JSON Lines, with the checkpoints and proofs that `verify --export` checks
    Export(Remote<Export>),
    /// Print the latest checkpoint, to keep somewhere else
    Checkpoint(Remote<Checkpoint>),
    /// Print the configuration that was in force at a time
    Config(Remote<Config>),
}

impl RecordCommand {
    pub async fn run(self) -> ExitCode {
        match self {
            Self::Export(command) => command.run(Export::run).await,
            Self::Checkpoint(command) => command.run(Checkpoint::run).await,
            Self::Config(command) => command.run(Config::run).await,
        }
    }
}

#[derive(Args)]
pub struct Export {
    /// Start at the first event from then: a date, a time, or a duration ago
    #[arg(long, value_name = "WHEN", value_parser = moment)]
    since: Option<Timestamp>,
    /// Stop before the first event from then
    #[arg(long, value_name = "WHEN", value_parser = moment, conflicts_with = "follow")]
    until: Option<Timestamp>,
    /// Start at the leaf of this number, to go on after the last one that you have
    #[arg(long, value_name = "NUMBER", conflicts_with = "since")]
    from: Option<u64>,
    /// Keep writing leaves as they are sealed, through restarts of the server
    #[arg(long, short)]
    follow: bool,
}

impl Export {
    async fn run(self, client: &Client, _: Screen) -> Result<Exit> {
        let mut query = LeafQuery { from: self.from, since: self.since, until: self.until };
        let (mut client, mut is_empty, mut root) = (client.clone(), true, None);
        loop {
            let page = client.leaves(&query).await.context("The export is incomplete")?;
            ensure!(
                root.replace(page.ends_with).is_none_or(|root| root == page.starts_with),
                "The log has forked, as it does when a backup is restored. Keep what you have, and start a new file \
                 with --since the time of that backup."
            );
            // In one piece, so that an export which is stopped ends with a proof.
            let text: String = page.lines.iter().flat_map(|line| [line, "\n"]).collect();
            match io::stdout().write_all(text.as_bytes()) {
                Err(why) if why.kind() == io::ErrorKind::BrokenPipe => return Ok(Exit::OK),
                written => written.context("Cannot write to standard output")?,
            }
            (query.from, is_empty) = (Some(page.next), is_empty && text.is_empty());
            if !page.has_more && !self.follow {
                break;
            }
            if self.follow {
                client = client.with_patience(Duration::MAX);
            }
            if !page.has_more || text.is_empty() {
                tokio::time::sleep(PAUSE).await;
            }
        }
        if is_empty {
            note("Nothing matched, so the export is empty.");
        }
        Ok(Exit::OK)
    }
}

#[derive(Args)]
pub struct Checkpoint {}

impl Checkpoint {
    async fn run(self, client: &Client, screen: Screen) -> Result<Exit> {
        let text = client.checkpoint().await?;
        screen.result(&serde_json::json!({ "checkpoint": text }), text.trim_end())
    }
}

#[derive(Args)]
pub struct Config {
    /// A date, a time, or a duration ago [default: now]
    #[arg(long, value_name = "WHEN", value_parser = moment)]
    at: Option<Timestamp>,
    /// The one that a gate's or a decision's `config` names; the start of it is enough
    #[arg(long, conflicts_with = "at")]
    digest: Option<String>,
}

impl Config {
    async fn run(self, client: &Client, screen: Screen) -> Result<Exit> {
        let config = client.configuration(&ConfigQuery { at: self.at, digest: self.digest }).await?;
        screen.result(&config, config.text.strip_suffix('\n').unwrap_or(&config.text))
    }
}
