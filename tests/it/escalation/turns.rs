//! `concurrency`, and targets that hang.

use super::fairness::open_many;
use super::*;

async fn approved_in_order(world: &World, order: [usize; 3]) -> Vec<Gate> {
    let gates = open_many(world, 3, refund).await;
    for index in order {
        world.person("ben").approves(&gates[index]).await;
        world.skip("1ms");
    }
    gates
}

fn amounts(world: &World) -> Vec<Value> {
    world.target.requests().iter().map(|request| request.json()["amount"].clone()).collect()
}

#[tokio::test]
async fn gates_go_one_at_a_time_in_the_order_approved_and_an_unknown_outcome_keeps_its_place() {
    let world = World::with("kinds.refund.concurrency = 1").await;
    world.target.answers_once(Answer::HangUp);
    let gates = approved_in_order(&world, [2, 0, 1]).await;

    world.advance("1h").await;
    assert_eq!(amounts(&world), [3]);
    let reason = format!("waits for an admin to settle the unknown outcome of {}", gates[2].id());
    assert_says(world.slack.cards_for(&gates[0])[0].text(), &reason);
    assert_says(world.read(&gates[1]).await.text("/queued/reason"), "approved before it");

    world
        .person("ana")
        .does("resolve", &gates[2], json!({"state": "failed", "comment": "Checked"}))
        .await
        .ok();
    world.settle().await;
    assert_eq!(amounts(&world), [3, 1, 2]);
}

#[tokio::test]
async fn time_in_the_queue_counts_against_the_ttl_and_a_queued_gate_can_be_withdrawn() {
    let world = World::with("kinds.refund.concurrency = 1").await;
    world.target.answers_once(Answer::HangUp);
    let gates = approved_in_order(&world, [0, 1, 2]).await;
    world.settle().await;

    assert_eq!(world.agent("support-bot").withdraws(&gates[1]).await.state(), "not_run");
    world.advance("3h 59m").await;
    assert_eq!(world.state_of(&gates[2]).await, "approved");
    world.advance("1m").await;

    assert_says(world.read(&gates[2]).await.text("/outcome/summary"), "turn did not come");
    assert_eq!(amounts(&world), [1]);
}

#[tokio::test]
async fn taking_the_limit_away_empties_the_queue() {
    let world = World::start().await;
    world.reload_with("kinds.refund.concurrency = 2").await.unwrap();
    world.target.answers(Answer::HangUp);
    approved_in_order(&world, [0, 1, 2]).await;
    world.settle().await;
    assert_eq!(amounts(&world).len(), 2);

    world.reload_with("").await.unwrap();
    world.settle().await;

    assert_eq!(amounts(&world).len(), 3);
}

#[tokio::test]
async fn a_requester_waits_for_its_turn_and_cannot_claim_before() {
    let world = World::with("kinds.deploy.concurrency = 1").await;
    let (ci, lead) = (world.agent("ci"), world.person("lead1"));
    let first = lead.approves(&ci.opens(deploy()).await).await;
    let claimed = ci.does("claim", &first, json!({"digest": first["digest"]})).await.gate();
    let second = lead.approves(&ci.opens(deploy()).await).await;

    assert_says(
        ci.does("claim", &second, json!({"digest": second["digest"]})).await.refused(409, "queued"),
        first.id(),
    );
    let report = json!({"claim_token": claimed["claim_token"], "state": "succeeded"});
    let (turn, _) = tokio::join!(ci.waits_for(&second), ci.does("report", &first, report));

    assert_eq!((turn.state(), &turn["queued"]), ("approved", &Value::Null));
    world.advance("10m").await;
    assert_says(world.read(&second).await.text("/outcome/summary"), "Not started within 10m");
}

#[tokio::test]
async fn a_concurrency_of_one_holds_over_two_nodes() {
    let world = World::with("kinds.refund.concurrency = 1").await;
    let other = world.another_node().await;
    let gates = open_many(&world, 12, refund).await;
    let approvers = [world.person("ben"), world.person("ben").at(other.url())];
    world.target.hold();

    futures_util::future::join_all(
        gates.iter().zip(approvers.iter().cycle()).map(|(gate, ben)| ben.approves(gate)),
    )
    .await;
    world.target.receives(1).await;
    eventually("the next to be found waiting", async || {
        world.gates().await.iter().find(|gate| gate["queued"].to_string().contains("to end")).map(drop)
    })
    .await;
    assert_eq!(amounts(&world).len(), 1);
    world.target.release();

    for gate in &gates {
        world.reaches(gate, "succeeded").await;
    }
    let overlaps = "SELECT count(*) FROM events AS claim WHERE type = 'claimed' AND
        (SELECT count(*) FROM events WHERE type = 'claimed' AND id < claim.id) <>
        (SELECT count(*) FROM events WHERE type = 'succeeded' AND id < claim.id)";
    assert_eq!(world.installation().database.number(overlaps).await, 0);
    other.stop().await.unwrap();
}

#[tokio::test]
async fn with_a_thousand_actions_of_one_kind_hanging_anothers_starts_at_once() {
    let toml = "kinds.refund.effect.timeout = '1h'
        rules = [{ name = 'all', kinds = ['refund', 'failover'], mode = 'release' }]
        kinds.failover.effect.url = '$PAGER/failover'";
    let night = Night::set_up(World::setup().without_slack(), toml).await;
    night.target.hold();
    open_many(&night, 1000, refund).await;
    night.target.receives(256).await;

    let other = night.agent("support-bot").opens(failover()).await;

    night.reaches(&other, "succeeded").await;
    assert_eq!(night.person("dee").lists("kind=refund&state=succeeded").await.len(), 0);
}
