//! Compare-and-swap, all-or-nothing commits, and the one permit.

use super::*;
use crate::gate::{Claimant, Event, EventType, Status};

#[tokio::test]
async fn of_twenty_commits_to_one_version_exactly_one_is_kept() {
    let nodes = Nodes::start().await;
    let gate = nodes.open("deploy").await;

    let decide = async |store: &Store, index| store.commit(nodes.approval(&gate, &format!("p{index}"))).await;
    let mut winners: Vec<_> = nodes.race(20, decide).await.into_iter().filter_map(Result::unwrap).collect();

    assert_eq!(winners.len(), 1);
    assert_eq!(nodes.stored(&gate).await, winners.remove(0).gate);
    assert_eq!(nodes.timeline(&gate).await, ["opened", "approved"]);
}

#[tokio::test]
async fn of_twenty_claims_exactly_one_gets_a_permit() {
    let nodes = Nodes::start().await;
    let gate = nodes.commit(nodes.approval(&nodes.open("refund").await, "ana")).await;
    nodes.commit(nodes.approval(&nodes.open("deploy").await, "ana")).await;
    assert_eq!(nodes.b.with_work_due(&[], 10).await.unwrap(), std::slice::from_ref(&gate));

    let claim = async |store: &Store, _| {
        store.commit(nodes.step(&gate, Command::Claim(Claimant::Server, &Default::default()))).await
    };
    let claims = nodes.race(20, claim).await;

    assert_eq!(claims.into_iter().filter_map(|claim| claim.unwrap()?.permit).count(), 1);
    assert_eq!(nodes.b.with_work_due(&[], 10).await.unwrap(), []);
}

#[tokio::test]
async fn a_claim_that_stalled_past_its_time_gives_no_time_to_send() {
    let nodes = Nodes::start().await;
    let gate = nodes.commit(nodes.approval(&nodes.open("refund").await, "ana")).await;
    let claim = nodes.step(&gate, Command::Claim(Claimant::Server, &Default::default()));

    nodes.clock.advance(60 * SECOND);
    let permit = nodes.a.commit(claim).await.unwrap().unwrap().permit.unwrap();

    assert!(permit.into_parts().1 <= tokio::time::Instant::now());
}

#[tokio::test]
async fn a_commit_that_fails_at_its_last_statement_leaves_nothing() {
    let nodes = Nodes::start().await;
    let gate = nodes.open("deploy").await;
    let rename = async |statement| nodes.a.write_all(vec![sql!(statement)]).await.unwrap();

    rename("ALTER TABLE rejections RENAME TO missing").await;
    assert!(nodes.a.commit(nodes.rejection(&gate, "ana")).await.is_err());
    rename("ALTER TABLE missing RENAME TO rejections").await;

    assert_eq!(nodes.stored(&gate).await, gate);
    assert_eq!(nodes.timeline(&gate).await, ["opened"]);
    assert_eq!(nodes.commit(nodes.rejection(&gate, "ana")).await.status(), Status::Rejected);
}

#[tokio::test]
async fn a_change_that_breaks_an_invariant_is_refused_and_fails_no_other() {
    let nodes = Nodes::start().await;
    let (gate, other) = (nodes.open("deploy").await, nodes.open("deploy").await);
    let mut unvoted = nodes.approval(&gate, "ana");
    unvoted.change.gate.votes.clear();

    let (refused, kept) = tokio::join!(nodes.a.commit(unvoted), nodes.commit(nodes.approval(&other, "ana")));

    assert!(matches!(refused, Err(Error::BrokenInvariant { invariant: "an approval has its quorum", .. })));
    assert_eq!((nodes.stored(&gate).await, kept.status()), (gate, Status::Approved));
}

#[tokio::test]
async fn work_that_panics_fails_alone() {
    let nodes = Nodes::start().await;

    let opened = nodes.a.open(nodes.draft("deploy"), |_, _, _| std::panic::resume_unwind(Box::new(()))).await;

    assert!(opened.is_err());
    assert_eq!(nodes.open("deploy").await.status(), Status::Pending);
}

#[tokio::test]
async fn a_gate_is_due_from_its_next_timer_and_not_once_settled() {
    let nodes = Nodes::start().await;
    let (first, second) = (nodes.open("deploy").await, nodes.open("deploy").await);
    let due = async |at| nodes.b.due(at, 10).await.unwrap().gates;

    assert_eq!(due(first.due_at().unwrap() - Duration::from_millis(1)).await, []);
    assert_eq!(due(second.due_at().unwrap()).await, [first.clone(), second.clone()]);

    nodes.commit(nodes.rejection(&first, "ana")).await;
    assert_eq!(due(second.expires_at).await, [second]);
}

#[tokio::test]
async fn any_text_and_any_number_read_back_as_they_were_written() {
    let nodes = Nodes::start().await;
    let input = r#"{"z": 0.10, "a": 12345678901234567890123, "text": "\u0000 '; -- $1 \ud83d\ude00"}"#;

    let input = serde_json::from_str(input).unwrap();
    let gate = nodes.open_with("deploy", |gate| gate.gate.revision.input = input).await;

    let written = |gate: &StoredGate| document::encode(&*gate.gate).unwrap();
    assert_eq!(written(&nodes.stored(&gate).await), written(&gate));
    assert_eq!(nodes.b.gate(&"gate_\0".into()).await.unwrap(), None);
}

#[tokio::test]
async fn of_many_who_revoke_a_token_one_is_told_that_they_did() {
    let nodes = Nodes::start().await;
    let now = nodes.clock.now();
    let event = |r#type| Event::by_system(r#type, now);
    let token = Token {
        id: "tok_1".into(),
        holder: person("ana"),
        created_at: now,
        expires_at: None,
        revoked_at: None,
        made_with: None,
        was_listed: false,
    };
    nodes.a.add_token(&token, (Purpose::Login, "hash"), event(EventType::TokenCreated), None).await.unwrap();
    assert!(nodes.b.token_with_hash("hash", Purpose::Api).await.unwrap().is_none());

    let revoke = async |store: &Store, _| store.revoke_token("tok_1", event(EventType::TokenRevoked)).await;
    let told = nodes.race(10, revoke).await;

    assert_eq!(told.into_iter().filter(|told| *told.as_ref().unwrap()).count(), 1);
    assert!(!nodes.b.token_with_hash("hash", Purpose::Login).await.unwrap().unwrap().is_valid(now));
    let ever = jiff::Timestamp::MIN..jiff::Timestamp::MAX;
    assert_eq!(nodes.b.admin_events_before(ever, i64::MAX, 10).await.unwrap().len(), 2);
}
