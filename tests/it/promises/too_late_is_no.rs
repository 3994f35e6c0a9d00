//! The deadline is checked in the decision itself. These tests move the clock and ask for no sweep.

use crate::support::*;

over_both_transports!(a_click_at_the_deadline_is_too_late);

async fn a_click_at_the_deadline_is_too_late() {
    let world = World::start().await;
    let gate = world.agent("support-bot").opens(refund(120)).await;
    let card = world.slack.card_for(&gate).await;
    world.settle().await;

    world.skip("4h");
    card.click("Approve", ANA).await;

    world.settle().await;
    assert_eq!(world.state_of(&gate).await, "expired");
    assert_says(world.slack.private_reply_to(ANA), "expired");
    assert!(world.target.requests().is_empty());
}

#[tokio::test]
async fn a_millisecond_decides() {
    let world = World::start().await;
    let (bot, ana) = (world.agent("support-bot"), world.person("ana"));
    let (early, late) = (bot.opens(refund(1)).await, bot.opens(refund(2)).await);

    world.skip("3h 59m 59s 999ms");
    ana.approves(&early).await;
    world.skip("1ms");
    let refusal = ana.tries_to_approve(&late).await;

    refusal.refused(409, "expired");
    assert_eq!(refusal["gate"]["state"], "expired");
    world.settle().await;
    assert_eq!(world.target.only_request().json()["amount"], 1);
}

#[tokio::test]
async fn reads_and_lists_agree_with_the_clock() {
    let world = World::start().await;
    let bot = world.agent("support-bot");
    let gate = bot.opens(yes_or_no()).await;
    let counts = async || (bot.lists("state=pending").await.len(), bot.lists("state=expired").await.len());

    world.skip("29m 59s 999ms");
    assert_eq!((counts().await, bot.reads(&gate).await.state()), ((1, 0), "pending"));
    world.skip("1ms");
    assert_eq!((counts().await, bot.reads(&gate).await.state()), ((0, 1), "expired"));
    assert_eq!(gate.time("/expires_at"), world.now());
}

#[tokio::test]
async fn an_approval_that_is_not_acted_on_in_time_cannot_be_claimed() {
    let world = World::start().await;
    let ci = world.agent("ci");
    let gate = ci.opens(deploy()).await;
    world.person("lead1").approves(&gate).await;

    world.skip("10m");

    assert_eq!(ci.does("claim", &gate, json!({"digest": gate["digest"]})).await.status, 409);
    assert_eq!(world.state_of(&gate).await, "not_run");
}
