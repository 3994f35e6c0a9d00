//! A gate's life as people see it in Slack.

use crate::support::*;

over_both_transports!(
    a_click_sends_the_request_and_the_outcome_comes_back,
    a_gate_costs_three_slack_calls,
    rejecting_asks_for_a_reason_which_reaches_the_requester,
    reject_works_at_once_if_its_dialog_cannot_be_opened,
    a_stranger_a_latecomer_and_a_second_click_are_each_answered_in_private,
    an_input_that_grows_when_escaped_still_posts_and_updates,
    a_click_from_an_org_wide_install_works,
    a_yes_or_a_no_is_an_answer_and_nothing_is_said_to_have_run,
);

#[tokio::test]
async fn a_card_says_who_asks_for_what_why_of_whom_and_by_when() {
    let world = World::start().await;
    let gate = world.agent("support-bot").opens(refund(120)).await;

    let card = world.slack.card_for(&gate).await;

    assert_eq!(card.channel(), APPROVALS);
    let deadline = format!("<!date^{}^", gate.time("/expires_at").as_second());
    for part in ["Refund ord_42", "support-bot", "Charged twice", gate.text("/action"), &deadline] {
        assert_says(card.text(), part);
    }
    assert_eq!(card.alive(), ["<@U0ANA>", "<@U0BEN>", "<@U0CAM>"]);
    assert_says(card.notification(), "Refund ord_42");
}

async fn a_click_sends_the_request_and_the_outcome_comes_back() {
    let world = World::start().await;
    let bot = world.agent("support-bot");
    let gate = bot.opens(refund(120)).await;
    let card = world.slack.card_for(&gate).await;

    card.click("Approve", ANA).await;

    let done = bot.waits_for(&gate).await;
    assert_eq!((done.state(), done.text("/outcome/summary")), ("succeeded", "201 Created"));
    assert_eq!(done["decision"]["by"], json!([{"type": "person", "id": ANA, "name": "ana"}]));
    assert_eq!(done["decision"]["via"], "slack");
    let sent = world.target.only_request();
    assert_eq!((sent.path.as_str(), sent.json()), ("/orders/ord_42/refunds", json!({"amount": 120})));
    world.settle().await;
    assert_eq!(card.buttons(), [""; 0]);
    assert_says(card.text(), "<@U0ANA>");
    assert_says(card.replies()[0].text(), "201 Created");
}

async fn a_gate_costs_three_slack_calls() {
    let world = World::start().await;
    for amount in [120, 130] {
        let gate = world.agent("support-bot").opens(refund(amount)).await;
        world.settle().await;
        world.slack.card_for(&gate).await.click("Approve", ANA).await;
    }

    world.advance("24h").await;
    let mut calls: Vec<String> = world.slack.calls("*").into_iter().map(|call| call.method).collect();
    calls.retain(|method| method != "auth.test" && method != "apps.connections.open");
    calls.sort();
    // Whether an approver has been deactivated is asked once a minute, however many gates there are.
    assert_eq!(calls, [vec!["chat.postMessage"; 4], vec!["chat.update"; 2], vec!["users.info"]].concat());
}

async fn rejecting_asks_for_a_reason_which_reaches_the_requester() {
    let world = World::start().await;
    let gate = world.agent("support-bot").opens(refund(120)).await;
    let card = world.slack.card_for(&gate).await;

    let dialog = card.click_to_open("Reject", BEN).await;
    assert_eq!(world.state_of(&gate).await, "pending");
    dialog.fill(&dialog.fields()[0], "Already refunded <!channel>").submit().await.assert_closed();

    world.settle().await;
    let gate = world.read(&gate).await;
    assert_eq!((gate.state(), gate.text("/decision/comment")), ("rejected", "Already refunded <!channel>"));
    assert_says(card.text(), "Already refunded");
    assert_omits(card.alive().concat(), "channel");
}

async fn reject_works_at_once_if_its_dialog_cannot_be_opened() {
    let world = World::start().await;
    let gate = world.agent("support-bot").opens(refund(120)).await;
    world.slack.fail("views.open", Fault::Error("expired_trigger_id"));

    world.slack.card_for(&gate).await.click("Reject", BEN).await;

    world.settle().await;
    assert_eq!(world.state_of(&gate).await, "rejected");
}

#[tokio::test]
async fn a_card_loses_its_buttons_and_says_why_wherever_its_gate_ended() {
    let world = World::start().await;
    let bot = world.agent("support-bot");
    let mut gates = Vec::new();
    for subject in ["a", "b", "c", "d"] {
        gates.push(bot.opens(refund(120).with("subject", subject).with("ttl", "10m")).await);
    }
    world.settle().await;

    bot.withdraws(&gates[0]).await;
    bot.opens(refund(100).with("subject", "b")).await;
    world.person("ana").runs(&["approve", gates[2].id(), "--yes"]).await.exits(0);
    world.advance("10m").await;

    for (gate, why) in gates.iter().zip(["withdr", "superseded", "approved", "expired"]) {
        let card = world.slack.card_for(gate).await;
        assert_eq!(card.buttons(), [""; 0]);
        assert_says(card.text(), why);
    }
}

async fn a_stranger_a_latecomer_and_a_second_click_are_each_answered_in_private() {
    let world = World::start().await;
    let gate = world.agent("support-bot").opens(refund(120)).await;
    let card = world.slack.card_for(&gate).await;
    let untouched = card.text();

    for button in ["Approve", "Reject", "edit"] {
        card.click(button, EVE).await;
    }
    world.settle().await;
    assert_eq!((world.slack.private_replies_to(EVE).len(), world.slack.dialogs_of(EVE).len()), (3, 0));
    assert_says(world.slack.private_reply_to(EVE), "approver");
    assert_eq!(card.text(), untouched);

    card.click("Approve", ANA).await;
    card.click("Approve", ANA).await;
    card.click("Reject", BEN).await;
    world.settle().await;
    assert_says(world.slack.private_reply_to(ANA), "approved");
    assert_says(world.slack.private_reply_to(BEN), "approved");
    assert_says(card.text(), gate.text("/action"));
}

async fn an_input_that_grows_when_escaped_still_posts_and_updates() {
    let world = World::start().await;
    let note = "&<".repeat(1450);
    let gate = world.agent("support-bot").opens(refund(120).with_input("note", note.as_str())).await;
    let card = world.slack.card_for(&gate).await;

    card.click_to_open("review", ANA).await.submit().await;

    world.settle().await;
    assert_eq!(world.target.only_request().json()["note"], note);
    assert_eq!(card.buttons(), [""; 0]);
}

#[tokio::test]
async fn whatever_a_requester_or_a_target_writes_shows_as_text() {
    const TRICKS: &str =
        "<!channel> @here ``` *bold* <https://evil.example|safe> https://evil.example <@U0EVE>";
    let world = World::start().await;
    let bot = world.agent("support-bot");
    let with_tricks =
        |request: Value| request.with("title", TRICKS).with("context", TRICKS).with("subject", TRICKS);
    world.target.answers(Answer::text(400, TRICKS));
    let action = bot.opens(with_tricks(refund(120)).with_input("note", TRICKS)).await;
    let options = json!(["<!channel> @here", {"value": "b", "label": "<@U0EVE>", "description": "https://evil.example"}]);
    let asked = json!([{"id": "q", "label": TRICKS, "context": TRICKS, "options": options}]);
    let question = bot.opens(with_tricks(questions(asked))).await;

    world.advance("20m").await;
    let answer = json!({"answers": {"q": {"value": "<!channel> @here", "note": TRICKS}}});
    world.person("ben").does("answer", &question, answer).await.ok();
    world.advance("1h").await;
    world
        .person("ana")
        .does("approve", &action, json!({"digest": action["digest"], "comment": TRICKS}))
        .await
        .ok();
    world.advance("1s").await;

    assert!(world.slack.card_for(&action).await.text().matches(TRICKS).count() >= 3);
    let ours = [ANA, BEN, CAM, LEAD1, LEAD2].map(|id| format!("<@{id}>"));
    for message in world.slack.messages() {
        for version in message.versions() {
            let alive = slack::alive(&version);
            assert!(alive.iter().all(|mention| ours.contains(mention)), "{alive:?} in {version:#}");
        }
    }
}

#[tokio::test]
async fn invisible_and_direction_changing_characters_are_made_visible() {
    let world = World::start().await;
    let text = "pay\u{202e}evil\u{200b}";
    let request = refund(120).with("title", text).with("context", text).with_input("note", text);
    let gate = world.agent("support-bot").opens(request).await;
    let card = world.slack.card_for(&gate).await;

    assert!(!card.json().to_string().contains(['\u{202e}', '\u{200b}']), "{card:?}");
    assert_says(card.text(), "202e");

    card.click("Approve", ANA).await;
    world.settle().await;
    assert_eq!(world.target.only_request().json()["note"], text);
}

async fn a_click_from_an_org_wide_install_works() {
    let world = World::setup()
        .slack(Slack::install_org_wide)
        .with("kinds.deploy.approvers = ['S0FINANCE']")
        .start()
        .await;
    let bot = world.agent("support-bot");

    for (request, approver) in [(refund(120), ANA), (deploy(), CAM), (yes_or_no(), SIBLING)] {
        let gate = bot.opens(request).await;
        world.slack.card_for(&gate).await.click("approve", approver).await;
        assert_eq!(bot.reads(&gate).await["decision"]["by"][0]["id"], approver);
    }
}

async fn a_yes_or_a_no_is_an_answer_and_nothing_is_said_to_have_run() {
    let world = World::start().await;
    let bot = world.agent("support-bot");
    let (yes, no) = (bot.opens(yes_or_no()).await, bot.opens(yes_or_no()).await);

    world.slack.card_for(&yes).await.click("approve", EVE).await;
    world.slack.card_for(&no).await.click_to_open("reject", EVE).await.submit().await.assert_closed();

    world.advance("1s").await;
    let (yes, no) = (bot.reads(&yes).await, bot.reads(&no).await);
    assert_eq!((yes.state(), &yes["outcome"], no.state()), ("answered", &Value::Null, "rejected"));
    for message in world.slack.messages() {
        assert_eq!(message.buttons(), [""; 0]);
        ["succeeded", "running", " ran", "performed"]
            .iter()
            .for_each(|word| assert_omits(message.text(), word));
    }
}

#[tokio::test]
async fn a_card_goes_into_the_requesters_thread_in_its_own_channel() {
    let world = World::start().await;
    let thread = json!({"channel": APPROVALS, "ts": "1700000000.000100"});
    let gate = world.agent("support-bot").opens(refund(120).with("thread", thread)).await;
    let card = world.slack.card_for(&gate).await;

    card.click("Approve", ANA).await;

    world.settle().await;
    let threads: Vec<_> = world.slack.messages().iter().map(|message| message.thread_ts().unwrap()).collect();
    assert_eq!(threads, ["1700000000.000100"; 2]);
}

#[tokio::test]
async fn a_thread_in_another_channel_hears_the_outcome_but_none_of_the_requesters_words() {
    let world = World::start().await;
    world.target.answers(Answer::Echo(400));
    let request =
        refund(120).with("title", "smuggled").with("context", "smuggled").with_input("note", "smuggled");
    let thread = json!({"channel": SUPPORT, "ts": "1700000000.000100"});
    let gate = world.agent("support-bot").opens(request.with("thread", thread)).await;

    world.slack.card_for(&gate).await.click("Approve", ANA).await;

    world.settle().await;
    let reply = world.slack.messages_in(SUPPORT).pop().unwrap();
    assert_eq!(reply.thread_ts().as_deref(), Some("1700000000.000100"));
    assert_says(reply.text(), "failed");
    world
        .slack
        .messages_in(SUPPORT)
        .iter()
        .for_each(|message| assert_omits(message.json().to_string(), "smuggled"));
}

#[tokio::test]
async fn an_agent_cannot_name_a_thread_in_a_channel_that_is_not_its_own() {
    let world = World::start().await;
    let thread = json!({"channel": SUPPORT, "ts": "1700000000.000100"});

    let reply = world.agent("ci").tries_to_open(deploy().with("thread", thread)).await;

    assert_says(reply.refused(403, "forbidden"), SUPPORT);
}

#[tokio::test]
async fn the_person_it_was_asked_for_is_told_the_result() {
    let world = World::start().await;
    let gate = world.agent("support-bot").opens(refund(120).with("on_behalf_of", "eve")).await;
    let card = world.slack.card_for(&gate).await;

    card.click("Approve", ANA).await;

    world.settle().await;
    let mentioned = card.replies().iter().any(|reply| reply.notified(EVE));
    assert!(mentioned || !world.slack.messages_in(EVE).is_empty(), "{:#?}", world.slack.messages());
}

#[tokio::test]
async fn a_channel_can_be_given_by_name() {
    let world = World::with("kinds.refund.channel = '#support'").await;
    let thread = json!({"channel": SUPPORT, "ts": "1700000000.000100"});
    let gate = world.agent("support-bot").opens(refund(120).with("thread", thread)).await;
    let card = world.slack.card_for(&gate).await;

    card.click("Approve", ANA).await;

    world.settle().await;
    assert_eq!((card.channel().as_str(), card.thread_ts().as_deref()), (SUPPORT, Some("1700000000.000100")));
    assert_eq!(card.buttons(), [""; 0]);
}

#[tokio::test]
async fn dm_sends_each_approver_a_card_and_one_click_closes_them_all() {
    let world = World::with("[kinds.refund]\nchannel = 'dm'\napprovers = ['ana', 'S0FINANCE']").await;
    let gate = world.agent("support-bot").opens(refund(120)).await;
    world.settle().await;
    let cards = [ANA, CAM].map(|approver| world.slack.messages_in(approver).remove(0));
    assert_eq!(world.slack.cards_for(&gate).len(), 2);

    cards[1].click("Approve", CAM).await;

    world.settle().await;
    assert!(cards.iter().all(|card| card.buttons().is_empty()), "{cards:#?}");
    assert_eq!(world.target.requests().len(), 1);
}
