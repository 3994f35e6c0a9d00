//! Subscriptions by webhook.

use super::*;

async fn subscribed(receivers: &[&Target]) -> (World, Caller) {
    let world = with_receivers(receivers).start().await;
    let bot = world.agent("support-bot");
    for receiver in receivers {
        subscribes(&bot, json!({"url": format!("{}/hook", receiver.url())})).await;
    }
    (world, bot)
}

/// A gate that makes one notice, and no more for as long as any test runs.
async fn opens_quiet_gate(world: &World) -> Gate {
    world.reload_with("[kinds.question]\nttl = '100 days'").await.unwrap();
    let gate = world.agent("support-bot").opens(yes_or_no()).await;
    world.settle().await;
    gate
}

#[tokio::test]
async fn each_change_under_the_prefix_is_a_signed_notice_with_no_gate_data() {
    let receiver = Target::start();
    let world = with_receivers(&[&receiver]).start().await;
    let bot = world.agent("support-bot");
    let printed =
        bot.runs(&["subscribe", "--subject-prefix", "order:", "--url", receiver.url()]).await.output();
    let (id, secret) = printed.split_once('\n').unwrap();

    bot.opens(refund(1).with("subject", "ticket:7")).await;
    let gate = bot.opens(refund(120).with("subject", "order:42")).await;
    world.person("ana").approves(&gate).await;
    world.settle().await;

    let requests = receiver.requests();
    let mut events: Vec<_> = requests.iter().map(|request| request.json()["event"].to_string()).collect();
    events.sort();
    assert_eq!(events.join(" ").replace('"', ""), "approved claimed opened succeeded");
    for request in requests {
        let (sent, at) =
            (request.header("webhook-id").unwrap(), request.header("webhook-timestamp").unwrap());
        let signer = standardwebhooks::Webhook::new(secret).unwrap();
        let signature = signer.sign(sent, at.parse().unwrap(), request.body.as_bytes()).unwrap();
        assert_eq!(request.header("webhook-signature"), Some(signature.as_str()));
        assert_eq!(request.json()["gate"], gate.id());
        assert_omits(request.body, "ord_42");
    }
    let listed = bot.runs(&["subscriptions", "--json"]).await.output();
    assert_says(&listed, id);
    assert_omits(listed, secret);
}

#[tokio::test]
async fn a_webhook_goes_only_to_the_agents_origins() {
    let (allowed, other) = (Target::start(), Target::start());
    let (world, bot) = subscribed(&[&allowed]).await;
    let disguised =
        other.url().replace("://", &format!("://{}@", allowed.url().trim_start_matches("http://")));
    for url in [other.url(), &disguised, &allowed.url().replace("http", "https")] {
        assert_says(
            bot.post("/v1/subscriptions", json!({"url": url})).await.refused(403, "forbidden"),
            "webhook_origins",
        );
    }
    for caller in [world.agent("ci"), world.person("ana")] {
        caller.post("/v1/subscriptions", json!({"url": allowed.url()})).await.refused(403, "forbidden");
    }

    allowed.answers(Answer::status(307).header("location", other.url()));
    opens_quiet_gate(&world).await;
    world.reload_with("[agents.support-bot]\nwebhook_origins = []").await.unwrap();
    world.advance("2h").await;

    assert_eq!((allowed.requests().len(), other.requests().len()), (1, 0));
}

#[tokio::test]
async fn a_failed_webhook_is_repeated_with_its_id_across_a_restart_until_it_is_taken() {
    let receiver = Target::start();
    let (world, _) = subscribed(&[&receiver]).await;
    receiver.answers_once(Answer::status(500));
    receiver.answers_once(Answer::HangUp);
    opens_quiet_gate(&world).await;
    assert_eq!(receiver.requests().len(), 1, "it should back off");

    world.restart().await;
    for _ in 0..4 {
        world.advance("1h").await;
    }

    let [first, _, last] = receiver.requests().try_into().unwrap();
    assert_eq!((first.header("webhook-id"), &first.body), (last.header("webhook-id"), &last.body));
}

#[tokio::test]
async fn retry_after_is_obeyed() {
    let receiver = Target::start();
    let (world, bot) = subscribed(&[&receiver]).await;
    receiver.answers_once(Answer::status(429).header("retry-after", "600"));
    opens_quiet_gate(&world).await;

    bot.opens(yes_or_no()).await;
    world.advance("9m 59s").await;
    assert_eq!(receiver.requests().len(), 1);
    world.advance("1s").await;

    assert_eq!(receiver.requests().len(), 3);
}

#[tokio::test]
async fn a_410_or_twenty_failures_end_the_subscription() {
    let (gone, broken) = (Target::start(), Target::start());
    let (world, bot) = subscribed(&[&gone, &broken]).await;
    gone.answers(Answer::status(410));
    broken.answers(Answer::status(500));

    opens_quiet_gate(&world).await;
    for _ in 0..22 {
        world.advance("24h").await;
    }
    opens_quiet_gate(&world).await;

    assert_eq!((gone.requests().len(), broken.requests().len()), (1, 20));
    let listed = bot.runs(&["subscriptions"]).await.output();
    assert_says(&listed, "410");
    assert_omits(listed, "live");
}

#[tokio::test]
async fn unsubscribing_drops_what_was_still_to_be_sent() {
    let receiver = Target::start();
    let (world, bot) = subscribed(&[&receiver]).await;
    receiver.answers(Answer::status(500));
    opens_quiet_gate(&world).await;

    bot.runs(&["unsubscribe", "sub_0"]).await.exits(0);

    world.advance("24h").await;
    assert_eq!(receiver.requests().len(), 1);
    assert_eq!(bot.runs(&["subscriptions"]).await.output(), "No subscriptions.");
}

#[tokio::test]
async fn a_stuck_receiver_delays_no_card_no_effect_and_no_other_receiver() {
    let (stuck, healthy) = (Target::start(), Target::start());
    let (world, bot) = subscribed(&[&stuck, &healthy]).await;
    stuck.hold();
    for _ in 0..80 {
        subscribes(&bot, json!({"url": stuck.url()})).await;
    }
    for _ in 0..3 {
        bot.opens(yes_or_no()).await;
    }
    stuck.receives(1).await;

    let gate = bot.opens(refund(120)).await;
    world.slack.card_for(&gate).await.click("Approve", ANA).await;

    world.reaches(&gate, "succeeded").await;
    healthy.receives(3 + 4).await;
    stuck.release();
}
