//! Uses this version until it holds a gate in every state, and writes down its database.

use sha2::{Digest, Sha256};

use super::*;

pub fn keyed() -> Value {
    deploy().with("title", "Keyed").with("attachments", json!([{"name": "plan.txt", "text": "The plan"}]))
}

pub async fn installation() -> Recording {
    let world = stopped_on(Database::sqlite(), "2027-03-01T10:00:00Z");
    world.start_server().await;
    let (bot, ana) = (world.agent("bot"), world.person("ana"));
    let open = async |title: &str, request: Value| {
        let gate = bot.opens(request.with("title", title)).await;
        world.settle().await;
        gate
    };
    for agent in [&bot, &world.agent("shepherd")] {
        agent.post("/v1/subscriptions", json!({"subject_prefix": "main"})).await.ok();
    }
    ana.put("/v1/kinds/deploy/ttl", json!({"ttl": "3h"})).await.ok();

    open("Released", refund(5)).await;
    for (title, status) in [("Succeeded", 201), ("Failed", 402), ("Unknown", 502)] {
        world.target.answers_once(Answer::text(status, "It's said"));
        ana.edits(&open(title, refund(120)).await, json!({"amount": 99.5})).await;
        world.settle().await;
    }
    bot.withdraws(ana.approves(&open("Not run", deploy()).await).await).await;
    bot.withdraws(open("Withdrawn", deploy()).await).await;
    ana.rejects(open("Rejected", deploy()).await).await;
    let asked = open("Answered", questions(json!([{"id": "q", "label": "Which?", "options": ["a", "b"]}])));
    ana.does("answer", asked.await, json!({"answers": {"q": "b"}})).await.ok();
    open("Expired", deploy().with("ttl", "1m")).await;
    open("Superseded", deploy().with("subject", "main")).await;
    let parked = open("Parked", deploy().with("subject", "main").with("barred", json!(["cam"]))).await;
    ana.does("park", parked, json!({})).await.ok();
    ana.approves(&open("Approved", deploy()).await).await;
    let claimed = ana.approves(&open("Claimed", deploy()).await).await;
    let claim = bot.does("claim", &claimed, json!({"digest": claimed["digest"]})).await.ok();
    ana.approves(&open("Half approved", refund(900)).await).await;
    open("In a window", refund(30)).await;
    for (kind, input) in [("mail", json!({})), ("post", json!({})), ("restart", json!({"pin": "1234"}))] {
        open(kind, deploy().with("kind", kind).with("input", input)).await;
    }
    bot.opens_with_key("key", keyed()).await.ok();
    let untold = open("Not told", deploy().with("on_behalf_of", "cam")).await;
    let in_flight = open("In flight", refund(120)).await;

    // What follows stays in the outbox.
    world.slack.go_down();
    world.advance("5m").await;
    ana.rejects(untold).await;
    open("Not posted", deploy()).await;
    open("Owned", yes_or_no().with("owner", "shepherd").with("subject", "main")).await;
    world.target.hold();
    ana.approves(&in_flight).await;
    world.target.receives(5).await;

    let mut rows = dump(&world.installation().database).await.unwrap();
    // Nothing that looks like a real credential is kept.
    let mut blank = |token: &str| {
        let (prefix, secret) = token.split_once('_').unwrap();
        let zeros = format!("{prefix}_{}", "0".repeat(secret.len()));
        rows = rows.replace(&hex::encode(Sha256::digest(token)), &hex::encode(Sha256::digest(&zeros)));
        zeros
    };
    let told = Told {
        schema: newest_schema(),
        now: world.now().to_string(),
        agent_token: blank(&bot.token().await),
        claim_token: blank(claim["claim_token"].as_str().unwrap()),
        gates: read_all(&world).await,
    };
    Recording { rows, told }
}

/// Rows come in the order in which they were written, so a database can number them afresh.
async fn dump(database: &Database) -> sqlx::Result<String> {
    let mut file = SqliteConnection::connect(&database.url()).await?;
    let tables = "SELECT t.name, group_concat(c.name, ', '), group_concat('quote(' || c.name || ')', ', ')
                  FROM sqlite_schema AS t, pragma_table_info(t.name) AS c
                  WHERE t.type = 'table' AND t.name NOT GLOB 'sqlite_*' AND t.name != '_sqlx_migrations'
                    AND t.name NOT GLOB 'search_*' AND NOT (c.name = 'id' AND c.type = 'INTEGER')
                  GROUP BY t.name ORDER BY min(t.rowid)";
    let tables: Vec<(String, String, String)> = sqlx::query_as(tables).fetch_all(&mut file).await?;
    let mut statements = String::new();
    for (table, columns, quoted) in tables {
        let select = format!("SELECT '(' || concat_ws(', ', {quoted}) || ')' FROM {table} ORDER BY rowid");
        let rows: Vec<String> = sqlx::query_scalar(AssertSqlSafe(select)).fetch_all(&mut file).await?;
        if !rows.is_empty() {
            statements += &format!("INSERT INTO {table} ({columns}) VALUES\n{};\n", rows.join(",\n"));
        }
    }
    Ok(statements)
}
