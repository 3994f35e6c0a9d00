//! `signoff doctor`: tries everything that an installation depends on, and gives the fix for each fault.
//!
//! It goes on past a fault wherever it can, so one run finds them all. Without `--live` it changes
//! nothing, in Slack or in the database, and is safe beside a running server.

mod bench;
mod clicks;
mod live;
mod slack;
mod tools;

use std::fmt::Display;
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use anyhow::{Context, Result, ensure};
use futures_util::FutureExt;

use super::env_file;
use super::installation::{Installation, record_key};
use super::report::{count, say};
use crate::config::{Config, Members, Roster};
use crate::gate::Cause;
use crate::lookup::Looker;
use crate::outbound;
use crate::server::disk;
use crate::service::{Inspection, is_postgres_url, parse_key};

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    installation: Installation,
    /// Also post test messages, to find out what Slack's documentation leaves open
    #[arg(long)]
    live: bool,
    #[command(flatten)]
    trial: live::Trial,
}

impl Args {
    pub async fn run(self) -> Result<()> {
        let mut findings = Findings::default();
        let config = check_configuration(&self.installation.config, &mut findings).await;
        let checked =
            async { check_database(&self.installation.database()?, config.as_ref(), &mut findings).await }
                .await;
        findings.judge("database", checked);
        match outbound::check_proxies() {
            Ok(warning) => warning.into_iter().for_each(|warning| findings.warn("proxy", warning)),
            Err(why) => findings.fault("proxy", why),
        }

        let slack = slack::check(config.as_ref(), &mut findings).await;
        if self.live {
            let tried = self.trial.run(slack, config.as_ref(), &mut findings).await;
            findings.judge("live", tried);
        }

        let Findings { faults, warnings } = findings;
        let summary = format!("{}, {}", count(faults, "fault"), count(warnings, "warning"));
        ensure!(faults == 0, summary);
        Ok(say(&format!("\n{summary}."))?)
    }
}

/// Prints each finding as it is made, since Slack can be slow.
#[derive(Default)]
struct Findings {
    faults: usize,
    warnings: usize,
}

impl Findings {
    fn ok(&self, what: &str, finding: impl Display) {
        print("ok", what, finding);
    }

    /// Neither good nor bad.
    fn note(&self, what: &str, finding: impl Display) {
        print("note", what, finding);
    }

    fn warn(&mut self, what: &str, finding: impl Display) {
        self.warnings += 1;
        print("warn", what, finding);
    }

    fn fault(&mut self, what: &str, finding: impl Display) {
        self.faults += 1;
        print("FAULT", what, finding);
    }

    fn judge(&mut self, what: &str, checked: Result<impl Display>) {
        match checked {
            Ok(finding) => self.ok(what, finding),
            Err(why) => self.fault(what, format!("{why:#}")),
        }
    }
}

fn print(verdict: &str, what: &str, finding: impl Display) {
    // The exit status still tells the result if the output cannot be written.
    say(&format!("{verdict:5} {what}: {finding}").replace('\n', "\n      ")).ok();
}

async fn check_configuration(path: &Path, findings: &mut Findings) -> Option<Config> {
    check_privacy(&env_file::beside(path), findings);
    let config = Config::load(path).inspect_err(|why| findings.fault("configuration", why)).ok()?;
    findings.ok("configuration", format!("{} has {}", path.display(), count(config.kinds.len(), "kind")));
    config.warnings.iter().for_each(|warning| findings.warn("configuration", warning));
    for name in config.secrets_in_use() {
        let read = config.secrets.read(name).await;
        findings.judge(&format!("secret {name}"), read.map(|_| "readable").map_err(Into::into));
    }
    match record_key().and_then(|secret| Ok(secret.map(parse_key).transpose()?)) {
        Ok(None) => {
            findings.note("record", "its checkpoints are not signed; `signoff record key` makes a key")
        }
        key => findings.judge("record", key.map(|_| "it has a key; `signoff verify` checks it")),
    }
    for roster in config.rosters.values() {
        check_roster(roster, &config, findings).await;
    }
    for (kind, effect) in config.kinds.values().filter_map(|kind| Some((kind, kind.tool_effect()?))) {
        tools::check(&kind.name, effect, &config, findings).boxed().await;
    }
    for name in config.notifiers.keys() {
        findings.note(&format!("notifier {name}"), "not tried, since that would reach someone");
    }
    Some(config)
}

async fn check_roster(roster: &Roster, config: &Config, findings: &mut Findings) {
    let what = format!("roster {}", roster.name);
    let names = match Looker::default().ask_roster(roster, config).await {
        Ok(names) => names,
        Err(problem) => return findings.fault(&what, format!("it {problem}")),
    };
    let unknown = names.iter().filter(|name| config.named([*name]) == Members::default()).count();
    let known = config.named(&names);
    let people: Vec<_> = known.people.into_iter().map(|person| person.name).chain(known.emails).collect();
    match (unknown, people.is_empty()) {
        (0, true) => findings.warn(&what, "nobody is on it just now"),
        (0, false) => findings.ok(&what, people.join(", ")),
        _ => findings.warn(
            &what,
            format!("it gives {} that [people] lacks; add each as an alias", count(unknown, "name")),
        ),
    }
}

async fn check_database(database: &str, config: Option<&Config>, findings: &mut Findings) -> Result<String> {
    let is_postgres = is_postgres_url(database);
    ensure!(is_postgres || !database.contains("://"), "SIGNOFF_DATABASE must be a path or a postgres:// URL");
    if !is_postgres {
        let file = std::path::absolute(database)?;
        let folder = file.parent().unwrap_or(&file);
        // SQLite makes its log beside the file.
        tempfile::tempfile_in(folder).with_context(|| {
            format!("{} must exist, and the server's user must be able to write in it", folder.display())
        })?;
        check_privacy(&file, findings);
        ensure!(!disk::is_full(database), "{}; make room beside {database}", disk::FULL);
    }
    let name = if is_postgres { "PostgreSQL" } else { database };
    let look = async |stored: &Inspection| {
        let loose_ends = stored.loose_ends().await?;
        if let Some(config) = config.filter(|_| loose_ends.is_some()) {
            check_confirms(stored, config, findings).await?;
        }
        anyhow::Ok(loose_ends)
    };
    let found = Inspection::of(database, look).await;
    let found = found.with_context(|| format!("{name} cannot be opened; check SIGNOFF_DATABASE"))?;
    let (backlog, set_aside) = match found.transpose()? {
        None => return Ok(format!("{name} does not exist yet; `signoff serve` will create it")),
        Some(None) => return Ok(format!("{name} answers; `signoff serve` will migrate it")),
        Some(Some(loose_ends)) => loose_ends,
    };
    for (kind, _, gates) in backlog.gates.iter().filter(|(_, state, _)| state == "unknown") {
        let fix = "see `signoff list --state unknown`, find out what happened, and `signoff resolve`";
        findings.warn("unknown outcomes", format!("{gates} of kind {kind}; {fix}"));
    }
    for (kind, _, gates) in backlog.undos.iter().filter(|(_, state, _)| state == "failing") {
        let fix = "see `signoff list --undo failing`, and mend the target or take them back by hand";
        findings.fault("failing undos", format!("{gates} of kind {kind}; {fix}"));
    }
    // The other causes are found for themselves.
    let is_only_known_so = |cause: &str| {
        matches!(
            cause.parse(),
            Ok(Cause::BrokenGlass | Cause::FailingNotifier | Cause::RestoredBackup | Cause::UnsealedRecord)
        )
    };
    for (cause, alerts) in backlog.alerts.iter().filter(|(cause, _)| is_only_known_so(cause)) {
        findings.warn("alerts", format!("{alerts} of {cause}; see `signoff alerts`"));
    }
    for found in set_aside {
        let fix = "restore its row from a backup, or delete it, and reload the server";
        findings.fault(found.gate.as_str(), format!("is set aside, since {}; {fix}", found.error));
    }
    Ok(format!("{name} answers, and has this version's schema"))
}

async fn check_confirms(stored: &Inspection, config: &Config, findings: &mut Findings) -> Result<()> {
    for (name, confirm) in config.kinds.iter().filter_map(|(name, kind)| Some((name, kind.confirm.as_ref()?)))
    {
        let (proof, gate) = stored.proof(&confirm.fingerprint).await?;
        let (what, finding) = (format!("kind {name}"), format!("its confirm {}", proof.meaning()));
        match gate {
            Some(gate) if proof.needs_an_admin() => findings.warn(&what, format!("{finding}; see {gate}")),
            Some(_) => findings.ok(&what, finding),
            None => findings.note(&what, finding),
        }
    }
    Ok(())
}

fn check_privacy(path: &Path, findings: &mut Findings) {
    if path.metadata().is_ok_and(|file| file.permissions().mode() & 0o007 != 0) {
        let path = path.display();
        findings.warn("permissions", format!("other users can open {path}; run chmod 600 {path}"));
    }
}
