//! `kill -9` at random moments under load: 25 of them, or `SIGNOFF_TEST_KILLS`.

use std::collections::HashSet;
use std::time::Duration;

use super::grants;
use super::ledger::Tally;
use super::load::{Load, insist};
use super::pages::Pager;
use crate::support::database::Database;
use crate::support::shop::{CONFIRM, LOOKUP, Mishap, Shop};
use crate::support::*;

#[tokio::test]
#[ignore = "takes real minutes"]
async fn kills_on_sqlite_repeat_nothing_lose_nothing_and_leave_no_page_open() {
    with_a_pager(World::setup(), Database::sqlite(), 1).await;
}

#[tokio::test]
#[ignore = "needs PostgreSQL, and takes real minutes"]
async fn kills_among_two_nodes_on_postgres_repeat_nothing_lose_nothing_and_leave_no_page_open() {
    with_a_pager(World::setup().socket_mode(), Database::postgres(), 2).await;
}

#[tokio::test]
#[ignore = "takes real minutes"]
async fn with_a_confirm_kills_on_sqlite_leave_nothing_unknown() {
    with_a_confirm(World::setup(), Database::sqlite(), 1).await;
}

#[tokio::test]
#[ignore = "needs PostgreSQL, and takes real minutes"]
async fn with_a_confirm_kills_among_two_nodes_on_postgres_leave_nothing_unknown() {
    with_a_confirm(World::setup().socket_mode(), Database::postgres(), 2).await;
}

#[tokio::test]
#[ignore = "takes real minutes"]
async fn with_an_undo_kills_on_sqlite_leave_nothing_granted() {
    with_an_undo(World::setup(), Database::sqlite(), 1).await;
}

#[tokio::test]
#[ignore = "needs PostgreSQL, and takes real minutes"]
async fn with_an_undo_kills_among_two_nodes_on_postgres_leave_nothing_granted() {
    with_an_undo(World::setup().socket_mode(), Database::postgres(), 2).await;
}

async fn with_a_pager(setup: Setup, database: Database, nodes: usize) {
    let pager = Pager::start();
    let mut load = Load::start(setup.with(&pager.configuration()), database, nodes).await;
    load.pager = Some(pager);
    let tally = kill_again_and_again(&load, nodes, async {}).await;
    assert!(tally.states.contains_key("unknown"), "no kill met an effect in flight");
    load.pager.unwrap().audit(&load.world).await;
}

async fn with_an_undo(setup: Setup, database: Database, nodes: usize) {
    let load = Load::start(setup.with(grants::UNDO), database, nodes).await;
    let doors = grants::Doors::open_in(&load.world);
    kill_again_and_again(&load, nodes, async {}).await;
    doors.audit(&load.world).await;
}

/// The audit holds each outcome to what the shop really did.
async fn with_a_confirm(setup: Setup, database: Database, nodes: usize) {
    let setup = setup
        .with(LOOKUP)
        .with(CONFIRM)
        .with("kinds.refund.effect.confirm = { every = '1s', within = '3s' }");
    let load = Load::start(setup, database, nodes).await;
    let shop = Shop::open_in(&load.world);
    let once_it_is_believed = async {
        let proven = "SELECT count(*) FROM proofs WHERE proof = 2";
        let is_proven = async || (load.world.installation().database.number(proven).await == 1).then_some(());
        insist("the confirm to recognise a success", is_proven).await;
        // Few kills fall between a claim and its request, so some requests are lost on the way.
        let mishaps = [Mishap::Instead(Answer::status(502)), Mishap::After(Answer::HangUp)];
        shop.books().mishaps.extend(mishaps.into_iter().cycle().take(8));
    };

    let tally = kill_again_and_again(&load, nodes, once_it_is_believed).await;

    assert_eq!(tally.states.get("unknown"), None);
    assert!(tally.states["not_run"] >= 4 && tally.read_back > 8, "no kill met an effect in flight");
    let attempts = &shop.books().attempts;
    assert_eq!(attempts.iter().collect::<HashSet<_>>().len(), attempts.len(), "a refund was sent twice");
}

async fn kill_again_and_again(load: &Load, nodes: usize, first: impl Future<Output = ()>) -> Tally {
    let kills = std::env::var("SIGNOFF_TEST_KILLS").map_or(25, |kills| kills.parse().unwrap());
    let mut random = load.random();
    // As on the real thing, a post is in the channel for a while before its sender hears so.
    load.world.slack.fail("chat.postMessage", Fault::Slow(Duration::from_millis(40)).after_acting());
    let tally = load
        .through(async {
            first.await;
            for round in 0..kills {
                load.decides(1).await;
                // An effect is otherwise in flight for so short a time that few kills would meet one.
                if round % 5 == 0 {
                    load.hold_an_effect().await;
                }
                tokio::time::sleep(Duration::from_millis(random.u64(..150))).await;
                load.kill(random.usize(..nodes)).await;
                load.world.target.release();
                load.add_node().await;
                if load.pager.is_some() {
                    Pager::end_leases(&load.world).await;
                }
            }
            load.decides(10).await;
        })
        .await;

    assert!(tally.states.contains_key("succeeded"), "no effect was ever carried through");
    assert!(tally.searches > 0, "no kill met a post in flight");
    assert_eq!((tally.second_cards, tally.second_replies), (0, 0));
    tally
}
