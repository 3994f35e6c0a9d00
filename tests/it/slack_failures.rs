//! Each class of error that Slack can give, and what signoff does about it.

use std::time::Duration;

use futures_util::future::join_all;

use crate::support::*;

over_both_transports!(
    a_click_is_answered_while_the_directory_hangs,
    a_named_approver_does_not_wait_for_the_directory,
    a_click_is_answered_while_the_outbox_is_rate_limited,
);

#[tokio::test]
async fn a_429_is_waited_out_exactly() {
    let world = World::start().await;
    world.slack.fail_once("chat.postMessage", Fault::RateLimited(30));
    world.agent("support-bot").opens(refund(120)).await;

    world.advance("29s").await;
    assert_eq!(world.slack.calls("chat.postMessage").len(), 1);
    world.advance("1s").await;
    assert_eq!(world.slack.messages().len(), 1);
}

#[tokio::test]
async fn a_429_on_a_post_pauses_that_channel_and_nothing_else() {
    let world = World::with("kinds.deploy.channel = 'C0LEADS'").await;
    let bot = world.agent("support-bot");
    let earlier = bot.opens(refund(1)).await;
    world.settle().await;
    world.slack.fail_once("chat.postMessage", Fault::RateLimited(30));
    let limited = bot.opens(refund(2)).await;
    world.settle().await;

    let (behind_it, elsewhere) = (bot.opens(refund(3)).await, bot.opens(deploy()).await);
    bot.withdraws(&earlier).await;

    world.settle().await;
    assert_eq!([&limited, &behind_it, &elsewhere].map(|gate| world.slack.cards_for(gate).len()), [0, 0, 1]);
    assert_eq!(world.slack.card_for(&earlier).await.buttons(), [""; 0]);
}

#[tokio::test]
async fn after_a_pause_a_new_card_goes_before_an_older_reply() {
    let world = World::start().await;
    let bot = world.agent("support-bot");
    let done = bot.opens(refund(1)).await;
    world.settle().await;
    world.slack.fail_once("chat.postMessage", Fault::RateLimited(30));
    world.person("ana").approves(&done).await;
    world.advance("1s").await;
    let new = bot.opens(refund(2)).await;
    world.slack.enforce_rate_limits();

    world.advance("29s").await;

    assert_eq!(world.slack.cards_for(&new).len(), 1);
}

#[tokio::test]
async fn a_burst_under_slacks_real_rate_limits_all_arrives() {
    let world = World::start().await;
    world.slack.enforce_rate_limits();
    let bot = world.agent("support-bot");
    let gates = join_all((1..=10).map(|amount| bot.opens(refund(amount)))).await;

    for _ in &gates {
        world.advance("1s").await;
    }

    assert!(gates.iter().all(|gate| world.slack.cards_for(gate).len() == 1), "{:#?}", world.slack.messages());
}

#[tokio::test]
async fn a_passing_or_doubtful_failure_is_tried_again_after_a_wait() {
    let world = World::start().await;
    let bot = world.agent("support-bot");
    let codes = [
        "ratelimited",
        "rate_limited",
        "service_unavailable",
        "request_timeout",
        "internal_error",
        "fatal_error",
    ];
    let others = [
        Fault::Status(502),
        Fault::HangUp,
        Fault::Body("<html>Sign in</html>"),
        Fault::Body(r#"{"ok":false}"#),
    ];

    for fault in codes.map(Fault::Error).into_iter().chain(others) {
        world.slack.fail_once("chat.postMessage", fault.clone());
        world.slack.fail_once("chat.update", fault.clone());
        let gate = bot.opens(yes_or_no()).await;
        world.settle().await;
        assert_eq!(world.slack.cards_for(&gate).len(), 0, "{fault:?} was retried with no wait");

        world.advance("2m").await;
        bot.withdraws(&gate).await;
        world.advance("2m").await;

        let cards = world.slack.cards_for(&gate);
        assert!(cards.len() == 1 && cards[0].buttons().is_empty(), "after {fault:?}: {cards:#?}");
    }
}

#[tokio::test]
async fn content_that_slack_refuses_is_sent_in_a_simpler_form() {
    let world = World::start().await;
    let bot = world.agent("support-bot");

    for code in ["invalid_blocks", "msg_blocks_too_long"] {
        world.slack.fail_once("chat.postMessage", Fault::Error(code));
        world.slack.fail_once("chat.update", Fault::Error(code));
        let before = world.slack.calls("chat.postMessage").len();
        let gate = bot.opens(refund(120)).await;
        world.settle().await;
        let card = world.slack.card_for(&gate).await;

        let posts = &world.slack.calls("chat.postMessage")[before..];
        assert!(posts[1].args.to_string().len() < posts[0].args.to_string().len());
        let approvable = card.buttons().contains(&"Approve".to_owned());
        assert!(!approvable || card.text().contains(gate.text("/action")), "{card:?}");
        bot.withdraws(&gate).await;
        world.settle().await;
        assert_eq!(card.buttons(), [""; 0]);
    }
}

#[tokio::test]
async fn a_card_that_cannot_be_posted_tells_the_requester_the_cause_and_the_fix() {
    let world = World::with("kinds.refund.channel = 'C0UNINVITED'").await;
    let bot = world.agent("support-bot");
    let gate = bot.opens(refund(120)).await;
    world.advance("10m").await;

    let gate = bot.reads(&gate).await;
    for part in [UNINVITED, "/invite"] {
        assert_says(gate.text("/delivery/error"), part);
    }
    assert_eq!(
        world.slack.calls("chat.postMessage").len(),
        3,
        "once at first, once when the clock moved, and the alert"
    );
    assert_eq!(world.anonymous().get("/readyz").await.status, 200);

    world.person("ana").approves(&gate).await;
    assert_eq!(bot.waits_for(&gate).await.state(), "succeeded");
}

#[tokio::test]
async fn every_bad_channel_is_surfaced_on_its_own_gate() {
    let world = World::start().await;
    let bot = world.agent("support-bot");

    for code in [
        "channel_not_found",
        "is_archived",
        "restricted_action",
        "ekm_access_denied",
        "messages_tab_disabled",
    ] {
        world.slack.fail_once("chat.postMessage", Fault::Error(code));
        let gate = bot.opens(refund(120)).await;
        world.settle().await;

        let delivery = &bot.reads(&gate).await["delivery"];
        assert!(delivery["error"].is_string() && delivery["state"] != "posted", "{code}: {delivery}");
    }
    world.slack.card_for(bot.opens(refund(120)).await).await;
}

#[tokio::test]
async fn a_deleted_card_is_given_up_on() {
    let world = World::start().await;
    let gate = world.agent("support-bot").opens(refund(120)).await;
    world.settle().await;
    world.slack.card_for(&gate).await.delete();

    world.person("ana").approves(&gate).await;

    world.advance("1h").await;
    world.advance("1h").await;
    assert_eq!(world.state_of(&gate).await, "succeeded");
    assert_eq!(world.slack.calls("chat.update").len(), 1);
}

#[tokio::test]
async fn a_dead_token_keeps_the_queue_and_fails_readiness() {
    let world = World::start().await;
    let status_of = async |path| world.anonymous().get(path).await.status;

    for code in ["invalid_auth", "token_revoked", "account_inactive", "missing_scope"] {
        world.slack.fail("*", Fault::Error(code));
        let gate = world.agent("support-bot").opens(refund(120)).await;
        world.advance("5m").await;
        // A token that lacks one scope still does other work.
        let readiness = if code == "missing_scope" { 200 } else { 503 };
        assert_eq!((status_of("/healthz").await, status_of("/readyz").await), (200, readiness), "{code}");
        assert!(world.read(&gate).await["delivery"]["error"].is_string(), "{code}");

        world.slack.recover();
        world.advance("15m").await;
        assert_eq!((world.slack.cards_for(&gate).len(), status_of("/readyz").await), (1, 200), "{code}");
    }
}

#[tokio::test]
async fn the_server_starts_and_takes_decisions_while_slack_is_down() {
    let world = World::setup().slack(Slack::go_down).start().await;
    let gate = world.agent("support-bot").opens(refund(120)).await;

    world.person("ana").approves(&gate).await;

    world.settle().await;
    assert_eq!(world.state_of(&gate).await, "succeeded");
}

#[tokio::test]
async fn an_effect_does_not_wait_for_slack() {
    let world = World::start().await;
    let bot = world.agent("support-bot");
    let gate = bot.opens(refund(120)).await;
    let card = world.slack.card_for(&gate).await;
    world.slack.fail("*", Fault::Hang);

    card.click("Approve", ANA).await;

    assert_eq!(bot.waits_for(&gate).await.state(), "succeeded");
}

async fn a_click_is_answered_while_the_directory_hangs() {
    let world = World::with("kinds.refund.approvers = ['S0FINANCE', 'anyone']").await;
    let gate = world.agent("support-bot").opens(refund(120)).await;
    let card = world.slack.card_for(&gate).await;
    world.advance("2m").await;
    world.slack.stall_directory();

    let ack = card.click("Approve", CAM).await;

    // Not a measure of speed: signoff must give up on the directory before Slack gives up on signoff.
    assert!(ack.took < Duration::from_secs(3), "{ack:?}");
    world.slack.recover();
    world.settle().await;
    assert_eq!(world.state_of(&gate).await, "pending");
    assert_says(world.slack.private_reply_to(CAM), "again");

    card.click("Approve", CAM).await;
    world.reaches(&gate, "succeeded").await;
}

async fn a_named_approver_does_not_wait_for_the_directory() {
    let world = World::with("kinds.refund.approvers = ['S0FINANCE', 'ana']").await;
    let gate = world.agent("support-bot").opens(refund(120)).await;
    let card = world.slack.card_for(&gate).await;
    world.advance("2m").await;
    world.slack.stall_directory();

    card.click("Approve", ANA).await;

    world.reaches(&gate, "succeeded").await;
}

async fn a_click_is_answered_while_the_outbox_is_rate_limited() {
    let world = World::start().await;
    let bot = world.agent("support-bot");
    let gate = bot.opens(refund(120)).await;
    let card = world.slack.card_for(&gate).await;
    world.slack.fail("chat.*", Fault::RateLimited(600));
    bot.opens(refund(1)).await;
    world.settle().await;

    card.click("Approve", EVE).await;
    card.click_to_open("Reject", BEN).await.submit().await.assert_closed();

    world.settle().await;
    assert_eq!(world.slack.private_replies_to(EVE).len(), 1);
    assert_eq!(world.state_of(&gate).await, "rejected");
}
