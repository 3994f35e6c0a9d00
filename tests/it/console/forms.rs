//! Without a script too, a fault is at its field, nothing typed is lost, and what a page says is true.

use super::*;
use crate::vetoes::counting_down;

#[tokio::test]
async fn each_fault_is_tied_to_its_field() {
    let world = World::with("kinds.refund.break_glass = ['ana']").await;
    let (gate, ana) = (ask(&world, refund(120)).await, Browser::of(&world, ANA).await);
    world.target.answers(Answer::status(504));
    let unknown = world.person("ben").approves(&ask(&world, refund(7)).await).await;
    world.settle().await;
    let long = "x".repeat(5000);

    for (gate, typed, field, message) in [
        (&gate, vec![APPROVE, ("input.amount", "0")], "input.amount", "must be at least 0.01"),
        (&gate, vec![("do", "reject"), ("comment", &long)], "comment", "This is over the limit"),
        (&gate, vec![("do", "withdraw"), ("withdrawal", &long)], "withdrawal", "This is over the limit"),
        (&gate, vec![("do", "break_glass")], "emergency", "This is required"),
        (&unknown, vec![("do", "resolve"), ("finding", "Looked")], "state", "Choose what really happened."),
        (&unknown, vec![("do", "resolve"), ("state", "failed")], "finding", "This is required"),
    ] {
        let page = ana.decides(gate, &typed).await.is(422);

        let (name, said) = page.faults().remove(0);
        assert_eq!(name, field);
        assert_says(said, message);
        assert_eq!(page.all(r#"name="([\w.]+)"[^>]* autofocus"#), [field]);
    }
    let csrf = ana.visits("").await.field("csrf");
    assert_eq!(ana.posts("away", &[("csrf", &csrf), ("until", "")]).await.is(422).faults()[0].0, "until");
    assert_eq!(ana.visits("history?to=soon").await.is(400).faults()[0].0, "to");
    assert_eq!(ana.visits("history?search=%3F").await.is(422).faults()[0].0, "search");
}

#[tokio::test]
async fn stopping_and_parking_keep_all_that_was_typed() {
    let (world, gate) = counting_down().await;
    let ana = Browser::of(&world, ANA).await;

    let stopped = ana.decides(&gate, &[("do", "hold"), ("comment", "Half a thought")]).await.is(200);
    assert_says(stopped.words(), "Half a thought");

    let typed = [("do", "park"), ("input.amount", "33"), ("withdrawal", "Perhaps")];
    let parked = ana.submits(&stopped, &typed).await.is(200);
    assert_eq!(parked.field("input.amount"), "33");
    assert_says(parked.words(), "Perhaps");
    assert_says(parked.words(), "Approve with edits");
    assert_eq!(world.read(&gate).await["parked"], true);
}

#[tokio::test]
async fn an_edit_that_came_second_keeps_its_own_boxes_and_no_others() {
    let world = World::with("kinds.refund.quorum = 2").await;
    let (gate, ben) = (ask(&world, refund(120)).await, Browser::of(&world, BEN).await);
    let outdated = ben.visits(&gate).await;
    world.person("cam").edits(&gate, json!({"amount": 80})).await;

    let refused = ben.submits(&outdated, &[APPROVE, ("input.note", "Sorry")]).await.is(409);

    assert_eq!([refused.field("input.amount"), refused.field("input.note")], ["80", "Sorry"]);
}

#[tokio::test]
async fn what_was_typed_for_a_gate_that_is_gone_is_handed_back() {
    let world = World::start().await;
    let (gate, ben) = (ask(&world, refund(120)).await, Browser::of(&world, BEN).await);
    let page = ben.visits(&gate).await;
    world.person("cam").rejects(&gate).await;

    let refused =
        ben.submits(&page, &[APPROVE, ("comment", "A long thought"), ("input.amount", "99")]).await.is(409);

    assert_says(refused.words(), "What you had typed was not sent Comment A long thought amount 99");
}

#[tokio::test]
async fn a_comment_with_a_second_yes_is_kept_once() {
    let world = World::with("kinds.refund.quorum = 2").await;
    let (gate, ben) = (ask(&world, refund(120)).await, Browser::of(&world, BEN).await);

    for comment in ["Fine", "The receipt is in the ticket", "The receipt is in the ticket"] {
        ben.decides(&gate, &[APPROVE, ("comment", comment)]).await.is(303);
    }

    let page = ben.visits(&gate).await.words();
    assert_eq!(page.matches("ben added a comment The receipt is in the ticket").count(), 1);
    assert_says(page, "Your yes is counted: 1 of 2");
    let approved = world.person("cam").approves(&gate).await;
    assert_eq!(approved.text("/decision/comment"), "Fine\nThe receipt is in the ticket");
}

#[tokio::test]
async fn an_edit_is_credited_to_its_editor_and_clears_a_counted_yes() {
    let world = World::with("kinds.refund.quorum = 3").await;
    let (gate, ana) = (ask(&world, refund(120)).await, Browser::of(&world, ANA).await);
    ana.decides(&gate, &[APPROVE]).await.is(303);
    world.person("ben").edits(&gate, json!({"amount": 80})).await;
    assert_omits(ana.visits(&gate).await.words(), "Your yes is counted");

    ana.decides(&gate, &[("do", "reject")]).await.is(303);

    let shown = world.person("ana").runs(&["show", gate.id()]).await.output();
    for text in [ana.visits(&gate).await.words(), ana.visits("history").await.words(), shown] {
        assert_says(text, "ana rejected after edits by ben");
    }
}

#[tokio::test]
async fn approve_never_rejects() {
    let world = World::with(
        "kinds.refund.inputs.note = { type = 'text', editable = true, body = true, optional = false }",
    )
    .await;
    let gate = ask(&world, refund(120).with_input("note", "Sorry")).await;

    let refused =
        Browser::of(&world, BEN).await.decides(&gate, &[APPROVE, ("input.note", " ")]).await.is(422);

    assert_says(&refused.faults()[0].1, "press Reject");
    assert_eq!(world.state_of(&gate).await, "pending");
}

#[tokio::test]
async fn numbers_and_durations_are_read_as_typed_on_every_surface() {
    let world = World::start().await;
    let (in_console, in_terminal) = (ask(&world, refund(120)).await, ask(&world, refund(121)).await);

    Browser::of(&world, BEN).await.decides(&in_console, &[APPROVE, ("input.amount", ".5")]).await.is(303);
    let digest = in_terminal.text("/digest");
    world
        .person("ben")
        .runs(&["approve", in_terminal.id(), "--digest", digest, "--yes", "-i", "amount=.5"])
        .await
        .exits(0);

    for gate in [in_console, in_terminal] {
        assert_eq!(world.read(&gate).await["input"]["amount"], json!(0.5));
    }
    assert_says(world.slack.command(ANA, "ttl refund 1.5 days").await.text(), "1d 12h");
}

#[tokio::test]
async fn long_text_folds_and_is_searched_and_a_plan_is_coloured() {
    let world = World::start().await;
    let plan =
        format!("{}  \x1b[32m+\x1b[0m bucket\n  - <role>\nPlan: 1 to add\n", "  unchanged\n".repeat(40));
    let files = json!([{"name": "plan", "text": plan}, {"name": "list.md", "text": "- one\n+ two\n"}]);
    let gate = ask(&world, refund(120).with("attachments", files)).await;
    let ben = Browser::of(&world, BEN).await;

    let page = ben.visits(&gate).await;

    assert_eq!(page.all(r#"<details id="gate_\w+-\d"([^>]*)>"#), ["", " open"]);
    assert_eq!(
        page.all(r#"<span class="((?:good|bad)">[^<]*)"#),
        ["good\">  + bucket\n", "bad\">  - <role>\n"]
    );
    let found = ben.visits(format!("{}&find=ROLE", page.link("Search plan"))).await;
    assert_says(found.words(), "Found in 1 line. 42 - <role>");
}

#[tokio::test]
async fn a_window_without_a_card_says_what_it_waits_for() {
    let rule = "[[rules]]\nname = 'soon'\nkinds = ['refund']\nmode = 'delay'\nwindow = '10m'";
    let world = World::with(rule).await;
    let ana = Browser::of(&world, ANA).await;
    world.slack.fail("chat.postMessage", Fault::RateLimited(60));
    let gate = ask(&world, refund(120)).await;
    world.settle().await;

    assert_says(ana.visits(&gate).await.words(), "The countdown has not started. Once its card is posted");
    assert_omits(ana.visits("").await.words(), "goes ahead");

    world.slack.recover();
    world.advance("1m").await;
    assert_says(ana.visits(&gate).await.words(), "Goes ahead in 10m");
}
