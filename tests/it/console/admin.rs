use super::*;

const SMALL_REFUNDS: &str =
    "[[rules]]\nname = 'small'\nkinds = ['refund']\nwhen = 'input.amount <= 20'\nmode = 'release'";

#[tokio::test]
async fn only_an_admin_has_the_page() {
    let world = World::start().await;

    for user in [BEN, DEE] {
        let browser = Browser::of(&world, user).await;
        let queue = browser.visits("").await;
        assert_omits(queue.words(), "Admin");
        browser.visits("admin").await.is(403);
        browser
            .posts("admin", &[("csrf", &queue.field("csrf")), ("kind", "refund"), ("ttl", "1m")])
            .await
            .is(403);
    }
    assert_says(world.slack.command(ANA, "ttl refund").await.text(), "4h");
}

#[tokio::test]
async fn an_admin_changes_and_resets_a_ttl() {
    let world = World::start().await;
    let ana = Browser::of(&world, ANA).await;
    let page = ana.visits("admin").await;
    let minutes_to_live = async || {
        let gate = ask(&world, refund(120)).await;
        gate.time("/expires_at").duration_since(gate.time("/opened_at")).as_mins()
    };

    ana.submits(&page, &[("kind", "refund"), ("ttl", "90 minutes")]).await.is(303);
    assert_eq!(minutes_to_live().await, 90);
    assert_says(ana.visits("admin").await.words(), "refund set by an admin");

    let refused = ana.submits(&page, &[("kind", "refund"), ("ttl", "soon")]).await.is(422);
    assert_says(refused.words(), "not a duration");
    assert_says(&refused.text, r#"value="soon""#);

    ana.submits(&page, &[("kind", "refund"), ("ttl", "1h 30m"), ("reset", "")]).await.is(303);
    assert_eq!(minutes_to_live().await, 240);
}

#[tokio::test]
async fn the_figures_count_peoples_decisions_and_not_rules() {
    let world = World::with(SMALL_REFUNDS).await;
    let ben = world.person("ben");
    ask(&world, refund(5)).await;
    let mut gates = Vec::new();
    for _ in 0..5 {
        gates.push(ask(&world, refund(120)).await);
    }
    world.advance("5s").await;
    ben.approves(&gates[0]).await;
    world.advance("1m 55s").await;
    ben.approves(&gates[1]).await;
    world.advance("1m").await;
    ben.rejects(&gates[2]).await;
    world.agent("support-bot").withdraws(&gates[3]).await;
    world.advance("24h").await;

    let page = Browser::of(&world, ANA).await.visits("admin").await;

    assert_says(page.words(), "refund 6 gates, 1 decided by rules or agents");
    assert_says(page.words(), "Time to decision 2m median");
    assert_says(page.words(), "Approval rate 67% 2 of 3");
    assert_says(page.words(), "Expiry rate 25% 1 of 4");
    assert_eq!(
        page.all(r#"<svg role="img" aria-label="([^"]*)""#),
        ["<10s: 1 decision; <5m: 2 decisions", "1 Mar: 2 of 3", "1 Mar: 1 of 4"]
    );

    world.advance("144h").await;
    let ana = Browser::of(&world, ANA).await;
    assert_says(ana.visits("admin?days=7").await.words(), "No gate was opened in this period");
    assert_says(ana.visits("admin?days=30").await.words(), "6 gates");
}

#[tokio::test]
async fn rubber_stamping_is_pointed_out() {
    let world = World::start().await;
    let ana = Browser::of(&world, ANA).await;

    for approved in 1..=10 {
        world.person("ben").approves(&ask(&world, refund(120)).await).await;

        let is_warned = ana.visits("admin").await.words().contains("People approve nearly all of these");
        assert_eq!(is_warned, approved == 10);
    }
}

#[tokio::test]
async fn a_card_that_cannot_be_posted_is_listed_with_the_fix() {
    let world = World::with(&format!("kinds.refund.channel = '{UNINVITED}'")).await;
    let gate = ask(&world, refund(120)).await;
    world.settle().await;
    let ana = Browser::of(&world, ANA).await;

    let page = ana.visits("admin").await;

    assert_says(page.words(), "/invite");
    assert_eq!(page.all(r#"href="\./(gate_\w+)""#), [gate.id(); 2], "as an alert, and as a failed delivery");
    assert_says(ana.visits(&gate).await.words(), "Its card is not in Slack");
}

#[tokio::test]
async fn a_delivery_that_is_being_tried_again_is_listed_as_such() {
    let world = World::start().await;
    let ana = Browser::of(&world, ANA).await;
    world.slack.fail("chat.postMessage", Fault::Status(503));
    ask(&world, refund(120)).await;
    world.settle().await;
    assert_says(ana.visits("admin").await.words(), "Retrying");

    world.slack.recover();
    world.advance("1m").await;

    assert_omits(ana.visits("admin").await.words(), "Retrying");
}
