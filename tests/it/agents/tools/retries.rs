//! The same call joins the same gate, until a client that is still waiting has been given its result.

use super::*;

async fn succeeds(world: &World, gate: &Gate) {
    world.person("ana").approves(gate).await;
    world.reaches(gate, "succeeded").await;
}

#[tokio::test]
async fn repeats_join_one_gate_across_a_restart_and_the_call_after_the_result_is_a_new_one() {
    let (world, notes) = Notes::behind("").await;
    let gate = asks(&world, "write", &note("x")).await;
    let reworded = json!({"signoff_reason": "Second try", "text": "x", "path": "a.txt"});
    assert_eq!(asks(&world, "write", &reworded).await.id(), gate.id());
    world.restart().await;
    assert_eq!(asks(&world, "write", &note("x")).await.id(), gate.id());
    succeeds(&world, &gate).await;
    world.restart().await;

    assert_eq!(text_of(&uses(&world.agent("support-bot"), "write", &note("x")).await), "Done");
    assert_eq!(
        (world.gates().await.len(), world.slack.cards_for(&gate).len(), notes.called().len()),
        (1, 1, 1)
    );

    assert_eq!(asks(&world, "write", &note("x")).await["repeats"], gate.id());
    assert_eq!(notes.called().len(), 1);
}

#[tokio::test]
async fn a_call_and_its_uncollected_result_survive_a_kill() {
    let notes = Notes::start();
    let world = World::setup().with(&notes.configuration("")).real_binary().start().await;
    let gate = asks(&world, "write", &note("x")).await;
    world.kill_server().await;
    world.start_server().await;
    assert_eq!(asks(&world, "write", &note("x")).await.id(), gate.id());
    succeeds(&world, &gate).await;

    world.kill_server().await;
    world.start_server().await;

    assert_eq!(text_of(&uses(&world.agent("support-bot"), "write", &note("x")).await), "Done");
    assert_eq!((world.gates().await.len(), notes.called().len()), (1, 1));
}

#[tokio::test]
async fn calls_that_come_together_share_a_gate_unless_the_agent_or_the_arguments_differ() {
    let notes = Notes::start();
    let world = World::with(&format!("[agents.other]\n{}", notes.configuration(""))).await;
    let (bot, other, [same, different]) =
        (world.agent("support-bot"), world.agent("other"), [note("x"), note("y")]);
    bot.token().await;

    futures_util::future::join_all((0..8).map(|_| uses(&bot, "write", &same))).await;
    assert_eq!(world.gates().await.len(), 1);
    tokio::join!(uses(&other, "write", &same), uses(&bot, "write", &different), uses(&bot, "peek", &same));

    assert_eq!(world.gates().await.len(), 4);
}

#[tokio::test]
async fn a_client_that_cancels_but_keeps_its_connection_is_not_handed_the_result() {
    let (world, notes) = Notes::behind("hold = '1h'").await;
    let (bot, arguments) = (world.agent("support-bot"), note("x"));
    let cancels = async {
        let gate = pending_gate(&world).await;
        sends(&bot, json!({"method": "notifications/cancelled", "params": {"requestId": 1}})).await;
        gate
    };
    let (unread, gate) = tokio::join!(uses(&bot, "write", &arguments), cancels);
    assert_error(&unread, "Repeat the same call");
    succeeds(&world, &gate).await;

    assert_eq!(text_of(&uses(&bot, "write", &arguments).await), "Done");
    assert_eq!((world.gates().await.len(), notes.called().len()), (1, 1));
}

#[tokio::test]
async fn a_client_that_hears_progress_and_hangs_up_is_not_handed_the_result() {
    let (world, notes) = Notes::behind("hold = '1h'").await;
    let bot = world.agent("support-bot");
    let mut call = call_of("write", &note("x")).with("jsonrpc", "2.0");
    call["params"]["_meta"] = json!({"progressToken": "p1"});
    let request =
        bot.request(Method::POST, "/mcp/notes").await.header("accept", "application/json, text/event-stream");
    let mut response = request.json(&call).send().await.unwrap();

    let first = response.chunk().await.unwrap().unwrap();
    let gate = pending_gate(&world).await;
    drop(response);
    succeeds(&world, &gate).await;

    assert_says(String::from_utf8_lossy(&first), &format!("Waiting for approval of {}", gate.id()));
    assert_eq!(text_of(&uses(&bot, "write", &note("x")).await), "Done");
    assert_eq!((world.gates().await.len(), notes.called().len()), (1, 1));
}

#[tokio::test]
async fn a_client_that_closes_its_pipes_is_not_handed_the_result() {
    let (world, _notes) = Notes::behind("hold = '1h'").await;
    let bot = world.agent("support-bot");
    let mut proxy = bot.starts(&["mcp", "--kind", "notes"]).await;
    let hello = json!({"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": {"name": "t", "version": "1"}});
    for message in [
        json!({"id": 0, "method": "initialize", "params": hello}),
        json!({"method": "notifications/initialized"}),
        call_of("write", &note("x")),
    ] {
        proxy.types(&format!("{}\n", message.with("jsonrpc", "2.0"))).await;
    }
    let gate = pending_gate(&world).await;

    proxy.ends_input();
    proxy.prints("Repeat the same call").await;
    succeeds(&world, &gate).await;

    assert_eq!(text_of(&uses(&bot, "write", &note("x")).await), "Done");
}

#[tokio::test]
async fn a_result_that_is_collected_long_after_says_when_it_is_from() {
    let notes = Notes::start();
    let world =
        World::setup().with(&notes.configuration("")).starting_at("2020-03-01T10:00:00Z").start().await;
    succeeds(&world, &asks(&world, "write", &note("x")).await).await;

    let result = uses(&world.agent("support-bot"), "write", &note("x")).await;

    assert_says(text_of(&result), "from 2020-03-01T10:00:00Z. Nothing ran just now");
}

#[tokio::test]
async fn a_rejection_and_an_expiry_are_each_told_once() {
    let (world, notes) = Notes::behind("").await;
    let bot = world.agent("support-bot");
    let first = asks(&world, "write", &note("x")).await;
    world.person("ana").does("reject", &first, json!({"comment": "Wrong file"})).await.ok();
    assert_error(&uses(&bot, "write", &note("x")).await, "ana rejected: Wrong file. The call did not run");

    assert_eq!(asks(&world, "write", &note("x")).await["repeat"]["state"], "rejected");
    world.advance("1h").await;

    assert_error(&uses(&bot, "write", &note("x")).await, "It expired with no decision");
    assert!(notes.called().is_empty());
}

#[tokio::test]
async fn a_result_that_nobody_came_back_for_does_not_answer_the_next_days_call() {
    let (world, _notes) = Notes::behind("").await;
    let gate = asks(&world, "write", &note("x")).await;
    succeeds(&world, &gate).await;
    world.advance("24h").await;

    assert_ne!(asks(&world, "write", &note("x")).await.id(), gate.id());
}

#[tokio::test]
async fn collecting_releases_neither_a_pending_gate_nor_a_callers_own_key() {
    let (world, _notes) = Notes::behind("").await;
    let bot = world.agent("support-bot");
    let (pending, keyed) =
        (asks(&world, "write", &note("x")).await, bot.opens_with_key("k1", refund(1)).await.gate());
    world.person("ana").rejects(&keyed).await;

    for gate in [&pending, &keyed] {
        assert_eq!(bot.does("collect", gate, json!({})).await.ok()["result"], Value::Null);
    }

    assert_eq!(bot.opens_with_key("k1", refund(1)).await.gate().id(), keyed.id());
    assert_eq!(asks(&world, "write", &note("x")).await.id(), pending.id());
}
