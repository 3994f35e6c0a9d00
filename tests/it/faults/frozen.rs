//! A node that stops without dying, as in a paused machine, and later carries on as if no time had passed.

use std::time::Duration;

use futures_util::future::join_all;
use reqwest::Method;
use rustix::process::Signal;
use sqlx::{Connection, Executor};

use super::load::Load;
use crate::support::database::Database;
use crate::support::*;

/// Longer than a lease, and than the load's claims.
const PAST_ITS_LEASES: Duration = Duration::from_secs(17);

#[tokio::test]
#[ignore = "needs PostgreSQL"]
async fn of_three_nodes_one_is_killed_and_one_frozen_and_the_third_carries_on() {
    let load = Load::start(World::setup(), Database::postgres(), 3).await;
    let (frozen, slack) = (load.node(1), &load.world.slack);

    load.through(async {
        load.decides(20).await;
        // So that the nodes are caught holding claims and leases.
        load.hold_an_effect().await;
        slack.fail("chat.update", Fault::Hang);
        load.decides(20).await;
        frozen.signal(Signal::STOP);
        load.kill(2).await;
        load.world.target.release();
        slack.recover();

        tokio::join!(load.decides(5), tokio::time::sleep(PAST_ITS_LEASES));
        frozen.signal(Signal::CONT);
        load.decides(20).await;
    })
    .await;
}

#[tokio::test]
#[ignore = "needs PostgreSQL"]
async fn a_thawed_nodes_late_edit_is_put_right_and_its_effect_is_not_sent_again() {
    let config = "[kinds.refund]\nquorum = 2\neffect.timeout = '5s'";
    let world = World::setup().with(config).database(Database::postgres()).real_binary().start().await;
    let bot = world.agent("support-bot");
    let (voted, sent) = (bot.opens(refund(1)).await, bot.opens(refund(2)).await);
    let card = world.slack.card_for(&voted).await;
    world.slack.fail_once("chat.update", Fault::Hang);
    card.click("Approve", ANA).await;
    world.slack.receives(1, "chat.update").await;
    world.target.hold();
    world.person("ana").approves(&sent).await;
    world.person("ben").approves(&sent).await;
    world.target.receives(1).await;

    world.node().signal(Signal::STOP);
    let other = world.another_node().await;
    world.person("ben").at(other.url()).rejects(&voted).await;
    let is_closed = async || card.buttons().is_empty().then_some(());
    eventually("the other node to take the edit over", is_closed).await;
    assert_eq!(bot.at(other.url()).waits_for(&sent).await.state(), "unknown");
    world.slack.recover();
    eventually("the old edit to land", async || (!card.buttons().is_empty()).then_some(())).await;
    world.target.release();
    world.node().signal(Signal::CONT);

    eventually("the card to be put right", is_closed).await;
    world.stop_server().await;
    assert_eq!(world.target.requests().len(), 1);
}

#[tokio::test]
#[ignore = "needs PostgreSQL"]
async fn a_node_frozen_inside_transactions_does_not_keep_their_locks_from_the_others() {
    const QUEUED: i64 = 10;
    let world = World::setup().database(Database::postgres()).real_binary().start().await;
    let (other, bot) = (world.another_node().await, world.agent("support-bot"));
    let request = refund(1).with("subject", "order:42");
    let first = bot.opens(request.clone()).await;
    let database = &world.installation().database;
    let (mut holder, mut watcher) = (database.session().await, database.session().await);

    // Each opening would replace the first gate, so all of them queue up behind a lock on it.
    let mut holding = holder.begin().await.unwrap();
    holding.execute("SELECT 1 FROM gates FOR UPDATE").await.unwrap();
    let open = async |node: String| {
        let open = bot.at(node).request(Method::POST, "/v1/gates").await;
        Reply::to(open.json(&request)).await
    };
    let freeze_and_thaw = async {
        let waiting = "SELECT count(*) FROM pg_stat_activity
                       WHERE datname = current_database() AND wait_event_type = 'Lock'";
        eventually("the openings to queue up", async || {
            let count: i64 = sqlx::query_scalar(waiting).fetch_one(&mut watcher).await.unwrap();
            (count >= QUEUED).then_some(())
        })
        .await;
        world.node().signal(Signal::STOP);
        holding.rollback().await.unwrap();

        let opened = async || Some(open(other.url()).await).filter(|reply| reply.status != 503);
        // Given up one after another, the locks would be held for 50 seconds.
        let opened = tokio::time::timeout(Duration::from_secs(25), eventually("an opening", opened));
        let gate = opened.await.expect("the frozen node is still holding the others up").gate();
        world.node().signal(Signal::CONT);
        gate
    };
    let (cut_off, gate) = tokio::join!(join_all((0..QUEUED).map(|_| open(world.url()))), freeze_and_thaw);

    let stored: Vec<_> = world.gates().await.iter().map(|gate| gate.id().to_owned()).collect();
    let accepted = cut_off.iter().filter(|reply| reply.status != 503).count();
    assert_eq!(stored.len(), 2 + accepted, "what was refused must have left nothing behind");
    assert!(stored.contains(&gate.id().to_owned()));
    assert_eq!(world.state_of(&first).await, "superseded");
    assert_eq!(bot.lists("state=pending").await.len(), 1);
}
