//! What a test cannot arrange from outside: a commit held between its step and the database, and
//! gates that no sweeper has reached.

use std::path::Path;
use std::time::Duration;

use futures_util::StreamExt;

use super::*;
use crate::gate::{Actor, Ballot, Caller, Input, Roster, Shown, Status, Via};
use crate::store::Clock;
use crate::wire::{ListQuery, OpenRequest};

const CONFIG: &str = "kinds.deploy = { performer = 'requester', approvers = ['U0ANA'], ttl = '1s' }";

async fn service(folder: &Path, clock: &Clock) -> Service {
    let store = Store::connect(folder.join("db").to_str().unwrap(), clock.clone()).await.unwrap();
    Service::new(store, Config::parse(CONFIG, folder).unwrap(), None)
}

fn caller(actor: Actor) -> Caller {
    Caller { actor, via: Via::Api, token: None, card: None }
}

fn deploy() -> OpenRequest {
    OpenRequest {
        kind: "deploy".into(),
        title: "v2".into(),
        context: Some("Fix".into()),
        ..Default::default()
    }
}

/// A person opens a gate, Ana approves at the last moment, and `hear` runs before that is committed.
async fn assert_that_an_expiry_stands(hear: impl AsyncFn(&Service, &Caller, &GateId) -> Status) {
    let (folder, clock) = (tempfile::tempdir().unwrap(), Clock::manual(Timestamp::now()));
    let service = service(folder.path(), &clock).await;
    let [ana, ben] = ["U0ANA", "U0BEN"].map(|id| caller(Actor::person(id, id)));
    let (gate, _) = service.open(&ben, deploy(), None).await.unwrap();

    clock.advance(Duration::from_millis(999));
    let mut roster = Roster::default();
    roster.add(&ana.actor, None);
    let ballot = &Ballot::Approve { shown: Shown::Revision(1), comment: None, edits: Input::new() };
    let approve = Command::Decide { caller: &ana, ballot, roster: &roster, overriding: false };
    let approval = gate::step(&gate, approve, &*service.config(), clock.now()).unwrap();
    clock.advance(Duration::from_millis(1));

    assert_eq!(hear(&service, &ben, &gate.id).await, Status::Expired);
    assert!(service.store.commit(approval).await.unwrap().is_none());
}

#[tokio::test]
async fn a_gate_that_was_read_as_expired_is_never_approved_after_all() {
    assert_that_an_expiry_stands(async |service, ben, id| service.gate(ben, id).await.unwrap().status())
        .await;
}

#[tokio::test]
async fn nor_is_one_that_was_listed_as_expired() {
    let list = async |service: &Service, ben: &Caller, _: &GateId| {
        service.list(ben, &ListQuery::default()).await.unwrap().gates[0].status()
    };
    assert_that_an_expiry_stands(list).await;
}

#[tokio::test]
async fn nor_one_that_was_too_late_to_withdraw() {
    assert_that_an_expiry_stands(async |service, ben, id| match service.withdraw(ben, id, None).await {
        Err(Error::Refused { gate: Some(gate), .. }) => gate.status(),
        other => panic!("{other:?}"),
    })
    .await;
}

#[tokio::test]
async fn a_backlog_of_other_gates_never_shows_in_an_agents_cursor() {
    let (folder, clock) = (tempfile::tempdir().unwrap(), Clock::manual(Timestamp::now()));
    let service = service(folder.path(), &clock).await;
    let [ben, bot] = [Actor::person("U0BEN", "ben"), Actor::agent("bot")].map(caller);
    let backlog = (0..list::MOST_EXAMINED + 300).map(|_| service.open(&ben, deploy(), None));
    futures_util::stream::iter(backlog).buffered(100).for_each(async |opened| drop(opened.unwrap())).await;
    clock.advance(Duration::from_secs(1));

    for state in [None, Some("expired".to_owned())] {
        let page = service.list(&bot, &ListQuery { state, ..ListQuery::default() }).await.unwrap();
        assert_eq!((page.gates.len(), page.next_cursor), (0, None));
    }
}
