//! TTLs and escalation that count only working time.

use crate::support::*;

const OFFICE: &str = r#"
hours.office = { zone = "Europe/London", days = ["mon", "tue", "wed", "thu", "fri"], from = "09:00", to = "17:30" }
kinds.refund = { hours = "office", ttl = "4h", escalate = [{ after = "2h", to = ["leads"] }] }
"#;

#[tokio::test]
async fn two_working_hours_from_friday_at_five_escalate_on_monday_on_time() {
    // The second weekend is an hour shorter: the clocks go forward.
    for (friday, until_just_before, expires) in [
        ("2027-01-08T17:00:00Z", "65h 29m 59s", "2027-01-11T12:30:00Z"),
        ("2027-03-26T17:00:00Z", "64h 29m 59s", "2027-03-29T11:30:00Z"),
    ] {
        let world = World::setup().with(OFFICE).starting_at(friday).start().await;
        let gate = world.agent("support-bot").opens(refund(120)).await;
        let card = world.slack.card_for(&gate).await;
        assert_eq!(gate.time("/expires_at"), expires.parse().unwrap());

        world.advance(until_just_before).await;
        assert!(card.replies().is_empty());
        world.advance("1s").await;
        assert!(card.replies()[0].notified(LEAD1));
        world.advance("2h").await;
        assert_eq!(world.state_of(&gate).await, "expired");
    }
}

#[tokio::test]
async fn a_gate_can_be_decided_out_of_hours() {
    let world = World::setup().with(OFFICE).starting_at("2027-01-09T03:00:00Z").start().await;
    let gate = world.agent("support-bot").opens(refund(120)).await;
    world.advance("24h").await;

    world.person("ana").approves(&gate).await;
    world.settle().await;
    assert_eq!(world.state_of(&gate).await, "succeeded");
}
