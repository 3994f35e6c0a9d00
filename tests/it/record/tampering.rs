//! Someone writes to the database, who has no key.

use super::*;

const COLUMNS: &str = "gate_id, type, at, document, binding, veil, mac";

/// `$GATE` is the second of three paid refunds. The server goes on running, and seals what it finds.
async fn is_found(statements: &str, words: &str) {
    let (world, _) = signed(World::setup()).await;
    let gates = [paid(&world, 110).await, paid(&world, 120).await, paid(&world, 130).await];
    let database = &world.installation().database;
    database.execute(&statements.replace("$GATE", &format!("'{}'", gates[1].id()))).await;
    paid(&world, 140).await;

    let found = faults(&world, &[]).await;

    assert_says(&found, &words.replace("$GATE", gates[1].id()));
    assert_omits(&found, gates[0].id());
    assert_omits(&found, gates[2].id());
}

macro_rules! found {
    ($($name:ident: $statements:expr => $words:literal,)*) => {$(
        #[tokio::test]
        async fn $name() {
            Box::pin(is_found(&$statements, $words)).await;
        }
    )*};
}

found! {
    an_approver_in_an_event: "UPDATE events SET document = replace(document, 'ben', 'eve') WHERE gate_id = $GATE"
        => "$GATE: an event was changed",
    an_approver_in_the_gate: r#"UPDATE gates SET document = replace(document, '"ben"', '"eve"') WHERE id = $GATE"#
        => "$GATE: it was changed",
    an_approver_in_the_index: "UPDATE gates SET decided_by = 'eve' WHERE id = $GATE" => "$GATE: it was changed",
    an_amount: r#"UPDATE gates SET document = replace(document, '"amount":120', '"amount":12') WHERE id = $GATE"#
        => "$GATE: it was changed",
    an_outcome: "UPDATE gates SET state = 'failed', document = replace(document, 'succeeded', 'failed') WHERE id = $GATE"
        => "$GATE: it was changed: it is failed, and its events leave it succeeded",
    who_may_decide: r#"UPDATE gates SET document = replace(document, '"to":["leads"]', '"to":["eve"]') WHERE id = $GATE"#
        => "$GATE: it was changed",
    the_order_of_events: "UPDATE leaves SET event_id = -event_id WHERE event_id = (SELECT max(id) FROM events WHERE gate_id = $GATE AND type = 'posted');
        UPDATE events SET id = -id WHERE gate_id = $GATE AND type = 'posted'" => "$GATE: an event was added or moved",
    the_time_of_a_leaf: "UPDATE leaves SET at = 0 WHERE gate_id = $GATE" => "The time of leaf",
    everything: "DELETE FROM gates; DELETE FROM events; DELETE FROM leaves; DELETE FROM checkpoint"
        => "Events were removed, and the log was sealed again",
    a_deleted_event: "DELETE FROM events WHERE gate_id = $GATE AND type = 'posted'" => "$GATE: an event was removed",
    a_deleted_row: "DELETE FROM gates WHERE id = $GATE" => "$GATE: it was removed",
    a_deleted_gate: "DELETE FROM gates WHERE id = $GATE; DELETE FROM events WHERE gate_id = $GATE"
        => "$GATE: an event was removed",
    a_gate_deleted_as_if_by_retention: "DELETE FROM gates WHERE id = $GATE; DELETE FROM events WHERE gate_id = $GATE;
        UPDATE leaves SET deleted_by = 1 WHERE gate_id = $GATE" => "$GATE: an event was removed, and not by retention",
    a_gate_deleted_with_its_leaves: "DELETE FROM gates WHERE id = $GATE; DELETE FROM events WHERE gate_id = $GATE;
        DELETE FROM leaves WHERE gate_id = $GATE" => "The log lacks leaf",
    an_added_event: "INSERT INTO events (gate_id, type, at, document)
        SELECT gate_id, type, at, replace(document, 'ben', 'cam') FROM events WHERE gate_id = $GATE AND type = 'approved'"
        => "$GATE: an event was added",
    a_copied_event: format!("INSERT INTO events ({COLUMNS}) SELECT {COLUMNS} FROM events WHERE gate_id = $GATE AND type = 'posted'")
        => "$GATE: an event was added",
    an_event_that_borrows_a_leaf: "INSERT INTO events (gate_id, type, at, document, leaf)
        SELECT gate_id, type, at, document, leaf FROM events WHERE gate_id = $GATE AND type = 'approved'"
        => "$GATE: an event was added",
    a_copied_admin_event: format!("INSERT INTO events ({COLUMNS}) SELECT {COLUMNS} FROM events WHERE type = 'token_created'")
        => "An admin event was added",
    an_added_gate: "INSERT INTO gates (id, version, kind, requester, performer, state, opened_at, expires_at, format, document)
        SELECT id || 'X', version, kind, requester, performer, state, opened_at, expires_at, format, replace(document, id, id || 'X')
        FROM gates WHERE id = $GATE" => "$GATEX: it has no events",
    who_could_approve: "UPDATE configurations SET text = replace(text, 'U0BEN', 'U0BOB')" => "The configuration of",
    a_hash_in_the_tree: "UPDATE leaves SET hashes = substr(hashes, 1, 45) || substr(hashes, 1, 44) WHERE number = 1"
        => "hashes do not lead to its checkpoint",
}

#[tokio::test]
async fn a_change_to_a_pending_gate_is_not_washed_by_its_approval() {
    let (world, _) = signed(World::setup().with("kinds.refund.quorum = 2")).await;
    let plan = json!([{"name": "plan.txt", "text": "Refund once"}]);
    let gate = world.agent("support-bot").opens(refund(120)).await;
    let other = world.agent("support-bot").opens(refund(121).with("attachments", plan)).await;
    world.settle().await;
    let lower = format!(
        r#"UPDATE gates SET document = replace(document, '"quorum":2', '"quorum":1') WHERE id = '{}'"#,
        gate.id()
    );
    world
        .installation()
        .database
        .execute(&format!("{lower}; UPDATE attachments SET content = 'Refund twice'"))
        .await;

    world.person("ben").approves(&gate).await;
    world.settle().await;

    let found = faults(&world, &[]).await;
    assert_says(&found, &format!("{}: it was changed outside signoff, between two of its events", gate.id()));
    assert_says(&found, &format!("{}: an attachment was changed", other.id()));
}

#[tokio::test]
async fn a_log_that_was_rebuilt_without_the_key_is_found_and_never_signed() {
    let (world, key) = signed(World::setup()).await;
    paid(&world, 120).await;
    saved(&world, "kept", &["checkpoint"]).await;
    world.stop_server().await;
    let start_afresh = "DELETE FROM checkpoint; DELETE FROM leaves; DELETE FROM events WHERE type = 'key_changed';
        UPDATE events SET leaf = NULL, mac = NULL, binding = NULL, document = replace(document, 'ben', 'eve');
        UPDATE gates SET document = replace(document, 'ben', 'eve'), decided_by = replace(decided_by, 'ben', 'eve')";
    world.installation().database.execute(start_afresh).await;
    assert_says(format!("{:#}", world.try_start_server().await.unwrap_err()), "not signed by the key");
    assert_says(faults(&world, &[]).await, "added or changed outside signoff");

    // They have signoff itself seal it, first with no key and then with one of their own.
    let ours = std::fs::read(world.path("signoff.env")).unwrap();
    std::fs::remove_file(world.path("signoff.env")).unwrap();
    world.start_server().await;
    world.settle().await;
    world.stop_server().await;
    assert_says(verified(&world, &[]).await, "The log is not signed");
    assert_says(faults(&world, &["--key", &key]).await, "not signed by the key");
    world.host_runs(&["record", "key"]).await.exits(0);
    assert_says(faults(&world, &["--key", &key]).await, "not signed by the key");
    assert_says(faults(&world, &["--checkpoint", "kept"]).await, "this log was begun afresh");

    std::fs::write(world.path("signoff.env"), ours).unwrap();
    assert_says(faults(&world, &[]).await, "not signed by the key");
    assert_says(
        format!("{:#}", world.try_start_server().await.unwrap_err()),
        "someone has rewritten the record",
    );
}

#[tokio::test]
async fn going_back_to_an_old_checkpoint_does_not_get_a_gate_sealed_away() {
    let (world, _) = signed(World::setup()).await;
    let database = &world.installation().database;
    paid(&world, 110).await;
    database
        .execute("CREATE TABLE old AS SELECT note, (SELECT count(*) FROM leaves) AS size FROM checkpoint")
        .await;
    let hidden = paid(&world, 120).await;
    paid(&world, 130).await;

    world.stop_server().await;
    let forget =
        format!("DELETE FROM gates WHERE id = '{0}'; DELETE FROM events WHERE gate_id = '{0}'", hidden.id());
    let rewind = "UPDATE checkpoint SET note = (SELECT note FROM old); DELETE FROM leaves WHERE number >= (SELECT size FROM old);
        UPDATE events SET leaf = NULL WHERE leaf >= (SELECT size FROM old)";
    database.execute(&format!("{forget}; {rewind}")).await;
    assert_says(faults(&world, &[]).await, "Events were removed");

    // Nor if the events after it are held back until the log is as long again.
    database.execute("CREATE TABLE aside AS SELECT * FROM events WHERE leaf IS NULL; DELETE FROM events WHERE leaf IS NULL").await;
    world.start_server().await;
    paid(&world, 140).await;
    paid(&world, 150).await;
    database
        .execute(&format!("INSERT INTO events ({COLUMNS}) SELECT {COLUMNS} FROM aside ORDER BY id"))
        .await;
    world.settle().await;

    assert_says(faults(&world, &[]).await, "Events were removed, and the log was sealed again");
}

#[tokio::test]
async fn a_running_server_stops_sealing_a_log_that_is_not_its_own_and_says_so() {
    let (world, _) = signed(World::setup()).await;
    paid(&world, 110).await;
    let database = &world.installation().database;
    database.execute("CREATE TABLE old AS SELECT note FROM checkpoint; UPDATE checkpoint SET note = substr(note, 1, 83)").await;

    let gate = paid(&world, 120).await;

    assert_eq!(world.state_of(&gate).await, "succeeded");
    assert_says(world.slack.everything_posted(), "Record not being sealed");
    assert_says(faults(&world, &[]).await, "not signed by the key");

    database.execute("UPDATE checkpoint SET note = (SELECT note FROM old)").await;
    world.settle().await;
    assert_omits(verified(&world, &[]).await, "Not sealed yet");
    assert_eq!(world.person("ana").get("/v1/alerts").await.ok()["alerts"], json!([]));
}
