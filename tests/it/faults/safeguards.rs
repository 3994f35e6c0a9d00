//! One `kill -9` at the worst moment for each of a kind's safeguards.

use crate::support::shop::{LOOKUP, Shop};
use crate::support::*;

async fn is_killed_and_comes_back(world: &World) {
    world.kill_server().await;
    world.slack.recover();
    world.start_server_on_the_test_clock().await;
}

#[tokio::test]
async fn an_effect_that_a_kill_interrupted_keeps_its_key_and_its_place_until_a_finding() {
    let guards = "kinds.refund = { concurrency = 1, once.key = '{{ input.order }}' }";
    let world = World::setup().with(guards).real_binary().start().await;
    let (bot, ana) = (world.agent("support-bot"), world.person("ana"));
    world.target.hold();
    let first = ana.approves(&bot.opens(refund(120)).await).await;
    world.target.receives(1).await;
    let second = ana.approves(&bot.opens(refund(7).with_input("order", "ord_43")).await).await;

    is_killed_and_comes_back(&world).await;
    world.target.release();
    world.advance("1h").await;

    assert_eq!([world.state_of(&first).await, world.state_of(&second).await], ["unknown", "approved"]);
    bot.tries_to_open(refund(120)).await.refused(409, "duplicate");
    ana.does("resolve", &first, json!({"state": "succeeded", "comment": "It is there"})).await.ok();
    world.settle().await;
    assert_eq!((&*world.state_of(&second).await, world.target.requests().len()), ("succeeded", 2));
}

#[tokio::test]
async fn a_recheck_that_a_kill_interrupted_is_made_again_and_sees_what_changed_meanwhile() {
    let world =
        World::setup().with(LOOKUP).with("kinds.refund.start_within = '1h'").real_binary().start().await;
    let shop = Shop::open_in(&world);
    let gate = world.agent("support-bot").opens(refund(120)).await;
    shop.answers_reads_with(Answer::Silence);
    world.person("ana").approves(&gate).await;
    eventually("the recheck", async || (shop.books().reads.len() > 1).then_some(())).await;

    shop.books().order["paid"] = 1.into();
    is_killed_and_comes_back(&world).await;
    shop.answers_reads_with(None);
    world.advance("1m").await;

    let gate = world.read(&gate).await;
    assert_eq!((gate.state(), gate.text("/outcome/changed_facts/0/name")), ("not_run", "left"));
    assert_eq!(shop.books().attempts, [""; 0]);
}

#[tokio::test]
async fn a_glass_that_was_broken_just_before_a_kill_is_still_told_of() {
    let world = World::setup().with("kinds.deploy.break_glass = ['eve']").real_binary().start().await;
    world.slack.go_down();
    let gate = world.agent("ci").opens(deploy()).await;
    let reason = json!({"digest": gate["digest"], "reason": "Checkout is down"});
    world.person("eve").does("break-glass", &gate, reason).await.ok();

    is_killed_and_comes_back(&world).await;
    world.advance("2m").await;

    let said = world.slack.messages();
    let alarm = said.iter().find(|message| message.text().contains("must be reviewed")).unwrap();
    assert!(alarm.notified(LEAD1));
    assert_says(alarm.text(), "Checkout is down");
    assert_says(world.person("ana").runs(&["alerts"]).await.output(), gate.id());
}
