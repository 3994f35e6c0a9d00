//! Notices for subscriptions, and the signals that wake workers and waiters.

use futures_util::FutureExt;

use super::jobs::{lease, lease_one, setback};
use super::*;
use crate::gate::EventType;

impl Nodes {
    async fn subscribe(&self, id: &str, holder: Actor, subject_prefix: &str, url: Option<&str>) {
        let subscription = Subscription {
            id: id.into(),
            holder: holder.key(),
            subject_prefix: subject_prefix.into(),
            url: url.map(str::to_owned),
            secret: None,
            created_at: self.clock.now(),
            live_until: None,
            ended: None,
            is_temporary: false,
        };
        self.a.add_subscription(subscription).await.unwrap();
    }

    /// The node that hears `a`'s signals: the other on PostgreSQL, where there can be several.
    async fn listener(&self) -> &Store {
        if !self.a.is_postgres() {
            return &self.a;
        }
        let (b, mut listening) = (self.b.clone(), self.b.signals().watch("anything"));
        tokio::spawn(async move { b.relay_signals().await });
        soon("the node to listen", listening.changed()).await;
        self.b.signals().jobs.notified().await;
        self.b.signals().approved.notified().await;
        &self.b
    }
}

fn number(lease: &Lease) -> i64 {
    let Task::Webhook { number, .. } = lease.task else { panic!("{lease:?} is no webhook") };
    number
}

#[tokio::test]
async fn a_reader_that_follows_simultaneous_commits_misses_no_notice() {
    let nodes = Nodes::start().await;
    nodes.subscribe("sub_1", Actor::agent("bot"), "", None).await;
    nodes.subscribe("sub_2", person("ana"), "", None).await;
    let write = nodes.race(20, async |store, _| {
        let gate = open(store, nodes.draft("deploy")).await.unwrap().into_new().unwrap();
        store.commit(nodes.approval(&gate, "ana")).await.unwrap();
    });
    let read = async {
        let mut seen = Vec::new();
        while seen.last().is_none_or(|(number, _)| *number < 40) {
            let after = seen.last().map_or(0, |(number, _)| *number);
            seen.extend(nodes.b.notices_after("sub_1", after, 100).await.unwrap());
        }
        seen
    };

    let (_, seen) = tokio::join!(write, soon("every notice", read));

    assert_eq!(seen.iter().map(|(number, _)| *number).collect::<Vec<_>>(), (1..=40).collect::<Vec<_>>());
    for (_, first) in &seen {
        let of_gate = seen.iter().filter(|(_, notice)| notice.gate == first.gate);
        assert!(of_gate.map(|(_, notice)| notice.event).eq([EventType::Opened, EventType::Approved]));
    }
}

#[tokio::test]
async fn a_subscription_hears_only_of_its_agents_gates_and_its_prefix_is_no_pattern() {
    let nodes = Nodes::start().await;
    nodes.subscribe("sub_1", Actor::agent("bot"), "é_%", None).await;
    nodes.subscribe("sub_2", Actor::agent("other"), "", None).await;

    let covered = nodes.open_with("deploy", |gate| gate.gate.subject = Some("é_%1".into())).await;
    nodes.open_with("deploy", |gate| gate.gate.subject = Some("éa1".into())).await;
    nodes.open("deploy").await;

    let heard = nodes.b.notices_after("sub_1", 0, 10).await.unwrap();
    assert_eq!(heard.into_iter().map(|(_, notice)| notice.gate).collect::<Vec<_>>(), [covered.gate.id]);
    assert_eq!(nodes.b.notices_after("sub_2", 0, 10).await.unwrap(), []);
}

#[tokio::test]
async fn no_webhook_overtakes_an_earlier_one_whatever_holds_that_up() {
    let nodes = Nodes::start().await;
    nodes.subscribe("sub_1", Actor::agent("bot"), "", Some("http://127.0.0.1:9/")).await;
    for _ in 0..2 {
        nodes.open_with("deploy", |gate| gate.messages.route = None).await;
    }

    for pauses_lane in [true, false] {
        let first = lease_one(&nodes.a).await;
        assert_eq!(number(&first), 1);
        assert!(lease(&nodes.b).await.is_empty());
        nodes.a.postpone(&first, &setback(5, pauses_lane)).await.unwrap();
        assert!(lease(&nodes.b).await.is_empty() && !nodes.b.has_work(true).await.unwrap());
        nodes.clock.advance(5 * SECOND);
    }

    nodes.a.complete(&lease_one(&nodes.a).await).await.unwrap();
    assert_eq!(
        number(&nodes.b.exchange(&[], Room { jobs: 0, with_slack: false }).await.unwrap().leases[0]),
        2
    );
}

#[tokio::test]
async fn an_owned_question_is_unheard_once_its_owners_subscription_lapses() {
    let nodes = Nodes::start().await;
    nodes.subscribe("sub_1", Actor::agent("shepherd"), "", None).await;
    let gate = nodes.open_with("question", |gate| gate.gate.owner = Some("shepherd".into())).await;
    let lapses_at = nodes.clock.now() + 120 * SECOND;
    nodes.a.keep_live("sub_1", lapses_at).await.unwrap();

    assert_eq!(nodes.b.unheard(lapses_at - SECOND, 10).await.unwrap().gates, []);
    assert_eq!(nodes.b.unheard(lapses_at, 10).await.unwrap().gates, [gate]);
}

#[tokio::test]
async fn a_commit_wakes_the_workers_and_only_its_own_gates_waiters() {
    let nodes = Nodes::start().await;
    let signals = nodes.listener().await.signals();
    let (mut unrelated, mut any) = (signals.watch("gate_other"), signals.watch_gates());

    let gate = nodes.open("refund").await;
    soon("the outbox to wake", signals.jobs.notified()).await;
    soon("a watcher of all gates to wake", any.changed()).await;
    assert!(signals.approved.notified().now_or_never().is_none());

    let mut waiter = signals.watch(gate.id.as_str());
    nodes.commit(nodes.approval(&gate, "ana")).await;
    soon("the waiter to wake", waiter.changed()).await;
    soon("the performer to wake", signals.approved.notified()).await;
    assert!(unrelated.changed().now_or_never().is_none());
}

#[tokio::test]
async fn a_node_that_closes_first_passes_on_its_last_signals() {
    let nodes = Nodes::start().await;
    let signals = nodes.listener().await.signals();
    let gate = nodes.open("refund").await;

    nodes.commit(nodes.approval(&gate, "ana")).await;
    nodes.a.close().await;

    soon("the performer to wake", signals.approved.notified()).await;
}

#[tokio::test]
async fn removing_a_subscription_wakes_its_reader() {
    let nodes = Nodes::start().await;
    nodes.subscribe("sub_1", Actor::agent("bot"), "", None).await;
    let mut reader = nodes.listener().await.signals().watch("sub_1");

    nodes.a.remove_subscription("sub_1").await.unwrap();

    soon("the reader to wake", reader.changed()).await;
}

#[tokio::test]
async fn a_change_that_is_made_while_a_node_reconnects_still_wakes_it() {
    let nodes = Nodes::start().await;
    let gate = nodes.open("deploy").await;
    let mut waiter = nodes.listener().await.signals().watch(gate.id.as_str());
    if nodes.a.is_postgres() {
        let cut = "SELECT pg_terminate_backend(pid) FROM pg_stat_activity
                   WHERE datname = current_database() AND query LIKE 'LISTEN%'";
        assert_eq!(sql!(cut).all(&nodes.a).await.unwrap().len(), 1);
    }

    nodes.commit(nodes.approval(&gate, "ana")).await;

    soon("the waiter to wake", waiter.changed()).await;
}
