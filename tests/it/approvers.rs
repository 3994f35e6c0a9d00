//! Who may decide, and how many of them it takes.

use futures_util::future::join_all;

use crate::support::*;

over_both_transports!(
    two_of_three_takes_two_different_people,
    a_slack_user_group_is_read_afresh_within_a_minute,
    anyone_means_a_full_member_of_this_organisation,
    via_limits_the_surfaces_that_may_decide,
);

async fn two_of_three_takes_two_different_people() {
    let world = World::with("kinds.refund.quorum = 2").await;
    let gate = world.agent("support-bot").opens(refund(120)).await;
    let card = world.slack.card_for(&gate).await;

    card.click("Approve", ANA).await;
    card.click("Approve", ANA).await;
    world.person("ana").tries_to_approve(&gate).await;

    world.advance("1s").await;
    let waiting = world.read(&gate).await;
    assert_eq!((waiting.state(), waiting["votes"].as_array().unwrap().len()), ("pending", 1));
    assert_says(card.text(), "1 of 2");
    assert_says(world.slack.private_reply_to(ANA), "counted, once");

    card.click("Approve", BEN).await;
    let done = world.reaches(&gate, "succeeded").await;
    assert_eq!([done.text("/decision/by/0/id"), done.text("/decision/by/1/id")], [ANA, BEN]);
}

#[tokio::test]
async fn votes_cast_at_the_same_instant_all_count() {
    let world = World::with("kinds.refund.quorum = 3").await;
    let gate = world.agent("support-bot").opens(refund(120)).await;
    let card = world.slack.card_for(&gate).await;

    join_all([ANA, BEN, CAM].map(|approver| card.click("Approve", approver))).await;

    world.settle().await;
    assert_eq!(world.target.requests().len(), 1);
}

#[tokio::test]
async fn one_rejection_ends_a_gate_whatever_its_votes() {
    let world = World::with("kinds.refund.quorum = 2").await;
    let gate = world.agent("support-bot").opens(refund(120)).await;
    world.person("ana").approves(&gate).await;

    assert_eq!(world.person("ben").rejects(&gate).await.state(), "rejected");
    world.person("cam").tries_to_approve(&gate).await.refused(409, "already_decided");
}

#[tokio::test]
async fn a_quorum_that_cannot_be_reached_never_becomes_a_card() {
    let world = World::with("kinds.deploy.quorum = 2").await;
    let ci = world.agent("ci");

    ci.tries_to_open(deploy().with("barred", json!(["lead1"]))).await.refused(422, "unreachable_quorum");
    ci.tries_to_open(deploy().with("on_behalf_of", LEAD2)).await.refused(422, "unreachable_quorum");

    world.settle().await;
    assert!(world.slack.messages().is_empty());
}

async fn a_slack_user_group_is_read_afresh_within_a_minute() {
    let world = World::with("[kinds.refund]\napprovers = ['S0FINANCE']").await;
    let bot = world.agent("support-bot");
    let (first, second) = (bot.opens(refund(1)).await, bot.opens(refund(2)).await);
    let card = world.slack.card_for(&second).await;
    assert!(card.notified(FINANCE_GROUP));
    world.slack.card_for(&first).await.click("Approve", CAM).await;
    world.reaches(&first, "succeeded").await;

    world.slack.set_group(FINANCE_GROUP, &[EVE]);
    world.advance("61s").await;

    card.click("Approve", CAM).await;
    assert_eq!(world.state_of(&second).await, "pending");
    card.click("Approve", EVE).await;
    world.reaches(&second, "succeeded").await;
}

async fn anyone_means_a_full_member_of_this_organisation() {
    let world = World::start().await;
    world.slack.set_user("U0ONECHANNEL", json!({"is_ultra_restricted": true}));
    let gate = world.agent("support-bot").opens(yes_or_no()).await;
    let card = world.slack.card_for(&gate).await;

    for user in [GUEST, "U0ONECHANNEL", OUTSIDER, OTHER_BOT, DEACTIVATED, "U0UNHEARDOF"] {
        card.click("approve", user).await;
        world.settle().await;
        assert_eq!(world.state_of(&gate).await, "pending", "{user}");
        assert_eq!(world.slack.private_replies_to(user).len(), 1, "{user}");
    }

    card.click("approve", SIBLING).await;
    assert_eq!(world.state_of(&gate).await, "answered");
}

#[tokio::test]
async fn a_person_can_be_barred_by_id_name_alias_or_email_in_any_case() {
    let world = World::start().await;
    let ben = world.person("ben");

    for name in [BEN, "ben", "github:ben-h", "GitHub:Ben-H", "ben@example.com", "Ben@Example.com"] {
        let gate = world.agent("support-bot").opens(refund(120).with("barred", json!([name]))).await;

        assert_eq!(ben.tries_to_approve(&gate).await.status, 403, "{name}");
        assert_eq!(ben.rejects(&gate).await.state(), "rejected");
    }
}

#[tokio::test]
async fn self_approval_lifts_the_bar_on_whom_it_is_for_but_not_on_the_barred() {
    let world = World::with("kinds.refund.self_approval = true").await;
    let request = refund(120).with("on_behalf_of", "ben").with("barred", json!(["cam"]));
    let gate = world.agent("support-bot").opens(request).await;

    assert_eq!(world.person("cam").tries_to_approve(&gate).await.status, 403);
    world.person("ben").approves(&gate).await;
}

#[tokio::test]
async fn acts_for_makes_the_pinned_person_an_approver_and_a_mere_claim_does_not() {
    let world = World::with(
        "agents.support-bot.acts_for = 'eve'
        kinds.deploy = { approvers = ['acts_for', 'lead1'], self_approval = true }",
    )
    .await;
    let (pinned, eve) = (world.agent("support-bot"), world.person("eve"));
    let claimed = world.agent("ci").opens(deploy().with("on_behalf_of", "eve")).await;
    let own = pinned.opens(deploy()).await;

    eve.tries_to_approve(&claimed).await.refused(403, "not_an_approver");
    assert_eq!(eve.approves(&own).await.state(), "approved");
    assert_eq!(own["on_behalf_of"]["id"], EVE);
    pinned.tries_to_open(deploy().with("on_behalf_of", "ben")).await.refused(403, "forbidden");
}

async fn via_limits_the_surfaces_that_may_decide() {
    let world = World::with("kinds.refund.via = ['slack']\nkinds.deploy.via = ['api']").await;
    let bot = world.agent("support-bot");
    let (in_slack, by_api) = (bot.opens(refund(120)).await, bot.opens(deploy()).await);

    assert_says(world.person("ana").tries_to_approve(&in_slack).await.refused(403, "forbidden"), "slack");
    let mut click = world.slack.card_for(&in_slack).await.press("Approve", LEAD1);
    let value = &mut click.payload()["actions"][0]["value"];
    *value = json!(value.as_str().unwrap().replace(in_slack.id(), by_api.id()));
    world.slack.deliver(click).await.accepted();
    assert_eq!(world.state_of(&by_api).await, "pending");

    world.slack.card_for(&in_slack).await.click("Approve", ANA).await;
    world.reaches(&in_slack, "succeeded").await;
    assert_eq!(world.person("lead1").approves(&by_api).await.state(), "approved");
}

#[tokio::test]
async fn the_requester_or_an_admin_may_withdraw_until_the_action_is_claimed() {
    let world = World::start().await;
    let (ci, lead) = (world.agent("ci"), world.person("lead1"));
    let (pending, approved, claimed) =
        (ci.opens(deploy()).await, ci.opens(deploy()).await, ci.opens(deploy()).await);
    lead.approves(&approved).await;
    lead.approves(&claimed).await;
    ci.does("claim", &claimed, json!({"digest": claimed["digest"]})).await.ok();

    lead.does("withdraw", &pending, json!({})).await.refused(403, "forbidden");
    assert_eq!(world.person("ana").withdraws(&pending).await.state(), "withdrawn");
    assert_eq!(ci.withdraws(&approved).await.state(), "not_run");
    ci.does("withdraw", &claimed, json!({})).await.refused(409, "already_claimed");
}

#[tokio::test]
async fn with_no_slack_people_decide_through_the_api() {
    let world = World::setup()
        .without_slack()
        .with("people.zoe = {}\nkinds.refund.approvers = ['zoe']")
        .start()
        .await;
    let gate = world.agent("support-bot").opens(refund(120)).await;

    let approved = world.person("zoe").approves(&gate).await;

    assert_eq!(approved["decision"]["by"], json!([{"type": "person", "id": "zoe", "name": "zoe"}]));
    world.reaches(&gate, "succeeded").await;
    assert!(world.slack.calls("*").is_empty());
}

#[tokio::test]
async fn someone_listed_only_by_address_cannot_approve_their_own_request_in_slack() {
    let world = World::with("people.sib = { email = 'sibling@example.com' }").await;
    let (bot, sib) = (world.agent("support-bot"), world.person("sib"));

    for gate in [
        bot.opens(yes_or_no().with("on_behalf_of", "sibling@example.com")).await,
        bot.opens(yes_or_no().with("barred", json!(["sib"]))).await,
        sib.opens(yes_or_no()).await,
    ] {
        let card = world.slack.card_for(&gate).await;
        card.click("approve", SIBLING).await;
        assert_eq!(world.state_of(&gate).await, "pending");
        card.click("approve", ANA).await;
        assert_eq!(world.state_of(&gate).await, "answered");
    }
}
