//! The open gates that one person can see: counted, and with the soonest deadline first.

use std::collections::{BTreeMap, HashMap};
use std::ops::Range;

use futures_util::FutureExt;
use jiff::Timestamp;

use super::wanted::{Doubts, Wanted};
use super::{Error, Page, Reading, Result};
use crate::gate::{Caller, Gate, GateId, Status};
use crate::messages::StoredGate;
use crate::store::{Cohort, fitting};
use crate::wire::ListQuery;

/// So that a count can be made within a command's three seconds.
const MOST_COHORTS: usize = 2000;

/// A part of the queue.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Line {
    /// What waits on this person.
    Mine,
    /// Outcomes that are not known.
    Unknown,
    /// The rest of what is pending, approved or running.
    Others,
}

/// One page of a line.
pub struct Queue<T = StoredGate> {
    pub gates: Vec<T>,
    /// Why gates are missing, if any may be.
    pub warning: Option<String>,
    /// How many come before the page.
    pub offset: usize,
    pub total: usize,
    /// There are too many to count, and `total` is a floor.
    pub is_cut: bool,
}

/// What is in each line at one moment.
pub struct Survey<'a> {
    reading: &'a Reading,
    caller: &'a Caller,
    now: Timestamp,
    /// Each with its line and its kind.
    cohorts: Vec<(Cohort, Line, String)>,
    doubts: Doubts,
    is_cut: bool,
}

impl Reading {
    /// What waits on the caller. Past the end, it gives the last page.
    pub async fn queue(&self, caller: &Caller, offset: usize, length: usize) -> Result<Queue> {
        self.survey(caller, false)
            .await?
            .page(Line::Mine, None, offset..offset.saturating_add(length), |gate| gate)
            .await
    }

    /// Without `has_others`, only [`Line::Mine`] is filled.
    pub async fn survey<'a>(&'a self, caller: &'a Caller, has_others: bool) -> Result<Survey<'a>> {
        let (config, now) = (self.config(), self.now().await?);
        let query = ListQuery { waiting_on_me: Some(true), ..ListQuery::default() };
        let (mine, any) = (
            Wanted::new(&query, caller, &config, now)?,
            Wanted::new(&ListQuery::default(), caller, &config, now)?,
        );
        let mut doubts = Doubts::default();
        let scopes = self.scopes(if has_others { &any } else { &mine }, &mut doubts).await?;
        let found = self.store.cohorts(&scopes.all(), now, MOST_COHORTS).await?;

        let samples: Vec<_> = found.iter().map(|cohort| cohort.sample.clone()).collect();
        let (mut rest, mut places) = (samples.as_slice(), HashMap::new());
        while !rest.is_empty() {
            let batch = fitting(rest);
            for gate in self.store.load(batch).await? {
                let gate = gate.gate.caught_up(now);
                let line = if doubts.settle(self.is_wanted(&gate, &mine)).await? {
                    Line::Mine
                } else if has_others
                    && gate.cohort().is_some()
                    && doubts.settle(self.is_wanted(&gate, &any)).await?
                {
                    if gate.status() == Status::Unknown { Line::Unknown } else { Line::Others }
                } else {
                    continue;
                };
                places.insert(gate.id, (line, gate.kind));
            }
            rest = &rest[batch.len()..];
        }
        let is_cut = found.len() == MOST_COHORTS;
        let place =
            |cohort: Cohort| places.remove(&cohort.sample.id).map(|(line, kind)| (cohort, line, kind));
        Ok(Survey {
            reading: self,
            caller,
            now,
            cohorts: found.into_iter().filter_map(place).collect(),
            doubts,
            is_cut,
        })
    }
}

impl Survey<'_> {
    /// How many of each kind wait on this person. Kinds that have only other gates are there with none.
    pub fn kinds(&self) -> BTreeMap<&str, usize> {
        let mut kinds = BTreeMap::new();
        for (cohort, line, kind) in &self.cohorts {
            *kinds.entry(kind.as_str()).or_default() += if *line == Line::Mine { cohort.size } else { 0 };
        }
        kinds
    }

    /// Past the end, it gives the last page. Gates can be large, so each is read and made into a `T` in turn.
    pub async fn page<T>(
        &self,
        line: Line,
        kind: Option<&str>,
        places: Range<usize>,
        keep: impl Fn(StoredGate) -> T,
    ) -> Result<Queue<T>> {
        let (offset, length) = (places.start, places.len());
        let cohorts = self.cohorts_in(line, kind);
        let total: usize = cohorts.iter().map(|cohort| cohort.size).sum();
        let offset = if offset < total { offset } else { total.saturating_sub(length) };
        let mut gates = Vec::new();
        if total > 0 {
            let ids = self.reading.store.members(&cohorts, self.now, offset, length).await?;
            for id in &ids {
                // A cohort only counts. Whether a gate may be shown is judged for each.
                match self.reading.seen(self.caller, id, self.now).boxed().await {
                    Ok(gate) => gates.push(keep(gate)),
                    Err(Error::NotFound(_) | Error::SetAside(_) | Error::Unchecked(_)) => {}
                    Err(error) => return Err(error),
                }
            }
        }
        let warning = Page::of(Vec::new(), None, self.doubts.clone()).warning();
        Ok(Queue { gates, warning, offset, total, is_cut: self.is_cut })
    }

    /// What waits on this person next after `gate`, or next before it. Past the end it starts again.
    pub async fn beside(
        &self,
        gate: &Gate,
        kind: Option<&str>,
        is_backwards: bool,
    ) -> Result<Option<GateId>> {
        let (cohorts, edge) =
            (self.cohorts_in(Line::Mine, kind), if is_backwards { Timestamp::MAX } else { Timestamp::MIN });
        for deadline in [gate.deadline(), edge] {
            let found = self
                .reading
                .store
                .member_beside(&cohorts, self.now, (deadline, &gate.id), is_backwards)
                .await?;
            if let Some(id) = found {
                return Ok(Some(id).filter(|id| *id != gate.id));
            }
        }
        Ok(None)
    }

    fn cohorts_in(&self, wanted: Line, only: Option<&str>) -> Vec<&Cohort> {
        let fits = |line: &Line, kind: &String| *line == wanted && only.is_none_or(|only| only == kind);
        self.cohorts.iter().filter(|(_, line, kind)| fits(line, kind)).map(|(cohort, ..)| cohort).collect()
    }
}
