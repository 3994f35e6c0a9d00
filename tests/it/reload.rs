//! Changing the configuration under a running server.

use sqlx::{Connection, Executor, SqliteConnection};

use crate::support::database::Database;
use crate::support::*;

const RELEASE_ALL: &str = "rules = [{ name = 'all', kinds = ['refund'], mode = 'release' }]";
const MOVED: &str = "kinds.refund.effect.url = '$TARGET/v2/{{ input.order }}'";

#[tokio::test]
async fn sighup_puts_a_good_file_in_force_and_reports_a_bad_one() {
    let world = World::setup().real_binary().start().await;
    let bot = world.agent("support-bot");
    let before = bot.opens(refund(120)).await;

    world.reload_with(&format!("{RELEASE_ALL}\ndefaults.tll = '1h'")).await.unwrap();
    world.logs("did you mean ttl?").await;
    assert_eq!(bot.opens(refund(120)).await.state(), "pending");

    world.reload_with(&format!("{RELEASE_ALL}\n{MOVED}")).await.unwrap();
    world.reaches(&before, "withdrawn").await;
    world.reaches(&bot.opens(refund(120)).await, "succeeded").await;
    assert_eq!(world.target.only_request().path, "/v2/ord_42");
}

#[tokio::test]
async fn a_reload_that_fails_leaves_the_server_as_it_was() {
    let world = World::start().await;
    let gate = world.agent("support-bot").opens(refund(120)).await;
    let deep = format!(
        "rules = [{{ name = 'deep', mode = 'wait', when = '{}true{}' }}]",
        "(".repeat(900),
        ")".repeat(900)
    );

    for (fault, cause) in [
        ("kinds.deploy.quorum = 9", "cannot be reached"),
        ("secrets.PAYMENTS_KEY.file = 'missing'", "PAYMENTS_KEY"),
        (deep.as_str(), "nested deeper"),
    ] {
        let error = world.reload_with(&format!("{MOVED}\n{fault}")).await.unwrap_err();
        assert_says(format!("{error:#}"), cause);
    }
    world.installation().write_config("\n");
    assert_says(format!("{:#}", world.reload().await.unwrap_err()), "the file is empty");
    std::fs::remove_file(world.installation().config_path()).unwrap();
    assert_says(format!("{:#}", world.reload().await.unwrap_err()), "cannot read");

    world.person("ana").approves(&gate).await;
    world.settle().await;
    assert_eq!(world.target.only_request().path, "/orders/ord_42/refunds");
}

#[tokio::test]
async fn pending_gates_keep_their_deadlines_and_quorums() {
    let world = World::start().await;
    let gate = world.agent("support-bot").opens(refund(120)).await;
    world.reload_with("kinds.refund = { ttl = '1m', quorum = 2 }").await.unwrap();
    world.advance("10m").await;

    assert_eq!(world.person("ana").approves(&gate).await["decision"]["verdict"], "approved");
    let next = world.agent("support-bot").opens(refund(120)).await;
    assert_eq!(next["requirements"][0]["quorum"], 2);
}

#[tokio::test]
async fn a_new_release_rule_does_not_release_what_is_already_pending() {
    let world = World::start().await;
    let gate = world.agent("support-bot").opens(refund(120)).await;
    world.reload_with(RELEASE_ALL).await.unwrap();
    world.advance("1h").await;
    assert_eq!(world.state_of(&gate).await, "pending");
}

#[tokio::test]
async fn the_vote_of_someone_who_has_left_the_group_no_longer_counts() {
    let world = World::with("kinds.refund.quorum = 2").await;
    let gate = world.agent("support-bot").opens(refund(120)).await;
    world.person("ben").approves(&gate).await;
    world.reload_with("groups.finance = ['ana', 'eve']").await.unwrap();

    world.person("cam").tries_to_approve(&gate).await.refused(403, "not_an_approver");
    assert_eq!(world.person("ana").approves(&gate).await.state(), "pending");
    let approved = world.person("eve").approves(&gate).await;
    assert_eq!([approved.text("/decision/by/0/name"), approved.text("/decision/by/1/name")], ["ana", "eve"]);
}

#[tokio::test]
async fn a_gate_whose_action_would_now_differ_is_withdrawn_and_others_stay() {
    let world = World::start().await;
    let refund = world.agent("support-bot").opens(refund(120)).await;
    let deploy = world.agent("ci").opens(deploy()).await;
    let card = world.slack.card_for(&refund).await;

    world.reload_with(MOVED).await.unwrap();
    world.settle().await;

    assert_eq!([world.state_of(&refund).await, world.state_of(&deploy).await], ["withdrawn", "pending"]);
    assert_says(card.text(), "built differently");
    assert!(card.buttons().is_empty());
}

#[tokio::test]
async fn a_gate_whose_kind_went_while_the_server_was_down_is_withdrawn_at_the_start() {
    let world = World::start().await;
    let gate = world.agent("ci").opens(deploy()).await;
    let card = world.slack.card_for(&gate).await;

    world.stop_server().await;
    world.installation().write_config("people.dee = { slack = 'U0DEE', auditor = true }");
    world.start_server().await;
    world.settle().await;

    assert_eq!(world.state_of(&gate).await, "withdrawn");
    assert_says(card.text(), "no longer in the configuration");
}

#[tokio::test]
async fn a_change_that_leaves_the_action_alone_withdraws_nothing() {
    let world = World::start().await;
    let gate = world.agent("support-bot").opens(refund(120)).await;
    std::fs::write(world.path("next-key"), "sk_rotated\n").unwrap();
    let harmless = "secrets.PAYMENTS_KEY.file = 'next-key'\nkinds.refund.effect.timeout = '5s'";
    world.reload_with(harmless).await.unwrap();

    world.person("ana").approves(&gate).await;
    world.settle().await;
    assert_eq!(world.target.only_request().header("authorization"), Some("Bearer sk_rotated"));
}

#[tokio::test]
async fn a_reload_that_the_database_interrupts_is_in_force_and_says_so() {
    let world = World::setup().database(Database::sqlite()).real_binary().start().await;
    let gate = world.agent("support-bot").opens(refund(120)).await;
    let mut database = SqliteConnection::connect(&world.installation().database.url()).await.unwrap();
    world.slack.card_for(&gate).await;

    database.execute("ALTER TABLE events RENAME TO mislaid").await.unwrap();
    world.reload_with(MOVED).await.unwrap();
    world.logs("the new configuration is in force").await;
    database.execute("ALTER TABLE mislaid RENAME TO events").await.unwrap();

    world.reload().await.unwrap();
    world.reaches(&gate, "withdrawn").await;
}
