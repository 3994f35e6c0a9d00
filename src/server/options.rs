//! What a server is started with, and where the environment says it.

use std::net::SocketAddr;
use std::path::PathBuf;

use anyhow::{Context, bail};
use secrecy::SecretString;
use url::Url;

use crate::config::secret_variable;
use crate::environment;
use crate::service::Clock;

pub const DEFAULT_SLACK_API: &str = "https://slack.com/api";

#[derive(Clone)]
pub struct Options {
    pub config: PathBuf,
    /// A SQLite path or a `postgres://` URL.
    pub database: String,
    pub listen: SocketAddr,
    /// Without it, gates are decided by command line and console.
    pub slack: Option<SlackOptions>,
    pub clock: Clock,
    /// Without it, the record's checkpoints are unsigned.
    pub record_key: Option<SecretString>,
    /// The database is a backup, although it has no mark that says so.
    pub is_restored: bool,
}

#[derive(Clone)]
pub struct SlackOptions {
    pub api_url: Url,
    pub bot_token: SecretString,
    /// Takes Slack's requests over HTTP.
    pub signing_secret: Option<SecretString>,
    /// Takes them over Socket Mode.
    pub app_token: Option<SecretString>,
}

impl SlackOptions {
    pub(crate) fn from_environment() -> anyhow::Result<Option<Self>> {
        let signing_secret = secret_variable("SLACK_SIGNING_SECRET")?;
        let app_token = secret_variable("SLACK_APP_TOKEN")?;
        let Some(bot_token) = secret_variable("SLACK_BOT_TOKEN")? else { return Ok(None) };
        if signing_secret.is_none() && app_token.is_none() {
            bail!(
                "SLACK_BOT_TOKEN is set, but no click could reach signoff: also set SLACK_APP_TOKEN \
                 for Socket Mode, or SLACK_SIGNING_SECRET for HTTP"
            );
        }
        Ok(Some(Self { api_url: Self::api_url()?, bot_token, signing_secret, app_token }))
    }

    pub(crate) fn api_url() -> anyhow::Result<Url> {
        let written = environment::variable("SLACK_API_URL");
        written.as_deref().unwrap_or(DEFAULT_SLACK_API).parse().context("SLACK_API_URL is not a URL")
    }
}
