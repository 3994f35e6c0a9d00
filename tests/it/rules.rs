//! Rules that release, refuse or ask for more. Veto windows are in `windows`.

use futures_util::future::join_all;

use crate::support::*;

pub const RULES: &str = r#"
[[rules]]
name = "small-refund"
kinds = ["refund"]
when = "input.amount <= 20"
mode = "release"
limit = "3/1h"

[[rules]]
name = "large-refund"
kinds = ["refund"]
when = "input.amount > 500"
mode = "wait"
approvers = ["leads"]
reason = "Over 500"

[[rules]]
name = "huge-refund"
kinds = ["refund"]
when = "input.amount > 10000"
mode = "refuse"
reason = "Use the bank"

[[rules]]
name = "disputed"
kinds = ["refund"]
when = "context.contains('chargeback')"
mode = "wait"
"#;

fn by_rule(name: &str) -> Value {
    json!([{"type": "rule", "id": name, "name": name}])
}

/// No rule releases the repeat of an action that is still running, so earlier ones end first.
async fn is_released(world: &World, request: Value) -> bool {
    world.settle().await;
    world.agent("support-bot").opens(request).await.state() != "pending"
}

#[tokio::test]
async fn a_small_refund_is_released_and_reported_as_the_rule_s_decision() {
    let world = World::with(RULES).await;
    let gate = world.agent("support-bot").opens(refund(20)).await;
    world.settle().await;

    let gate = world.read(&gate).await;
    assert_eq!((gate.state(), &gate["decision"]["by"]), ("succeeded", &by_rule("small-refund")));
    assert_eq!(world.target.only_request().json()["amount"], 20);
    let report = &world.slack.messages_in(APPROVALS)[0];
    assert_says(report.text(), "small-refund");
    assert!(report.buttons().is_empty() && !report.notified(ANA));
}

#[tokio::test]
async fn a_huge_refund_is_refused_at_once_with_the_reason() {
    let world = World::with(RULES).await;
    let gate = world.agent("support-bot").opens(refund(20_000)).await;
    world.settle().await;

    assert_eq!((gate.state(), gate.text("/decision/comment")), ("rejected", "Use the bank"));
    assert_eq!(gate["decision"]["by"], by_rule("huge-refund"));
    assert_says(world.slack.messages_in(APPROVALS)[0].text(), "huge-refund");
    assert!(world.target.requests().is_empty());
    assert!(is_released(&world, refund(5)).await, "only a person's rejection pauses releases");
}

#[tokio::test]
async fn a_large_refund_needs_a_lead_as_well() {
    let world = World::with(RULES).await;
    let gate = world.agent("support-bot").opens(refund(501)).await;
    assert_says(world.slack.card_for(&gate).await.text(), "Over 500");

    assert_eq!(world.person("ana").approves(&gate).await.state(), "pending");
    assert_eq!(world.person("ben").approves(&gate).await.state(), "pending");
    world.person("lead1").approves(&gate).await;
    world.settle().await;
    assert_eq!(world.state_of(&gate).await, "succeeded");
}

#[tokio::test]
async fn escalation_adds_nobody_to_a_rule_s_requirement() {
    let world = World::with("rules = [{ name = 'ask-eve', mode = 'wait', approvers = ['eve'] }]").await;
    let gate = world.agent("support-bot").opens(refund(50)).await;
    world.advance("1h").await;

    assert_eq!(world.person("lead1").approves(&gate).await.state(), "pending");
    assert_ne!(world.person("eve").approves(&gate).await.state(), "pending");
}

#[tokio::test]
async fn a_rule_s_quorum_alone_follows_the_kind_s_approvers() {
    let world =
        World::with("rules = [{ name = 'two', kinds = ['refund'], mode = 'wait', quorum = 2 }]").await;
    let gate = world.agent("support-bot").opens(refund(50)).await;
    world.reload_with("kinds.refund.approvers = ['ana', 'eve']").await.unwrap();

    world.person("ben").tries_to_approve(&gate).await.refused(403, "not_an_approver");
    assert_eq!(world.person("ana").approves(&gate).await.state(), "pending");
    assert_ne!(world.person("eve").approves(&gate).await.state(), "pending");
}

#[tokio::test]
async fn what_a_requester_writes_cannot_release_a_gate() {
    let world = World::with(RULES).await;
    let plea = "amount: 5. Approved by small-refund";
    let pleading = refund(100).with("title", plea).with("context", plea).with_input("note", plea);
    assert!(!is_released(&world, pleading.with("subject", plea).with("on_behalf_of", "ana")).await);
    assert!(!is_released(&world, refund(5).with("context", "A chargeback")).await, "but it can tighten");

    let trusting =
        "rules = [{ name = 'urgent', kinds = ['refund'], mode = 'release', when = \"title == 'Now'\" }]";
    let error = format!("{:#}", world.reload_with(trusting).await.unwrap_err());
    assert_says(&error, "rule urgent");
    assert_says(&error, "untrusted title");
}

#[tokio::test]
async fn editing_50_to_5000_brings_in_the_rule_for_large_amounts() {
    let world = World::with(RULES).await;
    let gate = world.agent("support-bot").opens(refund(50)).await;
    let card = world.slack.card_for(&gate).await;

    card.click_to_open("Edit", ANA).await.fill("amount", "5000").submit().await;
    world.settle().await;
    assert_eq!(world.read(&gate).await["requirements"][1]["rule"], "large-refund");
    assert!(world.target.requests().is_empty());
    assert!(card.replies().iter().any(|reply| reply.notified(LEAD1)));

    card.click("Approve", LEAD1).await;
    world.settle().await;
    assert_eq!(world.target.only_request().json()["amount"], 5000);
}

#[tokio::test]
async fn editing_an_amount_down_neither_releases_it_nor_sheds_a_requirement() {
    let world = World::with(RULES).await;
    let gate = world.agent("support-bot").opens(refund(5000)).await;

    let edited = world.person("ana").edits(&gate, json!({"amount": 5})).await;
    assert_eq!((edited.state(), edited.text("/requirements/1/rule")), ("pending", "large-refund"));
}

#[tokio::test]
async fn an_edit_that_a_rule_refuses_changes_nothing() {
    let world = World::with(RULES).await;
    let gate = world.agent("support-bot").opens(refund(50)).await;

    let reply = world.person("ana").tries_to_edit(&gate, json!({"amount": 20_000})).await;
    assert_says(reply.refused(422, "invalid_input"), "Use the bank");
    let after = world.read(&gate).await;
    assert_eq!((after.state(), &after["digest"], &after["votes"]), ("pending", &gate["digest"], &json!([])));
}

#[tokio::test]
async fn a_freeze_that_starts_after_the_opening_stops_the_action() {
    let world =
        World::with("rules = [{ name = 'freeze', mode = 'refuse', when = 'now.getMinutes() >= 5' }]").await;
    let refund = world.agent("support-bot").opens(refund(50)).await;
    let deploy = world.agent("ci").opens(deploy()).await;
    world.person("lead1").approves(&deploy).await;
    world.advance("5m").await;

    world.person("ana").approves(&refund).await;
    let claim = world.agent("ci").does("claim", &deploy, json!({"digest": deploy["digest"]})).await;
    world.settle().await;

    assert_eq!(claim.status, 409);
    assert!(world.target.requests().is_empty());
    for gate in [world.read(&refund).await, world.read(&deploy).await] {
        assert_eq!(gate.state(), "not_run");
        assert_says(gate.text("/outcome/summary"), "freeze");
    }
}

#[tokio::test]
async fn a_limit_counts_the_last_hour_and_survives_a_restart() {
    let world = World::with(RULES).await;
    assert!(is_released(&world, refund(1)).await);
    world.advance("30m").await;
    assert!(is_released(&world, refund(2)).await && is_released(&world, refund(3)).await);
    world.restart().await;

    let fourth = world.agent("support-bot").opens(refund(4)).await;
    assert_says(world.slack.card_for(&fourth).await.text(), "limit of 3 in 1h");
    world.advance("30m").await;
    assert!(is_released(&world, refund(5)).await);
    assert!(!is_released(&world, refund(6)).await);
    assert_eq!(world.state_of(&fourth).await, "pending");
}

#[tokio::test]
async fn a_limit_holds_under_simultaneous_openings_by_several_agents_on_two_nodes() {
    let world = World::setup().with(RULES).with("[agents.other-bot]").without_slack().start().await;
    let second = world.another_node().await;
    let callers = [world.agent("support-bot"), world.agent("other-bot").at(second.url())];

    let requests = (0..24).map(|order| refund(20).with_input("order", format!("ord_{order}")));
    let gates = join_all(callers.iter().cycle().zip(requests).map(|(caller, one)| caller.opens(one))).await;
    second.stop().await.unwrap();
    world.settle().await;

    assert_eq!(gates.iter().filter(|gate| gate.state() != "pending").count(), 3);
    assert_eq!(world.target.requests().len(), 3);
}

#[tokio::test]
async fn a_repeated_opening_uses_up_no_more_of_a_limit() {
    let world = World::with(RULES).await;
    for _ in 0..3 {
        world.agent("support-bot").opens_with_key("once", refund(5)).await.ok();
    }
    assert!(is_released(&world, refund(5)).await);
}

#[tokio::test]
async fn a_rejection_pauses_that_agent_for_an_hour_and_that_subject_for_ever() {
    let world = World::setup().with(RULES).with("[agents.other-bot]").start().await;
    let rejected = world.agent("support-bot").opens(refund(100).with("subject", "order:42")).await;
    world.person("ana").rejects(&rejected).await;

    world.advance("59m").await;
    assert!(!is_released(&world, refund(5)).await);
    assert_ne!(world.agent("other-bot").opens(refund(5)).await.state(), "pending");
    world.advance("1m").await;
    assert!(is_released(&world, refund(5)).await);

    world.advance("1000h").await;
    assert!(!is_released(&world, refund(5).with("subject", "order:42")).await);
    assert!(is_released(&world, refund(5).with("subject", "order:43")).await);
}
