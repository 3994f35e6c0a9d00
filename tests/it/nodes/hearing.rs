//! Slack gives each click to one node, and does not say which.

use std::time::Duration;

use rustix::process::Signal;

use super::Cluster;
use crate::support::*;

const WARNING: &str = "another process may be taking our clicks";

/// Waits until this many `hello`s have been read, by which time any warning about them is in the log.
async fn greeted(world: &World, count: usize) {
    let enough =
        async || (world.log().matches("connected to Slack in Socket Mode").count() >= count).then_some(());
    eventually("the nodes to connect", enough).await;
}

#[tokio::test]
#[ignore = "needs PostgreSQL"]
async fn each_node_takes_clicks_on_its_own_socket_and_none_mistakes_another_for_a_rival() {
    let cluster = Cluster::start(World::setup().socket_mode().real_binary()).await;
    let world = &cluster.world;
    greeted(world, 3).await;
    assert_eq!(world.slack.sockets_open(), 3);

    for _ in 0..3 {
        let gate = world.agent("support-bot").opens(refund(120)).await;
        world.slack.switch_socket();
        world.slack.card_for(&gate).await.click("Approve", ANA).await;
        world.reaches(&gate, "succeeded").await;
    }
    // For a while each node now holds two.
    world.slack.ask_to_disconnect("refresh_requested");
    greeted(world, 6).await;

    assert_omits(world.log(), WARNING);
}

#[tokio::test]
#[ignore = "needs PostgreSQL"]
async fn a_real_rival_is_still_noticed() {
    let cluster = Cluster::start(World::setup().socket_mode().real_binary()).await;
    let world = &cluster.world;
    greeted(world, 3).await;

    world.slack.set_rival_sockets(1);
    let _fourth = world.another_node().await;

    world.logs(WARNING).await;
}

const WINDOW: &str = r#"
rules = [{ name = "small", kinds = ["refund"], mode = "delay", window = "15s", when = "input.amount < 9" }]
"#;

#[tokio::test]
#[ignore = "needs PostgreSQL"]
async fn a_veto_window_does_not_end_while_a_frozen_node_may_be_holding_a_veto() {
    let cluster = Cluster::start(World::setup().with(WINDOW).socket_mode().real_binary()).await;
    let (world, frozen) = (&cluster.world, &cluster.others[0]);
    greeted(world, 3).await;

    frozen.signal(Signal::STOP);
    let gate = world.agent("support-bot").opens(refund(1)).await;
    let restarted = async || {
        tokio::time::sleep(Duration::from_millis(200)).await;
        assert_eq!(world.state_of(&gate).await, "pending");
        let timeline = world.timeline(&gate).await;
        (timeline.iter().filter(|event| event["type"] == "window_started").count() > 1).then_some(())
    };
    eventually("the window to start again", restarted).await;
    let thawed_at = world.now();
    frozen.signal(Signal::CONT);

    let gate = world.agent("support-bot").waits_for(&gate).await;
    assert_eq!(gate.state(), "succeeded");
    assert!(gate.time("/decision/at").duration_since(thawed_at).as_secs() >= 15, "{gate:?}");
}

#[tokio::test]
#[ignore = "needs PostgreSQL"]
async fn a_node_that_shuts_down_in_good_order_holds_up_no_window() {
    let cluster = Cluster::start(World::setup().with(WINDOW)).await;
    let gate = cluster.world.agent("support-bot").opens(refund(1)).await;
    let world = cluster.finish().await;

    world.advance("15s").await;

    assert_eq!(world.state_of(&gate).await, "succeeded");
}
