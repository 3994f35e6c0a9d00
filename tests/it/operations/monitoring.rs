//! `/metrics`, `/readyz` and the logs.

use sqlx::{AssertSqlSafe, Connection, Executor, SqliteConnection};

use crate::support::database::Database;
use crate::support::*;

/// Fails unless the scrape has each of these samples.
async fn assert_measures(world: &World, samples: &[&str]) {
    let scrape = world.anonymous().get("/metrics").await.text;
    for sample in samples {
        assert!(scrape.lines().any(|line| line == *sample), "expected {sample} in:\n{scrape}");
    }
}

#[tokio::test]
async fn metrics_count_gates_and_time_decisions_but_say_nothing_of_any_one() {
    let world = World::start().await;
    let bot = world.agent("support-bot");
    world.target.answers(Answer::status(504));
    let gate = bot.opens(refund(120)).await;
    bot.opens(refund(120)).await;
    bot.opens(deploy().with("ttl", "1m")).await;
    world.advance("100s").await;
    world.person("ana").approves(&gate).await;
    world.settle().await;

    let samples = [
        "signoff_database_up 1",
        r#"signoff_gates{kind="refund",state="pending"} 1"#,
        r#"signoff_gates{kind="refund",state="unknown"} 1"#,
        r#"signoff_gates{kind="deploy",state="pending"} 0"#,
        r#"signoff_gate_transitions_total{kind="refund",state="pending"} 2"#,
        r#"signoff_gate_transitions_total{kind="deploy",state="expired"} 1"#,
        r#"signoff_time_to_decision_seconds_sum{kind="refund",verdict="approved"} 100.0"#,
        "signoff_unknown_outcomes 1",
    ];
    assert_measures(&world, &samples).await;
    let scrape = world.anonymous().get("/metrics").await.text;
    assert!(scrape.lines().all(|line| line.starts_with("signoff_") || line.starts_with('#')));
    for hidden in [gate.id(), "ord_42", "support-bot", ANA] {
        assert_omits(&scrape, hidden);
    }

    world
        .person("ana")
        .does("resolve", &gate, json!({"state": "succeeded", "comment": "It went"}))
        .await
        .ok();
    assert_measures(&world, &["signoff_unknown_outcomes 0"]).await;
}

#[tokio::test]
async fn metrics_show_an_outage_of_slack_and_its_end() {
    let world = World::start().await;
    world.slack.go_down();
    world.agent("support-bot").opens(refund(120)).await;
    world.advance("5m").await;

    let (depth, age) = (r#"signoff_outbox_depth{to="slack"}"#, r#"signoff_outbox_age_seconds{to="slack"}"#);
    // The card, and the alert that it has not been delivered.
    assert_measures(&world, &["signoff_slack_up 0", &format!("{depth} 2"), &format!("{age} 300")]).await;
    let scrape = world.anonymous().get("/metrics").await.text;
    let errors =
        scrape.lines().find_map(|line| line.strip_prefix(r#"signoff_slack_errors_total{class="doubtful"} "#));
    // A probe of the sweep's may have come before the outage, or still be on its way.
    let failed = world.slack.calls("chat.postMessage").len()..=world.slack.calls("*").len();
    assert!(failed.contains(&errors.unwrap().parse().unwrap()), "expected {failed:?} errors in:\n{scrape}");
    assert_eq!(world.anonymous().get("/readyz").await.status, 200, "gates can still be decided elsewhere");

    world.slack.recover();
    world.advance("10m").await;
    assert_measures(&world, &["signoff_slack_up 1", &format!("{depth} 0"), &format!("{age} 0")]).await;
}

#[tokio::test]
async fn metrics_show_a_database_that_reads_but_cannot_write() {
    let world = World::setup().database(Database::sqlite()).start().await;
    let bot = world.agent("support-bot");
    bot.opens(refund(120)).await;
    world.settle().await;
    assert_measures(&world, &["signoff_database_write_errors_total 0"]).await;

    let mut session = SqliteConnection::connect(&world.installation().database.url()).await.unwrap();
    let refuse_writes = "CREATE TRIGGER no_room BEFORE INSERT ON gates BEGIN SELECT RAISE(FAIL, 'full'); END";
    session.execute(refuse_writes).await.unwrap();
    assert_eq!(bot.tries_to_open(refund(120)).await.status, 503);

    let scrape = world.anonymous().get("/metrics").await.text;
    let failed = scrape.lines().find_map(|line| line.strip_prefix("signoff_database_write_errors_total "));
    // More than one, if the outbox's work shared the transaction.
    assert!(failed.unwrap().parse::<u64>().unwrap() >= 1, "{scrape}");
    assert_says(scrape, "signoff_database_up 1");
}

/// Makes the database read and not write, or ends that. A hosted PostgreSQL does this when its disk fills.
async fn set_read_only(database: &Database, is_read_only: bool) {
    if let Database::Postgres { name, server } = database {
        let mut session = sqlx::PgConnection::connect(server.as_str()).await.unwrap();
        for statement in [
            format!("ALTER DATABASE {name} SET default_transaction_read_only = {is_read_only}"),
            format!("SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE datname = '{name}'"),
        ] {
            session.execute(AssertSqlSafe(statement)).await.unwrap();
        }
        return;
    }
    let mut session = SqliteConnection::connect(&database.url()).await.unwrap();
    let tables = sqlx::query_scalar(
        "SELECT name FROM sqlite_schema WHERE type = 'table' AND name NOT LIKE 'sqlite%' AND name NOT LIKE 'search_terms%'",
    );
    let tables: Vec<String> = tables.fetch_all(&mut session).await.unwrap();
    for table in tables {
        let statement = match is_read_only {
            true => format!(
                "CREATE TRIGGER no_{table} BEFORE INSERT ON {table} BEGIN SELECT RAISE(FAIL, 'no'); END"
            ),
            false => format!("DROP TRIGGER no_{table}"),
        };
        session.execute(AssertSqlSafe(statement)).await.unwrap();
    }
}

#[tokio::test]
async fn a_database_that_refuses_writes_fails_readiness_until_it_takes_them_with_no_other_traffic() {
    let world = World::start().await;
    let readiness_becomes = async |status: u16, words: &str| {
        let is_there = async || {
            let ready = world.anonymous().get("/readyz").await;
            (ready.status == status && ready.text.contains(words)).then_some(())
        };
        eventually(words, is_there).await;
    };
    world.settle().await;

    set_read_only(&world.installation().database, true).await;
    readiness_becomes(503, "the database refuses writes").await;
    assert_eq!(world.anonymous().get("/healthz").await.status, 200);

    set_read_only(&world.installation().database, false).await;
    readiness_becomes(200, "ready").await;
}

fn shipped_alerts() -> String {
    std::fs::read_to_string(concat!(env!("CARGO_MANIFEST_DIR"), "/deploy/alerts.yml")).unwrap()
}

#[tokio::test]
async fn a_failed_reload_shows_in_the_metrics_until_one_succeeds() {
    let world = World::start().await;
    assert_measures(&world, &["signoff_config_last_reload_successful 1"]).await;

    world.reload_with("kinds.refund.tll = '1h'").await.unwrap_err();
    assert_measures(&world, &["signoff_config_last_reload_successful 0"]).await;
    assert_says(shipped_alerts(), "signoff_config_last_reload_successful == 0");

    world.reload_with("kinds.refund.ttl = '2h'").await.unwrap();
    assert_measures(&world, &["signoff_config_last_reload_successful 1"]).await;
}

#[tokio::test]
async fn a_dead_token_fails_readiness_with_the_fix_but_not_liveness() {
    let world = World::start().await;
    world.slack.fail("*", Fault::Error("token_revoked"));
    world.agent("support-bot").opens(refund(120)).await;
    world.settle().await;

    let ready = world.anonymous().get("/readyz").await;

    assert_eq!((ready.status, world.anonymous().get("/healthz").await.status), (503, 200));
    assert_says(ready.text, "copy a new one");
}

#[tokio::test]
async fn every_json_log_line_about_a_gate_carries_its_id_under_one_key() {
    let world = World::setup().real_binary().env("SIGNOFF_LOG_FORMAT", "json").start().await;
    world.slack.fail_once("chat.postMessage", Fault::Status(503));
    let gate = world.agent("support-bot").opens(refund(120)).await;
    world.logs("tried again").await;
    world.person("ana").approves(&gate).await;
    world.reaches(&gate, "succeeded").await;
    world.stop_server().await;

    let lines: Vec<Value> = world.log().lines().map(|line| serde_json::from_str(line).unwrap()).collect();

    for message in ["opened", "delivery will be tried again", "approved", "claimed", "succeeded"] {
        let line = lines.iter().find(|line| line["message"] == message).expect(message);
        assert_eq!(line["gate"], gate.id());
    }
    assert_omits(world.log(), "ord_42");
}
