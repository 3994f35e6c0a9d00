//! Racing deciders are settled by compare-and-swap, and the others learn who decided, and what.

use futures_util::future::join_all;

use crate::support::*;

over_both_transports!(the_loser_of_a_race_is_told_who_won, clicks_at_the_same_instant_make_one_effect);

async fn the_loser_of_a_race_is_told_who_won() {
    let world = World::start().await;
    let gate = world.agent("support-bot").opens(refund(120)).await;
    let card = world.slack.card_for(&gate).await;

    card.click("Approve", ANA).await;
    card.click("Approve", BEN).await;

    world.settle().await;
    assert_eq!(world.target.requests().len(), 1);
    assert_says(world.slack.private_reply_to(BEN), "<@U0ANA> approved this first");
}

async fn clicks_at_the_same_instant_make_one_effect() {
    let world = World::start().await;
    let gate = world.agent("support-bot").opens(refund(120)).await;
    let card = world.slack.card_for(&gate).await;

    join_all([ANA, BEN, CAM].map(|approver| card.click("Approve", approver))).await;

    world.settle().await;
    assert_eq!(world.target.requests().len(), 1);
    let gate = world.read(&gate).await;
    let winner = gate.text("/decision/by/0/id");
    for loser in [ANA, BEN, CAM].into_iter().filter(|&approver| approver != winner) {
        assert_says(world.slack.private_reply_to(loser), &format!("<@{winner}> approved this first"));
    }
}

#[tokio::test]
async fn of_a_yes_and_a_no_at_once_exactly_one_stands() {
    let world = World::start().await;
    let (bot, ana, ben) = (world.agent("support-bot"), world.person("ana"), world.person("ben"));
    let mut approvals = 0;

    for _ in 0..10 {
        let gate = bot.opens(refund(120)).await;
        let (yes, no) = tokio::join!(ana.tries_to_approve(&gate), ben.does("reject", &gate, json!({})));

        let (loser, verdict, winner) =
            if yes.status == 200 { (&no, "approved", ANA) } else { (&yes, "rejected", BEN) };
        loser.refused(409, "already_decided");
        assert_eq!(loser["gate"]["decision"]["verdict"], verdict);
        assert_eq!(loser["gate"]["decision"]["by"][0]["id"], winner);
        approvals += usize::from(winner == ANA);
    }

    world.settle().await;
    assert_eq!(world.target.requests().len(), approvals);
}

#[tokio::test]
async fn a_rejection_cannot_be_overturned() {
    let world = World::start().await;
    let gate = world.agent("support-bot").opens(refund(120)).await;
    let card = world.slack.card_for(&gate).await;

    world.person("ben").rejects(&gate).await;
    card.click("Approve", ANA).await;

    world.settle().await;
    assert_eq!(world.state_of(&gate).await, "rejected");
    assert_says(world.slack.private_reply_to(ANA), "<@U0BEN> rejected");
    assert!(world.target.requests().is_empty());
}

#[tokio::test]
async fn each_waiter_gets_the_result_of_its_own_gate() {
    let world = World::start().await;
    let bot = world.agent("support-bot");
    let gates = join_all((1..=10).map(|amount| bot.opens(refund(amount)))).await;
    let decide_in_reverse = async {
        for (index, gate) in gates.iter().enumerate().rev() {
            if index % 2 == 0 {
                world.slack.card_for(gate).await.click("Approve", ANA).await;
            } else {
                world.person("ben").rejects(gate).await;
            }
        }
    };

    let (results, ()) =
        tokio::join!(join_all(gates.iter().map(|gate| bot.waits_for(gate))), decide_in_reverse);

    for (index, result) in results.iter().enumerate() {
        assert_eq!((result.id(), result.state()), (gates[index].id(), ["succeeded", "rejected"][index % 2]));
    }
    let mut sent: Vec<u64> =
        world.target.requests().iter().map(|sent| sent.json()["amount"].as_u64().unwrap()).collect();
    sent.sort_unstable();
    assert_eq!(sent, [1, 3, 5, 7, 9]);
}
