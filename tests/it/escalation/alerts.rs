//! What needs an operator is said once, a burst as one message, and is closed when it ends.

use super::*;

async fn left_unknown(world: &World, amount: u32) -> Gate {
    world.target.answers(Answer::HangUp);
    let gate = world.person("ben").approves(&world.agent("support-bot").opens(refund(amount)).await).await;
    world.settle().await;
    gate
}

async fn settles(world: &World, gate: &Gate) {
    world.person("ana").does("resolve", gate, json!({"state": "not_run", "comment": "Not there"})).await.ok();
    world.settle().await;
}

#[tokio::test]
async fn a_burst_of_unknown_outcomes_is_one_message_and_one_page_which_close_with_the_last() {
    let night = Night::with("alerts = { channel = '#support', notify = ['pager'] }").await;
    let (first, second) = (left_unknown(&night, 1).await, left_unknown(&night, 2).await);

    night.advance("5s").await;
    night.restart().await;
    night.advance("1h").await;
    let [told] = &texts_in(&night, SUPPORT)[..] else { panic!() };
    ["Unknown outcome: 2 gates", first.id(), second.id()].iter().for_each(|words| assert_says(told, words));
    let key = night.pager.only_request().json()["key"].as_str().unwrap().to_owned();
    assert_says(night.person("ana").runs(&["alerts"]).await.output(), first.id());
    assert_says(night.anonymous().get("/metrics").await.text, "signoff_alerts{cause=\"unknown_outcome\"} 2");

    settles(&night, &first).await;
    assert_eq!(texts_in(&night, SUPPORT).len(), 1);
    settles(&night, &second).await;
    assert_says(&texts_in(&night, SUPPORT)[1], "no longer needs anyone");
    assert_eq!((night.pages(key).as_str(), texts_in(&night, ANA).len()), ("trigger resolve", 0));
}

#[tokio::test]
async fn without_the_table_admins_are_told_directly_and_an_old_alert_hides_no_new_one() {
    let world = World::start().await;
    left_unknown(&world, 1).await;
    world.advance("5s").await;

    let later = left_unknown(&world, 2).await;
    world.advance("59s").await;
    assert_eq!(texts_in(&world, ANA).len(), 1);
    world.advance("1s").await;

    assert_says(&texts_in(&world, ANA)[1], later.id());
    world.person("ben").get("/v1/alerts").await.refused(403, "forbidden");
}

#[tokio::test]
async fn a_card_that_cannot_be_delivered_is_reported_unless_that_soon_passes() {
    let world = World::with("kinds.deploy.channel = 'C0UNINVITED'").await;
    world.slack.fail_once("chat.postMessage", Fault::Error("channel_not_found"));
    world.agent("support-bot").opens(refund(1)).await;
    world.settle().await;
    let gate = world.agent("ci").opens(deploy()).await;

    world.advance("30s").await;
    world.advance("30s").await;
    let [told] = &texts_in(&world, ANA)[..] else { panic!() };
    ["Card not delivered: 1 gate", gate.id(), "C0UNINVITED"]
        .iter()
        .for_each(|words| assert_says(told, words));

    world.slack.set_channel(UNINVITED, json!({"is_member": true}));
    world.advance("1m").await;
    assert_says(&texts_in(&world, ANA)[1], "no longer needs anyone");
}
