//! Where the configuration, the database and the record's key are.

use std::path::{Path, PathBuf};

use anyhow::bail;
use secrecy::{ExposeSecret, SecretString};

use crate::config::secret_variable;
use crate::record::Key;

pub const DEFAULT_CONFIG: &str = "signoff.toml";
pub const DEFAULT_DATABASE: &str = "signoff.db";

/// Where an installation is, for every command that runs on the server's host.
#[derive(Clone, clap::Args)]
pub struct Installation {
    /// The configuration file
    #[arg(long, env = "SIGNOFF_CONFIG", default_value = DEFAULT_CONFIG, value_name = "FILE", global = true)]
    pub config: PathBuf,
    /// A SQLite file or a postgres:// URL [default: signoff.db]
    #[arg(long, env = "SIGNOFF_DATABASE", hide_env_values = true, global = true)]
    database: Option<String>,
}

pub fn record_key() -> anyhow::Result<Option<SecretString>> {
    Ok(secret_variable(Key::VARIABLE)?)
}

impl Installation {
    /// A URL may hold a password, so the variable has a `_FILE` form like any secret.
    pub fn database(&self) -> anyhow::Result<String> {
        if let Some(given) = self.database.clone().filter(|given| !given.is_empty()) {
            return Ok(given);
        }
        if let Some(from_file) = secret_variable("SIGNOFF_DATABASE")? {
            return Ok(from_file.expose_secret().to_owned());
        }
        // Run from the wrong folder, a command would make an empty database and use that.
        let beside = self.config.with_file_name(DEFAULT_DATABASE);
        if beside.exists() && beside.canonicalize().ok() != Path::new(DEFAULT_DATABASE).canonicalize().ok() {
            bail!(
                "the default database is {DEFAULT_DATABASE} in this folder, but there is one at {}; \
                 choose with --database or SIGNOFF_DATABASE",
                beside.display()
            );
        }
        Ok(DEFAULT_DATABASE.to_owned())
    }
}
