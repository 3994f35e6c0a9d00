//! An undo that fails is tried until it succeeds, and people are told.

use super::*;

async fn failing(world: &World) -> Gate {
    let gate = granted(world, "1h").await;
    world.target.answers(Answer::Echo(503));
    world.advance("1h").await;
    gate
}

#[tokio::test]
async fn after_three_failures_the_thread_and_the_admins_are_told_once_and_again_when_it_is_mended() {
    let world = world_with("").await;
    let gate = failing(&world).await;
    let card = world.slack.cards_for(&gate).into_iter().find(|card| card.channel() == APPROVALS).unwrap();
    let told = || (card.replies().len() - 1, world.slack.messages_in(ANA).len());

    world.advance("5s").await;
    assert_eq!((undo_of(&world, &gate).await.as_str(), told()), ("failing", (0, 0)));
    world.advance("10s").await;
    for pause in ["20s", "40s", "1h", "5m"] {
        world.advance(pause).await;
        assert_eq!(told(), (1, 1));
    }
    assert_eq!(world.target.requests().len(), 8);
    assert_says(world.slack.messages_in(ANA)[0].text(), "503 Service Unavailable");
    assert_eq!(world.person("ana").lists("undo=failing").await.len(), 1);
    assert_says(world.host_runs(&["doctor"]).await.exits(1).stdout, "failing undos: 1 of kind db-access");

    world.target.answers(Answer::status(204));
    world.advance("5m").await;
    assert_eq!((undo_of(&world, &gate).await.as_str(), told()), ("done", (2, 2)));
    assert_says(world.slack.messages_in(ANA)[1].text(), "no longer needs anyone");
    assert_omits(
        format!("{}{:?}", world.slack.everything_posted(), world.timeline(&gate).await),
        PAYMENTS_KEY,
    );
}

#[tokio::test]
async fn success_when_says_what_counts_as_done() {
    let world = world_with("kinds.db-access.undo.success_when = 'response.status in [204, 404]'").await;
    let gate = granted(&world, "1h").await;
    [200, 404].into_iter().for_each(|status| world.target.answers_once(Answer::status(status)));

    world.advance("1h").await;
    assert_says(world.read(&gate).await.text("/undo/error"), "200 OK, which does not meet success_when");
    world.advance("5s").await;

    assert_eq!(undo_of(&world, &gate).await, "done");
}

#[tokio::test]
async fn no_new_grant_is_sent_until_an_admin_says_that_it_was_done_by_hand() {
    let world = world_with("").await;
    let gate = failing(&world).await;
    let too_early = granted(&world, "1h").await;
    assert_says(too_early.text("/checking/error"), &format!("The undo of {} is failing", gate.id()));
    world.advance("10m").await;
    assert_eq!(world.state_of(&too_early).await, "not_run");
    let (next, by_hand) =
        (granted(&world, "1h").await, json!({"done_by_hand": true, "comment": "In the console"}));

    world.person("eve").does("undo", &gate, by_hand.clone()).await.refused(403, "forbidden");
    world
        .person("ana")
        .does("undo", &gate, json!({"done_by_hand": true}))
        .await
        .refused(422, "invalid_input");
    assert_eq!(
        world.person("ana").does("undo", &gate, by_hand).await.gate()["undo"]["done_by"]["name"],
        "ana"
    );
    world.target.answers(Answer::status(200));
    world.advance("30m").await;

    assert_eq!(calls(&world), "PUT DELETE DELETE");
    assert_eq!(world.state_of(&next).await, "not_run");
    assert_eq!(granted(&world, "1h").await.state(), "succeeded");
}

#[tokio::test]
async fn a_requesters_claim_is_held_back_too() {
    let world =
        World::with("kinds.deploy.undo = { type = 'command', argv = ['/bin/false'], after = '1s' }").await;
    let ci = world.agent("ci");
    let claim = async || {
        let gate = world.person("lead1").approves(&ci.opens(deploy()).await).await;
        ci.does("claim", &gate, json!({"digest": gate["digest"]})).await
    };
    let first = claim().await.gate();
    ci.does("report", &first, json!({"claim_token": first["claim_token"], "state": "failed"})).await.ok();
    world.advance("1s").await;

    assert_says(ci.reads(&first).await.text("/undo/error"), "Exit status 1");
    assert_says(claim().await.refused(503, "undo_under_way"), first.id());
}
