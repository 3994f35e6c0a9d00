use super::*;

async fn found(browser: &Browser, words: &str) -> Vec<String> {
    let query: String = form_urlencoded::byte_serialize(words.as_bytes()).collect();
    browser.visits(format!("history?search={query}")).await.is(200).listed()
}

#[tokio::test]
async fn words_are_found_anywhere_in_any_order_and_case() {
    let rule =
        "[[rules]]\nname = 'pocket-money'\nkinds = ['refund']\nwhen = 'input.amount < 9'\nmode = 'release'";
    let world = World::with(rule).await;
    let request = refund(120).with("title", "Money back").with("context", "The PARCEL from Zürich was lost");
    let lost = ask(&world, request.with_input("order", "ord_981").with("subject", "ticket:77")).await;
    let small = ask(&world, refund(5).with_input("order", "ord_7").with_input("note", "981")).await;
    world.person("cam").rejects(&lost).await;
    let dee = Browser::of(&world, DEE).await;

    for words in ["ord_981", "lost parcel", "ZÜRICH money", "ticket:77", "cam", "\"lost\" (parcel*) -was"] {
        assert_eq!(found(&dee, words).await, [lost.id()], "{words}");
    }
    assert_eq!(found(&dee, "Pocket-Money").await, [small.id()]);
    assert_eq!(found(&dee, "support-bot").await.len(), 2);
    assert_eq!(found(&dee, "parcel zebra").await.len(), 0);
}

#[tokio::test]
async fn the_api_has_words_too_and_its_search_still_finds_parts_of_them() {
    let world = World::start().await;
    let mut newest_first = Vec::new();
    for amount in 1..=3 {
        newest_first.insert(0, ask(&world, refund(amount)).await.id().to_owned());
        world.advance("1s").await;
    }
    let ben = world.person("ben");

    assert_eq!(ben.lists("search=arged%20twi").await.len(), 3);
    let first = ben.get("/v1/gates?words=twice+charged&limit=2").await.ok();
    let rest =
        ben.lists(&format!("words=twice+charged&cursor={}", first["next_cursor"].as_str().unwrap())).await;
    assert_eq!(
        [&first["gates"][0]["id"], &first["gates"][1]["id"], &rest[0]["id"]].map(|id| id.as_str().unwrap()),
        newest_first[..]
    );
    assert_eq!(world.agent("ci").lists("words=twice").await.len(), 0);
    assert_says(ben.runs(&["list", "--words", "twice charged"]).await.output(), "Refund ord_42");
}

#[tokio::test]
async fn an_input_that_is_or_has_become_private_is_never_found() {
    let world = World::start().await;
    let earlier = ask(&world, refund(120).with_input("note", "IBAN-ONE")).await;
    let ana = Browser::of(&world, ANA).await;
    assert_eq!(found(&ana, "iban").await, [earlier.id()]);

    world.reload_with("kinds.refund.inputs.note.private = true").await.unwrap();
    let later = ask(&world, refund(121).with_input("note", "IBAN-TWO")).await;
    world.person("ben").edits(&later, json!({"note": "IBAN-THREE"})).await;

    for words in ["iban", "IBAN-ONE", "two", "three"] {
        assert_eq!(found(&ana, words).await.len(), 0, "{words}");
    }
}

#[tokio::test]
async fn a_requester_cannot_search_out_a_fact_that_is_not_shared() {
    let summary = "kinds.refund.summary = 'Refund {{ input.amount }} of {{ fact.left }}'";
    let world = World::setup().with(shop::LOOKUP).with(summary).start().await;
    shop::Shop::open_in(&world);
    ask(&world, refund(120)).await;
    let (left, requester) = (format!("words={}", shop::PAID), world.agent("support-bot"));

    assert_eq!(world.person("ana").lists(&left).await.len(), 1);
    assert_eq!(requester.lists("words=refund").await.len(), 1);
    assert_eq!(requester.lists(&left).await.len(), 0);
    assert_eq!(world.person("ana").lists(&format!("words={}", shop::CUSTOMER)).await.len(), 0);
}

#[tokio::test]
async fn a_gate_that_the_reader_may_not_see_changes_nothing_on_their_page() {
    let world = World::with("kinds.deploy.break_glass = ['eve']").await;
    let eve = Browser::of(&world, EVE).await;
    let pages = async || {
        let while_up = eve.visits("history?search=ord_42").await.text.clone();
        world.advance("2m").await;
        world.slack.go_down();
        let while_down = eve.visits("history?search=ord_42").await.text.clone();
        world.slack.recover();
        [while_up, while_down]
    };
    let before = pages().await;

    ask(&world, refund(120)).await;
    ask(&world, yes_or_no().with("title", "Unrelated")).await;
    world.person("lead1").rejects(&ask(&world, deploy().with("title", "Deploy ord_42")).await).await;

    assert_eq!(pages().await, before);
}

#[tokio::test]
async fn days_are_those_of_the_readers_zone() {
    let world = World::start().await;
    let gate = ask(&world, refund(120)).await;
    let dee = Browser::of(&world, DEE).await;
    let day_in = |zone| gate.time("/opened_at").in_tz(zone).unwrap().date();
    let (east, west) = (day_in("Pacific/Kiritimati"), day_in("Pacific/Pago_Pago"));
    assert_ne!(east, west);

    for (zone, day, count) in
        [("Pacific/Kiritimati", east, 1), ("Pacific/Pago_Pago", east, 0), ("Pacific/Pago_Pago", west, 1)]
    {
        assert_eq!(
            dee.visits(format!("history?from={day}&to={day}&zone={zone}")).await.listed().len(),
            count,
            "{zone} {day}"
        );
    }
}

#[tokio::test]
async fn retention_takes_a_gate_out_of_the_index() {
    let world = World::with("retention = '1 day'").await;
    world.person("ben").rejects(&ask(&world, refund(120)).await).await;
    assert_eq!(world.person("ana").lists("words=ord_42").await.len(), 1);
    world.settle().await;

    world.advance("26h").await;

    assert_eq!(world.gates().await.len(), 0);

    let database = &world.installation().database;
    database.execute("CREATE TABLE empty (places BIGINT CHECK (places = 0)); INSERT INTO empty SELECT count(*) FROM search_places").await;
}
