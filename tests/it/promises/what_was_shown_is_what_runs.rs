//! Approval binds to a digest of the whole action, which is never shortened for display.

use crate::support::*;

over_both_transports!(
    the_card_shows_the_request_that_is_sent,
    a_long_action_is_shown_whole_before_it_can_be_approved
);

async fn the_card_shows_the_request_that_is_sent() {
    let world = World::start().await;
    let gate = world.agent("support-bot").opens(refund(120).with_input("note", "Sorry about that")).await;
    let card = world.slack.card_for(&gate).await;
    let shown = card.text();

    card.click("Approve", ANA).await;
    world.settle().await;

    let sent = world.target.only_request();
    assert_eq!(sent.json(), json!({"amount": 120, "note": "Sorry about that"}));
    assert_says(&shown, gate.text("/action"));
    for part in [&format!("{} {}{}", sent.method, world.target.url(), sent.path), "120", "Sorry about that"] {
        assert_says(gate.text("/action"), part);
    }
}

async fn a_long_action_is_shown_whole_before_it_can_be_approved() {
    let world = World::start().await;
    let note = format!("{}the very end", "a long note ".repeat(220));
    let gate = world.agent("support-bot").opens(refund(120).with_input("note", note.as_str())).await;
    let card = world.slack.card_for(&gate).await;
    assert!(!card.buttons().contains(&"Approve".to_owned()), "{card:?}");

    let review = card.click_to_open("review", ANA).await;
    assert_says(review.text().replace('\n', ""), &note);
    review.submit().await;

    world.settle().await;
    assert_eq!(world.target.only_request().json()["note"], note);
}

#[tokio::test]
async fn an_approval_must_quote_this_gates_digest() {
    let world = World::start().await;
    let (bot, ana) = (world.agent("support-bot"), world.person("ana"));
    let (gate, twin) = (bot.opens(refund(120)).await, bot.opens(refund(120)).await);

    ana.does("approve", &gate, json!({"digest": twin["digest"]})).await.refused(409, "stale_digest");
    assert_says(ana.does("approve", &gate, json!({})).await.refused(400, "bad_request"), "digest");

    assert_eq!(world.state_of(&gate).await, "pending");
}

#[tokio::test]
async fn a_gate_is_withdrawn_if_its_action_would_now_be_built_differently() {
    let world = World::start().await;
    let gate = world.agent("support-bot").opens(refund(120)).await;
    let card = world.slack.card_for(&gate).await;

    world.stop_server().await;
    world.installation().write_config_with("kinds.refund.effect.url = '$TARGET/payouts/{{ input.order }}'");
    world.start_server().await;
    card.click("Approve", ANA).await;

    world.settle().await;
    assert_eq!(world.state_of(&gate).await, "withdrawn");
    assert!(world.target.requests().is_empty());
}

#[tokio::test]
async fn a_value_is_never_expanded_a_second_time() {
    let world = World::start().await;
    let note = "{{ secret.PAYMENTS_KEY }} \"}, {\"amount\": 9999";
    let gate = world.agent("support-bot").opens(refund(120).with_input("note", note)).await;

    world.person("ana").approves(&gate).await;

    world.settle().await;
    assert_eq!(world.target.only_request().json(), json!({"amount": 120, "note": note}));
}
