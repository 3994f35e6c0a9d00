//! Reminders, escalation, parking, and how long a gate lives.

use crate::support::*;

over_both_transports!(
    an_unanswered_gate_reminds_then_escalates_to_people_who_can_then_decide,
    a_gate_can_be_parked_from_its_card
);

fn minutes_to_live(gate: &Gate) -> i64 {
    gate.time("/expires_at").duration_since(gate.time("/opened_at")).as_mins()
}

async fn an_unanswered_gate_reminds_then_escalates_to_people_who_can_then_decide() {
    let world = World::start().await;
    let gate = world.agent("support-bot").opens(refund(120)).await;
    let card = world.slack.card_for(&gate).await;

    world.advance("29m 59s").await;
    assert_eq!(card.replies().len(), 0);
    world.advance("1s").await;
    assert!(card.replies()[0].notified(ANA) && !card.replies()[0].notified(LEAD1));
    card.click("Approve", LEAD1).await;
    assert_eq!(world.state_of(&gate).await, "pending");

    world.advance("30m").await;
    let second_card = world.slack.messages_in(LEADS).remove(0);
    assert!(second_card.notified(LEAD1) && second_card.notified(LEAD2));
    second_card.click("Approve", LEAD1).await;

    world.settle().await;
    assert_eq!(world.state_of(&gate).await, "succeeded");
    assert_eq!((card.buttons().len(), second_card.buttons().len()), (0, 0));
}

#[tokio::test]
async fn each_step_fires_once_and_then_the_gate_expires() {
    let world = World::start().await;
    let gate = world.agent("support-bot").opens(refund(120)).await;
    world.advance("30m").await;
    world.advance("30m").await;
    let messages = world.slack.messages().len();

    world.restart().await;
    world.advance("2h").await;
    assert_eq!(world.slack.messages().len(), messages);

    world.advance("1h").await;
    let cards = world.slack.cards_for(&gate);
    assert_eq!(cards.len(), 2);
    cards.iter().for_each(|card| assert_says(card.text(), "expired"));
}

#[tokio::test]
async fn steps_missed_while_down_make_one_notice_on_start() {
    let world = World::start().await;
    let gate = world.agent("support-bot").opens(refund(120)).await;
    let card = world.slack.card_for(&gate).await;
    world.settle().await;

    world.stop_server().await;
    world.skip("2h");
    world.start_server().await;

    eventually("the escalation, with no sweep asked for", async || world.slack.messages_in(LEADS).pop())
        .await;
    world.advance("1h").await;
    assert_eq!((card.replies().len(), world.slack.messages_in(LEADS).len()), (1, 1));
    assert!(card.replies()[0].notified(LEAD1));
}

#[tokio::test]
async fn a_gate_that_expired_while_down_or_was_decided_calls_nobody() {
    let world = World::start().await;
    let bot = world.agent("support-bot");
    bot.opens(refund(1)).await;
    world.person("ben").rejects(bot.opens(refund(2)).await).await;
    world.settle().await;

    world.stop_server().await;
    world.skip("5h");
    world.start_server().await;

    world.settle().await;
    assert!(
        world.slack.messages().iter().all(|message| !message.notified(LEAD1) && message.buttons().is_empty())
    );
}

#[tokio::test]
async fn parking_stops_reminders_until_undone() {
    let world = World::start().await;
    let gate = world.agent("support-bot").opens(refund(120)).await;
    let ben = world.person("ben");

    assert_eq!(ben.does("park", &gate, json!({})).await.gate()["parked"], true);
    world.advance("2h").await;
    assert_eq!(world.slack.messages().len(), 1);
    assert_says(world.slack.card_for(&gate).await.text(), "parked");

    assert_eq!(ben.does("unpark", &gate, json!({})).await.gate()["parked"], false);
    world.settle().await;
    assert_eq!(world.slack.messages_in(LEADS).len(), 1);
}

#[tokio::test]
async fn a_parked_gate_can_be_decided_and_still_expires() {
    let world = World::start().await;
    let bot = world.agent("support-bot");
    let (decided, ignored) = (bot.opens(refund(1)).await, bot.opens(refund(2)).await);
    bot.does("park", &decided, json!({})).await.ok();
    bot.runs(&["park", ignored.id()]).await.exits(0);

    world.slack.card_for(&decided).await.click("Approve", ANA).await;
    world.advance("4h").await;

    assert_eq!([world.state_of(&decided).await, world.state_of(&ignored).await], ["succeeded", "expired"]);
}

#[tokio::test]
async fn the_requester_an_approver_or_an_admin_may_park_but_not_an_onlooker() {
    let world = World::start().await;
    let gate = world.agent("ci").opens(deploy()).await;

    for caller in [world.agent("ci"), world.person("lead1"), world.person("ana")] {
        caller.does("park", &gate, json!({})).await.ok();
        caller.does("unpark", &gate, json!({})).await.ok();
    }
    assert_eq!(world.person("dee").does("park", &gate, json!({})).await.status, 403);
}

async fn a_gate_can_be_parked_from_its_card() {
    let world = World::start().await;
    let gate = world.agent("support-bot").opens(refund(120)).await;
    let card = world.slack.card_for(&gate).await;

    card.click("park", EVE).await;
    assert_eq!(world.read(&gate).await["parked"], false);
    card.click("park", BEN).await;
    assert_eq!(world.read(&gate).await["parked"], true);
    world.advance("1s").await;
    card.click("unpark", BEN).await;
    assert_eq!(world.read(&gate).await["parked"], false);
}

#[tokio::test]
async fn a_ttl_is_the_admins_else_the_kinds_else_the_default_else_half_an_hour() {
    let world = World::start().await;
    let (bot, admin) = (world.agent("support-bot"), world.person("ana"));
    assert_eq!(minutes_to_live(&bot.opens(deploy()).await), 30);
    world.reload_with("defaults.ttl = '45m'").await.unwrap();
    assert_eq!(minutes_to_live(&bot.opens(deploy()).await), 45);
    let earlier = bot.opens(refund(120)).await;

    admin.put("/v1/kinds/refund/ttl", json!({"ttl": "1h 30m"})).await.ok();
    world.restart().await;

    assert_eq!(minutes_to_live(&bot.opens(refund(120)).await), 90);
    assert_eq!(minutes_to_live(&bot.reads(&earlier).await), 240);
    admin.delete("/v1/kinds/refund/ttl").await.ok();
    assert_eq!(minutes_to_live(&bot.opens(refund(120)).await), 240);
}

#[tokio::test]
async fn only_an_admin_sets_a_ttl_and_only_a_sensible_one() {
    let world = World::start().await;
    let admin = world.person("ana");

    for caller in [world.person("ben"), world.person("dee"), world.agent("support-bot")] {
        caller.put("/v1/kinds/refund/ttl", json!({"ttl": "1m"})).await.refused(403, "forbidden");
        caller.delete("/v1/kinds/refund/ttl").await.refused(403, "forbidden");
    }
    for ttl in ["soon", "0s", "-5m", "9999999999999 days"] {
        assert_says(
            admin.put("/v1/kinds/refund/ttl", json!({"ttl": ttl})).await.refused(422, "invalid_input"),
            "ttl",
        );
    }
    admin.put("/v1/kinds/refnud/ttl", json!({"ttl": "1m"})).await.refused(422, "unknown_kind");

    assert_eq!(minutes_to_live(&world.agent("support-bot").opens(refund(120)).await), 240);
}

#[tokio::test]
async fn a_request_may_ask_for_less_time_and_for_more_only_up_to_max_ttl() {
    let world = World::with("kinds.deploy.max_ttl = '2h'").await;
    let bot = world.agent("support-bot");

    assert_eq!(minutes_to_live(&bot.opens(refund(120).with("ttl", "5m")).await), 5);
    assert_eq!(minutes_to_live(&bot.opens(deploy().with("ttl", "2h")).await), 120);
    for (request, most) in [(refund(120), "4h"), (deploy(), "2h")] {
        let reply = bot.tries_to_open(request.with("ttl", "5h")).await;
        assert!((400..500).contains(&reply.status), "{reply:?}");
        assert_says(&reply.text, most);
    }
}
