//! Open gates, counted by [cohort](crate::gate::Gate::cohort) and listed by deadline.

use jiff::Timestamp;

use super::set_aside::unless_set_aside;
use super::sql::{Sql, Value, sql};
use super::{Found, Result, Scope, Store};
use crate::gate::GateId;

pub struct Cohort {
    /// `None` for a gate that time has changed since it was stored, and that so stands only for itself.
    name: Option<String>,
    pub size: usize,
    pub sample: Found,
}

impl Store {
    /// At most `limit` cohorts of the gates in these scopes, those with the soonest deadlines first. Unknown
    /// outcomes come last, since theirs are long past.
    pub async fn cohorts(&self, scopes: &[Scope], now: Timestamp, limit: usize) -> Result<Vec<Cohort>> {
        let mut select = sql!(
            concat!(
                "SELECT name, size, id, CAST(octet_length(document) AS BIGINT) FROM (
                     SELECT cohort AS name, count(*) AS size, min(id) AS sample, min(deadline) AS soonest FROM gates
                     WHERE cohort IS NOT NULL AND coalesce(due_at > $1, TRUE)",
                unless_set_aside!(),
                " GROUP BY cohort UNION ALL SELECT NULL, 1, id, deadline FROM gates WHERE due_at <= $1",
                unless_set_aside!(),
                // An escalation that is due may put a gate into any scope.
                ") AS cohorts CROSS JOIN gates WHERE id = sample AND (name IS NULL"
            ),
            now
        );
        for scope in scopes {
            scope.push_test(select.push(" OR "));
        }
        select.push(") ORDER BY state = 'unknown', soonest LIMIT ").bind(limit);
        let _turn = self.listings.acquire().await;
        let read = |row: &super::sql::Row| {
            let sample = Found { id: GateId(row.get(2)?), bytes: row.count(3)? };
            Ok(Cohort { name: row.get(0)?, size: row.count(1)?, sample })
        };
        select.read(self, read).await
    }

    /// Some of the cohorts' gates, soonest deadline first.
    pub async fn members(
        &self,
        cohorts: &[&Cohort],
        now: Timestamp,
        offset: usize,
        limit: usize,
    ) -> Result<Vec<GateId>> {
        let mut select = select_members(cohorts, now, |_| {});
        select.push(" ORDER BY deadline, id LIMIT ").bind(limit).push(" OFFSET ").bind(offset);
        let _turn = self.listings.acquire().await;
        select.read(self, |row| Ok(GateId(row.get(0)?))).await
    }

    /// The member that comes next after a gate with this deadline and id, or next before it.
    pub async fn member_beside(
        &self,
        cohorts: &[&Cohort],
        now: Timestamp,
        (deadline, id): (Timestamp, &GateId),
        is_backwards: bool,
    ) -> Result<Option<GateId>> {
        let mut select = select_members(cohorts, now, |select| {
            select.push(if is_backwards { " AND (deadline, id) < " } else { " AND (deadline, id) > " });
            select.rows([[deadline.into(), id.into()]]);
        });
        select.push(if is_backwards {
            " ORDER BY deadline DESC, id DESC LIMIT 1"
        } else {
            " ORDER BY deadline, id LIMIT 1"
        });
        let _turn = self.listings.acquire().await;
        Ok(select.read(self, |row| Ok(GateId(row.get(0)?))).await?.pop())
    }
}

/// The union is left bare for its `ORDER BY`. Inside a subquery, SQLite would sort every member to find the first few.
fn select_members(cohorts: &[&Cohort], now: Timestamp, push_test: impl Fn(&mut Sql)) -> Sql {
    // SQL has no empty list.
    let names = cohorts.iter().filter_map(|cohort| cohort.name.as_deref()).chain([""]).map(Value::from);
    let lone = cohorts.iter().filter(|cohort| cohort.name.is_none()).map(|cohort| cohort.sample.id.as_str());
    let mut select = sql!("SELECT id, deadline FROM gates WHERE coalesce(due_at > $1, TRUE)", now);
    push_test(select.push(unless_set_aside!()).push(" AND cohort IN ").rows([names]));
    select.push(" UNION ALL SELECT id, deadline FROM gates WHERE id IN ");
    push_test(select.rows([lone.chain([""]).map(Value::from)]));
    select
}
