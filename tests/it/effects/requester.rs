//! Gates that the requester performs: claim, report, lapses and an admin's finding.

use futures_util::future::join_all;

mod terminal;

use super::*;

async fn approved_deploy(world: &World) -> Gate {
    let gate = world.agent("ci").opens(deploy()).await;
    world.person("lead1").approves(&gate).await
}

async fn claim(caller: &Caller, gate: &Gate) -> Reply {
    caller.does("claim", gate, json!({"digest": gate["digest"]})).await
}

/// The claim's reply: the gate, with its `claim_token`.
async fn claimed_deploy(world: &World) -> Gate {
    claim(&world.agent("ci"), &approved_deploy(world).await).await.gate()
}

async fn lapsed_deploy(world: &World) -> Gate {
    let gate = claimed_deploy(world).await;
    world.advance("1h").await;
    gate
}

async fn report(world: &World, claimed: &Gate, state: &str) -> Reply {
    let body = json!({"claim_token": claimed["claim_token"], "state": state, "summary": "From the pipeline"});
    world.agent("ci").does("report", claimed, body).await
}

async fn resolve(caller: Caller, gate: &Gate, state: &str) -> Reply {
    caller.does("resolve", gate, json!({"state": state, "comment": "Checked the cluster"})).await
}

async fn last_events(world: &World, gate: &Gate, count: usize) -> Vec<String> {
    let events = world.timeline(gate).await;
    let line = |event: &Value| format!("{} by {}", event["type"], event["actor"]["name"]).replace('"', "");
    events[events.len() - count..].iter().map(line).collect()
}

#[tokio::test]
async fn the_requester_waits_claims_and_reports() {
    let world = World::start().await;
    let gate = approved_deploy(&world).await;
    world.settle().await;
    assert_eq!(world.agent("ci").waits_for(&gate).await.state(), "approved");

    let claimed = claim(&world.agent("ci"), &gate).await.gate();
    assert_eq!(claimed.state(), "running");
    let done = report(&world, &claimed, "succeeded").await.gate();
    world.settle().await;

    assert_ended(&done, "succeeded", "From the pipeline");
    assert_eq!(done["outcome"]["by"]["id"], "ci");
    assert_says(world.slack.card_for(&gate).await.replies().pop().unwrap().text(), "From the pipeline");
    let record =
        json!([world.read(&gate).await.0, world.timeline(&gate).await, world.slack.everything_posted()]);
    assert_omits(record.to_string(), claimed.text("/claim_token"));
}

#[tokio::test]
async fn of_many_simultaneous_claims_exactly_one_wins() {
    let world = World::start().await;
    let (gate, ci) = (approved_deploy(&world).await, world.agent("ci"));
    let replies = join_all((0..32).map(|_| claim(&ci, &gate))).await;

    let (won, lost): (Vec<_>, Vec<_>) = replies.into_iter().partition(|reply| reply.status == 200);
    assert_eq!(won.len(), 1);
    for reply in lost {
        reply.refused(409, "already_claimed");
        assert_omits(&reply.text, won[0]["claim_token"].as_str().unwrap());
    }
}

#[tokio::test]
async fn a_claim_needs_an_approval_its_digest_and_the_requester() {
    let world = World::start().await;
    let ci = world.agent("ci");
    let gate = ci.opens(deploy()).await;
    claim(&ci, &gate).await.refused(409, "not_approved");

    world.person("lead1").approves(&gate).await;
    let twin = ci.opens(deploy()).await;
    ci.does("claim", &gate, json!({"digest": twin["digest"]})).await.refused(409, "stale_digest");
    claim(&world.agent("support-bot"), &gate).await.refused(404, "not_found");
    claim(&world.person("lead1"), &gate).await.refused(403, "forbidden");
    claim(&world.person("ana"), &gate).await.refused(403, "forbidden");
    assert_eq!(world.state_of(&gate).await, "approved");

    world.person("lead1").rejects(&twin).await;
    claim(&ci, &twin).await.refused(409, "closed");
}

#[tokio::test]
async fn what_the_server_performs_cannot_be_claimed_or_reported() {
    let world = World::start().await;
    world.target.hold();
    let (gate, bot) = (approved(&world, refund(120)).await, world.agent("support-bot"));
    world.target.receives(1).await;

    claim(&bot, &gate).await.refused(403, "forbidden");
    bot.does("report", &gate, json!({"claim_token": "", "state": "failed"})).await.refused(403, "forbidden");
}

#[tokio::test]
async fn an_approval_left_unclaimed_is_not_run_even_before_the_sweep() {
    let world = World::start().await;
    let gate = approved_deploy(&world).await;
    world.advance("9m 59s").await;
    assert_eq!(world.state_of(&gate).await, "approved");

    world.skip("1s");
    claim(&world.agent("ci"), &gate).await.refused(409, "closed");
    assert_eq!(world.state_of(&gate).await, "not_run");
}

#[tokio::test]
async fn a_claim_is_refused_when_a_rule_now_refuses_the_action() {
    let world = World::start().await;
    let gate = approved_deploy(&world).await;
    world
        .reload_with("rules = [{ name = 'freeze', mode = 'refuse', reason = 'Code freeze' }]")
        .await
        .unwrap();

    let reply = claim(&world.agent("ci"), &gate).await;
    reply.refused(409, "closed");
    assert_eq!(reply["gate"]["state"], "not_run");
    assert_says(world.read(&gate).await.text("/outcome/summary"), "Code freeze");
}

#[tokio::test]
async fn withdrawing_works_until_the_claim() {
    let world = World::start().await;
    let (ci, gate) = (world.agent("ci"), approved_deploy(&world).await);
    assert_eq!(ci.withdraws(&gate).await.state(), "not_run");
    claim(&ci, &gate).await.refused(409, "closed");

    ci.does("withdraw", &claimed_deploy(&world).await, json!({})).await.refused(409, "already_claimed");
}

#[tokio::test]
async fn a_report_needs_the_claims_token_and_may_be_repeated_but_not_changed() {
    let world = World::start().await;
    let (gate, other) = (claimed_deploy(&world).await, claimed_deploy(&world).await);
    let borrowed = Gate(gate.0.clone().with("claim_token", other.text("/claim_token")));
    report(&world, &borrowed, "succeeded").await.refused(403, "forbidden");

    world.restart().await;
    let first = report(&world, &gate, "failed").await.gate();
    assert_eq!(report(&world, &gate, "failed").await.gate()["outcome"], first["outcome"]);
    report(&world, &gate, "succeeded").await.refused(409, "closed");
    assert_eq!(world.state_of(&gate).await, "failed");
}

#[tokio::test]
async fn a_requester_that_cannot_tell_reports_unknown_which_needs_an_admin() {
    let world = World::start().await;
    let (ci, ana) = (world.agent("ci"), world.person("ana"));
    let gate = world.person("lead1").approves(&ci.opens(deploy()).await).await;
    let token = ci.runs(&["claim", gate.id()]).await.output();

    ci.runs(&["report", gate.id(), "--claim-token", &token, "--state", "unknown"]).await;

    assert_eq!(world.state_of(&gate).await, "unknown");
    assert_eq!(ana.get("/v1/alerts").await.ok()["alerts"][0]["subject"], gate.id());
    let finding = json!({"state": "succeeded", "comment": "It is live"});
    assert_eq!(ana.does("resolve", &gate, finding).await.gate().state(), "succeeded");
}

#[tokio::test]
async fn a_claim_with_no_report_is_unknown_until_a_late_result() {
    let world = World::start().await;
    let gate = lapsed_deploy(&world).await;
    assert_eq!(world.state_of(&gate).await, "unknown");
    claim(&world.agent("ci"), &gate).await.refused(409, "already_claimed");

    assert_eq!(report(&world, &gate, "succeeded").await.gate().state(), "succeeded");
    assert_eq!(last_events(&world, &gate, 2).await, ["unknown by signoff", "succeeded by ci"]);
    resolve(world.person("ana"), &gate, "failed").await.refused(409, "closed");
}

#[tokio::test]
async fn an_admins_finding_stands_and_a_later_result_is_kept_beside_it() {
    let world = World::start().await;
    let gate = lapsed_deploy(&world).await;
    let found = resolve(world.person("ana"), &gate, "failed").await.gate();
    assert_ended(&found, "failed", "Checked the cluster");
    assert_eq!(found["outcome"]["by"]["name"], "ana");

    assert_eq!(report(&world, &gate, "succeeded").await.gate().state(), "failed");
    assert_eq!(
        last_events(&world, &gate, 3).await,
        ["unknown by signoff", "failed by ana", "late_result by ci"]
    );
    world.settle().await;
    assert_says(world.slack.card_for(&gate).await.text(), "Checked the cluster");
}

#[tokio::test]
async fn only_an_admin_resolves_and_only_what_is_unknown() {
    let world = World::start().await;
    let gate = claimed_deploy(&world).await;
    resolve(world.person("ana"), &gate, "failed").await.refused(409, "closed");

    world.advance("1h").await;
    for caller in [world.agent("ci"), world.person("lead1"), world.person("dee")] {
        resolve(caller, &gate, "succeeded").await.refused(403, "forbidden");
    }
    assert_eq!(world.state_of(&gate).await, "unknown");
}
