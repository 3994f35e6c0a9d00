//! One noisy requester does not bury the rest.

use futures_util::{StreamExt, stream};

use super::*;

pub async fn open_many(world: &World, count: usize, request: impl Fn(usize) -> Value) -> Vec<Gate> {
    let bot = &world.agent("support-bot");
    stream::iter((1..=count).map(request)).map(|request| bot.opens(request)).buffered(4).collect().await
}

#[tokio::test]
async fn with_500_cards_of_one_agent_waiting_anothers_is_among_the_next_three() {
    let world = World::start().await;
    world.slack.enforce_rate_limits();
    open_many(&world, 500, refund).await;
    world.advance("1s").await;

    let gate = world.agent("ci").opens(deploy()).await;
    let before = world.slack.messages_in(APPROVALS).len();
    for _ in 0..3 {
        world.advance("1s").await;
    }

    let posts = texts_in(&world, APPROVALS);
    assert!(before < 250, "the backlog should still be there");
    assert!(posts[before..].iter().take(3).any(|post| post.contains(gate.id())));
}

#[tokio::test]
async fn a_full_list_of_settled_gates_names_the_one_whose_outcome_is_unknown() {
    let world = World::start().await;
    world.slack.fail("chat.postMessage", Fault::RateLimited(30));
    open_many(&world, 70, |number| refund(number).with("ttl", "10s")).await;
    world.target.answers(Answer::HangUp);
    let in_doubt = world.person("ana").approves(&world.agent("support-bot").opens(refund(120)).await).await;
    world.advance("20s").await;

    world.slack.recover();
    world.advance("10s").await;
    world.advance("5s").await;

    let texts = texts_in(&world, APPROVALS);
    let list = texts.iter().find(|text| text.contains("71 requests")).unwrap();
    assert_says(list, &format!("{} · Outcome unknown", in_doubt.id()));
}

#[tokio::test]
async fn gates_that_were_settled_before_their_cards_are_one_message() {
    let world = World::start().await;
    world.slack.fail("chat.postMessage", Fault::RateLimited(30));
    let title = |number| format!("Refund <!channel> {number}");
    let gates =
        open_many(&world, 70, |number| refund(number).with("ttl", "10s").with("title", title(number))).await;
    let live = world.agent("ci").opens(deploy()).await;
    world.advance("20s").await;

    world.slack.recover();
    world.advance("10s").await;
    world.advance("5s").await;

    let [card, list] = &world.slack.messages_in(APPROVALS)[..] else {
        panic!("{:?}", texts_in(&world, APPROVALS))
    };
    assert_says(card.text(), live.id());
    ["70 requests (70 expired)", gates[0].id(), "more. The console"]
        .iter()
        .for_each(|it| assert_says(list.text(), it));
    assert_eq!(list.alive(), Vec::<String>::new());
    assert_eq!(world.read(&gates[69]).await["delivery"]["state"], "posted");
}

#[tokio::test]
async fn a_card_that_got_through_unheard_is_still_brought_up_to_date() {
    let world = World::start().await;
    world.slack.fail("chat.postMessage", Fault::Status(500).after_acting());
    let gates = open_many(&world, 3, refund).await;
    world.settle().await;
    for gate in &gates {
        world.agent("support-bot").withdraws(gate).await;
    }

    world.slack.recover();
    world.advance("1m").await;
    world.advance("1m").await;

    assert!(world.slack.messages().iter().all(|message| message.buttons().is_empty()));
    assert_omits(world.slack.everything_posted(), "Settled before");
}

#[tokio::test]
async fn reminders_that_fall_due_together_for_the_same_people_are_one_message() {
    let world = World::with("kinds.deploy = { ttl = '1h', escalate = [{ after = '30m' }] }").await;
    open_many(&world, 40, refund).await;
    let other = world.agent("ci").opens(deploy()).await;
    world.settle().await;

    world.advance("30m").await;
    world.advance("2s").await;

    let reminders = world.slack.messages().split_off(41);
    assert_eq!(reminders.len(), 2);
    let shared = reminders.iter().find(|message| message.thread_ts().is_none()).unwrap();
    assert!(shared.notified(ANA) && !shared.notified(LEAD1));
    assert_says(shared.text(), "40 requests");
    assert!(world.slack.card_for(&other).await.replies()[0].notified(LEAD1));
}

#[tokio::test]
async fn home_and_the_command_give_the_true_count_soonest_deadline_first_with_paging() {
    let world = World::start().await;
    let request = |number: usize| {
        refund(number).with("ttl", format!("{}m", 10 + number)).with("title", format!("No. {number}."))
    };
    open_many(&world, 80, request).await;
    let numbers = |text: String| -> Vec<usize> {
        text.split("No. ").skip(1).map(|rest| rest.split('.').next().unwrap().parse().unwrap()).collect()
    };

    let home = world.slack.open_home(BEN).await;
    assert_says(home.text(), "Waiting on you: 80");
    let mut seen = numbers(home.text());
    while home.buttons().contains(&"Next".to_owned()) {
        home.click("Next", BEN).await;
        world.settle().await;
        seen.extend(numbers(home.text()));
    }
    assert_eq!(seen, Vec::from_iter(1..=80));
    home.click("Previous", BEN).await;
    world.settle().await;
    assert!(numbers(home.text())[0] < 80 && numbers(home.text())[0] > 50);

    let second = world.slack.command(BEN, "list 2").await;
    assert_says(second.text(), "11 to 20 of 80");
    second.click("Next", BEN).await;
    world.settle().await;
    assert_eq!(numbers(world.slack.private_reply_to(BEN)), Vec::from_iter(21..=30));
}

#[tokio::test]
async fn an_agent_past_its_rate_is_told_when_to_come_back() {
    let world = World::with("agents.support-bot.rate = '3/1m'").await;
    let bot = &world.agent("support-bot");
    let first = bot.opens_with_key("first", refund(1)).await.gate();
    world.skip("20s 500ms");

    let replies =
        futures_util::future::join_all((2..8).map(|amount| bot.tries_to_open(refund(amount)))).await;

    let refused: Vec<_> = replies.iter().filter(|reply| reply.status != 201).collect();
    assert_eq!(refused.len(), 4);
    assert_says(refused[0].refused(429, "rate_limited"), "3 gates in 1m");
    assert_eq!(refused[0].headers["retry-after"], "40");
    assert_eq!(bot.opens_with_key("first", refund(1)).await.gate().id(), first.id());
    world.agent("ci").opens(deploy()).await;
    world.skip("39s 500ms");
    bot.opens(refund(9)).await;
}
