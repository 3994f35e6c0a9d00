//! `signoff verify`: check the database against its log, or an export by itself.

use std::fs::File;
use std::io::{BufRead, BufReader, Read};
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::{Context, Result, bail, ensure};
use futures_util::FutureExt;
use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};

use super::installation::{Installation, record_key};
use super::report::{count, say};
use crate::gate::EventType;
use crate::record::{Checkpoint, ExportCheck, PublicKey};
use crate::service::{Inspection, Verification, Witnesses, is_postgres_url, parse_key};

/// Several times the largest event.
const MOST_LINE_BYTES: u64 = 64 << 20;
const MOST_CHECKPOINT_BYTES: u64 = 1 << 20;

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    installation: Installation,
    /// Check this output of `signoff record export`, with no server and no database
    #[arg(long, value_name = "FILE")]
    export: Option<PathBuf>,
    /// The public key that must have signed; give it again for each key that the log has had [default: the host's]
    #[arg(long = "key", value_name = "PUBLIC")]
    keys: Vec<PublicKey>,
    /// Also check that the log begins with each checkpoint in this file, which was kept somewhere else
    #[arg(long, value_name = "FILE")]
    checkpoint: Option<PathBuf>,
}

impl Args {
    pub async fn run(self) -> Result<ExitCode> {
        let kept = self.checkpoint.as_deref().map(read_checkpoints).transpose()?.unwrap_or_default();
        let (is_sound, lines) = match &self.export {
            Some(path) => self.check_export(path, &kept)?,
            None => self.check_database(&kept).boxed().await?,
        };
        say(&lines.join("\n"))?;
        Ok(if is_sound { ExitCode::SUCCESS } else { ExitCode::FAILURE })
    }

    fn check_export(&self, path: &Path, kept: &[Checkpoint]) -> Result<(bool, Vec<String>)> {
        let unreadable = || format!("cannot read {}", path.display());
        let file = File::open(path).with_context(unreadable)?;
        let bar = progress_bar().with_finish(ProgressFinish::AndClear);
        bar.set_length(file.metadata()?.len());
        let (mut reader, mut check) =
            (BufReader::new(bar.wrap_read(file)), ExportCheck::new(&self.keys, kept));
        let failed = |fault| Ok((false, vec!["FAILED. The export cannot be relied on.".to_owned(), fault]));
        let mut line = String::new();
        for number in 1.. {
            line.clear();
            let read = reader.by_ref().take(MOST_LINE_BYTES).read_line(&mut line);
            if read.with_context(|| format!("{}, which must be UTF-8", unreadable()))? == 0 {
                break;
            }
            let text = line.trim_start_matches('\u{feff}').trim();
            if let Err(fault) = if text.is_empty() { Ok(()) } else { check.read(text) } {
                return failed(format!("Line {number}: {fault}"));
            }
        }
        if let Err(fault) = check.finish() {
            return failed(fault.to_string());
        }
        ensure!(
            kept.is_empty() || check.agreed > 0,
            "the export has leaves {} to {}, and no checkpoint that you gave ends among those; export a longer period",
            check.leaves.start,
            check.leaves.end - 1
        );
        let is_signed = check.latest.as_ref().is_some_and(Checkpoint::is_signed);
        ensure!(
            !self.keys.is_empty() || !kept.is_empty() || !is_signed,
            "the export is signed; give its public key with --key"
        );
        let mut lines = vec![format!(
            "Verified leaves {} to {}, with none missing.",
            check.leaves.start,
            check.leaves.end - 1
        )];
        lines.extend(
            (check.deleted > 0)
                .then(|| format!("Retention has deleted {} of them, and left their hashes.", check.deleted)),
        );
        lines.extend(check.latest.as_ref().map(|latest| self.basis(latest, !self.keys.is_empty())));
        lines.extend(agreement(check.agreed, kept));
        Ok((true, lines))
    }

    async fn check_database(&self, kept: &[Checkpoint]) -> Result<(bool, Vec<String>)> {
        let (database, key) = (self.installation.database()?, record_key()?.map(parse_key).transpose()?);
        let key = key.filter(|key| self.keys.is_empty() || self.keys.contains(&key.public));
        let public_keys: Vec<_> =
            self.keys.iter().chain(key.iter().map(|key| &key.public)).cloned().collect();
        let witnesses = Witnesses { key: key.as_ref(), public_keys: &public_keys, checkpoints: kept };
        let bar = progress_bar();
        let progress = |done, total| {
            bar.set_length(total);
            bar.set_position(done);
        };
        let verification =
            Inspection::of(&database, async |stored| stored.verify(&witnesses, &progress).boxed().await)
                .await;
        bar.finish_and_clear();
        let name = if is_postgres_url(&database) { "PostgreSQL" } else { &database };
        let Some(verification) = verification.with_context(|| format!("cannot open {name}"))?.transpose()?
        else {
            bail!("there is no database at {name}; name it with --database, or check a file with --export");
        };
        let (is_sound, mut lines) =
            (verification.faults.is_empty(), self.describe(&verification, !public_keys.is_empty()));
        lines.extend(agreement(kept.len(), kept).filter(|_| is_sound));
        Ok((is_sound, lines))
    }

    fn describe(&self, verification: &Verification, has_a_key: bool) -> Vec<String> {
        if !verification.faults.is_empty() {
            let faults = verification.faults.iter().map(|fault| format!("  {fault}"));
            let more = verification.has_more_faults.then(|| "  There are more.".to_owned());
            return ["FAILED. The record is not as signoff left it.".to_owned()]
                .into_iter()
                .chain(faults)
                .chain(more)
                .collect();
        }
        let number = |number: u64, noun| count(number.try_into().unwrap_or(usize::MAX), noun);
        let size = verification.checkpoint.as_ref().map_or(0, |checkpoint| checkpoint.size);
        let mut lines = vec![format!(
            "Verified {} and {}.",
            number(verification.gates, "gate"),
            number(size, "sealed event")
        )];
        lines.extend(verification.checkpoint.iter().map(|checkpoint| self.basis(checkpoint, has_a_key)));
        for (events, remark) in [
            (verification.inherited, "Taken as they were found, at an upgrade or a change of key"),
            (verification.deleted, "Deleted by retention"),
            (verification.unsealed, "Not sealed yet"),
        ] {
            lines.extend((events > 0).then(|| format!("{remark}: {}.", number(events, "event"))));
        }
        lines.extend(verification.milestones.iter().map(|(leaf, event)| {
            let what = if event.r#type == EventType::Restored {
                "A backup was last restored"
            } else {
                "The key was last changed"
            };
            format!("{what} at {:.0}, at leaf {leaf}.", event.at)
        }));
        lines
    }

    fn basis(&self, checkpoint: &Checkpoint, has_a_key: bool) -> String {
        match has_a_key {
            true => format!("The log {} is signed by the key.", checkpoint.origin),
            false if self.checkpoint.is_some() => "No signature was checked, so this holds only up to your checkpoint.".to_owned(),
            false => "The log is not signed, so whoever can write to it could have rebuilt it. See `signoff record key`.".to_owned(),
        }
    }
}

fn agreement(agreed: usize, kept: &[Checkpoint]) -> Option<String> {
    Some(match kept {
        [] => return None,
        [only] => format!("It agrees with your checkpoint, of {} leaves.", only.size),
        _ if agreed == kept.len() => format!("It agrees with all {agreed} of your checkpoints."),
        _ => format!(
            "It agrees with {agreed} of your {} checkpoints. The rest are of other periods.",
            kept.len()
        ),
    })
}

fn read_checkpoints(path: &Path) -> Result<Vec<Checkpoint>> {
    let text =
        File::open(path).and_then(|file| std::io::read_to_string(file.take(MOST_CHECKPOINT_BYTES + 1)));
    let text = text.with_context(|| format!("cannot read {} as UTF-8 text", path.display()))?;
    ensure!(
        text.len() as u64 <= MOST_CHECKPOINT_BYTES,
        "{} is over 1 MiB; give only the latest checkpoints",
        path.display()
    );
    let found = Checkpoint::all_in(&text);
    ensure!(!found.is_empty(), "{} holds no checkpoint: a log's name, its size and its hash", path.display());
    Ok(found)
}

/// On standard error, and only if that is a terminal.
fn progress_bar() -> ProgressBar {
    let style = ProgressStyle::with_template("Verifying {wide_bar} {percent}%, {eta} left");
    ProgressBar::no_length().with_style(style.unwrap_or_else(|_| ProgressStyle::default_bar()))
}
