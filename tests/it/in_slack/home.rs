use super::ask;
use crate::support::*;

over_both_transports!(what_waits_on_me_can_be_decided_from_home, an_admin_changes_and_resets_a_ttl_from_home);

fn home_of(world: &World, user: &str) -> String {
    world.slack.home_of(user).unwrap().text()
}

async fn what_waits_on_me_can_be_decided_from_home() {
    let world = World::start().await;
    let (gate, card) = ask(&world, refund(120)).await;
    ask(&world, deploy()).await;

    let home = world.slack.open_home(BEN).await;
    assert_says(home.text(), gate.text("/action"));
    assert_omits(home.text(), "Deploy");
    home.click("Approve", BEN).await;
    world.settle().await;

    assert_eq!(world.state_of(&gate).await, "succeeded");
    assert_says(home.text(), "Nothing is waiting on you");
    assert!(card.buttons().is_empty());
    assert_says(world.slack.open_home(BEN).await.text(), "Succeeded");
}

#[tokio::test]
async fn home_is_drawn_again_after_one_of_its_dialogs() {
    let world = World::start().await;
    ask(&world, refund(120)).await;

    let home = world.slack.open_home(BEN).await;
    home.click_to_open("Reject", BEN).await.submit().await.assert_closed();
    world.settle().await;

    assert_eq!(home.buttons(), ["I'll be away"]);
    assert_says(home.text(), "Rejected");
}

#[tokio::test]
async fn a_late_click_on_home_is_explained_there() {
    let world = World::start().await;
    let (_, card) = ask(&world, refund(120)).await;
    let home = world.slack.open_home(BEN).await;
    card.click("Approve", ANA).await;

    home.click("Approve", BEN).await;
    world.settle().await;

    assert_says(home_of(&world, BEN), "<@U0ANA> approved this first");
}

#[tokio::test]
async fn home_shows_what_was_asked_for_me_and_nothing_of_others() {
    let world = World::start().await;
    ask(&world, refund(120).with("on_behalf_of", "eve").with("title", "Refund for Eve")).await;
    ask(&world, refund(120).with("title", "Refund for nobody")).await;

    let home = world.slack.open_home(EVE).await;

    assert_says(home.text(), "Asked by you, or for you\nRefund for Eve");
    assert_omits(home.text(), "Refund for nobody");
    assert_eq!(home.buttons(), ["I'll be away"]);
}

async fn an_admin_changes_and_resets_a_ttl_from_home() {
    let world = World::setup().config(ONE_KIND).start().await;
    let home = world.slack.open_home(ANA).await;
    assert_says(home.text(), "4h, from the kind");

    let dialog = home.click_to_open("Change", ANA).await;
    assert_says(dialog.fill("ttl", "soon").submit().await.error_at("ttl"), "not a duration");
    dialog.fill("ttl", "90 minutes").submit().await.assert_closed();
    world.settle().await;
    assert_says(home.text(), "1h 30m, set by");
    let gate = world.agent("bot").opens(yes_or_no()).await;
    assert_eq!(gate.time("/expires_at").duration_since(world.now()).as_mins(), 90);

    home.click_to_open("Change", ANA).await.fill("ttl", "").submit().await.assert_closed();
    world.settle().await;
    assert_says(home.text(), "4h, from the kind");
}

#[tokio::test]
async fn someone_who_is_no_longer_an_admin_cannot_save_a_ttl() {
    let world = World::start().await;
    let dialog = world.slack.open_home(ANA).await.click_to_open("Change", ANA).await;
    world.reload_with("[people]\nana = { admin = false }").await.unwrap();

    let answer = dialog.fill("ttl", "1m").submit().await.replacement();

    assert_says(answer.text(), "admin");
    assert_eq!(world.slack.open_home(ANA).await.buttons(), ["I'll be away"]);
}

#[tokio::test]
async fn a_long_queue_says_that_there_is_more() {
    let world = World::start().await;
    for _ in 0..15 {
        world.agent("support-bot").opens(refund(120)).await;
    }

    assert_says(world.slack.open_home(ANA).await.text(), "of 15, soonest deadline first");
}

const ONE_KIND: &str = r#"
people.ana = { slack = "U0ANA", admin = true }
agents.bot.kinds = ["question"]
kinds.question = { approvers = ["U0BEN"], channel = "C0APPROVALS", ttl = "4h" }
"#;
