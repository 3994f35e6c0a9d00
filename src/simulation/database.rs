//! The store, as its contract suite describes it: compare-and-swap, and jobs that merge and are leased.

use std::time::Duration;

use jiff::Timestamp;

use crate::gate::{Change, Event, Gate, Job};

const LEASE: Duration = Duration::from_secs(10);

#[derive(Default)]
pub struct Database {
    pub records: Vec<Record>,
    pub jobs: Vec<Row>,
    leases_given: usize,
}

pub struct Record {
    pub gate: Gate,
    pub events: Vec<Event>,
}

#[derive(Debug)]
pub struct Row {
    gate: usize,
    job: Job,
    ready_at: Timestamp,
    /// The number of the lease that holds it.
    held_by: Option<usize>,
    is_wanted_again: bool,
}

#[derive(Clone, Debug)]
pub struct Lease {
    pub gate: usize,
    pub job: Job,
    number: usize,
}

impl Database {
    pub fn gate(&self, gate: usize) -> &Gate {
        &self.records[gate].gate
    }

    /// A change that only adds events is kept whatever the version.
    pub fn accepts(&self, gate: usize, change: &Change) -> bool {
        change.gate.version == change.from_version || self.gate(gate).version == change.from_version
    }

    pub fn keep(&mut self, gate: usize, change: &Change) {
        let record = &mut self.records[gate];
        if change.gate.version != change.from_version {
            record.gate = change.gate.clone();
        }
        record.events.extend(change.events.iter().cloned());
        for queued in &change.jobs {
            self.queue(gate, queued.job.clone(), queued.run_at);
        }
    }

    pub fn queue(&mut self, gate: usize, job: Job, ready_at: Timestamp) {
        match self.jobs.iter_mut().find(|row| row.gate == gate && row.job == job) {
            Some(row) if row.held_by.is_some() => row.is_wanted_again = true,
            Some(row) => row.ready_at = row.ready_at.min(ready_at),
            None => self.jobs.push(Row { gate, job, ready_at, held_by: None, is_wanted_again: false }),
        }
    }

    pub fn lease(&mut self, now: Timestamp) -> Vec<Lease> {
        let take = |row: &mut Row| {
            self.leases_given += 1;
            (row.held_by, row.ready_at, row.is_wanted_again) = (Some(self.leases_given), now + LEASE, false);
            Lease { gate: row.gate, job: row.job.clone(), number: self.leases_given }
        };
        self.jobs.iter_mut().filter(|row| row.ready_at <= now).map(take).collect()
    }

    pub fn holds(&self, lease: &Lease) -> bool {
        self.position(lease).is_some()
    }

    pub fn renew(&mut self, lease: &Lease, now: Timestamp) {
        if let Some(index) = self.position(lease) {
            self.jobs[index].ready_at = now + LEASE;
        }
    }

    /// Ends a job that is still held, unless it failed or was queued again.
    pub fn release(&mut self, lease: &Lease, has_failed: bool, now: Timestamp) {
        let Some(index) = self.position(lease) else { return };
        let row = &mut self.jobs[index];
        (row.held_by, row.ready_at) = (None, if has_failed { now + LEASE } else { now });
        if !has_failed && !row.is_wanted_again {
            self.jobs.remove(index);
        }
    }

    fn position(&self, lease: &Lease) -> Option<usize> {
        self.jobs.iter().position(|row| row.held_by == Some(lease.number))
    }
}
