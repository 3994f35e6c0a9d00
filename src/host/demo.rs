//! `signoff demo`: the real server on a temporary database, with a payments service to act on.

mod payments;
mod tour;

use std::io::IsTerminal;
use std::net::SocketAddr;

use anyhow::Context;
use tokio::sync::mpsc::UnboundedReceiver;

use self::payments::Payments;
use self::tour::{Approver, Tour};
use super::logging;
use crate::client::Endpoint;
use crate::server::{Options, Server, SlackOptions};
use crate::service::Clock;
use crate::wire::CLI_USER_AGENT;

const CONFIGURATION: &str = include_str!("demo/signoff.toml");
const NO_SLACK: &str = "--channel needs SLACK_BOT_TOKEN, and SLACK_APP_TOKEN or SLACK_SIGNING_SECRET; \
    see docs/how-to/connect-slack.md";

#[derive(clap::Args)]
pub struct Args {
    /// Send the gates to this Slack channel (needs the Slack variables)
    #[arg(long, env = "SIGNOFF_DEMO_CHANNEL", value_name = "ID or #NAME")]
    channel: Option<String>,
    /// The address to listen on [default: a free port, or 127.0.0.1:7446 for Slack over HTTP]
    #[arg(long, env = "SIGNOFF_LISTEN", value_name = "HOST:PORT")]
    listen: Option<SocketAddr>,
}

impl Args {
    pub async fn run(self) -> anyhow::Result<()> {
        logging::start(logging::Format::Text, "warn");
        // Slack is used only when asked for, so tokens left in a shell post nothing by surprise.
        let slack = self.channel.as_ref().map(|_| SlackOptions::from_environment()?.context(NO_SLACK));
        let slack = slack.transpose()?;
        let (lines, links) = std::io::stdin().is_terminal().then(tour::read_the_terminal).unzip();
        let approver = match (&slack, lines) {
            (Some(_), _) => Approver::InSlack,
            (None, Some(lines)) => Approver::AtTheTerminal(lines),
            (None, None) => Approver::Played,
        };

        let folder = tempfile::tempdir().context("cannot make a temporary folder")?;
        let payments = Payments::start().await?;
        let channel = toml::Value::from(self.channel.as_deref().unwrap_or("dm")).to_string();
        let configuration =
            CONFIGURATION.replace("%PAYMENTS%", &payments.url).replace("\"%CHANNEL%\"", &channel);
        std::fs::write(folder.path().join("signoff.toml"), configuration)?;
        std::fs::write(folder.path().join("payments.key"), &payments.key)?;

        // Slack's requests over HTTP need an address that is known beforehand.
        let port = if slack.as_ref().is_some_and(|slack| slack.app_token.is_none()) { 7446 } else { 0 };
        let server = Server::start(Options {
            record_key: None,
            is_restored: false,
            config: folder.path().join("signoff.toml"),
            database: folder.path().join("signoff.db").to_string_lossy().into_owned(),
            listen: self.listen.unwrap_or(([127, 0, 0, 1], port).into()),
            slack,
            clock: Clock::system(),
        })
        .await?;

        let endpoint = Endpoint::new(&server.url(), CLI_USER_AGENT)?;
        let tour = Tour {
            agent: endpoint.with_token(server.agent_token("support-bot").await?.into()),
            person: endpoint.with_token(server.person_token("you").await?.into()),
            approver,
            payments,
        };
        let mut welcome = format!(
            "signoff is running at {}, on a temporary database.\nWhile it runs, you can also watch and decide in the console: {}",
            server.url(),
            server.sign_in_link("you").await?
        );
        welcome.extend(links.as_ref().map(|_| "\nFor a new link, type l and press Enter at any time."));
        let toured = tokio::select! {
            Err(error) = give_links(&server, links) => Err(error),
            toured = tour.run(&welcome) => toured,
            interrupted = tokio::signal::ctrl_c() => Ok(interrupted?),
        };
        toured.and(server.shutdown().await)
    }
}

/// A link works once and scrolls away, so each request gets a new one.
async fn give_links(server: &Server, requests: Option<UnboundedReceiver<()>>) -> anyhow::Result<()> {
    let Some(mut requests) = requests else { return Ok(()) };
    while requests.recv().await.is_some() {
        tour::say(&format!("The console: {}", server.sign_in_link("you").await?))?;
    }
    Ok(())
}
