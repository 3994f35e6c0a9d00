//! What a test cannot arrange from outside: a commit held between its step and the database, and
//! gates that no sweeper has reached.

use std::path::Path;
use std::time::Duration;

use futures_util::StreamExt;
use jiff::Timestamp;

use super::*;
use crate::config::Config;
use crate::gate::{
    self, Actor, Ballot, Caller, Command, Gate, GateId, Input, Layout, Membership, Shown, Status, Via,
};
use crate::messages::Update;
use crate::store::document;
use crate::wire::{ListQuery, OpenRequest};

const CONFIG: &str = "kinds.deploy = { performer = 'requester', approvers = ['U0ANA'], ttl = '1s' }";

async fn service(folder: &Path, clock: &Clock) -> Service {
    let config = Config::parse(CONFIG, folder).unwrap();
    Service::connect(folder.join("db").to_str().unwrap(), clock.clone(), config, None).await.unwrap()
}

fn caller(actor: Actor) -> Caller {
    Caller::new(actor, Via::Api)
}

fn deploy() -> OpenRequest {
    OpenRequest {
        kind: "deploy".into(),
        title: Some("v2".into()),
        context: Some("Fix".into()),
        ..Default::default()
    }
}

/// A person opens a gate, Ana approves at the last moment, and `hear` runs before that is committed.
async fn assert_that_an_expiry_stands(hear: impl AsyncFn(&Service, &Caller, &GateId) -> Status) {
    let (folder, clock) = (tempfile::tempdir().unwrap(), Clock::manual(Timestamp::now()));
    let service = service(folder.path(), &clock).await;
    let [ana, ben] = ["U0ANA", "U0BEN"].map(|id| caller(Actor::person(id, id)));
    let (gate, _) = service.openings.open(&ben, deploy(), None).await.unwrap();

    clock.advance(Duration::from_millis(999));
    let mut membership = Membership::default();
    membership.add(&ana.actor, None);
    let ballot = &Ballot::Approve { shown: Shown::Revision(1), comment: None, edits: Input::new() };
    let approve = Command::Decide { caller: &ana, ballot, membership: &membership, overriding: false };
    let approval = gate::step(&gate, approve, &*service.config(), clock.now()).unwrap();
    clock.advance(Duration::from_millis(1));

    assert_eq!(hear(&service, &ben, &gate.id).await, Status::Expired);
    assert!(service.store.commit(Update::following(approval, gate.messages)).await.unwrap().is_none());
}

#[tokio::test]
async fn a_gate_that_was_read_as_expired_is_never_approved_after_all() {
    assert_that_an_expiry_stands(async |service, ben, id| {
        service.reading.gate(ben, id).await.unwrap().status()
    })
    .await;
}

#[tokio::test]
async fn nor_is_one_that_was_listed_as_expired() {
    let list = async |service: &Service, ben: &Caller, _: &GateId| {
        service.reading.list(ben, &ListQuery::default()).await.unwrap().gates[0].status()
    };
    assert_that_an_expiry_stands(list).await;
}

#[tokio::test]
async fn nor_one_that_was_too_late_to_withdraw() {
    assert_that_an_expiry_stands(async |service, ben, id| {
        match service.decisions.withdraw(ben, id, None).await {
            Err(Error::Refused { gate: Some(gate), .. }) => gate.status(),
            other => panic!("{other:?}"),
        }
    })
    .await;
}

#[tokio::test]
async fn a_backlog_of_other_gates_never_shows_in_an_agents_cursor() {
    let (folder, clock) = (tempfile::tempdir().unwrap(), Clock::manual(Timestamp::now()));
    let service = service(folder.path(), &clock).await;
    let [ben, bot] = [Actor::person("U0BEN", "ben"), Actor::agent("bot")].map(caller);
    let backlog = (0..list::MOST_EXAMINED + 300).map(|_| service.openings.open(&ben, deploy(), None));
    futures_util::stream::iter(backlog).buffered(100).for_each(async |opened| drop(opened.unwrap())).await;
    clock.advance(Duration::from_secs(1));

    for state in [None, Some("expired".to_owned())] {
        let page = service.reading.list(&bot, &ListQuery { state, ..ListQuery::default() }).await.unwrap();
        assert_eq!((page.gates.len(), page.next_cursor), (0, None));
    }
}

/// Version 0.1.0 stored it. The text of its action, which the digest does not cover, is left out.
#[test]
fn a_body_that_would_now_be_compact_is_built_again_as_it_was_approved() {
    let config = r#"
        [kinds.load]
        approvers = ["U0ANA"]
        inputs.data = { type = "json" }
        effect = { type = "http", url = "http://127.0.0.1:9/load", json = { data = "{{ input.data }}" } }"#;
    let gate: Gate = document::decode(include_str!("tests/deep_gate.json")).unwrap();
    assert_eq!(Layout::suiting(&gate.revision.input), Layout::Compact);

    let config = Config::parse(config, Path::new("/")).unwrap();
    let change = gate::step(&gate, Command::Reconfigure, &config, gate.opened_at).unwrap();

    assert!(change.gate.state.waiting().is_some(), "{:?}", change.gate.state);
}
