//! `signoff backup` and `signoff move-to-postgres`.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use jiff::Timestamp;

use super::installation::Installation;
use super::report::{Report, count};
use crate::service::{self, is_postgres_url};

#[derive(clap::Args)]
pub struct Backup {
    #[command(flatten)]
    installation: Installation,
    /// For moving a stopped server elsewhere: the copy goes on where it stopped, and the original counts as a backup
    #[arg(long = "move")]
    is_a_move: bool,
    /// The new file to write
    file: PathBuf,
}

impl Backup {
    pub async fn run(self) -> Result<()> {
        let (database, file) = (self.installation.database()?, &self.file);
        ensure!(!is_postgres_url(&database), "this copies a SQLite file; for PostgreSQL, use pg_dump");
        ensure!(!file.exists(), "{} already exists; choose another name", file.display());
        let taken_at = Some(Timestamp::now()).filter(|_| !self.is_a_move);
        let written = write_whole(database.as_ref(), &std::path::absolute(file)?, taken_at).await;
        written.with_context(|| format!("no backup was written to {}", file.display()))?;
        if self.is_a_move {
            let marked = service::mark_as_left_behind(database.as_ref(), Timestamp::now()).await;
            marked.with_context(|| {
                format!("the copy is whole, but {database} could not be marked: never serve it again")
            })?;
            eprintln!("Copied {database} to {}. Serve only the copy, and from one place.", file.display());
        } else {
            eprintln!("Backed up {database} to {}.", file.display());
        }
        Ok(())
    }
}

/// The copy is its owner's alone from the start, and gets its name only once it is checked and on disk.
async fn write_whole(database: &Path, file: &Path, taken_at: Option<Timestamp>) -> Result<()> {
    let folder = file.parent().unwrap_or(file);
    let draft = tempfile::Builder::new().prefix(".signoff-backup").tempfile_in(folder)?;
    service::back_up(database, draft.path(), taken_at).await?;
    draft.as_file().sync_all()?;
    draft.persist_noclobber(file)?;
    Ok(std::fs::File::open(folder)?.sync_all()?)
}

#[derive(clap::Args)]
pub struct Move {
    #[command(flatten)]
    installation: Installation,
    /// An empty database's postgres:// URL. Its password can go in PGPASSWORD
    url: String,
}

impl Move {
    pub async fn run(self) -> Result<()> {
        let database = self.installation.database()?;
        ensure!(!is_postgres_url(&database), "--database must be the SQLite file to move from");
        ensure!(is_postgres_url(&self.url), "the target must be a postgres:// URL");
        let tables = service::move_to_postgres(database.as_ref(), &self.url).await?;

        let mut report = Report::default();
        report.section("Copied, and counted on both sides:");
        for (table, rows) in tables {
            report.line("", format!("{table}: {}", count(rows.try_into()?, "row")));
        }
        report.section(&format!(
            "Set SIGNOFF_DATABASE to the URL, and start the server. {database} is kept, but can no longer be served."
        ));
        Ok(report.print()?)
    }
}
