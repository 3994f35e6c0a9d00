use super::*;

const SMALL_REFUNDS: &str =
    "[[rules]]\nname = 'small'\nkinds = ['refund']\nwhen = 'input.amount <= 20'\nmode = 'release'";

#[tokio::test]
async fn only_an_admin_has_the_page() {
    let world = World::start().await;

    for user in [BEN, DEE] {
        let browser = Browser::of(&world, user).await;
        let queue = browser.visits("").await;
        assert_omits(queue.words(), "Admin");
        browser.visits("admin").await.is(403);
        browser
            .posts("admin", &[("csrf", &queue.field("csrf")), ("kind", "refund"), ("ttl", "1m")])
            .await
            .is(403);
    }
    assert_says(world.slack.command(ANA, "ttl refund").await.text(), "4h");
}

#[tokio::test]
async fn an_admin_changes_and_resets_a_ttl() {
    let world = World::start().await;
    let ana = Browser::of(&world, ANA).await;
    let page = ana.visits("admin").await;
    let minutes_to_live = async || {
        let gate = ask(&world, refund(120)).await;
        gate.time("/expires_at").duration_since(gate.time("/opened_at")).as_mins()
    };

    ana.submits(&page, &[("kind", "refund"), ("ttl", "90 minutes")]).await.is(303);
    assert_eq!(minutes_to_live().await, 90);
    assert_says(ana.visits("admin").await.words(), "refund set by an admin");

    let refused = ana.submits(&page, &[("kind", "refund"), ("ttl", "soon")]).await.is(422);
    assert_says(refused.words(), "not a duration");
    assert_says(&refused.text, r#"value="soon""#);

    ana.submits(&page, &[("kind", "refund"), ("ttl", "1h 30m"), ("reset", "")]).await.is(303);
    assert_eq!(minutes_to_live().await, 240);
}

#[tokio::test]
async fn the_figures_count_peoples_decisions_and_not_rules() {
    let world = World::with(SMALL_REFUNDS).await;
    let ben = world.person("ben");
    ask(&world, refund(5)).await;
    let mut gates = Vec::new();
    for _ in 0..5 {
        gates.push(ask(&world, refund(120)).await);
    }
    world.advance("5s").await;
    ben.approves(&gates[0]).await;
    world.advance("1m 55s").await;
    ben.approves(&gates[1]).await;
    world.advance("1m").await;
    ben.rejects(&gates[2]).await;
    world.agent("support-bot").withdraws(&gates[3]).await;
    world.advance("24h").await;

    let page = Browser::of(&world, ANA).await.visits("admin").await;

    assert_says(page.words(), "refund 6 gates, 1 decided by rules or agents");
    assert_says(page.words(), "Time to decision 2m median");
    assert_says(page.words(), "Approval rate 67% 2 of 3");
    assert_says(page.words(), "Expiry rate 25% 1 of 4");
    assert_eq!(
        page.all(r#"<svg role="img" aria-label="([^"]*)""#),
        ["<10s: 1 decision; <5m: 2 decisions", "1 Mar: 2 of 3", "1 Mar: 1 of 4"]
    );

    world.advance("144h").await;
    let ana = Browser::of(&world, ANA).await;
    assert_says(ana.visits("admin?days=7").await.words(), "No gate was opened in this period");
    assert_says(ana.visits("admin?days=30").await.words(), "6 gates");
}

#[tokio::test]
async fn rubber_stamping_is_pointed_out() {
    let world = World::start().await;
    let ana = Browser::of(&world, ANA).await;

    for approved in 1..=10 {
        world.person("ben").approves(&ask(&world, refund(120)).await).await;

        let is_warned = ana.visits("admin").await.words().contains("People approve nearly all of these");
        assert_eq!(is_warned, approved == 10);
    }
}

#[tokio::test]
async fn a_card_that_cannot_be_posted_is_listed_with_the_fix() {
    let world = World::with(&format!("kinds.refund.channel = '{UNINVITED}'")).await;
    let gate = ask(&world, refund(120)).await;
    world.settle().await;
    let ana = Browser::of(&world, ANA).await;

    let page = ana.visits("admin").await;

    assert_says(page.words(), "/invite");
    assert_eq!(page.all(r#"href="\./(gate_\w+)""#), [gate.id()]);
    assert_says(ana.visits(&gate).await.words(), &format!("The card for {UNINVITED} is not in Slack"));
}

#[tokio::test]
async fn only_the_card_that_is_missing_is_said_to_be_and_only_while_it_is() {
    let world = World::start().await;
    let (gate, ana) = (ask(&world, refund(120)).await, Browser::of(&world, ANA).await);
    world.advance("59m").await;
    world.slack.fail("chat.postMessage", Fault::Error("not_in_channel"));
    world.advance("1m").await;

    let (admin, own) = (ana.visits("admin").await, ana.visits(&gate).await);
    assert_eq!(admin.all("<strong>(The card[^<]*) is missing"), ["The card for C0LEADS"]);
    assert_eq!(own.all("<p>(The card[^<]*) is not in Slack"), ["The card for C0LEADS"]);

    world.slack.recover();
    ana.submits(&admin, &[("retry", gate.id())]).await.is(303);
    world.settle().await;
    assert_eq!(world.slack.cards_for(&gate).len(), 2);
    assert_says(ana.visits("admin").await.words(), "no message is missing");
}

#[tokio::test]
async fn a_reply_that_slack_refused_is_sent_when_an_admin_tries_again() {
    let world = World::start().await;
    let (gate, ana) = (ask(&world, refund(120)).await, Browser::of(&world, ANA).await);
    let card = world.slack.card_for(&gate).await;
    world.slack.fail("chat.postMessage", Fault::Error("is_archived"));
    world.person("ben").rejects(&gate).await;
    world.settle().await;
    world.slack.recover();
    let admin = ana.visits("admin").await;
    assert_says(admin.words(), "The reply in C0APPROVALS is missing.");

    let ben = Browser::of(&world, BEN).await;
    ben.posts("admin", &[("csrf", &ben.visits("").await.field("csrf")), ("retry", gate.id())]).await.is(403);
    ana.submits(&admin, &[("retry", gate.id())]).await.is(303);
    world.settle().await;

    assert_eq!(card.replies().len(), 1);
    assert_says(ana.visits("admin").await.words(), "no message is missing");
}

#[tokio::test]
async fn a_card_that_has_no_channel_or_no_slack_is_listed_with_that_cause() {
    let world = World::setup().config(NO_CHANNEL).start().await;
    world.person("ben").opens(json!({"kind": "lost", "title": "Where?", "context": "Nowhere"})).await;
    let ana = Browser::of(&world, ANA).await;
    assert_says(ana.visits("admin").await.words(), "The card is missing. The kind lost has no channel");

    world.slack.fail("chat.postMessage", Fault::RateLimited(60));
    world.person("ben").opens(json!({"kind": "held", "title": "When?", "context": "Later"})).await;
    world.settle().await;
    let node = world.another_node_without_slack().await;
    let link = node.ask(async |server| server.sign_in_link("ana").await).await.unwrap();
    let without_slack = Browser { server: node.url(), cookie: String::new() };
    let cookie = without_slack.uses(&link).await.header("set-cookie").split(';').next().unwrap().to_owned();

    let page = Browser { cookie, ..without_slack }.visits("admin").await;
    assert_says(page.words(), "The card for C0APPROVALS is missing. This server has no Slack");
    node.stop().await.unwrap();
}

const NO_CHANNEL: &str = "people = { ana = { slack = 'U0ANA', admin = true }, ben = { slack = 'U0BEN' } }
kinds = { lost = { approvers = ['ana'] }, held = { approvers = ['ana'], channel = 'C0APPROVALS' } }";

#[tokio::test]
async fn an_unknown_outcome_is_at_the_top() {
    let world = World::start().await;
    world.target.answers(Answer::status(504));
    let gate = world.person("ben").approves(&ask(&world, refund(120)).await).await;
    world.settle().await;

    let words = Browser::of(&world, ANA).await.visits("admin").await.words();

    let (top, _) = words.split_once("How gates are decided").unwrap();
    assert_says(top, &format!("Unknown outcome {}", gate.id()));
}

#[tokio::test]
async fn a_ttl_that_cannot_work_is_refused_on_every_surface() {
    let world =
        World::with("kinds.refund.hours = 'office'\nhours.office = { zone = 'Europe/London', days = ['mon', 'tue', 'wed', 'thu', 'fri'], from = '09:00', to = '17:30' }")
            .await;
    let ana = Browser::of(&world, ANA).await;
    let page = ana.visits("admin").await;

    for (ttl, why) in [("1ms", "is under a second"), ("1000 days", "is over ten years")] {
        let refused = ana.submits(&page, &[("kind", "refund"), ("ttl", ttl)]).await.is(422);
        assert_says(&refused.faults()[0].1, why);
        assert_says(world.slack.command(ANA, &format!("ttl refund {ttl}")).await.text(), why);
        assert_says(world.person("ana").runs(&["ttl", "refund", ttl]).await.exits(1).stderr, why);
    }
    ask(&world, refund(120)).await;
}

#[tokio::test]
async fn the_median_lies_between_two_and_a_question_has_no_approval_rate() {
    let world = World::start().await;
    let (first, second) = (ask(&world, yes_or_no()).await, ask(&world, yes_or_no()).await);
    world.advance("1s").await;
    world.person("ben").rejects(&first).await;
    world.advance("40s").await;
    world.person("ben").rejects(&second).await;

    let page = Browser::of(&world, ANA).await.visits("admin").await;

    assert_says(page.words(), "Time to decision 21s median");
    assert_omits(page.words(), "Approval rate");
    assert_omits(page.words(), "unchanged");
}

#[tokio::test]
async fn what_people_approve_unchanged_leads_to_a_trial_of_a_rule() {
    let world = World::start().await;
    let mut gates = Vec::new();
    for amount in [10, 20, 30, 400] {
        gates.push(ask(&world, refund(amount)).await);
    }
    world.advance("4s").await;
    world.person("ben").approves(&gates[0]).await;
    world.advance("4s").await;
    world.person("ben").approves(&gates[1]).await;
    world.advance("1m").await;
    world.person("ben").edits(&gates[2], json!({"amount": 300})).await;
    world.person("ben").rejects(&gates[3]).await;
    let ana = Browser::of(&world, ANA).await;

    let page = ana.visits("admin").await;
    assert_says(page.words(), "People approved 50% unchanged (2 of 4), in a median of 6s");

    let tried = async |when: &str| ana.visits(format!("{}&when={when}", page.link("Try a rule"))).await;
    assert_says(tried("").await.words(), "It may read input.amount");
    assert_says(
        tried("input.amount%3C25").await.words(),
        "released 2 of 4 gates People approved all of those unchanged",
    );
    let too_wide = tried("input.amount%3C50").await;
    assert_says(too_wide.words(), "released 3 of 4 gates A person rejected or edited 1 of those");
    assert_eq!(too_wide.listed(), [gates[2].id()]);
    assert_says(&tried("input.order=='ord_42'").await.is(422).faults()[0].1, "trusted");
    Browser::of(&world, BEN).await.visits(page.link("Try a rule")).await.is(403);
}

#[tokio::test]
async fn a_delivery_that_is_being_tried_again_is_listed_as_such() {
    let world = World::start().await;
    let ana = Browser::of(&world, ANA).await;
    world.slack.fail("chat.postMessage", Fault::Status(503));
    ask(&world, refund(120)).await;
    world.settle().await;
    assert_says(ana.visits("admin").await.words(), "Retrying");

    world.slack.recover();
    world.advance("1m").await;

    assert_omits(ana.visits("admin").await.words(), "Retrying");
}

#[tokio::test]
async fn the_record_shows_each_change_to_the_configuration_as_a_diff() {
    let world = World::start().await;
    let gate = ask(&world, refund(120)).await;
    world.reload_with("groups.finance = ['ben']").await.unwrap();
    let (dee, ben) = (Browser::of(&world, DEE).await, Browser::of(&world, BEN).await);

    let page = dee.visits("record").await.is(200);

    assert_says(page.words(), r#"-finance = ["ana", "ben", "cam"] +finance = ["ben"]"#);
    let link = &dee.visits(&gate).await.all(r#"href="(record\?config=[^"]+)""#)[0];
    assert_says(dee.visits(link).await.is(200).words(), r#"finance = ["ana", "ben", "cam"]"#);
    ben.visits("record").await.is(403);
    ben.visits(link).await.is(403);
}

#[tokio::test]
async fn a_restored_gate_carries_its_warning_wherever_it_can_be_approved() {
    let world = World::start().await;
    let (gate, ana) = (ask(&world, refund(120)).await, Browser::of(&world, ANA).await);
    let old_page = ana.visits(&gate).await;
    world.stop_server().await;
    world.installation().database.execute("INSERT INTO backup_mark (single) VALUES (1)").await;
    world.start_server().await;

    ana.submits(&old_page, &[APPROVE]).await.is(409);

    for page in [gate.id().to_owned(), format!("together?gate={}", gate.id())] {
        assert_says(ana.visits(page).await.words(), "This may already have been done");
    }
    assert_says(ana.visits("admin").await.words(), "The server started from a backup");
}
