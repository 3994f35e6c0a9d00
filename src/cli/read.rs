//! `list` and `show`.

use std::num::NonZeroUsize;

use anyhow::Result;
use clap::Args;
use jiff::tz::TimeZone;
use jiff::{Timestamp, civil};
use serde_json::json;

use super::screen::note;
use super::{Exit, Named, Screen, view};
use crate::client::Client;
use crate::gate::duration;
use crate::wire::{ListQuery, UndoFilter};

#[derive(Args)]
pub struct Filters {
    /// One state, or several with commas between
    #[arg(long)]
    state: Option<String>,
    /// Only this kind
    #[arg(long)]
    kind: Option<String>,
    /// Opened by this agent or person
    #[arg(long, value_name = "NAME")]
    requester: Option<String>,
    /// With a subject that starts like this
    #[arg(long, value_name = "PREFIX")]
    subject_prefix: Option<String>,
    /// Decided by this person, agent or rule
    #[arg(long, value_name = "NAME")]
    decided_by: Option<String>,
    /// Opened at or after a date, a time, or this long ago
    #[arg(long, value_name = "WHEN", value_parser = moment)]
    since: Option<Timestamp>,
    /// Opened before a date, a time, or this long ago
    #[arg(long, value_name = "WHEN", value_parser = moment)]
    until: Option<Timestamp>,
    /// Only what you can decide now
    #[arg(long)]
    waiting_on_me: bool,
    /// Only grants that are still to be taken back
    #[arg(long, value_enum)]
    undo: Option<UndoFilter>,
    /// With this text in the summary, title, subject or context
    #[arg(long, value_name = "TEXT")]
    search: Option<String>,
    /// With all of these words anywhere but in a private input; lists the latest to settle first
    #[arg(long, value_name = "WORDS")]
    words: Option<String>,
}

/// A date or a time without an offset is in the user's time zone.
pub fn moment(written: &str) -> Result<Timestamp, &'static str> {
    let local = || written.parse::<civil::DateTime>().ok()?.to_zoned(TimeZone::system()).ok();
    let ago = || duration::parse(written.trim_end_matches(" ago")).ok();
    let moment = written.parse().ok().or_else(|| Some(local()?.timestamp()));
    moment
        .or_else(|| Some(duration::before(Timestamp::now(), ago()?)))
        .ok_or("write it like 2027-03-01, 2027-03-01T09:00:00Z or 7d")
}

impl From<Filters> for ListQuery {
    fn from(filters: Filters) -> Self {
        Self {
            state: filters.state,
            kind: filters.kind,
            requester: filters.requester,
            subject_prefix: filters.subject_prefix,
            decided_by: filters.decided_by,
            since: filters.since,
            until: filters.until,
            waiting_on_me: filters.waiting_on_me.then_some(true),
            undo: filters.undo,
            search: filters.search,
            words: filters.words,
            ..Self::default()
        }
    }
}

#[derive(Args)]
pub struct List {
    #[command(flatten)]
    filters: Filters,
    /// The most gates to list
    #[arg(long, default_value = "50")]
    limit: NonZeroUsize,
    /// Go on from the next_cursor of an earlier --json listing
    #[arg(long)]
    cursor: Option<String>,
}

impl List {
    pub async fn run(self, client: &Client, screen: Screen) -> Result<Exit> {
        let table = if self.filters.undo.is_some() { view::grants } else { view::gates };
        let page =
            client.list(ListQuery { cursor: self.cursor, ..self.filters.into() }, self.limit.get()).await?;
        let text = if page.gates.is_empty() { "No gates.".to_owned() } else { table(&page.gates) };
        screen.result(&page, &text)?;
        if let Some(warning) = &page.warning {
            note(warning);
        }
        if page.next_cursor.is_some() && !screen.json {
            note("There may be older gates. Raise --limit to see them.");
        }
        Ok(Exit::OK)
    }
}

#[derive(Args)]
pub struct Show {
    #[command(flatten)]
    gate: Named,
    /// Print this attachment instead
    #[arg(long, value_name = "NAME")]
    attachment: Option<String>,
}

impl Show {
    pub async fn run(self, client: &Client, screen: Screen) -> Result<Exit> {
        let id = self.gate.find(client).await?;
        if let Some(name) = self.attachment {
            let text = client.attachment(&id, &name).await?;
            let shown = crate::gate::readable(&text);
            return screen
                .result(&json!({ "name": name, "text": text }), shown.strip_suffix('\n').unwrap_or(&shown));
        }
        let (gate, timeline) = tokio::try_join!(client.gate(&id), client.timeline(&id))?;
        let mut whole = json!(gate);
        whole["events"] = json!(timeline.events);
        screen.result(&whole, &format!("{}\n\n{}", view::gate(&gate), view::timeline(&timeline.events)))
    }
}
