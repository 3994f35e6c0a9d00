//! Who has said that they are away.

use jiff::Timestamp;

use super::sql::{Row, sql};
use super::{Result, Store};
use crate::gate::{Actor, Event};

#[derive(Clone, Debug, PartialEq)]
pub struct Absence {
    pub person: Actor,
    pub back_at: Timestamp,
}

impl Store {
    pub async fn absences(&self, now: Timestamp) -> Result<Vec<Absence>> {
        let read = |row: &Row| {
            Ok(Absence {
                person: Actor::person(row.get::<&str>(0)?, row.get::<&str>(1)?),
                back_at: row.time(2)?,
            })
        };
        let select = "SELECT person, name, back_at FROM absences WHERE back_at > $1 ORDER BY person";
        sql!(select, now).read(self, read).await
    }

    /// It is of the event's actor. `None` says that they are back.
    pub async fn set_absence(&self, back_at: Option<Timestamp>, event: Event) -> Result<()> {
        let Actor { id, name, .. } = &event.actor;
        let statement = match back_at {
            Some(back_at) => sql!(
                "INSERT INTO absences (person, name, back_at) VALUES ($1, $2, $3)
                 ON CONFLICT (person) DO UPDATE SET name = $2, back_at = $3",
                id,
                name,
                back_at,
            ),
            None => sql!(
                "DELETE FROM absences WHERE (person = $1 OR name = $2) AND back_at > $3",
                id,
                name,
                event.at
            ),
        };
        self.write_audited(statement, event).await.map(drop)
    }
}
