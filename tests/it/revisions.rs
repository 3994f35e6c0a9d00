//! Edits and answers, and dialogs that stay open while their gate moves on.

use crate::support::*;

over_both_transports!(
    an_edited_amount_is_what_the_target_gets_and_the_requester_is_told,
    an_edit_clears_earlier_votes_and_is_the_editors_vote,
    a_click_on_a_card_from_before_an_edit_does_not_count,
    a_dialog_submitted_after_its_gate_ended_says_so_and_changes_nothing,
    a_dialog_submitted_after_an_edit_says_so_and_changes_nothing,
);

async fn an_edited_amount_is_what_the_target_gets_and_the_requester_is_told() {
    let world = World::start().await;
    let bot = world.agent("support-bot");
    let gate = bot.opens(refund(500)).await;
    let card = world.slack.card_for(&gate).await;

    card.click_to_open("edit", ANA).await.fill("amount", "200").submit().await.assert_closed();

    let done = bot.waits_for(&gate).await;
    assert_eq!(world.target.only_request().json(), json!({"amount": 200}));
    assert_eq!((done.state(), &done["edited"], &done["revision"]), ("succeeded", &json!(true), &json!(2)));
    assert_eq!([&done["proposed_input"]["amount"], &done["input"]["amount"]], [500, 200]);
    assert_ne!(done["digest"], gate["digest"]);
    world.settle().await;
    assert_says(card.text(), done.text("/action"));
    assert_says(card.text(), "500");
}

async fn an_edit_clears_earlier_votes_and_is_the_editors_vote() {
    let world = World::with("kinds.refund.quorum = 2").await;
    let gate = world.agent("support-bot").opens(refund(500)).await;
    let card = world.slack.card_for(&gate).await;
    card.click("Approve", ANA).await;

    card.click_to_open("edit", BEN).await.fill("amount", "200").submit().await;

    world.advance("1s").await;
    let edited = world.read(&gate).await;
    assert_eq!((edited.state(), edited["votes"].as_array().unwrap().len()), ("pending", 1));
    assert_says(edited["votes"].to_string(), BEN);
    card.click("Approve", ANA).await;
    world.settle().await;
    assert_eq!(world.target.only_request().json()["amount"], 200);
}

async fn a_click_on_a_card_from_before_an_edit_does_not_count() {
    let world = World::with("kinds.refund.quorum = 2").await;
    let gate = world.agent("support-bot").opens(refund(50)).await;
    let lagging = world.slack.card_for(&gate).await.frozen();
    world.person("ben").edits(&gate, json!({"amount": 5000})).await;

    lagging.click("Approve", ANA).await;
    world.person("cam").tries_to_approve(&gate).await.refused(409, "stale_digest");

    world.settle().await;
    assert_eq!(world.state_of(&gate).await, "pending");
    assert_says(world.slack.private_reply_to(ANA), "edited");
}

async fn a_dialog_submitted_after_its_gate_ended_says_so_and_changes_nothing() {
    let world = World::start().await;
    let bot = world.agent("support-bot");
    let (decided, expired) = (bot.opens(refund(1)).await, bot.opens(refund(2).with("ttl", "5m")).await);
    let mut dialogs = Vec::new();
    for (gate, says) in [(&decided, "approved"), (&expired, "expired")] {
        let card = world.slack.card_for(gate).await;
        dialogs.push((card.click_to_open("edit", BEN).await.fill("amount", "999"), says));
        dialogs.push((card.click_to_open("reject", CAM).await, says));
    }
    world.person("ana").approves(&decided).await;
    world.advance("5m").await;

    for (dialog, says) in dialogs {
        assert_says(dialog.submit().await.replacement().text(), says);
    }

    world.settle().await;
    assert_eq!([world.state_of(&decided).await, world.state_of(&expired).await], ["succeeded", "expired"]);
    assert_eq!(world.target.only_request().json()["amount"], 1);
}

async fn a_dialog_submitted_after_an_edit_says_so_and_changes_nothing() {
    let world = World::with("kinds.refund.quorum = 2").await;
    let gate = world.agent("support-bot").opens(refund(500)).await;
    let card = world.slack.card_for(&gate).await;
    let dialogs =
        [card.click_to_open("edit", ANA).await.fill("amount", "1"), card.click_to_open("reject", CAM).await];
    let edited = world.person("ben").edits(&gate, json!({"amount": 200})).await;

    for dialog in dialogs {
        assert_says(dialog.submit().await.replacement().text(), "edited");
    }

    let after = world.read(&gate).await;
    assert_eq!(
        (after.state(), &after["digest"], &after["votes"]),
        ("pending", &edited["digest"], &edited["votes"])
    );
}

#[tokio::test]
async fn an_edit_is_checked_like_an_opening_and_touches_only_what_is_editable() {
    let world = World::start().await;
    let gate = world.agent("support-bot").opens(refund(500)).await;

    for (name, value) in
        [("amount", json!(0)), ("amount", json!("x")), ("order", json!("ord_7")), ("extra", json!(1))]
    {
        let reply = world.person("ana").tries_to_edit(&gate, json!({name: value})).await;
        assert_says(reply.refused(422, "invalid_input"), name);
    }

    let after = world.read(&gate).await;
    assert_eq!((after.state(), &after["revision"]), ("pending", &json!(1)));
}

#[tokio::test]
async fn an_edit_that_changes_nothing_is_a_plain_vote() {
    let world = World::with("kinds.refund.quorum = 2").await;
    let gate = world.agent("support-bot").opens(refund(500)).await;
    world.person("ana").approves(&gate).await;

    let approved = world.person("ben").edits(&gate, json!({"amount": 500, "order": "ord_42"})).await;

    assert_eq!((approved.text("/decision/verdict"), &approved["edited"]), ("approved", &json!(false)));
}

fn three_questions() -> Value {
    questions(json!([
        {"id": "plan", "label": "Which plan?", "options": ["free", {"value": "pro", "label": "Pro", "recommended": true}]},
        {"id": "regions", "label": "Where?", "options": ["eu", "us", "apac"], "multi": true},
        {"id": "why", "label": "Why?"},
    ]))
}

#[tokio::test]
async fn answers_read_back_with_their_notes() {
    let world = World::start().await;
    let bot = world.agent("support-bot");
    let gate = bot.opens(three_questions()).await;
    let answers =
        json!({"plan": {"value": "pro", "note": "For now"}, "regions": ["eu", "us"], "why": "Growth"});

    world.person("eve").does("answer", &gate, json!({"answers": answers})).await.ok();

    let answered = bot.waits_for(&gate).await;
    assert_eq!(answered.state(), "answered");
    let expected = json!({
        "plan": {"value": "pro", "note": "For now"},
        "regions": {"value": ["eu", "us"], "note": null},
        "why": {"value": "Growth", "note": null},
    });
    assert_eq!(answered["answers"], expected);
}

#[tokio::test]
async fn an_answer_must_be_an_options_exact_value_and_cover_every_question() {
    let world = World::start().await;
    let gate = world.agent("support-bot").opens(three_questions()).await;
    let eve = world.person("eve");
    let good = || json!({"plan": "pro", "regions": ["eu"], "why": "Growth"});

    for (answers, named) in [
        (good().with("plan", "Pro"), "plan"),
        (good().with("plan", json!(["free", "pro"])), "plan"),
        (good().with("regions", json!(["mars"])), "regions"),
        (good().without("why"), "why"),
        (good().with("when", "now"), "when"),
    ] {
        assert_says(
            eve.does("answer", &gate, json!({"answers": answers})).await.refused(422, "invalid_answer"),
            named,
        );
    }
    assert!(eve.tries_to_approve(&gate).await.status >= 400);

    assert_eq!(world.state_of(&gate).await, "pending");
}
