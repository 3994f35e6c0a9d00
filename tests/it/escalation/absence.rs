//! People who are away, and days on which nobody works.

use super::*;

#[tokio::test]
async fn someone_who_is_away_is_not_mentioned_and_can_still_decide() {
    let world = World::start().await;
    assert_says(world.slack.command(BEN, "away until 2027-07-05").await.text(), "4 Jul 2027 at 23:00 UTC");

    let gate = world.agent("support-bot").opens(refund(1)).await;
    world.advance("30m").await;

    let card = world.slack.card_for(&gate).await;
    assert_says(card.text(), "ben (away)");
    assert!(
        [&card, &card.replies()[0]].iter().all(|message| message.notified(ANA) && !message.notified(BEN))
    );
    assert_ne!(world.person("ben").approves(&gate).await.state(), "pending");

    world.slack.command(BEN, "back").await;
    assert!(world.slack.card_for(world.agent("support-bot").opens(refund(2)).await).await.notified(BEN));
}

#[tokio::test]
async fn when_the_last_who_could_decide_goes_away_the_gate_escalates_at_once() {
    let world = World::with("kinds.refund.quorum = 2").await;
    let gate = world.agent("support-bot").opens(refund(1)).await;
    world.person("ana").approves(&gate).await;

    for name in ["ana", "ben"] {
        world.person(name).runs(&["away", "for", "2", "hours"]).await.exits(0);
    }
    world.settle().await;
    assert_eq!(texts_in(&world, LEADS).len(), 0, "Ana has voted, and Cam is there");

    world.person("cam").put("/v1/me/away", json!({"until": "tomorrow"})).await.ok();
    world.settle().await;
    assert!(world.slack.messages_in(LEADS)[0].notified(LEAD1));

    world.advance("2h").await;
    assert_eq!(world.person("ben").get("/v1/me/away").await["until"], Value::Null);
    assert_eq!(notes(&world, &gate, "escalated").await.len(), 1);
}

#[tokio::test]
async fn people_whom_slack_has_deactivated_count_as_away() {
    let world = World::start().await;
    [ANA, BEN, CAM].iter().for_each(|id| world.slack.set_user(id, json!({"deleted": true})));

    world.agent("support-bot").opens(refund(1)).await;
    world.settle().await;

    assert!(world.slack.messages_in(LEADS)[0].notified(LEAD1));
}

#[tokio::test]
async fn absence_gives_nobody_a_say_that_no_step_would() {
    let world = World::start().await;
    for name in ["ana", "ben", "cam"] {
        world.person(name).put("/v1/me/away", json!({"until": "3d"})).await.ok();
    }

    let short = world.agent("support-bot").opens(refund(1).with("ttl", "45m")).await;
    world.settle().await;

    world.person("lead1").tries_to_approve(&short).await.refused(403, "not_an_approver");
    assert_eq!(notes(&world, &short, "reminded").await.len(), 0);
}

#[tokio::test]
async fn home_and_the_api_say_what_is_wrong_with_a_date() {
    let world = World::start().await;
    let home = world.slack.open_home(BEN).await;
    let dialog = home.click_to_open("away", BEN).await;

    assert_says(dialog.fill("until", "yesterday").submit().await.error_at("until"), "such as 2027-03-08");
    dialog.fill("until", "Friday").submit().await.assert_closed();
    world.settle().await;
    assert_says(home.text(), "You are away until");
    home.click("back", BEN).await;
    world.settle().await;
    assert_omits(home.text(), "You are away");

    let until = json!({"until": "2020-01-01"});
    assert_says(world.person("ben").put("/v1/me/away", until).await.refused(422, "invalid_input"), "future");
    world.agent("ci").put("/v1/me/away", json!({"until": "1d"})).await.refused(403, "forbidden");
}

#[tokio::test]
async fn a_closed_day_does_not_count() {
    let world = World::with(
        r#"
        hours.office = { zone = "UTC", from = "09:00", to = "12:00", closed = [2027-03-02, "2027-03-03"] }
        kinds.refund.hours = "office"
        "#,
    )
    .await;

    let gate = world.agent("support-bot").opens(refund(1)).await;

    assert_eq!(gate["expires_at"], "2027-03-04T11:00:00Z");
}

#[tokio::test]
async fn whoever_comes_back_gets_the_direct_cards_that_they_missed() {
    let world = World::with("kinds.refund.channel = 'dm'").await;
    world.slack.command(BEN, "away for 10m").await;
    world.agent("support-bot").opens(refund(1)).await;
    world.settle().await;
    assert_eq!((texts_in(&world, ANA).len(), texts_in(&world, BEN).len()), (1, 0));

    world.advance("10m").await;

    assert_eq!((texts_in(&world, ANA).len(), texts_in(&world, BEN).len()), (1, 1));
}
