//! `signoff record key`: make the key that signs the record, replace it, or print its public half.

use std::io::Write;
use std::os::unix::fs::OpenOptionsExt;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::{Context, Result, ensure};
use futures_util::FutureExt;
use secrecy::ExposeSecret;

use super::env_file;
use super::installation::{Installation, record_key};
use super::report::say;
use crate::cli::RecordCommand;
use crate::config::Config;
use crate::record::Key;
use crate::service::{Clock, Service, is_being_served, is_postgres_url, parse_key};

#[derive(clap::Subcommand)]
pub enum Command {
    /// Make the key that signs the record, if there is none, and print its public half (on the server's host)
    Key(Args),
    #[command(flatten)]
    Client(RecordCommand),
}

impl Command {
    pub async fn run(self) -> Result<ExitCode> {
        match self {
            Self::Key(args) => args.run().await.map(|()| ExitCode::SUCCESS),
            Self::Client(command) => Ok(command.run().await),
        }
    }
}

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    installation: Installation,
    /// Replace the key with a new one
    #[arg(long)]
    rotate: bool,
    /// Sign the record as it stands, although another key or none has signed it so far
    #[arg(long)]
    adopt: bool,
    /// Write a new key to this new file, in place of signoff.env
    #[arg(long, short, value_name = "FILE")]
    output: Option<PathBuf>,
}

impl Args {
    async fn run(self) -> Result<()> {
        let current = record_key()?.map(parse_key).transpose()?;
        if let Some(key) = current.as_ref().filter(|_| !self.rotate && !self.adopt) {
            ensure!(self.output.is_none(), "there is a key already; add --rotate to replace it");
            return Ok(say(&key.public.to_string())?);
        }
        let (config, database) = (Config::load(&self.installation.config)?, self.installation.database()?);
        ensure!(
            !is_being_served(&database).await?,
            "a server is using this database, and would go on without the new key; stop every server, run this, \
             and start them again"
        );
        ensure!(
            !self.adopt || is_postgres_url(&database) || Path::new(&database).exists(),
            "there is no database at {database}; name it with --database"
        );
        let service = Service::connect(&database, Clock::system(), config, None).await?;
        let done = self.change(&service, current).boxed().await;
        service.node.close().await;
        done
    }

    /// The key is stored before it signs, so that nothing is ever signed by a key that is lost.
    async fn change(&self, service: &Service, current: Option<Key>) -> Result<()> {
        let is_ours = service.sealing.use_key(current.as_ref().map(|key| key.secret().clone())).await;
        if !self.adopt {
            is_ours?;
        }
        let key = match current {
            Some(key) if !self.rotate => key,
            current => {
                let key = service.sealing.new_key().await?;
                self.store(&key, current.as_ref())?;
                key
            }
        };
        let public = service.sealing.hand_over(key).await;
        let public =
            public.context("the key is stored, but has not signed; run `signoff record key --adopt`")?;
        eprintln!("It signs the record from now on. Give auditors its public half:");
        Ok(say(&public.to_string())?)
    }

    fn store(&self, key: &Key, replaced: Option<&Key>) -> Result<()> {
        let (name, secret) = (Key::VARIABLE, key.secret().expose_secret());
        if let Some(path) = &self.output {
            let written = || {
                let mut file =
                    std::fs::File::options().write(true).create_new(true).mode(0o600).open(path)?;
                writeln!(file, "{secret}").and_then(|()| file.sync_all())
            };
            written().with_context(|| format!("cannot write the new file {}", path.display()))?;
            eprintln!(
                "Wrote the key to {}. Give it to every server, in {name} or {name}_FILE.",
                path.display()
            );
            return Ok(());
        }
        let path = env_file::beside(&self.installation.config);
        ensure!(
            replaced.is_none_or(
                |key| env_file::value_in(&path, name).as_deref() == Some(key.secret().expose_secret())
            ),
            "the present key does not come from {}, so say where the new one goes with --output",
            path.display()
        );
        env_file::set(&path, name, secret)
            .with_context(|| format!("cannot write {}; name another file with --output", path.display()))?;
        eprintln!(
            "Wrote the key to {}, as {name}. Every server needs it, and no backup of the database holds it.",
            path.display()
        );
        Ok(())
    }
}
