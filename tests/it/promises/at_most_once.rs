//! A single named performer gets one attempt.

use crate::support::database::Database;
use crate::support::*;

#[tokio::test]
async fn a_kill_while_the_target_holds_the_request_is_unknown_and_never_resent() {
    let world = World::setup().real_binary().start().await;
    let gate = world.agent("support-bot").opens(refund(120)).await;
    world.target.hold();
    world.slack.card_for(&gate).await.click("Approve", ANA).await;
    world.target.receives(1).await;

    world.kill_server().await;
    world.target.release();
    world.start_server().await;

    // On PostgreSQL the claim has to lapse, which the real binary would take real time over.
    world.kill_server().await;
    world.start_server_on_the_test_clock().await;
    world.advance("1h").await;
    assert_eq!(world.state_of(&gate).await, "unknown");
    assert_eq!(world.target.requests().len(), 1);
}

#[tokio::test]
async fn a_server_alone_on_sqlite_need_not_wait_for_a_dead_ones_claim_to_lapse() {
    let world = World::setup().database(Database::sqlite()).real_binary().start().await;
    world.target.hold();
    let gate = world.person("ana").approves(&world.agent("support-bot").opens(refund(120)).await).await;
    world.target.receives(1).await;

    world.kill_server().await;
    world.start_server().await;

    assert_eq!(world.state_of(&gate).await, "unknown");
}

#[tokio::test]
async fn a_second_server_on_sqlite_leaves_the_first_ones_claim_alone() {
    let world = World::setup().database(Database::sqlite()).real_binary().start().await;
    world.target.hold();
    let gate = world.person("ana").approves(&world.agent("support-bot").opens(refund(120)).await).await;
    world.target.receives(1).await;

    let _second = world.another_node().await;

    assert_eq!(world.state_of(&gate).await, "running");
    world.target.release();
    world.reaches(&gate, "succeeded").await;
}

#[tokio::test]
async fn no_answer_from_the_target_brings_a_second_request() {
    let world = World::start().await;
    let answers = [
        Answer::status(429).header("retry-after", "1"),
        Answer::status(503),
        Answer::status(307).header("location", "/elsewhere"),
        Answer::HangUp,
    ];
    for answer in &answers {
        world.target.answers_once(answer.clone());
        world.person("ana").approves(&world.agent("support-bot").opens(refund(120)).await).await;
        world.settle().await;
    }

    world.restart().await;
    world.advance("24h").await;

    assert_eq!(world.target.requests().len(), answers.len());
}

#[tokio::test]
async fn a_click_delivered_again_sends_nothing_more() {
    let world = World::start().await;
    let gate = world.agent("support-bot").opens(refund(120)).await;
    let click = world.slack.card_for(&gate).await.press("Approve", ANA);

    world.slack.deliver(click.clone()).await.accepted();
    world.restart().await;
    world.slack.deliver(click).await.accepted();

    world.settle().await;
    assert_eq!(world.target.requests().len(), 1);
}

#[tokio::test]
async fn the_request_carries_the_gates_id_as_its_idempotency_key() {
    let world = World::start().await;
    let gate = world.agent("support-bot").opens(refund(120)).await;

    world.person("ana").approves(&gate).await;

    world.settle().await;
    let sent = world.target.only_request();
    assert_eq!(sent.header("idempotency-key"), Some(gate.id()));
    assert_says(sent.header("user-agent").unwrap(), "signoff");
}
