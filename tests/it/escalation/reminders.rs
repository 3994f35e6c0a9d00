//! Repeating reminders, and more time.

use super::*;

#[tokio::test]
async fn a_step_repeats_until_the_next_and_missed_repeats_make_one() {
    let steps = "[{ after = '5m', every = '10m', notify = ['pager'] }, { after = '2h' }]";
    let night = Night::with(&format!("kinds.failover = {{ ttl = '4h', escalate = {steps} }}")).await;
    let gate = night.asks().await;
    let card = night.slack.card_for(&gate).await;

    for (pause, reminders) in [("5m", 1), ("9m 59s", 1), ("1s", 2), ("65m", 3), ("40m", 4), ("90m", 4)] {
        night.advance(pause).await;
        assert_eq!(card.replies().len(), reminders, "after {pause} more");
    }

    assert!(card.replies().iter().all(|reply| reply.notified(BEN)));
    assert_eq!(night.pages(&gate), "trigger trigger trigger");
}

#[tokio::test]
async fn a_parked_gate_repeats_nothing() {
    let night = Night::with("kinds.failover.escalate = [{ after = '1m', every = '1m' }]").await;
    let gate = night.asks().await;
    night.advance("1m").await;

    night.person("ben").does("park", &gate, json!({})).await.ok();
    night.advance("10m").await;
    assert_eq!(notes(&night, &gate, "reminded").await.len(), 1);

    night.person("ben").does("unpark", &gate, json!({})).await.ok();
    assert_eq!(notes(&night, &gate, "reminded").await.len(), 2);
}

#[tokio::test]
async fn an_approver_gets_more_time_up_to_max_ttl_and_later_steps_then_fire() {
    let night = Night::with("kinds.failover.escalate = [{ after = '90m', to = ['leads'] }]").await;
    let gate = night.asks().await;
    let card = night.slack.card_for(&gate).await;
    let minutes = async || {
        night.read(&gate).await.time("/expires_at").duration_since(gate.time("/opened_at")).as_mins()
    };

    card.click("extend", EVE).await;
    assert_eq!(minutes().await, 60);
    card.click("extend", BEN).await;
    night.person("ben").runs(&["extend", gate.id(), "--by", "15m"]).await.exits(0);
    assert_eq!(minutes().await, 135);
    night.advance("90m").await;
    assert_eq!(night.person("lead1").lists("waiting_on_me=true").await.len(), 1);

    night.person("lead1").does("extend", &gate, json!({"by": "30 days"})).await.ok();
    night.settle().await;
    assert_eq!(minutes().await, 240);
    assert!(!card.buttons().contains(&"More time".to_owned()));
    night.person("ben").does("extend", &gate, json!({})).await.refused(409, "no_more_time");
}

#[tokio::test]
async fn nobody_else_gets_more_time_and_an_expired_gate_stays_expired() {
    let night = Night::with("").await;
    let (gate, fixed) = (night.asks().await, night.agent("support-bot").opens(refund(1)).await);

    night.agent("support-bot").does("extend", &gate, json!({})).await.refused(403, "agent_cannot_decide");
    night.person("dee").does("extend", &gate, json!({})).await.refused(403, "not_an_approver");
    night.person("ben").does("extend", &gate, json!({"by": "soon"})).await.refused(422, "invalid_input");
    assert!(!night.slack.card_for(&fixed).await.buttons().contains(&"More time".to_owned()));
    night.skip("1h");

    night.person("ben").does("extend", &gate, json!({})).await.refused(409, "expired");
}
