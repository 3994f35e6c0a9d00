use super::*;

#[tokio::test]
async fn the_queue_puts_what_waits_on_me_first() {
    let world = World::start().await;
    let mine = ask(&world, refund(120)).await;
    let leads = ask(&world, deploy()).await;
    let settled = ask(&world, refund(30)).await;
    world.person("ben").rejects(&settled).await;

    let queue = Browser::of(&world, ANA).await.visits("").await;

    assert_eq!(queue.listed(), [mine.id(), leads.id(), settled.id()]);
    assert_says(queue.words(), "Waiting on you 1 All kinds deploy refund 1 Refund ord_42");
    assert_says(queue.words(), "4h left Also open 1 Deploy v1.2.3");
    assert_says(queue.words(), "ben rejected");
}

#[tokio::test]
async fn people_see_only_what_is_theirs_to_see() {
    let world = World::start().await;
    let attached = json!([{"name": "plan.txt", "text": "Step one"}]);
    let gate = ask(&world, refund(120).with("attachments", attached)).await;
    let attachment = format!("attachment?gate={}&name=plan.txt", gate.id());

    for (user, status) in [(BEN, 200), (DEE, 200), (EVE, 404), (LEAD1, 404)] {
        let browser = Browser::of(&world, user).await;
        for name in [gate.id(), &attachment] {
            assert_eq!(browser.visits(name).await.is(status).words().contains("Step one"), status == 200);
        }
        for name in ["", "history", "history?search=ord_42"] {
            assert_eq!(
                browser.visits(name).await.listed().len(),
                usize::from(status == 200),
                "{user} {name}"
            );
        }
    }
    for name in ["", "history", "admin", gate.id(), &attachment] {
        Browser::signed_out(&world).visits(name).await.is(401);
    }
}

#[tokio::test]
async fn a_gates_page_has_the_exact_action_and_no_secret() {
    let world = World::start().await;
    let gate = ask(&world, refund(120).with("on_behalf_of", "cam")).await;
    world.target.answers(Answer::Echo(200));
    let ben = Browser::of(&world, BEN).await;

    let page = ben.visits(&gate).await;

    assert_eq!(page.all(r"<pre>\n([^<]*)"), [gate.text("/action")]);
    assert_says(page.words(), "Why Charged twice");
    assert_says(page.words(), "Asked for cam, says support-bot");
    ben.submits(&page, &[APPROVE]).await.is(303);
    world.settle().await;
    let outcome = ben.visits(&gate).await;
    assert_says(outcome.words(), "What came back");
    assert_omits(&outcome.text, PAYMENTS_KEY);
}

#[tokio::test]
async fn someone_known_only_by_slack_id_is_named_beside_it_while_slack_answers() {
    let world = World::start().await;
    world.slack.set_user(SIBLING, json!({"real_name": "Sam <b>"}));
    let gate = ask(&world, yes_or_no()).await;
    world.slack.card_for(&gate).await.click("Yes", SIBLING).await;
    let ana = Browser::of(&world, ANA).await;

    assert_says(ana.visits(&gate).await.words(), "W0SIBLING is “Sam <b>”");

    world.advance("2m").await;
    world.slack.go_down();
    assert_omits(ana.visits(&gate).await.is(200).words(), "Sam");
}

#[tokio::test]
async fn a_long_attachment_has_a_page_of_its_own() {
    let world = World::start().await;
    let plan = format!("{}The end", "A line of the plan\n".repeat(5000));
    let gate =
        ask(&world, refund(120).with("attachments", json!([{"name": "plan.txt", "text": plan}]))).await;
    let ben = Browser::of(&world, BEN).await;

    let link = ben.visits(&gate).await.all(r#"href="(attachment[^"]*)""#).remove(0);

    assert_eq!(ben.visits(link).await.all(r"<pre>\n([^<]*)"), [plan]);
}

#[tokio::test]
async fn a_private_value_is_shown_to_approvers_and_goes_no_further() {
    let world = World::with("kinds.refund.inputs.note.private = true").await;
    let gate = ask(&world, refund(120).with_input("note", "IBAN-ONE")).await;
    let (ben, eve) = (Browser::of(&world, BEN).await, Browser::of(&world, EVE).await);
    assert_says(ben.visits(&gate).await.words(), "IBAN-ONE");

    let csrf = eve.visits("").await.field("csrf");
    let outsiders = eve.posts(gate.id(), &[APPROVE, ("csrf", &csrf)]).await.is(403);
    ben.decides(&gate, &[APPROVE, ("input.note", "IBAN-TWO")]).await.is(303);
    world.settle().await;

    assert_eq!(world.target.only_request().json()["note"], "IBAN-TWO");
    assert_omits(&outsiders.text, "ord_42");
    assert_omits(ben.visits(&gate).await.words().split_once("Timeline").unwrap().1, "IBAN");
    assert_omits(&ben.visits("history").await.text, "IBAN");
    assert_eq!(ben.visits("history?search=IBAN").await.listed().len(), 0);
    assert_omits(world.slack.everything_posted(), "IBAN");
}

#[tokio::test]
async fn the_history_is_searched_and_filtered() {
    let world = World::start().await;
    let first = ask(&world, refund(120).with("context", "The Parcel was lost")).await;
    world.person("ben").rejects(&first).await;
    world.advance("24h").await;
    let second = world.agent("ci").opens(deploy()).await;
    let dee = Browser::of(&world, DEE).await;

    let by_id = format!("search={}", second.id().to_lowercase());
    for (query, found) in [
        ("search=parcel&state=&kind=", &first),
        (&by_id, &second),
        ("state=rejected", &first),
        ("kind=deploy", &second),
        ("requester=ci", &second),
        ("decided_by=ben", &first),
        ("from=2027-03-02", &second),
        ("to=2027-03-01", &first),
    ] {
        assert_eq!(dee.visits(format!("history?{query}")).await.listed(), [found.id()], "{query}");
    }
    assert_says(dee.visits("history?search=zebra").await.words(), "No gate matches");
}

#[tokio::test]
async fn older_gates_keep_the_filters() {
    let world = World::start().await;
    ask(&world, deploy()).await;
    let oldest = ask(&world, yes_or_no()).await;
    for _ in 0..50 {
        ask(&world, yes_or_no()).await;
    }
    let dee = Browser::of(&world, DEE).await;

    let older = dee.visits("history?kind=question").await.all(r#"rel="next" href="([^"]*)""#).remove(0);

    assert_eq!(dee.visits(older).await.listed(), [oldest.id()]);
}

#[tokio::test]
async fn the_queue_outlives_a_slack_outage_and_says_what_it_lacks() {
    let world = World::start().await;
    let named = ask(&world, refund(120)).await;
    ask(&world, yes_or_no()).await;
    let browser = Browser::of(&world, BEN).await;
    world.slack.go_down();

    let queue = browser.visits("").await;

    assert_eq!(queue.listed(), [named.id()]);
    assert_says(queue.words(), "Some gates are left out");
}
