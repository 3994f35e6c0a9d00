//! Being paged, breaking the glass, more time and absence, with nothing but the console.

use super::*;
use crate::escalation::{Night, failover};

async fn signed_in(world: &World, name: &str) -> Browser {
    let link = world.person(name).post("/v1/me/sign-in-links", json!({})).await.ok();
    Browser::following(world, link["path"].as_str().unwrap()).await
}

async fn without_slack(toml: &str) -> Night {
    Night::set_up(World::setup().without_slack().with("people.ben.email = 'ben@example.com'"), toml).await
}

#[tokio::test]
async fn a_gate_with_no_slack_at_all_is_paged_decided_in_the_console_and_resolved() {
    let night = without_slack("kinds.failover.escalate = [{ after = '0s', notify = ['pager'] }]").await;
    let gate = ask(&night, failover()).await;
    night.settle().await;
    let link = night.pager.only_request().json()["link"].as_str().unwrap().to_owned();

    let ben = signed_in(&night, "ben").await;
    let page = ben.visits(link.strip_prefix(&format!("{}/console/", night.url())).unwrap()).await;
    ben.submits(&page, &[("do", "extend")]).await.is(303);
    ben.submits(&page, &[APPROVE]).await.is(303);
    night.settle().await;

    assert_eq!(night.pager.requests()[1].json(), json!({"action": "resolve", "key": gate.id()}));
    assert_says(ben.visits(&gate).await.words(), "ben gave it more time");
    assert_eq!(night.state_of(&gate).await, "succeeded");
}

#[tokio::test]
async fn the_glass_is_broken_listed_for_admins_and_reviewed() {
    let night = without_slack("kinds.failover.break_glass = ['eve']").await;
    let gate = ask(&night, failover()).await;
    let [ana, ben, eve] =
        [signed_in(&night, "ana").await, signed_in(&night, "ben").await, signed_in(&night, "eve").await];
    assert_eq!(eve.visits(&gate).await.verbs(), ["break_glass"]);

    assert_says(
        eve.decides(&gate, &[("do", "break_glass"), ("emergency", "")]).await.is(422).words(),
        "required",
    );
    eve.decides(&gate, &[("do", "break_glass"), ("emergency", "<b>Down</b>")]).await.is(303);
    night.settle().await;

    assert_says(ana.visits("admin").await.words(), "failover: eve approved it alone");
    assert_eq!(eve.visits(&gate).await.verbs(), Vec::<String>::new());
    ben.decides(&gate, &[("do", "review"), ("review", "Fair")]).await.is(303);
    assert_says(ben.visits(&gate).await.words(), "eve broke the glass Reviewed by ben");
    assert_omits(ana.visits("admin").await.words(), "approved it alone");
}

#[tokio::test]
async fn going_away_escalates_a_gate_that_has_no_card() {
    let night = without_slack("").await;
    let (gate, ben) = (ask(&night, failover()).await, signed_in(&night, "ben").await);
    let page = ben.visits("away").await;

    assert_says(ben.submits(&page, &[("until", "2020-01-01")]).await.is(422).words(), "not in the future");
    ben.submits(&page, &[("until", "2027-03-08")]).await.is(303);
    night.settle().await;

    assert_says(ben.visits("away").await.words(), "away until 8 Mar 2027, 00:00 UTC");
    assert_eq!(night.read(&gate).await["requirements"][0]["approvers"], json!(["oncall", "leads"]));
    ben.submits(&page, &[]).await.is(303);
    assert_omits(ben.visits("away").await.words(), "You are away until");
}
