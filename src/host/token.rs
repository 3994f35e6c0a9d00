//! `signoff token`: create, list and revoke tokens.

use std::io::Write;
use std::time::Duration;

use anyhow::bail;
use comfy_table::{Table, presets};
use secrecy::ExposeSecret;

use super::installation::{Installation, record_key};
use crate::config::Config;
use crate::gate::duration;
use crate::service::{Clock, Purpose, Service, Token};

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    installation: Installation,
    #[command(subcommand)]
    action: Action,
}

#[derive(clap::Subcommand)]
enum Action {
    /// Make a token, and print it, once
    Create {
        #[command(flatten)]
        holder: Holder,
        /// How long it lasts [default: 12h for a person, for ever for an agent]
        #[arg(long, value_name = "DURATION", value_parser = duration::parse)]
        expires: Option<Duration>,
    },
    /// Print a one-time link to the console that depends on no token
    Link {
        /// For this entry of [people], or Slack id
        #[arg(long, value_name = "NAME")]
        person: String,
        /// The server's address, if the configuration has no public_url
        #[arg(long, env = "SIGNOFF_URL", default_value = "http://127.0.0.1:7446")]
        url: url::Url,
    },
    /// List tokens and console sessions, without their secrets
    List {
        /// Print JSON
        #[arg(long)]
        json: bool,
    },
    /// End a token
    Revoke {
        /// The id that `token list` shows, or a unique start of it
        id: String,
    },
}

#[derive(clap::Args)]
#[group(required = true, multiple = false)]
struct Holder {
    /// For this entry of [agents]
    #[arg(long, value_name = "NAME")]
    agent: Option<String>,
    /// For this entry of [people], or Slack id
    #[arg(long, value_name = "NAME")]
    person: Option<String>,
}

impl Args {
    pub async fn run(self) -> anyhow::Result<()> {
        let config = Config::load(&self.installation.config)?;
        let service = Service::connect(&self.installation.database()?, Clock::system(), config, None).await?;
        if !matches!(self.action, Action::List { .. }) {
            service.sealing.use_key(record_key()?).await?;
        }
        let done = match self.action {
            Action::Create { holder, expires } => create(&service, holder, expires).await,
            Action::Link { person, url } => link(&service, &person, &url).await,
            Action::List { json } => list(&service, json).await,
            Action::Revoke { id } => revoke(&service, &id).await,
        };
        service.node.close().await;
        done
    }
}

async fn create(service: &Service, holder: Holder, life: Option<Duration>) -> anyhow::Result<()> {
    let holder = match holder.agent {
        Some(name) => service.agent_named(&name)?,
        None => service.person_named(&holder.person.unwrap_or_default())?,
    };
    let minted = service.credentials.mint(&holder, Purpose::Api, life, None).await?;
    let until = minted.token.expires_at.map_or("it is revoked".to_owned(), |at| format!("{at:.0}"));
    eprintln!("Token {} for {holder} works until {until}. It is not shown again.", minted.token.id);
    Ok(writeln!(std::io::stdout(), "{}", minted.secret.expose_secret())?)
}

async fn link(service: &Service, name: &str, server: &url::Url) -> anyhow::Result<()> {
    let link = service.credentials.sign_in_link(&service.person_named(name)?, None).await?;
    eprintln!("This link signs {name} in once, until {:.0}.", link.expires_at);
    Ok(writeln!(std::io::stdout(), "{}", link.or_under(server.as_str()))?)
}

async fn list(service: &Service, json: bool) -> anyhow::Result<()> {
    let tokens = service.credentials.revocable().await?;
    if json {
        return Ok(writeln!(std::io::stdout(), "{:#}", serde_json::json!({ "tokens": tokens }))?);
    }
    let now = service.now().await?;
    let row = |token: &Token| {
        let state = match (token.revoked_at, token.expires_at) {
            (Some(_), _) => "revoked".to_owned(),
            _ if !token.is_valid(now) => "expired".to_owned(),
            (_, Some(at)) => format!("valid until {at:.0}"),
            _ => "valid".to_owned(),
        };
        let sort = if token.holder.is_person() { "person" } else { "agent" };
        [token.id.clone(), format!("{sort} {}", token.holder), format!("{:.0}", token.created_at), state]
    };
    let mut table = Table::new();
    table.load_style(presets::NOTHING);
    table.set_header(["ID", "HOLDER", "CREATED", "STATE"]).add_rows(tokens.iter().map(row));
    Ok(writeln!(std::io::stdout(), "{}", table.trim_fmt())?)
}

async fn revoke(service: &Service, prefix: &str) -> anyhow::Result<()> {
    let mut tokens = service.credentials.revocable().await?;
    tokens.retain(|token| !prefix.is_empty() && token.id.starts_with(prefix));
    let token = match tokens.as_slice() {
        [token] => token,
        [] => bail!("no token has that id; `signoff token list` shows them"),
        _ => bail!("{} tokens' ids start like that; give more of it", tokens.len()),
    };
    let verb = if service.credentials.revoke(&token.id, None).await? { "is now" } else { "was already" };
    eprintln!("Token {} of {} {verb} revoked.", token.id, token.holder);
    Ok(())
}
