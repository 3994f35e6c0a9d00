//! What admins watch: whether each kind gets real attention.
//!
//! Only people's decisions count towards the rates and times. A rule decides at once and always the
//! same way, which would look just like the rubber-stamping that these figures are there to show.

use std::time::Duration;

use indexmap::IndexMap;
use jiff::Timestamp;

use super::{Reading, Result};
use crate::gate::{Caller, GateId, Proof, duration};
use crate::store::{Count, DECISION_BANDS, Fate};

pub struct Oversight {
    /// Midnight UTC at the start of the first day.
    pub since: Timestamp,
    /// The kinds that had gates: the configuration's in its order, then those that it no longer has.
    pub kinds: IndexMap<String, KindHistory>,
    /// Gates that cannot be read.
    pub set_aside: Vec<GateId>,
    /// What is known of each kind's `confirm`, and the gate that showed it.
    pub proofs: Vec<(String, Proof, Option<GateId>)>,
}

/// One kind's gates, by the day on which they opened.
#[derive(Clone, Default)]
pub struct KindHistory {
    pub total: Tally,
    pub days: Vec<Tally>,
    pub median: Option<Duration>,
    /// Of the approvals of gates as they were proposed.
    pub median_if_unchanged: Option<Duration>,
    /// People's decisions in each of [`DECISION_BANDS`], and after the last.
    pub bands: [usize; DECISION_BANDS.len() + 1],
}

#[derive(Clone, Copy, Default)]
pub struct Tally {
    pub opened: usize,
    pub approved: usize,
    /// Those of `approved` that nobody edited.
    pub unchanged: usize,
    pub rejected: usize,
    pub answered: usize,
    pub expired: usize,
    pub automatic: usize,
}

impl Tally {
    /// Approved, out of those to which people said yes or no.
    pub fn approval_rate(&self) -> (usize, usize) {
        (self.approved, self.approved + self.rejected)
    }

    /// Approved as proposed, out of the same.
    pub fn unchanged_rate(&self) -> (usize, usize) {
        (self.unchanged, self.approved + self.rejected)
    }

    /// Expired, out of those that people decided or let expire.
    pub fn expiry_rate(&self) -> (usize, usize) {
        (self.expired, self.expired + self.approved + self.rejected + self.answered)
    }

    fn add(&mut self, count: &Count) {
        self.opened += count.gates;
        match count.fate {
            Fate::Approved => {
                self.approved += count.gates;
                self.unchanged += count.gates;
            }
            Fate::ApprovedWithEdits => self.approved += count.gates,
            Fate::Rejected => self.rejected += count.gates,
            Fate::Answered => self.answered += count.gates,
            Fate::Expired => self.expired += count.gates,
            Fate::Automatic => self.automatic += count.gates,
            Fate::Undecided => {}
        }
    }
}

/// Midnight UTC, so that today and the days before it are `days` in all.
pub fn start_of_period(days: u16, now: Timestamp) -> Timestamp {
    let midnight = Timestamp::from_second(now.as_second() / 86_400 * 86_400).unwrap_or(now);
    duration::before(midnight, Duration::from_hours(24) * days.saturating_sub(1).into())
}

impl Reading {
    pub async fn oversight(&self, caller: &Caller, days: u16) -> Result<Oversight> {
        self.check_admin(caller, "see this page")?;
        let now = self.now().await?;
        let since = start_of_period(days, now);

        let blank = KindHistory { days: vec![Tally::default(); days.into()], ..KindHistory::default() };
        let mut kinds: IndexMap<_, _> =
            self.config().kinds.keys().map(|name| (name.clone(), blank.clone())).collect();
        let medians = self.store.median_decision_times(since, false).await?;
        let if_unchanged = self.store.median_decision_times(since, true).await?;
        for count in self.store.counts(since, now).await? {
            let record = kinds.entry(count.kind.clone()).or_insert_with(|| blank.clone());
            record.median = medians.get(&count.kind).copied();
            record.median_if_unchanged = if_unchanged.get(&count.kind).copied();
            record.total.add(&count);
            if let Some(day) = record.days.get_mut(count.day) {
                day.add(&count);
            }
            if let Some(band) = count.band.and_then(|band| record.bands.get_mut(band)) {
                *band += count.gates;
            }
        }
        kinds.retain(|_, record| record.total.opened > 0);
        let set_aside = self.store.set_aside().await?.into_iter().map(|found| found.gate).collect();
        let mut proofs = Vec::new();
        for kind in self.config().kinds.values() {
            if let Some(confirm) = &kind.confirm {
                let (proof, gate) = self.store.proof(&confirm.fingerprint).await?;
                proofs.push((kind.name.clone(), proof, gate));
            }
        }
        Ok(Oversight { since, kinds, set_aside, proofs })
    }
}
