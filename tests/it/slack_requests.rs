//! What arrives at `/slack/events`, from Slack and from those who are not Slack.

use reqwest::Method;

use crate::support::slack::{SIGNING_SECRET, signature};
use crate::support::*;

const FORM: &str = "application/x-www-form-urlencoded";

/// Posts `body` with a signature made from `secret` and `signed`, dated this many seconds from now.
async fn post(world: &World, secret: &str, offset: i64, signed: &str, body: &str) -> Reply {
    let timestamp = jiff::Timestamp::now().as_second() + offset;
    let request = world.anonymous().request(Method::POST, "/slack/events").await;
    let request = request.header("content-type", FORM).header("x-slack-request-timestamp", timestamp);
    Reply::to(request.header("x-slack-signature", signature(secret, timestamp, signed)).body(body.to_owned()))
        .await
}

#[tokio::test]
async fn only_a_fresh_click_that_slack_signed_counts() {
    let world = World::start().await;
    let gate = world.agent("support-bot").opens(refund(120)).await;
    let card = world.slack.card_for(&gate).await;
    let (click, by_eve) = (card.press("Approve", ANA).encode().1, card.press("Approve", EVE).encode().1);
    let unsigned =
        world.anonymous().request(Method::POST, "/slack/events").await.header("content-type", FORM);

    for refusal in [
        Reply::to(unsigned.body(click.clone())).await,
        post(&world, "another secret", 0, &click, &click).await,
        post(&world, SIGNING_SECRET, 0, &by_eve, &click).await,
        post(&world, SIGNING_SECRET, -330, &click, &click).await,
        post(&world, SIGNING_SECRET, 330, &click, &click).await,
    ] {
        assert_eq!(refusal.status, 401);
        assert_omits(&refusal.text, "v0=");
    }
    assert_eq!(world.state_of(&gate).await, "pending");

    assert_eq!(post(&world, SIGNING_SECRET, -270, &click, &click).await.status, 200);
    world.reaches(&gate, "succeeded").await;
}

#[tokio::test]
async fn an_absurd_timestamp_is_refused() {
    let world = World::start().await;

    for timestamp in ["", "soon", "1.5", "-9223372036854775808", "9223372036854775807"] {
        let request = world.anonymous().request(Method::POST, "/slack/events").await;
        let request =
            request.header("x-slack-request-timestamp", timestamp).header("x-slack-signature", "v0=00");
        assert_eq!(Reply::to(request.body("payload={}")).await.status, 401, "{timestamp}");
    }
}

#[tokio::test]
async fn in_socket_mode_nothing_is_taken_over_http() {
    let world = World::setup().socket_mode().start().await;
    let gate = world.agent("support-bot").opens(refund(120)).await;
    let click = world.slack.card_for(&gate).await.press("Approve", ANA).encode().1;

    for secret in ["", SIGNING_SECRET] {
        assert!((400..500).contains(&post(&world, secret, 0, &click, &click).await.status));
    }

    assert_eq!(world.state_of(&gate).await, "pending");
}

#[tokio::test]
async fn url_verification_gets_its_challenge_back() {
    let world = World::start().await;

    let ack = world
        .slack
        .deliver(Inbound::Event(json!({"type": "url_verification", "challenge": "3eZbrw1a"})))
        .await;

    let body = ack.accepted().body;
    assert_eq!(body.get("challenge").unwrap_or(&body), "3eZbrw1a");
}

#[tokio::test]
async fn an_ssl_check_gets_an_empty_200_with_no_signature() {
    let world = World::start().await;
    let request = world.anonymous().request(Method::POST, "/slack/events").await;

    let reply = Reply::to(request.form(&[("ssl_check", "1"), ("token", "legacy")])).await;

    assert_eq!((reply.status, reply.text.as_str()), (200, ""));
}

#[tokio::test]
async fn a_retried_event_is_handled_since_it_may_be_the_only_copy() {
    let world = World::start().await;
    let mut opened = world.slack.event(json!({"type": "app_home_opened", "user": ANA, "tab": "home"}));

    world.slack.deliver(Inbound::Retry(opened.payload().take())).await.accepted();

    world.settle().await;
    assert!(world.slack.home_of(ANA).is_some());
}

#[tokio::test]
async fn what_signoff_has_no_use_for_is_acknowledged() {
    let world = World::start().await;

    world.slack.deliver(world.slack.event(json!({"type": "invented_next_year"}))).await.accepted();
    world
        .slack
        .deliver(Inbound::Interaction(json!({"type": "shortcut", "user": {"id": ANA}})))
        .await
        .accepted();
}

#[tokio::test]
async fn a_signed_body_that_makes_no_sense_is_never_a_server_error() {
    let world = World::start().await;

    for body in
        ["", "payload=", "payload=%7B", "payload=[]", r#"payload={"type":"block_actions"}"#, "%ff%00", "{"]
    {
        assert!(post(&world, SIGNING_SECRET, 0, body, body).await.status < 500, "{body}");
    }
}
