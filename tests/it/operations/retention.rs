//! `retention`.

use super::exported;
use crate::support::*;

const A_DAY: &str = "retention = '1 day'\nkinds.refund.ttl = '30 days'";

async fn is_kept(world: &World, gate: &Gate) -> bool {
    let reply = world.person("dee").get(&format!("/v1/gates/{}", gate.id())).await;
    assert!([200, 404].contains(&reply.status));
    reply.status == 200
}

#[tokio::test]
async fn without_it_nothing_is_deleted() {
    let world = World::start().await;
    let gate = world.person("ana").rejects(world.agent("support-bot").opens(refund(120)).await).await;

    world.advance("87600h").await;

    assert!(is_kept(&world, &gate).await);
}

#[tokio::test]
async fn it_counts_from_a_gates_last_event_and_spares_what_is_unfinished() {
    let world = World::with(A_DAY).await;
    let (bot, ana) = (world.agent("support-bot"), world.person("ana"));
    world.target.answers(Answer::status(504));
    let early = ana.rejects(bot.opens(refund(1)).await).await;
    let unknown = ana.approves(&bot.opens(refund(2)).await).await;
    let (late, pending) = (bot.opens(refund(3)).await, bot.opens(refund(4)).await);
    world.advance("23h").await;
    ana.rejects(&late).await;
    assert!(is_kept(&world, &early).await);

    world.advance("2h").await;
    assert!(!is_kept(&world, &early).await && is_kept(&world, &late).await);

    world.advance("48h").await;
    assert!(!is_kept(&world, &late).await);
    assert_eq!([world.state_of(&unknown).await, world.state_of(&pending).await], ["unknown", "pending"]);
    assert_eq!(exported(&world, &["--admin-events"]).await.pop().unwrap()["type"], "config_changed");
}

#[tokio::test]
async fn a_deleted_gate_leaves_nothing_in_a_backup_but_its_id_in_the_event_that_says_so() {
    let world = World::setup().with(A_DAY).database(database::Database::sqlite()).start().await;
    let bot = world.agent("support-bot");
    bot.post("/v1/subscriptions", json!({"subject_prefix": ""})).await.ok();
    let attached = refund(120).with("attachments", json!([{"name": "plan.txt", "text": "step one"}]));
    let gate = bot.opens(attached.with("subject", "order:42").with("on_behalf_of", "eve")).await;
    world.person("ana").approves(&gate).await;
    let traces = async |name: &str| {
        world.host_runs(&["backup", name]).await.exits(0);
        let file = std::fs::read(world.path(name)).unwrap();
        [gate.id(), "ord_42", "order:42", "step one"]
            .map(|text| String::from_utf8_lossy(&file).matches(text).count())
    };
    world.advance("1h").await;
    assert!(traces("before.db").await.iter().all(|count| *count > 0));

    world.advance("25h").await;

    assert_eq!(traces("after.db").await, [1, 0, 0, 0]);
}

#[tokio::test]
async fn a_gate_stays_until_its_card_has_caught_up() {
    let world = World::with(A_DAY).await;
    let gate = world.agent("support-bot").opens(refund(120)).await;
    let card = world.slack.card_for(&gate).await;
    world.settle().await;
    world.slack.go_down();
    world.person("ana").rejects(&gate).await;

    world.advance("48h").await;
    assert!(is_kept(&world, &gate).await);

    world.slack.recover();
    world.advance("1h").await;
    assert!(card.buttons().is_empty());
}

#[tokio::test]
async fn deleting_gates_loosens_no_rule() {
    let rule = "rules = [{ name = 'small', kinds = ['refund'], mode = 'release', limit = '2/30 days' }]";
    let world = World::with(&format!("{rule}\n{A_DAY}")).await;
    let bot = world.agent("support-bot");
    let about_42 = || refund(5).with("subject", "order:42");
    let released = bot.opens(refund(5)).await;
    world.reload_with("rules = []").await.unwrap();
    world.person("ana").rejects(bot.opens(about_42()).await).await;
    world.reload_with("").await.unwrap();

    world.advance("48h").await;

    assert!(!is_kept(&world, &released).await);
    assert_eq!(bot.opens(about_42()).await.state(), "pending", "a person once rejected this subject");
    assert_ne!(bot.opens(refund(5)).await.state(), "pending");
    assert_eq!(bot.opens(refund(6)).await.state(), "pending", "the deleted gate still counts in the limit");
}
