//! An error, a time-out or a missing part means that the action does not happen.

use crate::support::*;

over_both_transports!(
    a_membership_that_cannot_be_checked_is_a_refusal,
    a_button_that_makes_no_sense_decides_nothing
);

#[tokio::test]
async fn a_gate_that_nobody_answers_never_runs() {
    let world = World::start().await;
    let gate = world.agent("support-bot").opens(refund(120)).await;

    world.advance("100h").await;

    assert_eq!(world.state_of(&gate).await, "expired");
    assert!(world.target.requests().is_empty());
}

async fn a_membership_that_cannot_be_checked_is_a_refusal() {
    let world = World::with("kinds.refund.approvers = ['S0FINANCE']").await;
    let gate = world.agent("support-bot").opens(refund(120)).await;
    let card = world.slack.card_for(&gate).await;
    world.advance("2m").await;
    world.slack.fail("usergroups.*", Fault::Error("internal_error"));

    card.click("Approve", CAM).await;

    world.settle().await;
    assert_eq!(world.state_of(&gate).await, "pending");
    assert_says(world.slack.private_reply_to(CAM), "again");
}

async fn a_button_that_makes_no_sense_decides_nothing() {
    let world = World::start().await;
    let gate = world.agent("support-bot").opens(refund(120)).await;
    let card = world.slack.card_for(&gate).await;

    for value in [json!(""), json!(gate.id()), json!("gate_unknown:1"), json!("é".repeat(900)), Value::Null]
    {
        let mut click = card.press("Approve", ANA);
        click.payload()["actions"][0]["value"] = value;
        assert!(world.slack.deliver(click).await.status < 500);
    }

    assert_eq!(world.state_of(&gate).await, "pending");
}

#[tokio::test]
async fn a_secret_that_has_gone_missing_means_not_run() {
    let world = World::start().await;
    let gate = world.agent("support-bot").opens(refund(120)).await;
    std::fs::remove_file(world.path("payments-key")).unwrap();

    world.person("ana").approves(&gate).await;

    world.settle().await;
    let gate = world.read(&gate).await;
    assert_eq!(gate.state(), "not_run");
    assert_says(gate["outcome"].to_string(), "PAYMENTS_KEY");
    assert!(world.target.requests().is_empty());
}

#[tokio::test]
async fn a_secret_that_cannot_be_read_stops_start_up() {
    let world = World::setup().with("secrets.PAYMENTS_KEY.file = '$DIR/missing'").stopped();

    let error = world.try_start_server().await.unwrap_err();

    assert_says(format!("{error:#}"), "PAYMENTS_KEY");
}

#[tokio::test]
async fn a_target_whose_certificate_is_not_trusted_is_sent_nothing() {
    let world = World::setup().tls().without_slack().start().await;
    let gate = world.agent("support-bot").opens(refund(120)).await;

    world.person("ana").approves(&gate).await;

    world.settle().await;
    assert_eq!(world.state_of(&gate).await, "not_run");
    assert!(world.target.requests().is_empty());
}

#[tokio::test]
async fn a_vote_from_someone_who_is_no_longer_an_approver_does_not_complete_a_quorum() {
    let world = World::with("kinds.refund.quorum = 2").await;
    let gate = world.agent("support-bot").opens(refund(120)).await;
    world.person("ana").approves(&gate).await;

    world.reload_with("groups.finance = ['ben', 'cam']").await.unwrap();

    assert_eq!(world.person("ben").approves(&gate).await.state(), "pending");
    assert_eq!(world.person("cam").approves(&gate).await["decision"]["verdict"], "approved");
}
