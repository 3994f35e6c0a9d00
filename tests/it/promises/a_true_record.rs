//! `succeeded`, `failed`, `not_run` and `unknown` mean what they say.

use crate::support::*;

async fn outcome_in(world: &World) -> Gate {
    let bot = world.agent("support-bot");
    let gate = bot.opens(refund(120)).await;
    world.slack.card_for(&gate).await.click("Approve", ANA).await;
    world.settle().await;
    bot.reads(&gate).await
}

#[tokio::test]
async fn the_state_follows_from_what_the_target_answered() {
    let world = World::start().await;

    for (status, state) in
        [(201, "succeeded"), (402, "failed"), (500, "failed"), (502, "unknown"), (504, "unknown")]
    {
        world.target.answers(Answer::text(status, "the target's words"));
        let gate = outcome_in(&world).await;

        assert_eq!((gate.state(), &gate["outcome"]["status"]), (state, &json!(status)));
        assert_eq!(gate["outcome"]["output"], "the target's words");
        assert_eq!((&gate["settled"], gate.text("/decision/verdict")), (&json!(true), "approved"));
        assert_says(world.slack.card_for(&gate).await.replies()[0].text(), &status.to_string());
    }
}

#[tokio::test]
async fn a_server_error_warns_that_the_target_may_have_acted() {
    let world = World::start().await;
    world.target.answers(Answer::status(500));

    assert_says(outcome_in(&world).await["outcome"].to_string(), "may have");
}

#[tokio::test]
async fn no_connection_is_not_run() {
    let world = World::with("kinds.refund.effect.url = 'http://127.0.0.1:1/{{ input.order }}'").await;

    let gate = outcome_in(&world).await;

    assert_eq!(gate.state(), "not_run");
    assert_says(gate["outcome"].to_string(), "connect");
}

#[tokio::test]
async fn silence_or_a_hang_up_after_sending_is_unknown() {
    let world = World::with("kinds.refund.effect.timeout = '1s'").await;

    for answer in [Answer::Silence, Answer::HangUp] {
        world.target.answers(answer);
        assert_eq!(outcome_in(&world).await.state(), "unknown");
    }
}

#[tokio::test]
async fn success_when_has_the_last_word() {
    let world = World::with("kinds.refund.effect.success_when = 'response.json.ok == true'").await;

    for (body, state) in
        [(r#"{"ok": true}"#, "succeeded"), (r#"{"ok": false}"#, "failed"), ("<html>", "unknown")]
    {
        world.target.answers(Answer::text(200, body));
        assert_eq!(outcome_in(&world).await.state(), state, "for {body}");
    }
}

#[tokio::test]
async fn a_gate_is_not_settled_while_its_request_is_in_flight() {
    let world = World::start().await;
    let gate = world.agent("support-bot").opens(refund(120)).await;
    world.target.hold();

    world.person("ana").approves(&gate).await;
    world.target.receives(1).await;

    let gate = world.read(&gate).await;
    assert_eq!((gate.state(), &gate["settled"], &gate["outcome"]), ("running", &json!(false), &Value::Null));
}

#[tokio::test]
async fn the_timeline_says_who_did_what_and_who_was_refused() {
    let world = World::start().await;
    let gate = world.agent("support-bot").opens(refund(120)).await;
    let card = world.slack.card_for(&gate).await;

    card.click("Approve", EVE).await;
    world.advance("5m").await;
    card.click("Approve", ANA).await;
    world.settle().await;

    let timeline = world.timeline(&gate).await;
    let by = |id: &str| timeline.iter().position(|event| event["actor"]["id"] == id).unwrap();
    assert_eq!(timeline[0]["actor"], json!({"type": "agent", "id": "support-bot", "name": "support-bot"}));
    assert_eq!(timeline[by(ANA)]["actor"], json!({"type": "person", "id": ANA, "name": "ana"}));
    assert!(by(EVE) < by(ANA) && by(ANA) < timeline.len() - 1, "{timeline:#?}");
    assert_says(timeline[by(EVE)].to_string(), "refused");
    assert_says(timeline[by(ANA)].to_string(), "slack");
    assert_eq!(timeline[by(ANA)]["at"].as_str().unwrap().parse::<jiff::Timestamp>().unwrap(), world.now());
}
