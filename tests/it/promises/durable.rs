//! Whatever was acknowledged is on disk, and survives `kill -9`.

use crate::support::*;

over_both_transports!(
    a_card_from_before_a_kill_still_decides_and_the_waiter_returns,
    an_acknowledged_click_survives
);

#[tokio::test]
async fn an_acknowledged_open_survives() {
    let world = World::setup().real_binary().start().await;
    let bot = world.agent("support-bot");
    let opened = bot.opens_with_key("order-42", refund(120)).await.gate();

    world.kill_server().await;
    world.start_server().await;

    let found = bot.reads(&opened).await;
    assert_eq!((found.state(), &found["digest"]), ("pending", &opened["digest"]));
    assert_eq!(bot.opens_with_key("order-42", refund(120)).await.gate().id(), opened.id());
}

async fn a_card_from_before_a_kill_still_decides_and_the_waiter_returns() {
    let world = World::setup().real_binary().start().await;
    let bot = world.agent("support-bot");
    let gate = bot.opens(refund(120)).await;
    let card = world.slack.card_for(&gate).await;
    let waiter = bot.starts(&["wait", gate.id(), "--json"]).await;
    eventually("the post to be recorded", async || {
        (bot.reads(&gate).await["delivery"]["state"] == "posted").then_some(())
    })
    .await;

    world.kill_server().await;
    world.start_server().await;
    card.click("Approve", ANA).await;

    assert_eq!(waiter.finishes().await.exits(0).json()["state"], "succeeded");
    assert_eq!(world.target.requests().len(), 1);
    eventually("the card to lose its buttons", async || card.buttons().is_empty().then_some(())).await;
}

async fn an_acknowledged_click_survives() {
    let world = World::setup().real_binary().start().await;
    let gate = world.agent("ci").opens(deploy()).await;

    world.slack.card_for(&gate).await.click("Approve", LEAD1).await;
    world.kill_server().await;
    world.start_server().await;

    let gate = world.read(&gate).await;
    assert_eq!((gate.state(), gate.text("/decision/by/0/id")), ("approved", LEAD1));
}
