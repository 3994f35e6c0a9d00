//! The TTLs that admins set at run time.

use std::collections::HashMap;
use std::time::Duration;

use super::sql::{Row, sql};
use super::{Result, Store};
use crate::gate::Event;

impl Store {
    pub async fn ttls(&self) -> Result<HashMap<String, Duration>> {
        let read = |row: &Row| Ok((row.get(0)?, Duration::from_millis(row.get::<i64>(1)?.unsigned_abs())));
        sql!("SELECT kind, milliseconds FROM ttls").all(self.at_a_glance()).await?.iter().map(read).collect()
    }

    /// `None` goes back to the configuration's.
    pub async fn set_ttl(&self, kind: &str, ttl: Option<Duration>, event: Event) -> Result<()> {
        let statement = match ttl {
            Some(ttl) => sql!(
                "INSERT INTO ttls (kind, milliseconds) VALUES ($1, $2) ON CONFLICT (kind) DO UPDATE SET milliseconds = $2",
                kind,
                i64::try_from(ttl.as_millis()).unwrap_or(i64::MAX),
            ),
            None => sql!("DELETE FROM ttls WHERE kind = $1", kind),
        };
        self.write_audited(statement, event).await.map(drop)
    }
}
