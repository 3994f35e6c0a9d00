//! A post that is in doubt is looked for before it is made again.

use super::*;

fn lose_the_next_answer(world: &World) {
    world.slack.fail_once("chat.postMessage", Fault::HangUp.after_acting());
}

#[tokio::test]
async fn a_card_a_reminder_and_a_reply_are_each_posted_once() {
    type Prepare = fn(&Slack);
    let places: [(&str, Prepare); 4] = [
        ("", |_| {}),
        ("", Slack::drop_metadata),
        ("defaults.channel = '#approvals'", |slack| {
            slack.set_channel(APPROVALS, json!({"is_private": true}))
        }),
        ("kinds.refund = { channel = 'dm', approvers = ['ana'] }", |_| {}),
    ];
    for (config, prepare) in places {
        let world = World::setup().with(config).slack(prepare).start().await;
        lose_the_next_answer(&world);
        let gate = asked(&world, refund(120)).await;
        world.advance("1m").await;
        assert_delivered(&world, &gate).await;

        lose_the_next_answer(&world);
        world.advance("30m").await;
        world.advance("1m").await;
        lose_the_next_answer(&world);
        world.person("ana").approves(&gate).await;
        world.advance("1m").await;

        // The watch may look between the jump of the clock and the second attempt.
        let mut messages = world.slack.messages();
        messages.retain(|message| !message.text().contains("Card not delivered"));
        let [card, reminder, reply] = messages.try_into().unwrap();
        assert_says(card.text(), "Succeeded");
        assert_says(reminder.text(), "Still waiting");
        assert_says(reply.text(), "Succeeded");
    }
}

#[tokio::test]
async fn a_card_that_is_found_late_is_brought_up_to_date() {
    let world = World::start().await;
    lose_the_next_answer(&world);
    let gate = asked(&world, refund(120)).await;
    world.person("ana").rejects(&gate).await;
    (0..1500).for_each(|_| world.slack.another_app_posts(APPROVALS, json!({"text": "Chatter"})));
    world.advance("1m").await;

    let card = only_card(&world, &gate);
    assert!(card.buttons().is_empty());
    assert_says(card.replies()[0].text(), "Rejected");
}

#[tokio::test]
async fn a_post_that_never_arrived_is_made_although_another_app_has_copied_its_mark() {
    let world = World::start().await;
    world.slack.fail_once("chat.postMessage", Fault::Status(500));
    let gate = asked(&world, refund(120)).await;
    world.slack.another_app_posts(APPROVALS, world.slack.calls("chat.postMessage").remove(0).args);
    world.advance("1m").await;
    assert_says(only_card(&world, &gate).text(), "Refund ord_42");
}

#[tokio::test]
async fn an_earlier_reminder_does_not_pass_for_a_later_one() {
    let world = World::with("kinds.refund.escalate = [{ after = '1m' }, { after = '2m' }]").await;
    let gate = asked(&world, refund(120)).await;
    world.advance("1m").await;
    world.slack.fail_once("chat.postMessage", Fault::Status(500));
    world.advance("1m").await;
    world.advance("1m").await;
    assert_eq!(only_card(&world, &gate).replies().len(), 2);
}

#[tokio::test]
async fn a_search_that_is_rate_limited_waits_and_holds_up_no_other_card() {
    let world = World::start().await;
    lose_the_next_answer(&world);
    world.slack.fail_once("conversations.history", Fault::RateLimited(60));
    let doubted = asked(&world, refund(1)).await;
    world.advance("10s").await;
    assert_delivered(&world, &asked(&world, refund(2)).await).await;

    world.advance("1m").await;
    assert_delivered(&world, &doubted).await;
    only_card(&world, &doubted);
}

#[tokio::test]
async fn an_app_without_the_history_scopes_posts_again() {
    let world = World::setup().slack(|slack| slack.revoke_scope("channels:history")).start().await;
    lose_the_next_answer(&world);
    let gate = asked(&world, refund(120)).await;
    world.advance("1s").await;
    assert_eq!(world.slack.cards_for(&gate).len(), 2);
}

#[tokio::test]
async fn a_card_is_posted_without_metadata_if_slack_refuses_that() {
    let world = World::start().await;
    world.slack.fail_once("chat.postMessage", Fault::Error("invalid_metadata_schema"));
    let card = only_card(&world, &asked(&world, refund(120)).await);
    assert_eq!((card.buttons().remove(0), &card.json()["metadata"]), ("Approve".to_owned(), &Value::Null));
}

#[tokio::test]
async fn a_card_that_was_posted_as_the_server_was_killed_is_found_by_the_next() {
    let world = World::setup().real_binary().start().await;
    world.slack.fail_once("chat.postMessage", Fault::Hang.after_acting());
    let gate = world.agent("support-bot").opens(refund(120)).await;
    world.slack.card_for(&gate).await;
    world.kill_server().await;

    world.start_server_on_the_test_clock().await;
    world.advance("1m").await;
    assert_delivered(&world, &gate).await;
    only_card(&world, &gate);
}
