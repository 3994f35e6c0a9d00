//! What a transaction writes last: its events, and the notices of them.
//!
//! No work reads these back, so all the work that shares a transaction shares their statements too.

use super::Result;
use super::sql::{Value, sql};
use super::subscriptions::{self, News};
use super::transaction::Transaction;
use crate::gate::{Change, Event, GateId};

/// A statement takes only so many values.
const MOST_ROWS: usize = 500;

#[derive(Default)]
pub struct Postscript {
    events: Vec<[Value; 4]>,
    news: Vec<News>,
}

impl Postscript {
    pub fn add_change(&mut self, change: &Change) -> Result<()> {
        self.news.extend(News::of(change));
        change.events.iter().try_for_each(|event| self.add_event(Some(&change.gate.id), event))
    }

    pub fn add_event(&mut self, gate: Option<&GateId>, event: &Event) -> Result<()> {
        let (r#type, document) = (event.r#type.to_string(), serde_json::to_string(event)?);
        self.events.push([gate.map(GateId::as_str).into(), r#type.into(), event.at.into(), document.into()]);
        Ok(())
    }
}

impl Transaction {
    pub async fn write_postscript(&mut self) -> Result<()> {
        let Postscript { events, news } = std::mem::take(&mut self.postscript);
        for rows in events.chunks(MOST_ROWS) {
            let mut insert = sql!("INSERT INTO events (gate_id, type, at, document) VALUES ");
            insert.rows(rows.iter().cloned());
            insert.run(&mut *self).await?;
        }
        // One look can spare a statement for each change.
        if news.len() > 1 && !subscriptions::any_exist(self).await? {
            return Ok(());
        }
        for news in news {
            subscriptions::notify(self, news).await?;
        }
        Ok(())
    }
}
