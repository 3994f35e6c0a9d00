//! Slack is down, or will go no faster than its published limits. The clock is the test's.

use crate::support::database::Database;
use crate::support::*;

over_both_transports!(all_that_happened_in_ten_minutes_without_slack_is_shown_afterwards);

async fn all_that_happened_in_ten_minutes_without_slack_is_shown_afterwards() {
    let world = World::start().await;
    let (bot, ana) = (world.agent("support-bot"), world.person("ana"));
    let mut gates = Vec::new();
    for is_down in [false, true] {
        if is_down {
            world.settle().await;
            world.slack.go_down();
        }
        for (ending, ttl) in [("Succeeded", "1h"), ("Rejected", "1h"), ("Expired", "5m"), ("Refund", "1h")] {
            gates.push((bot.opens(refund(120).with("ttl", ttl)).await, ending));
        }
    }
    for (gate, ending) in &gates {
        match *ending {
            "Succeeded" => drop(ana.approves(gate).await),
            "Rejected" => drop(ana.rejects(gate).await),
            _ => {}
        }
    }
    for _ in 0..20 {
        world.advance("30s").await;
    }
    assert_eq!(world.target.requests().len(), 2);

    world.slack.recover();
    world.advance("30s").await;

    world.advance("5s").await;

    // Those that came and went while it was down are one message.
    let posts: Vec<_> =
        world.slack.messages_in(APPROVALS).into_iter().filter(|post| post.thread_ts().is_none()).collect();
    assert_eq!(posts.len(), 6);
    for (gate, ending) in gates.drain(4..7) {
        assert_says(posts[5].text(), &format!("{} · {ending}", gate.id()));
    }
    for (gate, ending) in &gates {
        let card = world.slack.cards_for(gate).remove(0);
        let is_settled = world.read(gate).await["settled"] == true;
        assert_says(card.text(), ending);
        assert_eq!((card.buttons().is_empty(), card.replies().len()), (is_settled, is_settled.into()));
    }
}

#[tokio::test]
#[ignore = "takes real minutes"]
async fn a_burst_of_500_gates_goes_out_at_slacks_pace_and_no_effect_waits_for_it() {
    const GATES: usize = 500;
    let world = World::setup().with("kinds.refund.escalate = []").database(Database::sqlite()).start().await;
    world.slack.enforce_rate_limits();
    for _ in 0..GATES {
        world.agent("support-bot").opens(refund(120)).await;
    }

    // One post a second in a channel.
    let seconds = seconds_until(&world, || world.slack.messages().len() == GATES).await;
    assert!(seconds <= GATES, "the cards took {seconds} seconds");
    let cards = world.slack.messages();
    for card in &cards {
        card.click("Approve", ANA).await;
    }
    world.settle().await;
    assert_eq!(world.target.requests().len(), GATES);

    // Fifty edits a minute, while the replies go out beside them.
    let seconds =
        seconds_until(&world, || cards.iter().rev().all(|card| card.text().contains("Succeeded"))).await;
    assert!(seconds <= GATES / 50 * 60, "the edits took {seconds} seconds");
    assert_eq!(world.slack.messages().len(), 2 * GATES, "each gate should have one card and one reply");

    // Each pause costs one refused call, and the start of a burst a few more.
    let (posts, edits) =
        (world.slack.calls("chat.postMessage").len(), world.slack.calls("chat.update").len());
    println!("{posts} calls to post {} messages, and {edits} to edit {GATES}", 2 * GATES);
    assert!(posts < 5 * GATES && edits < 2 * GATES, "{posts} posts and {edits} edits were tried");
}

async fn seconds_until(world: &World, is_done: impl Fn() -> bool) -> usize {
    for seconds in 0..3600 {
        world.settle().await;
        if is_done() {
            return seconds;
        }
        world.skip("1s");
    }
    panic!("an hour was not enough");
}
