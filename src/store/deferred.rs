//! What a transaction writes last: its events, and the notices of them.

use super::sql::{MOST_ROWS, sql};
use super::transaction::{Deferred, Transaction, insert_events};
use super::{Result, subscriptions};

impl Transaction {
    pub(super) async fn write_deferred(&mut self) -> Result<()> {
        let Deferred { events, announcements } = std::mem::take(&mut self.deferred);
        // SQLite has no round trip to save, and has the statement for one row ready.
        let (at_once, mut events) = (if self.is_postgres() { MOST_ROWS } else { 1 }, events.into_iter());
        while events.len() > 0 {
            self.put("events", insert_events(events.by_ref().take(at_once))).await?;
        }
        // One look can spare a statement for each change.
        let any_subscription = "SELECT id FROM subscriptions WHERE ended IS NULL LIMIT 1";
        if !announcements.is_empty() && self.with_held(sql!(any_subscription)).exists(&mut *self).await? {
            for announcement in announcements {
                subscriptions::notify(self, announcement).await?;
            }
        }
        Ok(())
    }
}
