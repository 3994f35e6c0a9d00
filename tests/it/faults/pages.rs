//! A pager that keeps track of its open incidents, and the audit that none is left.

use std::collections::HashSet;

use super::load::insist;
use crate::support::*;

pub struct Pager(Target);

impl Pager {
    pub fn start() -> Self {
        let pager = Target::start();
        // Some triggers arrive and are never answered.
        let count = std::sync::atomic::AtomicUsize::new(0);
        pager.is_served_by(move |_| match count.fetch_add(1, std::sync::atomic::Ordering::Relaxed) % 7 {
            3 => (Answer::HangUp, true),
            _ => (Answer::status(202), true),
        });
        Self(pager)
    }

    /// Pages each refund as it opens.
    pub fn configuration(&self) -> String {
        let call = |action| {
            format!("type = 'http', url = '{}/{action}/{{{{ gate.id }}}}', timeout = '2s'", self.0.url())
        };
        format!(
            "notifiers.pager = {{ {}, resolve = {{ {} }} }}
             kinds.refund.escalate = [{{ after = '0s', notify = ['pager'] }}]",
            call("trigger"),
            call("resolve")
        )
    }

    pub async fn hears_of(&self, gate: &Gate) {
        let page = async || self.0.requests().into_iter().find(|request| request.path.ends_with(gate.id()));
        insist("a page", page).await;
    }

    /// A notifier is sent one thing at a time, so waiting out a dead node's lease would leave few pages to kill.
    pub async fn end_leases(world: &World) {
        let update = "UPDATE jobs SET ready_at = 0 WHERE carrier = 'notifier' AND held_by IS NOT NULL";
        world.installation().database.execute(update).await;
    }

    pub async fn audit(&self, world: &World) {
        world.start_server().await;
        let database = &world.installation().database;
        let owed = "SELECT count(*) FROM jobs WHERE carrier = 'notifier'";
        insist("the pager to have been sent everything", async || {
            (database.number(owed).await == 0).then_some(())
        })
        .await;

        let (mut paged, mut open) = (HashSet::new(), HashSet::new());
        let requests = self.0.requests();
        for request in &requests {
            match request.path[1..].split_once('/').unwrap() {
                ("trigger", gate) => drop((paged.insert(gate), open.insert(gate))),
                (_, gate) => drop(open.remove(gate)),
            }
        }
        for gate in &open {
            assert_eq!(world.state_of(gate).await, "pending", "the page of {gate} was left open");
        }
        println!(
            "{} gates paged in {} requests, {} of them still pending",
            paged.len(),
            requests.len(),
            open.len()
        );
        assert!(paged.len() > open.len() + 10, "too few pages were resolved to show anything");
    }
}
