//! The veto window of a `delay` rule.

use crate::support::*;

const DELAY: &str = r#"
[[rules]]
name = "medium-refund"
kinds = ["refund"]
when = "input.amount <= 100"
mode = "delay"
window = "10m"
"#;

/// A world with a refund whose window has just started.
async fn delayed() -> (World, Gate, Message) {
    let world = World::with(DELAY).await;
    let gate = world.agent("support-bot").opens(refund(50)).await;
    let card = world.slack.card_for(&gate).await;
    world.settle().await;
    (world, gate, card)
}

async fn assert_goes_ahead_in_exactly_ten_minutes(world: &World, gate: &Gate) {
    world.advance("9m 59s").await;
    assert_eq!(world.state_of(gate).await, "pending");
    world.advance("1s").await;
    assert_eq!(world.state_of(gate).await, "succeeded");
}

async fn assert_waits_for_people(world: &World, gate: &Gate) {
    world.advance("25m").await;
    assert_eq!(world.state_of(gate).await, "pending");
    assert_omits(world.slack.card_for(gate).await.text(), "goes ahead");
}

over_both_transports!(a_gate_that_nobody_stops_goes_ahead_as_the_rule_s_decision);

async fn a_gate_that_nobody_stops_goes_ahead_as_the_rule_s_decision() {
    let (world, gate, card) = delayed().await;
    assert_says(card.text(), "goes ahead");
    assert_says(card.text(), "medium-refund");

    assert_goes_ahead_in_exactly_ten_minutes(&world, &gate).await;
    assert_eq!(world.read(&gate).await["decision"]["by"][0]["type"], "rule");
    assert_eq!(world.target.requests().len(), 1);
    assert!(card.buttons().is_empty());
}

#[tokio::test]
async fn an_approver_can_let_it_go_now() {
    let (world, gate, card) = delayed().await;
    card.click("approve", ANA).await;
    world.advance("10m").await;

    assert_eq!(world.read(&gate).await.text("/decision/by/0/name"), "ana");
    assert_eq!(world.target.requests().len(), 1);
}

#[tokio::test]
async fn pressing_edit_or_reject_stops_the_window_even_if_the_dialog_is_left_open() {
    for button in ["edit", "reject"] {
        let (world, gate, card) = delayed().await;
        card.click_to_open(button, ANA).await;
        assert_waits_for_people(&world, &gate).await;
    }
}

#[tokio::test]
async fn someone_who_is_no_approver_can_stop_the_countdown_but_cannot_reject() {
    let (world, gate, card) = delayed().await;
    card.click("reject", EVE).await;
    assert_waits_for_people(&world, &gate).await;
}

#[tokio::test]
async fn parking_stops_the_window_for_good() {
    let (world, gate, _) = delayed().await;
    for verb in ["park", "unpark"] {
        world.person("ana").does(verb, &gate, json!({})).await.ok();
    }
    assert_waits_for_people(&world, &gate).await;
}

#[tokio::test]
async fn removing_the_rule_stops_the_window() {
    let replaced = "rules = [{ name = 'slower', kinds = ['refund'], mode = 'delay', window = '2h' }]";
    for rules in ["rules = []", replaced] {
        let (world, gate, _) = delayed().await;
        world.reload_with(rules).await.unwrap();
        assert_waits_for_people(&world, &gate).await;
    }
}

#[tokio::test]
async fn rejecting_a_similar_gate_stops_the_window() {
    let (world, gate, _) = delayed().await;
    let similar = world.agent("support-bot").opens(refund(200)).await;
    world.person("ana").rejects(&similar).await;
    assert_waits_for_people(&world, &gate).await;
}

#[tokio::test]
async fn a_window_that_would_outlast_the_ttl_is_an_ordinary_wait() {
    let world = World::with(DELAY).await;
    let gate = world.agent("support-bot").opens(refund(50).with("ttl", "10m")).await;
    assert_omits(world.slack.card_for(&gate).await.text(), "goes ahead");

    world.advance("10m").await;
    assert_eq!(world.state_of(&gate).await, "expired");
}

#[tokio::test]
async fn no_card_means_no_release() {
    let uninvited = World::setup().with("kinds.refund.channel = 'C0UNINVITED'");
    for setup in [uninvited, World::setup().without_slack()] {
        let world = setup.with(DELAY).start().await;
        let gate = world.agent("support-bot").opens(refund(50)).await;
        world.advance("25m").await;
        assert_eq!(world.state_of(&gate).await, "pending");
    }
}

#[tokio::test]
async fn the_window_starts_when_the_card_is_posted() {
    let world = World::with(DELAY).await;
    world.slack.go_down();
    let gate = world.agent("support-bot").opens(refund(50)).await;
    world.advance("1m").await;
    world.slack.recover();

    world.advance("15m").await;
    assert_goes_ahead_in_exactly_ten_minutes(&world, &gate).await;
}

fn refund_with_two_attachments() -> Value {
    let attachment = |name| json!({"name": name, "text": "Charged twice"});
    refund(50).with("attachments", json!([attachment("ticket.txt"), attachment("ledger.txt")]))
}

#[tokio::test]
async fn the_window_waits_for_the_last_attachment() {
    let world = World::with(DELAY).await;
    world.slack.fail_once("upload_url", Fault::Status(503));
    let gate = world.agent("support-bot").opens(refund_with_two_attachments()).await;
    world.settle().await;
    assert_eq!(world.slack.files().len(), 1);
    let card = world.slack.card_for(&gate).await;
    assert_says(card.text(), "goes ahead 10m after its attachments are posted");

    world.advance("15m").await;
    assert_eq!(world.slack.files().len(), 2);
    assert_omits(card.text(), "after its attachments");
    assert_goes_ahead_in_exactly_ten_minutes(&world, &gate).await;
}

#[tokio::test]
async fn an_attachment_that_slack_refuses_makes_it_an_ordinary_wait() {
    let world = World::with(DELAY).await;
    world.slack.fail_once("files.getUploadURLExternal", Fault::Error("missing_scope"));
    let gate = world.agent("support-bot").opens(refund_with_two_attachments()).await;
    world.settle().await;

    assert_waits_for_people(&world, &gate).await;
}

const BY_DIRECT_MESSAGE: &str = r#"
[kinds.wipe]
performer = "requester"
approvers = ["ana", "ben"]
channel = "dm"
ttl = "4h"

[[rules]]
name = "soon"
kinds = ["wipe"]
mode = "delay"
window = "10m"
"#;

#[tokio::test]
async fn an_attachment_refused_in_one_of_two_direct_messages_makes_it_an_ordinary_wait() {
    let world = World::with(BY_DIRECT_MESSAGE).await;
    world.slack.fail_once("upload_url", Fault::Status(503));
    let attachments = json!([{"name": "plan.txt", "text": "Drop two tables"}]);
    let request = json!({"kind": "wipe", "title": "Wipe staging", "context": "It is stale", "attachments": attachments});
    let gate = world.agent("support-bot").opens(request).await;
    world.settle().await;
    assert_eq!(world.slack.files().len(), 1);

    world.slack.fail_once("files.getUploadURLExternal", Fault::Error("missing_scope"));
    world.advance("5m").await;
    assert_waits_for_people(&world, &gate).await;
}

#[tokio::test]
async fn the_window_starts_again_if_the_server_was_down_during_it() {
    for downtime in ["1m", "15m"] {
        let (world, gate, _) = delayed().await;
        world.stop_server().await;
        world.skip(downtime);
        world.start_server().await;
        assert_goes_ahead_in_exactly_ten_minutes(&world, &gate).await;
    }
}

over_both_transports!(nothing_goes_ahead_while_slack_is_out_of_reach);

async fn nothing_goes_ahead_while_slack_is_out_of_reach() {
    let (world, gate, _) = delayed().await;
    world.slack.go_down();
    world.advance("5m").await;
    world.advance("6m").await;
    assert_eq!(world.state_of(&gate).await, "pending");
}

#[tokio::test]
async fn a_delayed_gate_counts_against_the_limit_from_its_opening() {
    let world = World::with(&format!("{DELAY}limit = '1/1h'")).await;
    let first = world.agent("support-bot").opens(refund(50)).await;
    let second = world.agent("support-bot").opens(refund(50)).await;

    assert_waits_for_people(&world, &second).await;
    assert_eq!(world.state_of(&first).await, "succeeded");
}
