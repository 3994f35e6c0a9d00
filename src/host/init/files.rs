//! The two files that `init` writes.

use std::fs::File;
use std::io::Write;
use std::os::unix::fs::OpenOptionsExt;
use std::path::Path;

use anyhow::{Context, Result};
use secrecy::ExposeSecret;

use super::answers::Answers;
use crate::config::Config;
use crate::host::env_file;
use crate::host::installation::{DEFAULT_CONFIG, DEFAULT_DATABASE, record_key};
use crate::record::Key;
use crate::server::DEFAULT_SLACK_API;
use crate::service::is_postgres_url;

const TEMPLATE: &str = include_str!("signoff.toml");

/// Writes both files or neither.
pub fn write(config: &Path, database: &str, answers: &Answers, key: &Key) -> Result<()> {
    let (env, mut variables) = (env_file::beside(config), variables(config, database, answers)?);
    if record_key()?.is_none() {
        variables += &env_file::line(Key::VARIABLE, key.secret().expose_secret());
    }
    let text = configuration(&answers.channel_id, &answers.admin_id, answers.admin_email.as_deref());
    create(&env, 0o600, &variables)?;
    create(config, 0o644, &text).inspect_err(|_| drop(std::fs::remove_file(&env)))
}

fn create(path: &Path, mode: u32, text: &str) -> Result<()> {
    let written = || {
        std::fs::create_dir_all(path.parent().unwrap_or(path))?;
        let mut file = File::options().write(true).create_new(true).mode(mode).open(path)?;
        file.write_all(text.as_bytes())?;
        file.sync_all()
    };
    written().with_context(|| format!("cannot write {}", path.display()))
}

/// The admin is named after their address, unless that name or address is one that cannot be used.
fn configuration(channel: &str, id: &str, email: Option<&str>) -> String {
    let quoted = |text: &str| toml::Value::from(text).to_string();
    let fill = |name: &str, identity: String| {
        let text = TEMPLATE.replace("<CHANNEL>", &quoted(channel));
        text.replace("<IDENTITY>", &identity).replace("<NAME>", &quoted(name))
    };
    let by_email = email.and_then(|email| {
        Some(fill(email.split_once('@')?.0, format!("slack = {}, email = {}", quoted(id), quoted(email))))
    });
    by_email
        .filter(|text| Config::parse(text, Path::new("")).is_ok())
        .unwrap_or_else(|| fill("admin", format!("slack = {}", quoted(id))))
}

/// The secrets, and whatever else `init` was told that `serve` must be told too.
fn variables(config: &Path, database: &str, Answers { slack, .. }: &Answers) -> Result<String> {
    let mut text =
        "# Secrets, read by `signoff serve` and the other commands on this host. Keep this file from\n\
                    # agents and out of version control. Put values in single quotes.\n"
            .to_owned();
    let mut add = |name: &str, value: &str| text += &env_file::line(name, value);
    add("SLACK_BOT_TOKEN", slack.bot_token.expose_secret());
    slack.app_token.iter().for_each(|token| add("SLACK_APP_TOKEN", token.expose_secret()));
    slack.signing_secret.iter().for_each(|secret| add("SLACK_SIGNING_SECRET", secret.expose_secret()));
    if slack.api_url.as_str() != DEFAULT_SLACK_API {
        add("SLACK_API_URL", slack.api_url.as_str());
    }
    if is_postgres_url(database) {
        add("SIGNOFF_DATABASE", database);
    } else if database != DEFAULT_DATABASE || config != Path::new(DEFAULT_CONFIG) {
        add("SIGNOFF_DATABASE", &std::path::absolute(database)?.to_string_lossy());
    }
    Ok(text)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn any_address_gives_a_configuration_with_an_admin() {
        let cases = [
            (Some("ana.o'neil+x@example.com"), "ana.o'neil+x"),
            (Some("anyone@example.com"), "admin"),
            (None, "admin"),
        ];
        for (email, name) in cases {
            let config = Config::parse(&configuration("C0123", "U0ANA", email), Path::new("")).expect(name);
            let admin = config.person("U0ANA").expect(name);
            assert_eq!((admin.name.as_str(), config.role(&admin).admin), (name, true));
            assert_eq!(config.warnings, [""; 0]);
        }
    }

    #[test]
    fn what_is_commented_out_works_once_it_is_commented_in() {
        let setting = regex::Regex::new(r"(?m)^# (\[|[\w.]+ = )").expect("a constant");
        let text = configuration("C0123", "U0ANA", None);
        let config = Config::parse(&setting.replace_all(&text, "$1"), Path::new("")).expect("it is valid");
        assert!(config.kinds.contains_key("refund") && config.retention.is_some());
    }
}
