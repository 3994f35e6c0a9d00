//! An undo is approved with its action, and runs at its time whatever has happened since.

use super::*;

#[tokio::test]
async fn a_grant_is_taken_back_at_its_time_counted_from_the_claim_and_not_before() {
    let world = world_with("").await;
    let gate = world.person("eve").opens(access("90 minutes")).await;
    assert_eq!((gate.text("/undo_after"), &gate["undo"]), ("1h 30m", &Value::Null));
    world.advance("10m").await;
    let card = world.slack.cards_for(&gate).into_iter().find(|card| card.channel() == APPROVALS).unwrap();
    for words in ["After 1h 30m, signoff takes it back", "DELETE", "[secret PAYMENTS_KEY]", "[undo.due_at]"] {
        assert_says(card.text(), words);
    }

    card.click("Approve", LEAD1).await;
    world.advance("1h 29m 59s").await;
    assert_eq!(world.target.only_request().json(), json!({"until": "2027-03-01T11:40:00Z"}));
    assert_eq!(world.read(&gate).await.text("/undo/due_at"), "2027-03-01T11:40:00Z");
    assert_eq!(card.buttons(), ["End now"]);
    world.advance("1s").await;

    let (undo, gate) = (world.target.requests().pop().unwrap(), world.read(&gate).await);
    assert_eq!((&*undo.method, &*undo.path), ("DELETE", "/grants/read/eve%40example.com"));
    assert_eq!(undo.header("authorization"), Some(&*format!("Bearer {PAYMENTS_KEY}")));
    assert_eq!(undo.header("idempotency-key"), None);
    assert_eq!((gate.state(), gate.text("/undo/state")), ("succeeded", "done"));
    assert_eq!(gate["undo"]["done_at"], gate["undo"]["due_at"]);
    assert_says(card.replies().pop().unwrap().text(), "Taken back");
    assert!(card.buttons().is_empty());
    world.advance("24h").await;
    assert_eq!(calls(&world), "PUT DELETE");
}

#[tokio::test]
async fn the_digest_binds_the_undo_and_its_time() {
    for change in ["kinds.db-access.undo.method = 'POST'", "kinds.db-access.undo.after = '9h'"] {
        let world = world_with("").await;
        let gate = world.person("eve").opens(access("1h")).await;

        world.reload_with(change).await.unwrap();

        assert_eq!(world.state_of(&gate).await, "withdrawn");
    }
}

#[tokio::test]
async fn an_approver_can_shorten_it() {
    let world = world_with("").await;
    let gate = world.person("eve").opens(access("8h")).await;

    world.person("lead1").tries_to_edit(&gate, json!({"duration": "9h"})).await.refused(422, "invalid_input");
    assert_eq!(world.person("lead1").edits(&gate, json!({"duration": "5 min"})).await["undo_after"], "5m");
    world.advance("5m").await;

    assert_eq!(calls(&world), "PUT DELETE");
}

#[tokio::test]
async fn it_runs_after_its_kind_is_removed_after_downtime_and_despite_retention() {
    let world = world_with("retention = '1 day'\nkinds.db-access.inputs.duration.max = '30d'").await;
    let gate = granted(&world, "10d").await;
    world.advance("48h").await;
    assert_eq!(undo_of(&world, &gate).await, "scheduled");

    world.stop_server().await;
    let without_it = format!("retention = '1 day'\n{}", include_str!("../support/signoff.toml"));
    world.installation().write_config(&without_it);
    world.skip("480h");
    world.start_server().await;
    world.settle().await;

    assert_eq!((calls(&world).as_str(), undo_of(&world, &gate).await.as_str()), ("PUT DELETE", "done"));
    world.advance("25h").await;
    assert!(world.gates().await.is_empty());
}

#[tokio::test]
async fn it_is_owed_whenever_the_action_may_have_happened() {
    let world = world_with("").await;
    for (status, state, undo) in
        [(504, "unknown", "done"), (500, "failed", "done"), (403, "failed", "not_needed")]
    {
        world.target.answers_once(Answer::status(status));
        let gate = granted(&world, "1h").await;
        world.advance("1h").await;

        assert_eq!((gate.state(), undo_of(&world, &gate).await.as_str()), (state, undo));
    }
    let rejected = world.person("lead1").rejects(world.person("eve").opens(access("1h")).await).await;

    assert_eq!(rejected["undo"]["state"], "not_needed");
    assert_eq!(calls(&world), "PUT DELETE PUT DELETE PUT");
}

#[tokio::test]
async fn it_waits_for_a_request_that_may_still_land_and_a_finding_of_not_run_lifts_it() {
    let world = world_with("").await;
    world.target.answers(Answer::status(504));
    let gate = granted(&world, "1s").await;

    world.advance("39s").await;
    let finding = json!({"state": "not_run", "comment": "It is not there"});
    assert_eq!(
        world.person("ana").does("resolve", &gate, finding).await.gate()["undo"]["state"],
        "not_needed"
    );

    world.advance("1h").await;
    assert_eq!(calls(&world), "PUT");
}

#[tokio::test]
async fn it_can_use_a_result_of_the_action() {
    let by_id = r#"
        [kinds.db-access]
        effect.results.id = "response.json.id"
        undo.url = "$TARGET/grants/{{ result.id }}"
        undo.json.id = "{{ result.id }}"
    "#;
    let world = world_with(by_id).await;
    for (id, path) in [(json!(7), "/grants/7"), (json!("a/b?c"), "/grants/a%2Fb%3Fc")] {
        world.target.answers_once(Answer::json(201, json!({"id": id})));
        assert_says(granted(&world, "1h").await.text("/undo_action"), "/grants/[result.id]");
        world.advance("1h").await;

        let undo = world.target.requests().pop().unwrap();
        assert_eq!((&*undo.path, undo.json()), (path, json!({"id": id})));
    }
    for answer in [json!({"id": ".."}), json!({})] {
        world.target.answers_once(Answer::json(201, answer));
        let gate = granted(&world, "1h").await;

        assert_says(gate.text("/undo/error"), "cannot be built");
        world.advance("1m").await;
        assert_says(world.slack.messages_in(ANA).pop().unwrap().text(), gate.id());
    }
    world.advance("2h").await;
    assert_eq!(calls(&world), "PUT DELETE PUT DELETE PUT PUT");
}

#[tokio::test]
async fn the_requester_an_approver_or_an_admin_can_end_it_early_and_nobody_else() {
    let world = world_with("").await;
    for (name, user) in [("eve", EVE), ("lead2", LEAD2), ("ana", ANA)] {
        let gate = granted(&world, "8h").await;
        let card = world.slack.cards_for(&gate).into_iter().find(|card| card.channel() == APPROVALS).unwrap();
        card.click("undo", CAM).await;
        world.person("cam").does("undo", &gate, json!({})).await.refused(404, "not_found");
        world.person("dee").does("undo", &gate, json!({})).await.refused(403, "forbidden");
        world.settle().await;
        assert_says(world.slack.private_reply_to(CAM), "Only the requester, an approver or an admin");
        assert_eq!(undo_of(&world, &gate).await, "scheduled");

        card.click("End now", user).await;
        world.settle().await;

        let undo = &world.person(name).does("undo", &gate, json!({})).await.gate()["undo"];
        assert_eq!((&undo["state"], &undo["ended_by"]["name"]), (&json!("done"), &json!(name)));
        assert_says(card.text(), &format!("Ended early by <@{user}>"));
    }
    assert_eq!(calls(&world), "PUT DELETE PUT DELETE PUT DELETE");
    let pending = world.person("eve").opens(access("1h")).await;
    world.person("eve").does("undo", pending, json!({})).await.refused(409, "nothing_to_undo");
}

#[tokio::test]
async fn the_command_line_lists_who_has_access_now_and_ends_it() {
    let world = world_with("").await;
    let over = granted(&world, "1m").await;
    world.advance("1m").await;
    let (live, ana) = (granted(&world, "1h").await, world.person("ana"));

    let listed = ana.runs(&["list", "--undo", "owed"]).await.output();
    assert_says(&listed, &format!("{}  scheduled  db-access  eve", live.id()));
    assert_omits(&listed, over.id());
    assert!(world.person("cam").lists("undo=owed").await.is_empty());
    assert_says(ana.runs(&["show", live.id()]).await.output(), "Undo, after 1h");
    assert_says(
        world.anonymous().get("/metrics").await.text,
        r#"undos{kind="db-access",state="scheduled"} 1"#,
    );

    ana.runs(&["undo", live.id(), "-m", "The incident is over"]).await.exits(0);
    world.settle().await;
    assert!(ana.lists("undo=owed").await.is_empty());
    assert_says(ana.runs(&["export", "--format", "csv"]).await.output(), r#""done","2027-03-01T10:01:00Z""#);
}

const DEPLOY_UNDO: &str = r#"
    [kinds.deploy]
    finish_within = "1h"
    undo = { type = "http", method = "DELETE", url = "$TARGET/canary", after = "10m" }
"#;

#[tokio::test]
async fn the_server_undoes_what_a_requester_did_and_again_if_that_was_reported_late() {
    let world = World::with(DEPLOY_UNDO).await;
    let ci = world.agent("ci");
    let gate = world.person("lead1").approves(&ci.opens(deploy()).await).await;
    let claim = ci.does("claim", &gate, json!({"digest": gate["digest"]})).await.ok();

    world.advance("59m").await;
    assert_eq!(calls(&world), "");
    world.advance("1m").await;
    assert_eq!(calls(&world), "DELETE");
    for _ in 0..2 {
        ci.does("report", &gate, json!({"claim_token": claim["claim_token"], "state": "succeeded"}))
            .await
            .ok();
        world.settle().await;
    }

    assert_eq!((calls(&world).as_str(), undo_of(&world, &gate).await.as_str()), ("DELETE DELETE", "done"));
}

#[tokio::test]
async fn its_private_values_and_unshared_facts_go_no_further_than_the_actions() {
    let undo = r#"
        [kinds.refund]
        inputs.pin = { type = "string", private = true }
        undo = { type = "http", url = "$TARGET/{{ fact.left }}/{{ fact.customer }}/{{ input.pin }}", after = "1h" }
    "#;
    let world = World::setup().with(shop::LOOKUP).with(undo).start().await;
    shop::Shop::open_in(&world);

    let gate = world.agent("support-bot").opens(refund(120).with_input("pin", "pin4711")).await;

    assert_says(gate.text("/undo_action"), "/[fact left]/[fact customer]/pin4711");
    let card = world.slack.card_for(&gate).await;
    assert_says(card.text(), "/73519/[fact customer]/[private]");
    assert_says(card.click_to_open("Review", ANA).await.text(), "/73519/kim%40example.org/pin4711");
    let exported = world.person("dee").runs(&["export"]).await.output();
    ["pin4711", "kim"].iter().for_each(|hidden| assert_omits(&exported, hidden));
}
