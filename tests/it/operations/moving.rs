//! `signoff move-to-postgres`. What needs PostgreSQL is ignored here, and run by `.ci/run postgres`.

use super::exported;
use crate::support::database::Database;
use crate::support::*;

const RULE: &str = "rules = [{ name = 'small', kinds = ['refund'], when = 'input.amount < 9', mode = 'release', limit = '1/1h' }]";

fn on_sqlite() -> Setup {
    World::setup().database(Database::sqlite())
}

fn postgres() -> Database {
    Some(Database::fresh())
        .filter(|fresh| fresh.url().starts_with("postgres"))
        .expect("SIGNOFF_TEST_POSTGRES")
}

#[tokio::test]
#[ignore = "needs PostgreSQL"]
async fn everything_arrives_and_work_goes_on_where_it_stopped() {
    let (old, database) = (on_sqlite().with(RULE).start().await, postgres());
    let (bot, ana) = (old.agent("support-bot"), old.person("ana"));
    let subscription = bot.post("/v1/subscriptions", json!({"subject_prefix": "order:"})).await.ok();
    bot.opens(refund(5)).await;
    ana.rejects(bot.opens(refund(50).with("subject", "order:1")).await).await;
    let running = old.person("lead1").approves(&bot.opens(deploy()).await).await;
    let claim = bot.does("claim", &running, json!({"digest": running["digest"]})).await.ok();
    ana.put("/v1/kinds/deploy/ttl", json!({"ttl": "2h"})).await.ok();
    old.settle().await;
    old.slack.fail("chat.postMessage", Fault::RateLimited(60));
    // More than one batch of the copy, in text that JSON has to escape.
    let plan = "\"é\" \\u0000 \\ 🙏\n".repeat(80_000);
    let attachments = json!([{"name": "a.txt", "text": plan}, {"name": "b.txt", "text": plan}]);
    let request = refund(120).with("attachments", attachments).with("on_behalf_of", "eve");
    let unposted = bot.opens_with_key("k1", request.clone()).await.gate();
    old.settle().await;
    let (token, gates) = (bot.token().await, exported(&old, &[]).await);
    let changes = exported(&old, &["--admin-events"]).await;
    let checkpoint = old.person("dee").get("/v1/record/checkpoint").await.text;
    old.stop_server().await;
    // As if it had been damaged and then repaired. The next start takes it back.
    let set_aside = format!("INSERT INTO set_aside (gate_id, error) VALUES ('{}', 'damaged')", unposted.id());
    old.installation().database.execute(&set_aside).await;
    old.installation().database.execute("INSERT INTO spent_keys VALUES ('a hash', 1)").await;
    let of_escalation = "INSERT INTO absences VALUES ('U0CAM', 'cam', 1); INSERT INTO digested VALUES ('digest_1', 'gate_1');
        INSERT INTO pages VALUES ('gate_1', 'pager', 1);
        INSERT INTO alerts (cause, subject, detail, raised_at) VALUES ('failing_roster', 'oncall', 'Down', 1)";
    old.installation().database.execute(of_escalation).await;
    old.installation().database.execute("INSERT INTO proofs VALUES ('a hash', 2, 'gate_1')").await;

    let report = old.host_runs(&["move-to-postgres", &database.url()]).await.output();

    assert_omits(report.replace("backup_mark: 0 rows", ""), ": 0 rows");
    // The same target, so that pending gates' actions are built as they were.
    let config = std::fs::read_to_string(old.installation().config_path()).unwrap();
    let new = World::setup().config(&config).database(database).start().await;
    let bot = new.bearer(&token);
    assert_eq!(exported(&new, &[]).await, gates);
    assert!(exported(&new, &["--admin-events"]).await.ends_with(&changes));
    assert!(bot.get(&format!("/v1/gates/{}/attachments/b.txt", unposted.id())).await.text == plan);
    assert_eq!(bot.opens_with_key("k1", request).await.gate().id(), unposted.id());
    assert_eq!(bot.get("/v1/subscriptions").await.ok()["subscriptions"][0]["id"], subscription["id"]);
    assert_eq!(new.person("eve").lists("").await.len(), 1);
    assert_eq!(new.person("eve").lists("words=ord_42").await.len(), 1);
    assert_eq!(bot.opens(refund(5)).await.state(), "pending", "the rule's limit is still used up");
    let finding = json!({"claim_token": claim["claim_token"], "state": "succeeded"});
    assert_eq!(bot.does("report", &running, finding).await.gate().state(), "succeeded");

    new.advance("2m").await;
    new.slack.card_for(&unposted).await;
    new.person("ana").approves(&unposted).await;
    new.settle().await;
    assert_eq!(new.state_of(&unposted).await, "succeeded");
    assert_eq!(old.target.requests().len(), 2);
    std::fs::write(new.path("kept"), checkpoint).unwrap();
    assert_says(
        new.host_runs(&["verify", "--checkpoint", "kept"]).await.output(),
        "It agrees with your checkpoint",
    );
    assert_says(format!("{:#}", old.try_start_server().await.unwrap_err()), "moved to PostgreSQL");
}

#[tokio::test]
#[ignore = "needs PostgreSQL"]
async fn a_database_that_is_in_use_is_not_written_to() {
    let (old, other) = (on_sqlite().start().await, World::setup().database(postgres()).start().await);
    let gate = old.agent("support-bot").opens(refund(120)).await;
    old.stop_server().await;

    let ran = old.host_runs(&["move-to-postgres", &other.installation().database.url()]).await;

    assert_says(ran.exits(1).stderr, "create an empty one");
    assert!(other.gates().await.is_empty());
    old.start_server().await;
    assert_eq!(old.state_of(&gate).await, "pending");
}

#[tokio::test]
async fn a_running_server_or_an_absent_target_stops_the_move_and_costs_nothing() {
    let world = on_sqlite().start().await;
    let gate = world.agent("support-bot").opens(refund(120)).await;
    let args = ["move-to-postgres", "postgres://signoff:hunter2@127.0.0.1:9/signoff"];

    assert_says(world.host_runs(&args).await.exits(1).stderr, "stop the server first");
    world.stop_server().await;
    let absent = world.host_runs(&args).await.exits(1).stderr;

    assert_says(&absent, "cannot open PostgreSQL");
    assert_omits(&absent, "hunter2");
    world.start_server().await;
    assert_eq!(world.state_of(&gate).await, "pending");
}
