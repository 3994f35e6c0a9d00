//! Tokens, and keeping them, secrets and private inputs from where they do not belong.

use crate::support::*;

#[tokio::test]
async fn the_api_needs_a_token_that_it_issued() {
    let world = World::start().await;
    let nearly = format!("{}x", world.agent("support-bot").token().await);

    for caller in [world.anonymous(), world.bearer("guess"), world.bearer(&nearly)] {
        caller.tries_to_open(refund(120)).await.refused(401, "unauthenticated");
        caller.get("/v1/gates").await.refused(401, "unauthenticated");
    }
}

#[tokio::test]
async fn a_persons_token_lasts_twelve_hours_and_an_agents_lasts() {
    let world = World::start().await;
    let person = world.bearer(&world.person("ana").token().await);
    let agent = world.bearer(&world.agent("ci").token().await);

    world.skip("11h 59m");
    person.get("/v1/gates").await.ok();
    world.skip("1m");
    person.get("/v1/gates").await.refused(401, "unauthenticated");
    world.skip("10000h");
    agent.get("/v1/gates").await.ok();
}

#[tokio::test]
async fn a_token_made_on_the_host_works_at_once_and_stops_at_once_when_revoked() {
    let world = World::start().await;
    let token = world.host_runs(&["token", "create", "--agent", "ci"]).await.output();
    world.bearer(&token).opens(deploy()).await;
    let listing = world.host_runs(&["token", "list"]).await.output();
    assert_omits(&listing, &token);

    let id = listing.lines().find(|row| row.contains(" ci ")).unwrap().split_whitespace().next().unwrap();
    world.host_runs(&["token", "revoke", id]).await.exits(0);

    world.bearer(&token).get("/v1/gates").await.refused(401, "unauthenticated");
}

#[tokio::test]
async fn a_token_is_made_only_for_someone_in_the_configuration() {
    let world = World::start().await;

    let ran = world.host_runs(&["token", "create", "--agent", "suport-bot"]).await.exits(1);

    assert_eq!(ran.stdout, "");
    assert_says(ran.stderr, "support-bot");
}

#[tokio::test]
async fn an_agent_taken_out_of_the_configuration_loses_its_token() {
    let world = World::start().await;
    world.reload_with("[agents.intern]").await.unwrap();
    let intern = world.agent("intern");
    intern.opens(yes_or_no()).await;

    world.reload_with("").await.unwrap();

    intern.get("/v1/gates").await.refused(401, "unauthenticated");
}

#[tokio::test]
async fn neither_a_token_nor_a_secret_is_in_the_database() {
    let world = World::setup().database(database::Database::sqlite()).start().await;
    let bot = world.agent("support-bot");
    world.target.answers(Answer::Echo(200));
    let gate = bot.opens(refund(120)).await;
    world.person("ana").approves(&gate).await;
    world.settle().await;

    let path = world.installation().database.url();
    let stored =
        [std::fs::read(&path).unwrap(), std::fs::read(format!("{path}-wal")).unwrap_or_default()].concat();
    let holds = |text: &str| stored.windows(text.len()).any(|window| window == text.as_bytes());

    assert!(holds(gate.id()));
    assert!(!holds(&bot.token().await) && !holds(PAYMENTS_KEY));
}

#[tokio::test]
async fn a_private_input_and_a_secret_that_the_target_echoes_reach_no_message_log_or_export() {
    const IBAN: &str = "GB33BUKB20201555555555";
    let setup = World::setup().real_binary().env("RUST_LOG", "debug").env("SIGNOFF_LOG", "debug");
    let world = setup.with("kinds.refund.inputs.note.private = true").start().await;
    world.target.answers(Answer::Echo(400));
    let gate = world.agent("support-bot").opens(refund(120).with_input("note", IBAN)).await;
    let card = world.slack.card_for(&gate).await;

    let review = card.click_to_open("review", ANA).await;
    assert_says(review.text(), IBAN);
    assert_says(review.text(), "PAYMENTS_KEY");
    review.submit().await;
    let failed = world.reaches(&gate, "failed").await;
    eventually("the outcome's reply", async || card.replies().pop()).await;

    let sent = world.target.only_request();
    assert_eq!(sent.json()["note"], IBAN);
    assert_eq!(sent.header("authorization").unwrap(), format!("Bearer {PAYMENTS_KEY}"));
    assert_omits(failed.to_string() + &review.text(), PAYMENTS_KEY);
    let export = world.person("dee").runs(&["export"]).await.output();
    assert_says(&export, gate.id());
    for text in [world.slack.everything_posted(), world.log(), export] {
        for hidden in [IBAN, PAYMENTS_KEY, slack::BOT_TOKEN, slack::SIGNING_SECRET] {
            assert_omits(&text, hidden);
        }
    }
}
