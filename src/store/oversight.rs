//! Figures for admins: how gates were decided.

use std::collections::HashMap;
use std::time::Duration;

use jiff::Timestamp;

use super::sql::{Row, sql};
use super::{Result, Store};
use crate::gate::GateId;

macro_rules! was_edited {
    () => {
        "EXISTS (SELECT 1 FROM events WHERE gate_id = gates.id AND type = 'edited')"
    };
}

/// The upper ends, in seconds, of the bands in which decisions are counted. One more band has no end.
pub const DECISION_BANDS: [u32; 5] = [10, 60, 5 * 60, 30 * 60, 2 * 60 * 60];

/// What became of a gate's request for a decision.
#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::EnumString)]
#[strum(serialize_all = "snake_case")]
pub enum Fate {
    /// As it was proposed.
    Approved,
    ApprovedWithEdits,
    Rejected,
    /// It asked a question, and people replied in any way.
    Answered,
    Expired,
    /// A rule or an agent decided.
    Automatic,
    /// Still pending, withdrawn or superseded.
    Undecided,
}

/// How many gates have all of this in common.
pub struct Count {
    pub kind: String,
    /// Whole days from the start of the period to their opening.
    pub day: usize,
    pub fate: Fate,
    /// If people decided: how many of [`DECISION_BANDS`] had ended by then.
    pub band: Option<usize>,
    pub gates: usize,
}

/// By kind.
type Medians = HashMap<String, Duration>;

impl Store {
    pub async fn counts(&self, since: Timestamp, now: Timestamp) -> Result<Vec<Count>> {
        let mut select = sql!(
            concat!(
                "SELECT kind, (opened_at - $1) / 86400000,
                CASE WHEN decider_type = 'person' THEN CASE
                         WHEN performer = 'nobody' THEN 'answered'
                         WHEN verdict = 'approved' AND ",
                was_edited!(),
                " THEN 'approved_with_edits'
                         ELSE verdict END
                     WHEN decider_type IS NOT NULL THEN 'automatic'
                     WHEN state = 'pending' AND expires_at <= $2 THEN 'expired'
                     WHEN state = 'expired' THEN 'expired' END,
                CAST(CASE WHEN decider_type = 'person' THEN 0"
            ),
            since,
            now,
        );
        for seconds in DECISION_BANDS {
            select.push(" + CASE WHEN decided_at - opened_at >= ").bind(seconds * 1000);
            select.push(" THEN 1 ELSE 0 END");
        }
        select.push(" END AS BIGINT), count(*) FROM gates WHERE opened_at >= $1 AND id >= ");
        select.bind(&GateId::first_at(since)).push(" GROUP BY 1, 2, 3, 4");

        let count = |row: &Row| {
            let fate =
                row.get::<Option<&str>>(2)?.and_then(|fate| fate.parse().ok()).unwrap_or(Fate::Undecided);
            let band = row.get::<Option<i64>>(3)?.and_then(|band| band.try_into().ok());
            Ok(Count { kind: row.get(0)?, day: row.count(1)?, fate, band, gates: row.count(4)? })
        };
        select.read(self, count).await
    }

    /// The median times of people's decisions: of all of them, or of those that approved a gate as it was proposed.
    pub async fn median_decision_times(&self, since: Timestamp, if_unchanged: bool) -> Result<Medians> {
        let select = concat!(
            "SELECT kind, (min(took) + max(took)) / 2 FROM (
                SELECT kind, decided_at - opened_at AS took, count(*) OVER (PARTITION BY kind) AS total,
                       row_number() OVER (PARTITION BY kind ORDER BY decided_at - opened_at) AS place
                FROM gates WHERE decider_type = 'person' AND opened_at >= $1 AND id >= $2
                  AND ($3 = 0 OR (verdict = 'approved' AND NOT ",
            was_edited!(),
            "))
            ) AS ranked WHERE place IN ((total + 1) / 2, total / 2 + 1) GROUP BY kind"
        );
        let median = |row: &Row| Ok((row.get(0)?, Duration::from_millis(row.count(1)? as u64)));
        sql!(select, since, &GateId::first_at(since), if_unchanged)
            .all(self)
            .await?
            .iter()
            .map(median)
            .collect()
    }
}
