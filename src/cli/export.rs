//! `export`: the record as JSON Lines or CSV.
//!
//! One page at a time is fetched and written, so memory does not grow with the record. The export
//! ends well only once the server has named a page as the last; a file gets its name only then.

mod sheet;

use std::io::{self, BufWriter, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use clap::{Args, ValueEnum};

use self::sheet::Row;
use super::read::Filters;
use super::screen::note;
use super::{Exit, Screen};
use crate::client::{Client, Interrupts};
use crate::wire::{AdminEventQuery, ListQuery};

const GATES_PER_PAGE: usize = 100;

#[derive(Args)]
pub struct Export {
    #[command(flatten)]
    filters: Filters,
    /// JSON Lines is exact; CSV is for spreadsheets [default: csv for a .csv file, else jsonl]
    #[arg(long, value_enum)]
    format: Option<Format>,
    /// Write to this new file, which appears only once it is whole
    #[arg(long, short, value_name = "FILE")]
    output: Option<PathBuf>,
    /// Export the changes to tokens, TTLs and the configuration, in place of gates
    #[arg(long, conflicts_with_all = [
        "state", "kind", "requester", "subject_prefix", "decided_by", "waiting_on_me", "search", "words",
    ])]
    admin_events: bool,
}

#[derive(Clone, Copy, ValueEnum)]
enum Format {
    Jsonl,
    Csv,
}

impl Export {
    pub async fn run(mut self, client: &Client, _: Screen) -> Result<Exit> {
        let me = client.identity().await?;
        if !me.admin && !me.auditor && !self.admin_events {
            note(&format!("{} is not an auditor, so this holds only the gates that they may see.", me.actor));
        }
        let Some(path) = self.output.take() else {
            if self.write(client, io::stdout()).await.context("The export is incomplete")? == 0 {
                note("Nothing matched, so the export is empty.");
            }
            return Ok(Exit::OK);
        };
        let is_csv = path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("csv"));
        self.format = self.format.or(is_csv.then_some(Format::Csv));
        let count = self.save(client, &path).await;
        let count = count.with_context(|| format!("Nothing was written to {}", path.display()))?;
        note(&format!("Exported {count} to {}.", path.display()));
        Ok(Exit::OK)
    }

    async fn save(self, client: &Client, path: &Path) -> Result<usize> {
        ensure!(!path.exists(), "it already exists; choose another name");
        let mut interrupts = Interrupts::catch()?;
        let mut draft = tempfile::NamedTempFile::new_in(path.parent().unwrap_or(path))?;
        let count = tokio::select! {
            written = self.write(client, &mut draft) => written?,
            _ = interrupts.next() => bail!("the export was interrupted"),
        };
        draft.as_file().sync_all()?;
        draft.persist_noclobber(path)?;
        Ok(count)
    }

    async fn write(self, client: &Client, out: impl Write) -> Result<usize> {
        let format = self.format.unwrap_or(Format::Jsonl);
        let query = ListQuery { limit: Some(GATES_PER_PAGE), ..self.filters.into() };
        if self.admin_events {
            let fetch = async |cursor| {
                let query = AdminEventQuery { since: query.since, until: query.until, cursor };
                let page = client.admin_events(&query).await?;
                Ok((page.events, page.next_cursor))
            };
            return write_pages(fetch, format, out).await;
        }
        let fetch = async |cursor| {
            let page = client.export(&ListQuery { cursor, ..query.clone() }).await?;
            page.warning.as_deref().into_iter().for_each(note);
            Ok((page.gates, page.next_cursor))
        };
        write_pages(fetch, format, out).await
    }
}

/// Returns how many records there were.
async fn write_pages<R: Row>(
    fetch: impl AsyncFn(Option<String>) -> Result<(Vec<R>, Option<String>)>,
    format: Format,
    out: impl Write,
) -> Result<usize> {
    let mut out = BufWriter::new(out);
    let (mut cursor, mut count) = (None, 0);
    loop {
        let is_first = cursor.is_none();
        let (records, next) = fetch(cursor).await?;
        match format {
            Format::Csv => sheet::write(&records, is_first, &mut out)?,
            Format::Jsonl => {
                for record in &records {
                    writeln!(out, "{}", serde_json::to_string(record)?)?;
                }
            }
        }
        out.flush()?;
        count += records.len();
        cursor = next;
        if cursor.is_none() {
            return Ok(count);
        }
    }
}
