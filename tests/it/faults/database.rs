//! PostgreSQL goes away, and comes back.

use rustix::process::{Pid, Signal, kill_process};

use super::load::Load;
use super::postgres::Postgres;
use crate::support::*;

#[tokio::test]
#[ignore = "needs PostgreSQL's programs"]
async fn two_nodes_carry_on_after_a_restart_and_after_a_crash() {
    let postgres = Postgres::create().await;
    let load = Load::start(World::setup(), postgres.database(), 2).await;

    load.through(async {
        for mode in ["fast", "immediate"] {
            load.decides(20).await;
            postgres.stop(mode).await;
            assert_eq!(load.world.anonymous().at(load.node(0).url()).get("/readyz").await.status, 503);
            postgres.start().await;
        }
        load.decides(20).await;
    })
    .await;
}

#[tokio::test]
#[ignore = "needs PostgreSQL's programs"]
async fn what_was_sent_as_the_database_went_is_recorded_later_and_not_sent_again() {
    let postgres = Postgres::create().await;
    let world = World::setup().database(postgres.database()).real_binary().start().await;
    let bot = world.agent("support-bot");
    let (approved, rejected) = (bot.opens(refund(1)).await, bot.opens(refund(2)).await);
    let rejected_card = world.slack.card_for(&rejected).await;
    world.slack.card_for(&approved).await;
    world.target.hold();
    world.slack.fail("chat.postMessage", Fault::Hang);
    world.person("ana").approves(&approved).await;
    world.person("ana").rejects(&rejected).await;
    let posted = bot.opens(refund(3)).await;
    world.target.receives(1).await;
    world.slack.receives(4, "chat.postMessage").await;

    postgres.stop("immediate").await;
    world.target.release();
    world.slack.recover();
    world.logs("cannot record").await;
    bot.tries_to_open(refund(4)).await.refused(503, "unavailable");
    postgres.start().await;

    world.reaches(&approved, "succeeded").await;
    let mut session = world.installation().database.session().await;
    eventually("the outbox to empty", async || {
        sqlx::query("SELECT 1 FROM jobs").fetch_all(&mut session).await.unwrap().is_empty().then_some(())
    })
    .await;
    let sent =
        (world.target.requests().len(), world.slack.cards_for(&posted).len(), rejected_card.replies().len());
    assert_eq!(sent, (1, 1, 1), "the effect, the card and the reply should each go once");
}

/// A failover, or a firewall that forgets an idle connection, leaves one that is open and carries nothing.
#[tokio::test]
#[ignore = "needs PostgreSQL's programs"]
async fn a_node_listens_afresh_when_its_connection_goes_silent() {
    let postgres = Postgres::create().await;
    let world = World::setup().database(postgres.database()).real_binary().start().await;
    let mut session = world.installation().database.session().await;
    let mut listener_besides = async |known: i32| {
        let listening = "SELECT pid FROM pg_stat_activity WHERE query LIKE 'LISTEN%' AND pid <> $1";
        let find =
            async || sqlx::query_scalar(listening).bind(known).fetch_optional(&mut session).await.unwrap();
        eventually("the node to listen", find).await
    };

    let first: i32 = listener_besides(0).await;
    let backend = Pid::from_raw(first).unwrap();
    kill_process(backend, Signal::STOP).unwrap();

    listener_besides(first).await;
    world.stop_server().await;
    kill_process(backend, Signal::CONT).unwrap();
}
