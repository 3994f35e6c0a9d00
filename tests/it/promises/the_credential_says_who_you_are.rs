//! No name in a request body grants anything, and agents never approve an action.

use crate::support::*;

over_both_transports!(a_clicker_is_known_by_id_and_not_by_name, a_requester_cannot_approve_by_any_route);

#[tokio::test]
async fn a_request_cannot_name_its_approvers_its_quorum_or_its_requester() {
    let world = World::start().await;
    let bot = world.agent("support-bot");
    let claims = [
        ("approvers", json!(["eve"])),
        ("quorum", json!(0)),
        ("requester", json!("ana")),
        ("state", json!("approved")),
    ];

    for (field, value) in claims {
        assert_says(
            bot.tries_to_open(refund(120).with(field, value)).await.refused(400, "bad_request"),
            field,
        );
    }

    assert_eq!(world.gates().await, []);
}

#[tokio::test]
async fn a_decision_cannot_name_its_decider() {
    let world = World::start().await;
    let gate = world.agent("support-bot").opens(refund(120)).await;
    let ben = world.person("ben");

    for field in ["by", "actor", "decided_by"] {
        ben.does("approve", &gate, json!({"digest": gate["digest"], field: "the-cfo"}))
            .await
            .refused(400, "bad_request");
        ben.does("reject", &gate, json!({field: "the-cfo"})).await.refused(400, "bad_request");
    }

    assert_eq!(world.state_of(&gate).await, "pending");
    assert_omits(json!(world.timeline(&gate).await).to_string(), "the-cfo");
}

#[tokio::test]
async fn an_agent_never_decides_an_action_even_when_it_acts_for_an_approver() {
    let world = World::with("agents.support-bot.acts_for = 'ana'\nkinds.refund.self_approval = true").await;
    let bot = world.agent("support-bot");
    let gate = bot.opens(refund(120)).await;

    bot.tries_to_approve(&gate).await.refused(403, "agent_cannot_decide");
    bot.does("reject", &gate, json!({})).await.refused(403, "agent_cannot_decide");

    assert_eq!(world.state_of(&gate).await, "pending");
}

#[tokio::test]
async fn an_admin_or_an_auditor_approves_only_where_listed() {
    let world = World::start().await;
    let gate = world.agent("ci").opens(deploy()).await;

    world.person("dee").tries_to_approve(&gate).await.refused(403, "not_an_approver");
    world.person("ana").tries_to_approve(&gate).await.refused(403, "not_an_approver");

    assert_eq!(world.state_of(&gate).await, "pending");
}

async fn a_clicker_is_known_by_id_and_not_by_name() {
    let world = World::start().await;
    world.slack.set_user("U0IMPOSTOR", json!({"name": "ana"}));
    let gate = world.agent("support-bot").opens(refund(120)).await;

    world.slack.card_for(&gate).await.click("Approve", "U0IMPOSTOR").await;

    assert_eq!(world.state_of(&gate).await, "pending");
}

async fn a_requester_cannot_approve_by_any_route() {
    let world = World::start().await;
    let ben = world.person("ben");
    let opened_by_ben = ben.opens(refund(120)).await;
    let opened_for_ben = world.agent("support-bot").opens(refund(120).with("on_behalf_of", "ben")).await;

    for gate in [opened_by_ben, opened_for_ben] {
        let card = world.slack.card_for(&gate).await;
        let replies = world.slack.private_replies_to(BEN).len();
        card.click("Approve", BEN).await;
        world.settle().await;
        assert_eq!(world.slack.private_replies_to(BEN).len(), replies + 1);

        // The check is made on submission, whoever the dialog was opened for.
        let mut by_dialog = card.click_to_open("edit", ANA).await.fill("amount", "100").submission();
        by_dialog.payload()["user"]["id"] = json!(BEN);
        world.slack.deliver(by_dialog).await.accepted();

        ben.tries_to_approve(&gate).await.refused(403, "self_approval");
        ben.tries_to_edit(&gate, json!({"amount": 100})).await.refused(403, "self_approval");
        ben.runs(&["approve", gate.id(), "--yes"]).await.exits(1);

        let after = world.read(&gate).await;
        assert_eq!((after.state(), &after["digest"]), ("pending", &gate["digest"]));
    }
}

#[tokio::test]
async fn self_approval_never_extends_to_the_token_that_opened_the_gate() {
    let world = World::with("kinds.refund.self_approval = true").await;
    let ben = world.person("ben");
    let gate = ben.opens(refund(120)).await;

    ben.tries_to_approve(&gate).await.refused(403, "self_approval");
    world.slack.card_for(&gate).await.click("Approve", BEN).await;

    world.settle().await;
    assert_eq!(world.state_of(&gate).await, "succeeded");
}
