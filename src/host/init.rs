//! `signoff init`: from a Slack workspace to a first approved gate.
//!
//! Every answer is tried against Slack before anything is written, so a wrong one costs nothing.
//! The test gate is a real one, opened on a real server that runs until it is decided.

mod answers;
mod files;

use std::io::IsTerminal;
use std::net::Ipv4Addr;
use std::path::Path;
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use secrecy::{ExposeSecret, SecretString};
use serde_json::json;

use self::answers::Given;
use super::env_file;
use super::installation::{DEFAULT_CONFIG, Installation, record_key};
use super::report::say;
use crate::client::{Interrupts, words};
use crate::gate::Via;
use crate::messages::DeliveryState;
use crate::outbound;
use crate::record::Checkpoint;
use crate::server::{Options, Server};
use crate::service::{Clock, Inspection, Purpose, is_postgres_url, new_key, parse_key};
use crate::wire::{GateView, Until};

/// The agent and the kind that `init/signoff.toml` defines.
const AGENT: &str = "my-agent";
const KIND: &str = "announce";

const WAIT_FOR_CLICK: Duration = Duration::from_mins(10);

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    installation: Installation,
    #[command(flatten)]
    given: Given,
    /// In Socket Mode, stay until the test gate is decided [default: on a terminal]
    #[arg(long, num_args = 0..=1, require_equals = true, default_missing_value = "true", value_name = "BOOL")]
    wait: Option<bool>,
}

impl Args {
    pub async fn run(self) -> Result<()> {
        let (config, database) = (self.installation.config.clone(), self.installation.database()?);
        refuse_to_overwrite(&config, &database).await?;
        outbound::check_proxies()?;
        let answers = self.given.complete().await?;
        // One that is set already would win over the file's.
        let key = record_key()?.map_or_else(|| new_key(&Checkpoint::new_origin()), parse_key)?;
        files::write(&config, &database, &answers, &key)?;
        say(&format!("\nWrote {} and {}.", config.display(), env_file::beside(&config).display()))?;
        say(&format!("Auditors check the record with this public key: {}", key.public))?;

        let serve = match config == Path::new(DEFAULT_CONFIG) {
            true => "signoff serve".to_owned(),
            false => format!("signoff serve --config {}", shlex::try_quote(&config.to_string_lossy())?),
        };
        // Over HTTP, Slack sends a click to the public address, where this server does not listen.
        let can_hear_clicks = answers.slack.app_token.is_some();
        let listen = (Ipv4Addr::LOCALHOST, 0).into();
        let (slack, record_key) = (Some(answers.slack), Some(key.secret().clone()));
        let options = Options {
            config,
            database,
            listen,
            slack,
            clock: Clock::system(),
            record_key,
            is_restored: false,
        };
        let server =
            Server::start(options).await.context("set-up stopped; `signoff doctor` says what to fix")?;
        let wait = can_hear_clicks && self.wait.unwrap_or_else(|| std::io::stdin().is_terminal());
        let tried = try_out(&server, &serve, wait).await;
        tried.and(server.shutdown().await)
    }
}

/// A new configuration on a database that is in use would withdraw its pending gates.
async fn refuse_to_overwrite(config: &Path, database: &str) -> Result<()> {
    let is_postgres = is_postgres_url(database);
    let sqlite = (!is_postgres).then(|| database.into());
    for path in [config.to_owned(), env_file::beside(config)].into_iter().chain(sqlite) {
        ensure!(
            path.symlink_metadata().is_err(),
            "{} already exists, and init never overwrites; check this installation with `signoff doctor`, \
             or run init in another directory",
            path.display()
        );
    }
    if is_postgres {
        let has_served = Inspection::of(database, async |stored| stored.has_been_served().await).await;
        let has_served = has_served.context("cannot open PostgreSQL")?.transpose()? == Some(true);
        ensure!(!has_served, "the PostgreSQL database is another installation's; use an empty one");
    }
    Ok(())
}

async fn try_out(server: &Server, serve: &str, wait: bool) -> Result<()> {
    let token = SecretString::from(server.agent_token(AGENT).await?);
    say(&format!(
        "\nNext, start the server:\n\n  {serve}\n\n\
         and ask for approval as {AGENT}, whose token is shown only now:\n\n  \
         export SIGNOFF_TOKEN={}\n  \
         signoff ask {KIND} --title 'Say hello' --context 'Trying signoff' -i text='Hello again' --wait\n",
        token.expose_secret()
    ))?;

    let service = &server.service;
    let agent = service.credentials.authenticate(token.expose_secret(), Purpose::Api, Via::Cli).await?;
    let request = serde_json::from_value(json!({
        "kind": KIND,
        "title": "Try signoff",
        "context": "A test from `signoff init`. The buttons work while it, or `signoff serve`, is running.",
        "input": { "text": "signoff is set up. This message was posted because someone approved it." },
    }))?;
    let (gate, _) = service.openings.open(&agent, request, None).await?;
    server.settle().await?;
    let delivery = service.current(&gate.id).await?.messages;
    if delivery.state() != DeliveryState::Posted {
        let why = delivery.error.as_deref().unwrap_or("Slack is busy");
        bail!("the files are written, but the test gate is not posted: {why}. Then run `signoff doctor`");
    }
    if !wait {
        let id = &gate.id;
        return Ok(say(&format!("A test gate is in Slack. Once the server runs, press Approve on {id}."))?);
    }

    let mut interrupts = Interrupts::catch()?;
    say("First, a test gate is in Slack: press Approve on it now. (Ctrl-C leaves it for later.)")?;
    tokio::select! {
        _ = interrupts.next() => {}
        waited = service.reading.wait(&agent, &gate.id, Until::Settled, WAIT_FOR_CLICK) => {
            say(&words::standing(&GateView::from(&waited?)))?;
            server.settle().await?;
        }
    }
    Ok(say(&format!("Now run `{serve}`."))?)
}
