//! A lookup must not let a requester read what it could not read for itself.

use super::*;

const UNSHARED_EVERYWHERE: &str = r#"
[kinds.refund]
summary = "Refund {{ input.amount }} of {{ fact.left }} {{ fact.currency }}"
once.key = "{{ input.order }}"
effect.json = { left = "{{ fact.left }}", to = "{{ fact.customer }}" }
"#;

#[track_caller]
fn assert_keeps_the_facts(told: impl AsRef<str>) {
    assert_omits(&told, &PAID.to_string());
    assert_omits(&told, CUSTOMER);
}

async fn all_that_can_be_read(caller: &Caller, gate: &Gate) -> String {
    let mut told = String::new();
    for path in ["gates/ID", "gates/ID/events", "gates/ID/wait?timeout=0s", "gates", "export/gates"] {
        told += &caller.get(&format!("/v1/{}", path.replace("ID", gate.id()))).await.ok().to_string();
    }
    told + &caller.runs(&["show", gate.id()]).await.output()
}

#[tokio::test]
async fn no_reply_to_an_agent_holds_a_fact_that_is_not_shared() {
    let (world, shop) = shop_with(&[LOOKUP, UNSHARED_EVERYWHERE]).await;
    let bot = world.agent("support-bot");
    let gate = bot.opens_with_key("k", refund(120).without("title")).await.gate();
    assert_eq!(gate["facts"], json!({"currency": "EUR"}));
    assert_keeps_the_facts(gate.to_string());

    assert_keeps_the_facts(bot.opens_with_key("k", refund(120).without("title")).await.text);
    assert_keeps_the_facts(bot.tries_to_open(refund(120)).await.text);
    for verb in ["park", "unpark", "hold", "reject"] {
        assert_keeps_the_facts(bot.does(verb, &gate, json!({})).await.text);
    }
    assert_keeps_the_facts(bot.does("claim", &gate, json!({"digest": gate["digest"]})).await.text);
    assert!(bot.lists(&format!("search={PAID}")).await.is_empty());
    assert_keeps_the_facts(all_that_can_be_read(&bot, &gate).await);

    shop.suffers(Mishap::After(Answer::Echo(201)));
    world.person("ana").edits(&gate, json!({"amount": 100})).await;
    world.settle().await;

    assert_eq!(world.target.only_request().json()["to"], CUSTOMER);
    assert_keeps_the_facts(bot.does("withdraw", &gate, json!({})).await.text);
    assert_keeps_the_facts(all_that_can_be_read(&bot, &gate).await);
    assert_eq!(world.person("ben").lists(&format!("search={PAID}")).await.len(), 1);
}

#[tokio::test]
async fn a_changed_fact_is_named_to_the_agent_without_its_values() {
    let (world, shop) = shop_with(&[LOOKUP]).await;
    let bot = world.agent("support-bot");
    let gate = bot.opens(refund(120)).await;
    shop.books().order["paid"] = 86_420.into();
    world.person("ana").approves(&gate).await;
    world.settle().await;

    assert_says(bot.reads(&gate).await.text("/outcome/summary"), "left");
    let told = all_that_can_be_read(&bot, &gate).await;
    assert_keeps_the_facts(&told);
    assert_omits(told, "86420");
}

#[tokio::test]
async fn a_person_who_asks_and_has_no_say_is_told_no_more_than_an_agent() {
    let (world, _shop) = shop_with(&[LOOKUP, UNSHARED_EVERYWHERE]).await;
    let eve = world.person("eve");

    let gate = eve.opens(refund(120)).await;

    assert_keeps_the_facts(gate.to_string() + &all_that_can_be_read(&eve, &gate).await);
    assert!(eve.lists(&format!("search={PAID}")).await.is_empty());
}

#[tokio::test]
async fn a_private_fact_is_read_in_the_dialog_and_reaches_no_channel_or_export() {
    let (world, shop) = shop_with(&[LOOKUP, UNSHARED_EVERYWHERE]).await;
    let gate = world.agent("support-bot").opens(refund(120)).await;
    shop.suffers(Mishap::After(Answer::Echo(400)));

    let dialog = world.slack.card_for(&gate).await.click_to_open("Review", ANA).await;
    assert_says(dialog.text(), CUSTOMER);
    world.person("ana").approves(&gate).await;
    world.advance("2s").await;

    assert_eq!(world.state_of(&gate).await, "failed");
    assert_omits(world.slack.everything_posted(), CUSTOMER);
    let export = world.person("dee").get("/v1/export/gates").await.text;
    assert_says(&export, &PAID.to_string());
    assert_omits(export, CUSTOMER);
}

#[tokio::test]
async fn an_approver_learns_nothing_by_asking_for_what_they_may_not_approve() {
    let (world, _shop) = shop_with(&[LOOKUP]).await;

    let gate = world.person("ben").opens(refund(120)).await;

    assert_omits(gate.to_string(), CUSTOMER);
    let card = world.slack.card_for(&gate).await;
    assert_omits(card.click_to_open("details", BEN).await.text(), CUSTOMER);
    assert_says(card.click_to_open("details", CAM).await.text(), CUSTOMER);
}

#[tokio::test]
async fn nor_does_the_token_that_asked_where_its_holder_may_approve_with_another() {
    let (world, _shop) = shop_with(&[LOOKUP, UNSHARED_EVERYWHERE, "kinds.refund.self_approval = true"]).await;
    let script = world.person("ben");

    let gate = script.opens(refund(120)).await;

    assert_keeps_the_facts(gate.to_string() + &all_that_can_be_read(&script, &gate).await);
    assert!(script.lists(&format!("search={PAID}")).await.is_empty());
    assert_says(world.slack.card_for(&gate).await.click_to_open("Review", BEN).await.text(), CUSTOMER);
}

#[tokio::test]
async fn a_fact_that_could_not_be_checked_releases_nothing_and_does_not_come_out_in_the_answer() {
    let rule = "kinds.refund.lookups.order.optional = true
        rules = [{ name = 'unless-spent', kinds = ['refund'], mode = 'release', when = '!has(fact.left)' }]";
    let (world, shop) = shop_with(&[LOOKUP, rule]).await;
    shop.answers_reads_with(Answer::status(429));
    shop.suffers(Mishap::Instead(Answer::text(402, CUSTOMER)));

    let gate = carried_out(&world, refund(120)).await;

    assert_eq!((gate.text("/decision/by/0/name"), gate.text("/outcome/output")), ("ana", CUSTOMER));
    assert_omits(world.agent("support-bot").reads(&gate).await.to_string(), CUSTOMER);
    assert_omits(world.slack.everything_posted(), CUSTOMER);
}
