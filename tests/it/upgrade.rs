//! A database that an earlier version wrote, with a gate in every state, is taken over with nothing lost.
//!
//! Each folder in `upgrade/` is a [`Recording`] of one schema. Once that schema is released, its folder
//! never changes. `SIGNOFF_TEST_RECORD=1 cargo test --test it upgrade::` writes the newest schema's.

mod record;
mod released;

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use sqlx::migrate::Migrator;
use sqlx::sqlite::SqliteConnectOptions;
use sqlx::{AssertSqlSafe, Connection, PgConnection, SqliteConnection};

use crate::support::database::Database;
use crate::support::*;

struct Recording {
    /// `rows.sql`: the database, in statements that suit both SQLite and PostgreSQL.
    rows: String,
    /// `told.json`.
    told: Told,
}

/// What the old version's clients know.
#[derive(Serialize, Deserialize)]
struct Told {
    schema: i64,
    now: String,
    agent_token: String,
    claim_token: String,
    /// As the API gave them, each with its `timeline`. Their titles say what they are for.
    gates: Vec<Value>,
}

#[tokio::test]
async fn every_recorded_database_is_taken_over() {
    let folders: Vec<_> = recordings().read_dir().unwrap().map(|entry| entry.unwrap().path()).collect();
    let newest = recordings().join(format!("schema_{}", newest_schema()));
    assert!(folders.contains(&newest), "{newest:?} is missing: record it with SIGNOFF_TEST_RECORD=1");

    for folder in folders.iter().filter(|path| path.join("told.json").exists()) {
        let read = |name| std::fs::read_to_string(folder.join(name)).unwrap();
        let told = serde_json::from_str(&read("told.json")).unwrap();
        assert_taken_over(Recording { rows: read("rows.sql"), told }).await;
    }
}

#[tokio::test]
async fn so_is_one_that_this_version_records() {
    let recording = Box::pin(record::installation()).await;
    if std::env::var_os("SIGNOFF_TEST_RECORD").is_some() {
        let folder = recordings().join(format!("schema_{}", newest_schema()));
        std::fs::create_dir_all(&folder).unwrap();
        std::fs::write(folder.join("rows.sql"), &recording.rows).unwrap();
        // A gate to a line.
        let told = json!(recording.told).to_string().replace(r#"{"id":"gate_"#, "\n{\"id\":\"gate_");
        std::fs::write(folder.join("told.json"), told + "\n").unwrap();
    }
    assert_taken_over(recording).await;
}

#[tokio::test]
async fn a_gate_whose_id_is_later_than_its_opening_is_marked_as_the_database_is_migrated() {
    let read = |name| std::fs::read_to_string(recordings().join("schema_8").join(name)).unwrap();
    let told: Told = serde_json::from_str(&read("told.json")).unwrap();
    let id = told.gates[0]["id"].as_str().unwrap();
    let set_back = format!("UPDATE gates SET opened_at = opened_at - 1 WHERE id = '{id}';");
    let world = stopped_on(restore(8, read("rows.sql") + &set_back).await, &told.now);

    world.start_server().await;

    let marked = "SELECT count(*) FROM gates WHERE has_late_id = 1";
    assert_eq!(world.installation().database.number(marked).await, 1);
    world
        .installation()
        .database
        .execute("UPDATE gates SET opened_at = opened_at + 1 WHERE has_late_id = 1")
        .await;
    assert_omits(world.host_runs(&["verify"]).await.output(), id);
}

async fn assert_taken_over(Recording { rows, told }: Recording) {
    let world = stopped_on(restore(told.schema, rows).await, &told.now);
    // Any other failure would go on the gates' timelines.
    world.slack.fail("chat.*", Fault::RateLimited(1));
    world.start_server().await;
    let titled = |title: &str| Gate(told.gates.iter().find(|gate| gate["title"] == title).unwrap().clone());

    let states: BTreeSet<_> = told.gates.iter().map(|gate| gate["state"].as_str()).collect();
    assert_eq!(states.len(), 12, "{states:?}");
    for (then, now) in told.gates.iter().zip(read_all(&world).await) {
        // A server that knows itself alone ends an interrupted effect as it starts.
        if then["title"] != "In flight" {
            assert_kept(then, &now, then["title"].as_str().unwrap());
        }
    }
    assert_eq!(world.gates().await.len(), told.gates.len());
    assert_eq!(world.person("ana").lists("words=keyed").await[0].id(), titled("Keyed").id());
    for name in ["ana", "tiny"] {
        let is_theirs = |gate: &&Value| gate["decision"]["by"][0]["name"] == name;
        let listed = world.person("dee").lists(&format!("decided_by={name}")).await;
        assert_eq!(listed.len(), told.gates.iter().filter(is_theirs).count());
    }
    // So few gates are listed without it.
    let indexed =
        "SELECT count(DISTINCT gate_id) FROM audience WHERE name IN ('decider:U0ANA', 'decider:tiny')";
    let decided = told.gates.iter().filter(|gate| gate["decision"].is_object()).count();
    assert_eq!(world.installation().database.number(indexed).await, decided as i64);
    world.slack.recover();

    // Credentials, keys, claims, votes and limits all still count.
    let (bot, ben) = (world.bearer(&told.agent_token), world.person("ben"));
    let repeated = bot.opens_with_key("key", record::keyed()).await.gate();
    assert_eq!(repeated.id(), titled("Keyed").id());
    assert_eq!(bot.get(&format!("/v1/gates/{}/attachments/plan.txt", repeated.id())).await.text, "The plan");
    let report = json!({"claim_token": told.claim_token, "state": "succeeded"});
    assert_eq!(bot.does("report", titled("Claimed"), report).await.gate().state(), "succeeded");
    let approved = titled("Approved");
    bot.does("claim", &approved, json!({"digest": approved["digest"]})).await.ok();
    assert_eq!(bot.opens(refund(5)).await.state(), "pending");
    ben.approves(&titled("Half approved")).await;
    world.advance("10m").await;
    assert_eq!(world.state_of(titled("Half approved")).await, "succeeded");

    // The outbox and the timers go on, and what was in flight is not sent again.
    assert_says(world.slack.cards_for(titled("Not posted"))[0].text(), "Not posted");
    assert_eq!(world.state_of(titled("In flight")).await, "unknown");
    assert_eq!(world.target.only_request().json(), json!({"amount": 900}));
    world.advance("5h").await;
    assert!(world.gates().await.iter().all(|gate| gate["settled"] == true));

    // The log has all of it, and says which events are from before it.
    let verified = world.host_runs(&["verify"]).await.output();
    assert_omits(&verified, "Not sealed yet");
    assert_eq!(verified.contains("Taken as they were found, at an upgrade"), told.schema < 8, "{verified}");
    let export = world.person("dee").runs(&["record", "export"]).await.output();
    assert_omits(export, r#""pin":"1234""#);
    let expired = titled("Expired");
    let change = format!(
        "UPDATE gates SET document = replace(document, 'Expired', 'Lapsed') WHERE id = '{}'",
        expired.id()
    );
    world.installation().database.execute(&change).await;
    assert_says(
        world.host_runs(&["verify"]).await.exits(1).stdout,
        &format!("{}: it was changed", expired.id()),
    );
}

/// A later version may say more, but nothing else.
#[track_caller]
fn assert_kept(then: &Value, now: &Value, at: &str) {
    match (then, now) {
        (Value::Object(fields), Value::Object(_)) => {
            fields.iter().for_each(|(key, then)| assert_kept(then, &now[key], &format!("{at}.{key}")));
        }
        (Value::Array(then), Value::Array(now)) if then.len() == now.len() => {
            then.iter().zip(now).for_each(|(then, now)| assert_kept(then, now, at));
        }
        _ => assert_eq!(then, now, "{at}"),
    }
}

async fn read_all(world: &World) -> Vec<Value> {
    let mut gates = Vec::new();
    for gate in world.gates().await {
        let timeline = world.timeline(&gate).await;
        gates.push(gate.0.with("timeline", timeline));
    }
    gates
}

/// A database at an old schema, as the old version left it.
async fn restore(schema: i64, rows: String) -> Database {
    let (database, rows) = (Database::fresh(), sqlx::raw_sql(AssertSqlSafe(rows)));
    if let Database::Sqlite(_) = database {
        let file = SqliteConnectOptions::new().filename(database.url()).create_if_missing(true);
        let mut connection = SqliteConnection::connect_with(&file).await.unwrap();
        migrations("sqlite").await.run_to(schema, &mut connection).await.unwrap();
        rows.execute(&mut connection).await.unwrap();
        connection.close().await.unwrap();
    } else {
        let mut connection = PgConnection::connect(&database.url()).await.unwrap();
        migrations("postgres").await.run_to(schema, &mut connection).await.unwrap();
        rows.execute(&mut connection).await.unwrap();
    }
    database
}

fn stopped_on(database: Database, now: &str) -> World {
    let config = include_str!("upgrade/signoff.toml");
    let world = World::setup().config(config).database(database).starting_at(now).stopped();
    std::fs::write(world.path("target-url"), world.target.url()).unwrap();
    world
}

fn newest_schema() -> i64 {
    folder_of_migrations("sqlite").read_dir().unwrap().count().try_into().unwrap()
}

async fn migrations(database: &str) -> Migrator {
    Migrator::new(folder_of_migrations(database)).await.unwrap()
}

fn folder_of_migrations(database: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("migrations").join(database)
}

fn recordings() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/it/upgrade")
}
