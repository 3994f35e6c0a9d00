//! Agents that answer for agents.

use super::*;

fn owned() -> Value {
    let question = questions(json!([{"id": "plan", "label": "Which?", "options": ["Fix", "Revert"]}]));
    question.without("context").with("owner", "shepherd").with("subject", "job:7")
}

fn fix() -> Value {
    json!({"answers": {"plan": "Fix"}})
}

/// A world in which `shepherd` hears of subjects that start with `job:`, and its subscription.
async fn listening(receiver: &Target) -> (World, String) {
    let world = with_receivers(&[receiver]).start().await;
    let id =
        subscribes(&world.agent("shepherd"), json!({"subject_prefix": "job:", "url": receiver.url()})).await;
    (world, id)
}

#[tokio::test]
async fn the_owner_is_told_and_answers_and_nobody_in_slack_is_troubled() {
    let receiver = Target::start();
    let (world, _) = listening(&receiver).await;
    let (gate, shepherd) = (world.agent("ci").opens(owned()).await, world.agent("shepherd"));
    assert_eq!(receiver.receives(1).await[0].json()["gate"], gate.id());
    assert_says(
        calls(&shepherd, "get_gate", json!({"id": gate.id()})).await.text("/note"),
        "yours to answer",
    );
    assert_eq!(shepherd.lists("waiting_on_me=true").await.len(), 1);

    world.agent("ci").does("answer", &gate, fix()).await.refused(403, "agent_cannot_decide");
    calls(&shepherd, "answer_question", fix().with("id", gate.id())).await;

    let answered = world.agent("ci").waits_for(&gate).await;
    assert_eq!(
        [answered.text("/answers/plan/value"), answered.text("/decision/by/0/type")],
        ["Fix", "agent"]
    );
    world.settle().await;
    assert_eq!(world.slack.messages().len(), 0);
}

#[tokio::test]
async fn an_owner_says_yes_or_no() {
    let receiver = Target::start();
    let (world, _) = listening(&receiver).await;
    for (yes, state) in [(true, "answered"), (false, "rejected")] {
        let gate = world.agent("ci").opens(owned().without("questions")).await;
        let answer = json!({"id": gate.id(), "yes": yes});
        assert_eq!(calls(&world.agent("shepherd"), "answer_question", answer).await.state(), state);
    }
}

#[tokio::test]
async fn a_person_steps_in_only_with_override() {
    let receiver = Target::start();
    let (world, _) = listening(&receiver).await;
    let gate = world.agent("ci").opens(owned()).await;
    let answer = ["answer", gate.id(), "--answers", r#"{"plan": "Revert"}"#, "--override"];

    assert_says(world.person("ben").runs(&answer[..4]).await.exits(1).stderr, "owned_by_agent");
    world.person("ben").runs(&answer).await.exits(0);

    assert_says(
        world.agent("shepherd").does("answer", &gate, fix()).await.refused(409, "already_decided"),
        "ben",
    );
}

#[tokio::test]
async fn people_take_over_after_owner_ttl() {
    let receiver = Target::start();
    let (world, _) = listening(&receiver).await;
    let gate = world.agent("ci").opens(owned()).await;

    world.advance("9m 59s").await;
    assert!(world.slack.cards_for(&gate).is_empty());
    world.advance("1s").await;

    world.agent("shepherd").does("answer", &gate, fix()).await.refused(403, "agent_cannot_decide");
    world.slack.card_for(&gate).await.click("Fix", BEN).await;
    assert_eq!(world.read(&gate).await.text("/decision/by/0/name"), "ben");
}

#[tokio::test]
async fn people_take_over_sooner_when_no_live_subscription_covers_the_gate() {
    let receiver = Target::start();
    let (world, subscription) = listening(&receiver).await;
    let covered = world.agent("ci").opens(owned()).await;
    let uncovered = world.agent("ci").opens(owned().with("subject", "other:7")).await;
    world.settle().await;
    assert_eq!([world.slack.cards_for(&covered).len(), world.slack.cards_for(&uncovered).len()], [0, 1]);

    world.agent("shepherd").delete(&format!("/v1/subscriptions/{subscription}")).await.ok();

    world.advance("10s").await;
    assert_eq!(world.slack.cards_for(&covered).len(), 1);
}

#[tokio::test]
async fn a_stream_with_no_reader_for_two_minutes_hands_over() {
    let world = with_receivers(&[]).start().await;
    subscribes(&world.agent("shepherd"), json!({})).await;
    let gate = world.agent("ci").opens(owned()).await;

    world.advance("1m 59s").await;
    assert!(world.slack.cards_for(&gate).is_empty());
    world.advance("10s").await;

    assert_eq!(world.slack.cards_for(&gate).len(), 1);
    assert_eq!(only_subscription(&world.agent("shepherd")).await["live"], false);
}

#[tokio::test]
async fn only_a_question_has_an_owner_and_only_one_that_its_kind_lists() {
    let world = with_receivers(&[]).start().await;
    for request in
        [refund(1).with("owner", "shepherd"), deploy().with("owner", "shepherd"), owned().with("owner", "ci")]
    {
        assert_says(
            world.agent("support-bot").tries_to_open(request).await.refused(422, "invalid_input"),
            "owner",
        );
    }
}

#[tokio::test]
async fn an_owner_reads_what_is_attached_to_its_question() {
    let receiver = Target::start();
    let (world, _) = listening(&receiver).await;
    let request = owned().with("attachments", json!([{"name": "log.txt", "text": "Out of memory"}]));
    let (gate, shepherd) = (world.agent("ci").opens(request).await, world.agent("shepherd"));

    let read = calls(&shepherd, "get_gate", json!({"id": gate.id()})).await;
    let attachment = json!({"id": gate.id(), "attachment": read.text("/attachments/0/name")});

    assert_eq!(calls(&shepherd, "get_gate", attachment).await["text"], "Out of memory");
}
