//! No agent's token approves an action, or sees another agent's gates, on any surface.

use super::*;

const VERBS: [&str; 9] =
    ["approve", "reject", "answer", "withdraw", "park", "unpark", "claim", "report", "resolve"];

fn body_for(verb: &str, gate: &Gate) -> Value {
    match verb {
        "approve" | "claim" => json!({"digest": gate["digest"]}),
        "answer" => json!({"answers": {}}),
        "report" => json!({"claim_token": "x", "state": "succeeded"}),
        "resolve" => json!({"state": "succeeded", "comment": "x"}),
        _ => json!({}),
    }
}

#[tokio::test]
async fn no_agent_approves_an_action_even_its_own_or_as_an_owner_of_questions() {
    let world = with_receivers(&[])
        .with("[kinds.deploy]\napprovers = ['anyone']\nself_approval = true")
        .start()
        .await;
    let shepherd = world.agent("shepherd");
    let gate = shepherd.opens(deploy()).await;

    for verb in ["approve", "reject", "answer"] {
        let body = body_for(verb, &gate).with("override", true);
        shepherd.does(verb, &gate, body).await.refused(403, "agent_cannot_decide");
    }
    assert_says(
        shepherd.runs(&["approve", gate.id(), "--yes", "--override"]).await.exits(1).stderr,
        "agent_cannot_decide",
    );
    let by_tool = calls(&shepherd, "answer_question", json!({"id": gate.id(), "yes": true})).await;
    assert_says(by_tool.text("/error"), "only people decide");
    assert_eq!(
        calls(&shepherd, "claim_gate", body_for("claim", &gate).with("id", gate.id())).await["code"],
        "not_approved"
    );
    assert_eq!(world.state_of(&gate).await, "pending");
}

#[tokio::test]
async fn another_agents_gate_looks_exactly_like_one_that_does_not_exist() {
    let world = World::start().await;
    let request = deploy().with("attachments", json!([{"name": "plan.txt", "text": "x"}]));
    let pending = world.agent("support-bot").opens(request.clone()).await;
    let approved = world.person("lead1").approves(&world.agent("support-bot").opens(request).await).await;
    let ci = world.agent("ci");

    let everything_said_of = async |id: &str, gate: &Gate| {
        let mut said = Vec::new();
        for path in ["", "/wait?timeout=1s", "/events", "/attachments/plan.txt"] {
            said.push(ci.get(&format!("/v1/gates/{id}{path}")).await.text);
        }
        for verb in VERBS {
            said.push(ci.does(verb, id, body_for(verb, gate)).await.text);
        }
        for tool in ["get_gate", "wait_for_gate", "withdraw_gate", "answer_question"] {
            said.push(calls(&ci, tool, json!({"id": id})).await.to_string());
        }
        said.push(ci.runs(&["show", id]).await.exits(1).stderr);
        said.push(ci.runs(&["show", &id[..20]]).await.exits(1).stderr.replace(&id[..20], ""));
        said.join("\n").replace(id, "")
    };

    for gate in [pending, approved] {
        assert_eq!(
            everything_said_of(gate.id(), &gate).await,
            everything_said_of(&format!("gate_{}", "7".repeat(26)), &gate).await
        );
        assert_eq!(world.state_of(&gate).await, gate.state());
    }
}

#[tokio::test]
async fn no_list_prefix_key_or_subject_reaches_another_agents_gate() {
    let world = World::start().await;
    let (bot, ci) = (world.agent("support-bot"), world.agent("ci"));
    let request = deploy().with("subject", "app:web");
    let theirs = bot.opens_with_key("k1", request.clone()).await.gate();

    for query in [
        "",
        "requester=support-bot",
        "subject_prefix=app",
        "id_prefix=0",
        "search=deploy",
        "waiting_on_me=true",
    ] {
        assert_eq!(ci.lists(query).await, [], "{query}");
    }
    assert_eq!(calls(&ci, "list_gates", json!({})).await["gates"], json!([]));
    let own = ci.opens_with_key("k1", request).await.gate();

    assert_ne!(own.id(), theirs.id());
    assert_eq!(ci.runs(&["show", "gate_0", "--json"]).await.json()["id"], own.id());
    assert_eq!(world.state_of(&theirs).await, "pending");
}

#[tokio::test]
async fn no_stream_or_webhook_carries_another_agents_gate() {
    let receiver = Target::start();
    let world = with_receivers(&[&receiver]).start().await;
    let (bot, ci) = (world.agent("support-bot"), world.agent("ci"));
    subscribes(&bot, json!({"url": receiver.url()})).await;
    let subscription = subscribes(&bot, json!({})).await;

    ci.withdraws(ci.opens(deploy()).await).await;
    let own = bot.opens(deploy()).await;
    world.settle().await;

    Stream::open(&bot, &subscription, None).await.expect(&own, "opened").await;
    assert_eq!(receiver.only_request().json()["gate"], own.id());
    ci.get(&format!("/v1/subscriptions/{subscription}/stream")).await.refused(404, "not_found");
    ci.delete(&format!("/v1/subscriptions/{subscription}")).await.refused(404, "not_found");
    assert_eq!(only_subscription(&ci).await, Value::Null);
}
