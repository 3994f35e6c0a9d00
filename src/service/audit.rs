//! Exporting the record.

use jiff::Timestamp;

use super::{Error, Reading, Result};
use crate::gate::Caller;
use crate::wire::{AdminEventPage, AdminEventQuery, ExportPage, ExportedGate, ListQuery};

const EVENTS_PER_PAGE: usize = 500;

impl Reading {
    /// A page of the caller's list, with timelines and without private values.
    pub async fn export(&self, caller: &Caller, query: &ListQuery) -> Result<ExportPage> {
        let page = self.list_for_export(caller, query).await?;
        let now = self.now().await?;
        let mut timelines = self.store.timelines(&page.gates).await?;
        let mut gates = Vec::with_capacity(page.gates.len());
        for gate in &page.gates {
            // Without a timeline, retention has taken the gate since it was listed.
            let Some(timeline) = timelines.remove(&gate.id) else { continue };
            let is_behind = timeline.due_at.is_some_and(|due| due <= now);
            let events = if is_behind { self.events(caller, &gate.id).await? } else { timeline.events };
            gates.push(ExportedGate::new(gate, events));
        }
        Ok(ExportPage { gates, warning: page.warning(), next_cursor: page.next_cursor })
    }

    pub async fn admin_events(&self, caller: &Caller, query: &AdminEventQuery) -> Result<AdminEventPage> {
        self.check_sees_all(caller, "read the changes to tokens, TTLs and the configuration")?;
        let before = query.cursor.as_deref().map_or(Ok(i64::MAX), str::parse);
        let before =
            before.map_err(|_| Error::BadRequest("cursor must be a page's next_cursor.".to_owned()))?;
        let during = query.since.unwrap_or(Timestamp::MIN)..query.until.unwrap_or(Timestamp::MAX);
        let found = self.store.admin_events_before(during, before, EVENTS_PER_PAGE).await?;
        let last_of_full_page = found.last().filter(|_| found.len() == EVENTS_PER_PAGE);
        Ok(AdminEventPage {
            next_cursor: last_of_full_page.map(|(number, _)| number.to_string()),
            events: found.into_iter().map(|(_, event)| event).collect(),
        })
    }
}
