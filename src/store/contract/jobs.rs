//! The outbox: merging, leases, takeover and lanes.

use std::collections::HashSet;

use super::*;
use crate::gate::GateId;
use crate::messages::{Card, Job, MessageRef, News};

const LEASE: Duration = Duration::from_secs(10);

pub async fn lease(store: &Store) -> Vec<Lease> {
    store.exchange(&[], Room { jobs: 100, with_slack: true }).await.unwrap().leases
}

pub async fn lease_one(store: &Store) -> Lease {
    let mut leases = lease(store).await;
    assert_eq!(leases.len(), 1, "{leases:#?}");
    leases.remove(0)
}

pub fn setback(seconds: u32, pauses_lane: bool) -> Setback {
    Setback { pauses_lane, ..Setback::new("no", seconds * SECOND) }
}

fn gates(leases: &[Lease]) -> Vec<&GateId> {
    leases.iter().map(|lease| &lease.gate).collect()
}

impl Nodes {
    /// A gate with this many cards, and no job.
    async fn posted(&self, cards: usize) -> StoredGate {
        let mut gate = self.open("deploy").await;
        self.a.complete(&lease_one(&self.a).await).await.unwrap();
        for ts in 0..cards {
            gate = self.post(&gate, ts).await;
        }
        gate
    }

    async fn post(&self, gate: &StoredGate, ts: usize) -> StoredGate {
        let message = MessageRef { channel: "C1".into(), ts: format!("1.{ts}") };
        let (to, card) = (Destination::Channel("C1".into()), Card { message, thread_ts: None });
        let posted = News::CardPosted { to, card, drawn_from: Some((gate.version, Default::default())) };
        self.commit(Update::hearing(posted, gate, &*KINDS, self.clock.now()).unwrap()).await
    }

    /// A change that every card of the gate must show.
    fn touch(&self, gate: &StoredGate) -> Update {
        self.step(gate, Command::Park { caller: &caller(person("ana")), parked: !gate.is_parked() })
    }
}

#[tokio::test]
async fn equal_jobs_merge_while_they_wait() {
    let nodes = Nodes::start().await;
    let mut gate = nodes.posted(1).await;
    for _ in 0..3 {
        gate = nodes.commit(nodes.touch(&gate)).await;
    }

    nodes.a.complete(&lease_one(&nodes.a).await).await.unwrap();

    assert!(!nodes.a.has_work(true).await.unwrap());
}

#[tokio::test]
async fn a_job_that_is_queued_while_it_runs_runs_again_afterwards() {
    let nodes = Nodes::start().await;
    let gate = nodes.commit(nodes.touch(&nodes.posted(1).await)).await;
    let running = lease_one(&nodes.a).await;

    nodes.commit(nodes.touch(&gate)).await;
    assert!(lease(&nodes.b).await.is_empty());
    nodes.a.complete(&running).await.unwrap();

    assert_eq!(lease_one(&nodes.b).await.task, running.task);
}

#[tokio::test]
async fn each_job_goes_to_one_of_the_nodes_that_ask_at_once() {
    let nodes = Nodes::start().await;
    for _ in 0..40 {
        nodes.open("deploy").await;
    }

    let mut leases = Vec::new();
    for _ in 0..8 {
        leases.extend(
            nodes
                .race(6, async |store, _| {
                    store.exchange(&[], Room { jobs: 5, with_slack: true }).await.unwrap().leases
                })
                .await
                .concat(),
        );
    }

    assert_eq!((leases.len(), gates(&leases).into_iter().collect::<HashSet<_>>().len()), (40, 40));
}

#[tokio::test]
async fn a_lease_is_taken_over_only_once_its_holder_stops_renewing() {
    let nodes = Nodes::start().await;
    nodes.open("deploy").await;
    let held = lease(&nodes.a).await;

    nodes.clock.advance(LEASE - SECOND);
    nodes.a.renew_leases(&held).await.unwrap();
    nodes.clock.advance(LEASE - SECOND);
    assert!(lease(&nodes.b).await.is_empty());

    nodes.clock.advance(SECOND);
    assert!(lease(&nodes.a).await.is_empty(), "its holder is still running it");
    let taken = lease_one(&nodes.b).await;
    nodes.a.complete(&held[0]).await.unwrap();
    assert!(nodes.b.has_work(true).await.unwrap(), "only its holder ends a job");
    nodes.b.complete(&taken).await.unwrap();
    assert!(!nodes.b.has_work(true).await.unwrap());
}

#[tokio::test]
async fn a_lease_that_its_holder_has_forgotten_is_given_up() {
    let nodes = Nodes::start().await;
    nodes.open("deploy").await;
    let forgotten = lease_one(&nodes.a).await;

    nodes.a.renew_leases(&[]).await.unwrap();
    nodes.clock.advance(LEASE);

    assert_eq!(lease_one(&nodes.a).await.task, forgotten.task);
}

#[tokio::test]
async fn an_edit_that_outlived_its_lease_is_followed_by_a_fresh_one_however_it_ended() {
    let nodes = Nodes::start().await;
    let mut gate = nodes.posted(1).await;
    for timed_out in [false, true] {
        gate = nodes.commit(nodes.touch(&gate)).await;
        let late = lease_one(&nodes.a).await;
        nodes.clock.advance(LEASE);
        nodes.b.complete(&lease_one(&nodes.b).await).await.unwrap();

        match timed_out {
            true => nodes.a.postpone(&late, &setback(1, false)).await.unwrap(),
            false => nodes.a.complete(&late).await.unwrap(),
        }

        nodes.clock.advance(SECOND);
        nodes.b.complete(&lease_one(&nodes.b).await).await.unwrap();
    }
}

#[tokio::test]
async fn a_job_that_is_long_gone_never_ends_a_later_one() {
    let nodes = Nodes::start().await;
    nodes.open("deploy").await;
    let late = lease_one(&nodes.a).await;
    nodes.clock.advance(LEASE);
    nodes.b.complete(&lease_one(&nodes.b).await).await.unwrap();
    let next = nodes.open("deploy").await;
    let running = lease_one(&nodes.a).await;

    nodes.a.complete(&late).await.unwrap();
    nodes.a.postpone(&running, &setback(0, false)).await.unwrap();

    assert_eq!(lease_one(&nodes.a).await.gate, next.id);
}

#[tokio::test]
async fn a_postponed_job_waits_and_counts_its_failures() {
    let nodes = Nodes::start().await;
    nodes.open("deploy").await;

    nodes.a.postpone(&lease_one(&nodes.a).await, &setback(5, false)).await.unwrap();

    nodes.clock.advance(4 * SECOND);
    assert!(!nodes.b.has_work(true).await.unwrap());
    nodes.clock.advance(SECOND);
    assert_eq!(lease_one(&nodes.b).await.failures, 1);
}

#[tokio::test]
async fn new_cards_go_before_edits_and_nothing_goes_to_a_node_without_slack() {
    let nodes = Nodes::start().await;
    nodes.commit(nodes.touch(&nodes.posted(1).await)).await;
    let newer = nodes.open("deploy").await;

    assert!(nodes.a.exchange(&[], Room { jobs: 10, with_slack: false }).await.unwrap().leases.is_empty());
    assert_eq!(
        gates(&nodes.a.exchange(&[], Room { jobs: 1, with_slack: true }).await.unwrap().leases),
        [&newer.id]
    );
    assert!(matches!(lease_one(&nodes.a).await.task, Task::Slack(Job::Refresh { .. })));
}

#[tokio::test]
async fn a_paused_lane_holds_up_no_other_and_then_goes_one_at_a_time() {
    let nodes = Nodes::start().await;
    let first = nodes.open("deploy").await;
    nodes.a.postpone(&lease_one(&nodes.a).await, &setback(30, true)).await.unwrap();
    let second = nodes.open("deploy").await;
    let route = Some(Destination::Channel("C2".into()));
    let elsewhere = nodes.open_with("deploy", |gate| gate.messages.route = route).await;

    let other = lease_one(&nodes.b).await;
    assert_eq!(other.gate, elsewhere.id);
    nodes.b.complete(&other).await.unwrap();

    nodes.clock.advance(30 * SECOND);
    let running = lease_one(&nodes.a).await;
    assert_eq!(running.gate, first.id);
    assert!(nodes.race(6, async |store, _| lease(store).await).await.concat().is_empty());
    nodes.a.complete(&running).await.unwrap();
    assert_eq!(gates(&nodes.race(6, async |store, _| lease(store).await).await.concat()), [&second.id]);
}

#[tokio::test]
async fn a_lane_that_has_not_been_paused_for_a_while_is_ordinary_again() {
    let nodes = Nodes::start().await;
    nodes.open("deploy").await;
    nodes.a.postpone(&lease_one(&nodes.a).await, &setback(1, true)).await.unwrap();
    nodes.open("deploy").await;

    nodes.clock.advance(60 * SECOND);
    nodes.a.renew_leases(&[]).await.unwrap();

    assert_eq!(lease(&nodes.b).await.len(), 2);
}

#[tokio::test]
async fn a_job_may_name_any_number_of_people() {
    let nodes = Nodes::start().await;
    let mut gate = nodes.posted(1).await;
    gate.gate.escalations[0].to = (0..300).map(|number| gate::sha256_hex(number.to_string())).collect();
    nodes.clock.advance(600 * SECOND);

    nodes.commit(nodes.step(&gate, Command::Tick)).await;

    assert!(matches!(lease(&nodes.a).await[0].task, Task::Slack(Job::Notice { .. })));
}

#[tokio::test]
async fn leasing_and_renewing_never_deadlock_with_commits() {
    let nodes = Nodes::start().await;
    let mut gate = nodes.posted(30).await;
    let work = async |store: &Store| {
        let leases = lease(store).await;
        let (evens, odds): (Vec<_>, Vec<_>) =
            leases.iter().enumerate().partition(|(index, _)| index % 2 == 0);
        let postpone = async |some: Vec<(usize, &Lease)>| {
            for (_, lease) in some.into_iter().rev() {
                store.postpone(lease, &setback(0, false)).await.unwrap();
            }
        };
        store.renew_leases(&leases).await.unwrap();
        tokio::join!(postpone(evens), postpone(odds));
    };

    for _ in 0..10 {
        gate.messages.cards.reverse();
        (gate, ..) = tokio::join!(nodes.commit(nodes.touch(&gate)), work(&nodes.a), work(&nodes.b));
    }

    assert_eq!(lease(&nodes.a).await.len(), 30);
}

#[tokio::test]
async fn a_card_that_is_posted_during_a_click_costs_it_no_swap_and_is_brought_up_to_date() {
    let nodes = Nodes::start().await;
    let gate = nodes.posted(0).await;
    let approval = nodes.approval(&gate, "ana");

    assert_eq!(nodes.post(&gate, 0).await.version, gate.version);
    assert_eq!(nodes.commit(approval).await.messages.cards.len(), 1);

    assert!(matches!(lease_one(&nodes.a).await.task, Task::Slack(Job::Refresh { .. })));
}

#[tokio::test]
async fn an_exchange_ends_the_jobs_that_are_done_but_not_one_that_was_queued_again() {
    let nodes = Nodes::start().await;
    let (plain, touched) = (nodes.posted(1).await, nodes.posted(1).await);
    nodes.commit(nodes.touch(&plain)).await;
    let touched = nodes.commit(nodes.touch(&touched)).await;
    let done = lease(&nodes.a).await;
    nodes.commit(nodes.touch(&touched)).await;
    let room = Room { jobs: 10, with_slack: true };

    assert_eq!(nodes.b.exchange(&done, room).await.unwrap().unended.len(), 2, "only its holder ends a job");
    let Exchange { leases, unended } = nodes.a.exchange(&done, room).await.unwrap();

    assert_eq!((gates(&leases), gates(&unended)), (vec![], vec![&touched.id]));
    nodes.a.complete(&unended[0]).await.unwrap();
    assert_eq!(lease_one(&nodes.b).await.gate, touched.id);
}

#[tokio::test]
async fn an_offer_leases_what_it_has_room_for_in_the_commit_that_queues_it() {
    let nodes = Nodes::start().await;
    let gate = nodes.posted(3).await;
    let offer = nodes.a.offer(Room { jobs: 2, with_slack: true });

    nodes.commit(nodes.touch(&gate)).await;

    let (offered, left) = (offer.close().await.unwrap().len(), lease(&nodes.b).await.len());
    assert_eq!((offered, left), if nodes.a.is_postgres() { (0, 3) } else { (2, 1) });
}

#[tokio::test]
async fn an_offer_that_was_closed_or_dropped_leases_nothing() {
    let nodes = Nodes::start().await;
    let offer = || nodes.a.offer(Room { jobs: 10, with_slack: true });

    assert!(offer().close().await.unwrap().is_empty());
    nodes.open("deploy").await;
    drop(offer());
    nodes.open("deploy").await;

    assert_eq!(lease(&nodes.b).await.len(), 2);
}
