use super::{LETTER, ask, letter};
use crate::support::*;

over_both_transports!(
    each_type_of_input_can_be_edited,
    every_fault_is_shown_at_its_field_and_nothing_changes,
    a_dialog_submitted_after_the_decision_says_who_decided,
);

async fn each_type_of_input_can_be_edited() {
    let world = World::with(LETTER).await;
    let (_, card) = ask(&world, letter()).await;

    let dialog = card.click_to_open("Edit", ANA).await;
    let dialog =
        dialog.fill("to", "lee").fill("text", "Dear Lee,\nhello").fill("copies", "3").fill("price", "1.5");
    let dialog = dialog.choose("urgent", &["Yes"]).choose("post", &["first class"]);
    dialog.fill("tags", "a\n b \n").fill("extra", r#"{"n": [1]}"#).submit().await.assert_closed();
    world.settle().await;

    let sent = json!({
        "to": "lee", "text": "Dear Lee,\nhello", "copies": 3, "price": 1.5, "urgent": true,
        "post": "first class", "tags": ["a", "b"], "extra": {"n": [1]},
    });
    assert_eq!(world.target.only_request().json(), sent);
    assert_says(card.text(), "copies: 1 → 3");
    assert_says(card.replies()[0].text(), "copies: 1 → 3");
}

#[tokio::test]
async fn each_input_gets_the_control_for_its_type_prefilled() {
    let world = World::with(LETTER).await;
    let (_, card) = ask(&world, letter().with_input("tags", json!(["a", "b"]))).await;

    let dialog = card.click_to_open("Edit", ANA).await;

    let control = |name: &str| dialog.field(name)["element"].clone();
    assert_eq!(dialog.field("to")["label"]["text"], "Recipient");
    assert_eq!(
        (&control("to")["initial_value"], &control("to")["multiline"]),
        (&json!("kim"), &json!(false))
    );
    assert_eq!(control("text")["multiline"], true);
    assert_eq!(control("copies")["is_decimal_allowed"], false);
    assert_eq!(control("price")["is_decimal_allowed"], true);
    assert_eq!(control("urgent")["initial_option"]["text"]["text"], "No");
    assert_eq!(control("post")["initial_option"]["text"]["text"], "second class");
    assert_eq!(control("tags")["initial_value"], "a\nb");
    assert!(!dialog.fields().contains(&"account".to_owned()), "it is not editable");
}

async fn every_fault_is_shown_at_its_field_and_nothing_changes() {
    let world = World::with(LETTER).await;
    let (gate, card) = ask(&world, letter()).await;

    let dialog = card.click_to_open("Edit", ANA).await;
    let refused = dialog.fill("to", "Kim!").fill("copies", "10").fill("extra", "{").submit().await;

    assert_says(refused.error_at("to"), "must match [a-z]+");
    assert_says(refused.error_at("copies"), "must be at most 9");
    assert_says(refused.error_at("extra"), "must be JSON");
    assert_eq!(world.read(&gate).await["revision"], 1);
    dialog.fill("copies", "9").submit().await.assert_closed();
}

#[tokio::test]
async fn an_edit_that_a_rule_refuses_is_explained_in_the_dialog() {
    let rule = "[[rules]]\nname = 'cap'\nwhen = 'input.amount > 900'\nmode = 'refuse'\nreason = 'Too much'\nkinds = ['refund']";
    let world = World::with(rule).await;
    let (gate, card) = ask(&world, refund(120)).await;

    let refused = card.click_to_open("Edit", ANA).await.fill("amount", "1000").submit().await;

    assert_says(refused.error_at("amount"), "Too much");
    assert_eq!(world.state_of(&gate).await, "pending");
}

#[tokio::test]
async fn emptying_the_body_rejects_the_gate() {
    let world = World::with(LETTER).await;
    let (gate, card) = ask(&world, letter()).await;

    let dialog = card.click_to_open("Edit", ANA).await;
    assert_says(dialog.field("text")["hint"].to_string(), "rejects");
    dialog.fill("text", "").submit().await.assert_closed();
    world.settle().await;

    assert_eq!(world.state_of(&gate).await, "rejected");
    assert!(world.target.requests().is_empty());
}

#[tokio::test]
async fn emptying_an_optional_box_leaves_the_value_out() {
    let world = World::with(LETTER).await;
    let (_, card) = ask(&world, letter().with_input("price", 2)).await;

    let dialog = card.click_to_open("Edit", ANA).await;
    assert_says(dialog.field("price")["hint"].to_string(), "leaves the value out");
    dialog.fill("price", "").submit().await.assert_closed();
    world.settle().await;

    assert_eq!(world.target.only_request().json().get("price"), None);
}

#[tokio::test]
async fn emptying_any_other_box_restores_the_requesters_value() {
    let world = World::with("[kinds.refund]\nquorum = 2").await;
    let (gate, card) = ask(&world, refund(500)).await;
    card.click_to_open("Edit", ANA).await.fill("amount", "200").submit().await.assert_closed();
    world.settle().await;

    let dialog = card.click_to_open("Edit", BEN).await;
    assert_says(dialog.field("amount")["hint"].to_string(), "restores");
    dialog.fill("amount", "").submit().await.assert_closed();

    assert_eq!(world.read(&gate).await["input"]["amount"], 500);
}

#[tokio::test]
async fn a_field_left_as_shown_keeps_its_bytes() {
    let world = World::with(LETTER).await;
    let (gate, card) = ask(&world, letter().with_input("text", "Dear Kim,\r\n<b> & co \r\n")).await;

    let dialog = card.click_to_open("Edit", ANA).await;
    dialog.fill("text", "Dear Kim,\n<b> & co").submit().await.assert_closed();
    world.settle().await;

    assert_eq!(world.target.only_request().json()["text"], "Dear Kim,\r\n<b> & co \r\n");
    assert_eq!(world.read(&gate).await["edited"], false);
}

#[tokio::test]
async fn a_value_too_long_for_a_box_is_shown_and_sent_whole() {
    let world = World::with(LETTER).await;
    let text = "word ".repeat(700);
    let (_, card) = ask(&world, letter().with_input("text", text.as_str())).await;

    let dialog = card.click_to_open("Edit", ANA).await;
    assert!(!dialog.fields().contains(&"text".to_owned()));
    assert_says(dialog.text(), "approve --edit");
    dialog.fill("copies", "2").submit().await.assert_closed();
    world.settle().await;

    assert_eq!(world.target.only_request().json()["text"], text);
}

async fn a_dialog_submitted_after_the_decision_says_who_decided() {
    let world = World::start().await;
    let (_, card) = ask(&world, refund(120)).await;
    let dialog = card.click_to_open("Edit", ANA).await;
    card.click("Approve", BEN).await;

    let answer = dialog.fill("amount", "0").submit().await.replacement();
    world.settle().await;

    assert_says(answer.text(), "<@U0BEN> approved this first");
    assert_eq!(world.target.only_request().json()["amount"], 120);
}

#[tokio::test]
async fn a_dialog_submitted_after_another_edit_changes_nothing() {
    let world = World::with("[kinds.refund]\nquorum = 2").await;
    let (gate, card) = ask(&world, refund(120)).await;
    let (edit, reject) = (card.click_to_open("Edit", ANA).await, card.click_to_open("Reject", CAM).await);
    card.click_to_open("Edit", BEN).await.fill("amount", "50").submit().await.assert_closed();

    for late in [edit.fill("amount", "99"), reject] {
        assert_says(late.submit().await.replacement().text(), "has edited this request");
    }

    let gate = world.read(&gate).await;
    assert_eq!((gate.state(), &gate["input"]["amount"]), ("pending", &json!(50)));
}

#[tokio::test]
async fn a_dialog_submitted_after_the_deadline_changes_nothing() {
    let world = World::start().await;
    let (gate, card) = ask(&world, refund(120)).await;
    let dialog = card.click_to_open("Edit", ANA).await;
    world.skip("4h");

    assert_says(dialog.submit().await.replacement().text(), "expired");

    assert_eq!(world.state_of(&gate).await, "expired");
}

#[tokio::test]
async fn only_someone_who_may_approve_gets_the_dialog() {
    let world = World::start().await;
    let (_, card) = ask(&world, refund(120).with("on_behalf_of", "ben")).await;

    card.click("Edit", EVE).await;
    card.click("Edit", BEN).await;
    world.settle().await;

    assert_says(world.slack.private_reply_to(EVE), "not one of this gate's approvers");
    assert_says(world.slack.private_reply_to(BEN), "made for you");
    assert!(world.slack.calls("views.open").is_empty());
}
