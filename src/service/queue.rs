//! What waits on one person: counted, and with the soonest deadline first.

use std::collections::BTreeSet;

use super::list::{Doubts, Wanted};
use super::{Page, Reading, Result};
use crate::gate::Caller;
use crate::store::{Filter, fitting};
use crate::wire::ListQuery;

/// From each index, so that a count can be made within a command's three seconds.
const MOST_EXAMINED: usize = 2000;

pub struct Queue {
    pub page: Page,
    /// How many come before the page.
    pub offset: usize,
    pub total: usize,
    /// There are too many to count, and `total` is a floor.
    pub is_cut: bool,
}

impl Reading {
    /// Past the end, it gives the last page.
    pub async fn queue(&self, caller: &Caller, offset: usize, length: usize) -> Result<Queue> {
        let (config, now) = (self.config(), self.now().await?);
        let query = ListQuery { waiting_on_me: Some(true), ..ListQuery::default() };
        let (wanted, mut doubts) = (Wanted::new(&query, caller, &config, now)?, Doubts::default());

        let (mut found, mut is_cut) = (BTreeSet::new(), false);
        for (scope, stage) in self.sources(&wanted, &mut doubts).await? {
            let filter = Filter { is_by_expiry: true, ..Filter::default() };
            let some = self.store.find(&scope, stage, &filter, MOST_EXAMINED).await?;
            is_cut |= some.len() == MOST_EXAMINED;
            found.extend(some);
        }
        let (found, mut waiting) = (Vec::from_iter(found), Vec::new());
        let mut rest = found.as_slice();
        while !rest.is_empty() {
            let batch = fitting(rest);
            for gate in self.store.load(batch).await? {
                let gate = gate.caught_up(now);
                if doubts.settle(self.is_wanted(&gate, &wanted)).await? {
                    waiting.push((gate.deadline(), gate.gate.id));
                }
            }
            rest = &rest[batch.len()..];
        }
        waiting.sort();
        waiting.dedup();

        let offset = if offset < waiting.len() { offset } else { waiting.len().saturating_sub(length) };
        let mut gates = Vec::new();
        for (_, id) in waiting.iter().skip(offset).take(length) {
            gates.push(self.copy_for(caller, self.current(id).await?).await);
        }
        Ok(Queue { page: doubts.page(gates, None), offset, total: waiting.len(), is_cut })
    }
}
