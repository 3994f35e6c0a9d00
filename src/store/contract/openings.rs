//! What spans gates is counted rightly when many open at once.

use super::*;
use crate::gate::{AttachedText, Course, Limit, Refusal, Status};

impl Nodes {
    async fn open_at_once(&self, count: usize, vary: impl Fn(&mut Opening)) -> Vec<Opened> {
        let attempt = async |store: &Store, _| {
            let mut opening = self.draft("deploy");
            vary(&mut opening);
            open(store, opening).await.unwrap()
        };
        self.race(count, attempt).await
    }

    async fn count(&self, status: Status) -> usize {
        self.b.find(&Scope::All, Stage::Stored(status), &Filter::default(), 1000).await.unwrap().len()
    }
}

fn key(request_hash: &str) -> Option<Idempotency> {
    Some(Idempotency { key: "order-42".into(), request_hash: request_hash.into() })
}

fn released(most_in_an_hour: usize) -> Ruling {
    let limit = Limit { rule: "small".into(), count: most_in_an_hour, per: 3600 * SECOND };
    Ruling { course: Course::Release { rule: "small".into() }, limits: vec![limit], ..Ruling::default() }
}

#[tokio::test]
async fn one_key_opens_one_gate() {
    let nodes = Nodes::start().await;

    let opened = nodes.open_at_once(20, |opening| opening.idempotency = key("same")).await;

    assert_eq!(opened.iter().filter(|opened| matches!(opened, Opened::Repeated(_))).count(), 19);
    assert_eq!(nodes.count(Status::Pending).await, 1);
    let reused = nodes.open_at_once(1, |opening| opening.idempotency = key("other")).await;
    assert!(matches!(reused[..], [Opened::KeyReused]));
}

#[tokio::test]
async fn one_gate_of_a_subject_stays_pending() {
    let nodes = Nodes::start().await;

    nodes.open_at_once(20, |opening| opening.draft.gate.subject = Some("main".into())).await;

    assert_eq!((nodes.count(Status::Pending).await, nodes.count(Status::Superseded).await), (1, 19));
}

#[tokio::test]
async fn a_gate_is_either_replaced_or_decided() {
    let nodes = Nodes::start().await;
    for round in 0..10 {
        let subject = Some(format!("branch-{round}"));
        let gate = nodes.open_with("deploy", |draft| draft.gate.subject.clone_from(&subject)).await;
        let mut next = nodes.draft("deploy");
        next.draft.gate.subject = subject;

        let (decided, opened) =
            tokio::join!(nodes.a.commit(nodes.approval(&gate, "ana")), open(&nodes.b, next));

        let Ok(Opened::New(_, replaced)) = opened else { panic!("the second gate should open") };
        assert_ne!(decided.unwrap().is_some(), replaced.is_some());
        assert_eq!(nodes.timeline(&gate).await.len(), 2);
    }
}

#[tokio::test]
async fn max_pending_is_never_passed() {
    let nodes = Nodes::start().await;

    let opened = nodes.open_at_once(20, |opening| opening.max_pending = 5).await;

    let refused =
        opened.iter().filter(|opened| matches!(opened, Opened::Refused(Refusal::TooManyPending(5))));
    assert_eq!((nodes.count(Status::Pending).await, refused.count()), (5, 15));
}

#[tokio::test]
async fn a_rules_limit_is_never_passed_and_frees_up_with_time() {
    let nodes = Nodes::start().await;
    let by_many_agents = |opening: &mut Opening| {
        opening.ruling = released(5);
        opening.draft.gate.requester = Actor::agent(opening.draft.id.as_str());
    };

    nodes.open_at_once(20, by_many_agents).await;
    assert_eq!((nodes.count(Status::Approved).await, nodes.count(Status::Pending).await), (5, 15));

    nodes.clock.advance(3600 * SECOND);
    nodes.open_at_once(20, by_many_agents).await;
    assert_eq!(nodes.count(Status::Approved).await, 10);
}

#[tokio::test]
async fn a_limit_holds_whatever_isolation_the_server_defaults_to() {
    let mut nodes = Nodes::start().await;
    if nodes.a.is_postgres() {
        let set = "DO $$ BEGIN EXECUTE format('ALTER DATABASE %I SET default_transaction_isolation = %L',
                   current_database(), 'repeatable read'); END $$";
        nodes.a.write_all(vec![sql!(set)]).await.unwrap();
        nodes.a = Store::connect(&nodes.database.url(), nodes.clock.clone()).await.unwrap();
    }

    nodes.open_at_once(20, |opening| opening.ruling = released(5)).await;

    assert_eq!(nodes.count(Status::Approved).await, 5);
}

#[tokio::test]
async fn a_rejection_holds_rules_back_for_an_hour_and_its_subject_for_ever() {
    let nodes = Nodes::start().await;
    let gate = nodes.open_with("deploy", |gate| gate.gate.subject = Some("main".into())).await;
    nodes.commit(nodes.rejection(&gate, "ana")).await;
    let status_with = async |subject: &str| {
        let mut opening = Opening { ruling: released(100), ..nodes.draft("deploy") };
        opening.draft.gate.subject = Some(subject.into());
        open(&nodes.b, opening).await.unwrap().into_new().unwrap().status()
    };

    assert_eq!(status_with("other").await, Status::Pending);
    nodes.clock.advance(3600 * SECOND);
    assert_eq!(status_with("other").await, Status::Approved);
    assert_eq!(status_with("main").await, Status::Pending);
}

#[tokio::test]
async fn an_opening_that_fails_at_its_last_statement_replaces_nothing() {
    let nodes = Nodes::start().await;
    let gate = nodes.open_with("deploy", |gate| gate.gate.subject = Some("main".into())).await;
    let twice = vec![AttachedText { name: "plan.txt".into(), text: "Plan".into() }; 2];
    let mut next = Opening { attachments: twice, ..nodes.draft("deploy") };
    next.draft.gate.subject = Some("main".into());
    let id = next.draft.id.clone();

    assert!(open(&nodes.a, next).await.is_err());

    assert_eq!(nodes.stored(&gate).await, gate);
    assert_eq!(nodes.b.gate(&id).await.unwrap(), None);
    assert_eq!(nodes.b.attachment(&id, "plan.txt").await.unwrap(), None);
    assert_eq!(nodes.b.exchange(&[], Room { jobs: 10, with_slack: true }).await.unwrap().leases.len(), 1);
}
