use super::*;

async fn reads(browser: &Browser, gates: &[&Gate]) -> Page {
    let query: Vec<_> = gates.iter().map(|gate| format!("gate={}", gate.id())).collect();
    browser.visits(format!("together?{}", query.join("&"))).await.is(200)
}

/// Sends the page as it was drawn.
async fn presses(browser: &Browser, page: &Page, typed: &[(&str, &str)]) -> Page {
    let (gates, csrf) = (page.all(r#"name="gate" value="(\w+)""#), page.field("csrf"));
    let ticked = page.all(r#"name="chosen" value="([^"]+)" checked"#);
    let held = gates
        .iter()
        .map(|id| ("gate", id.as_str()))
        .chain(ticked.iter().map(|value| ("chosen", value.as_str())));
    browser
        .posts(
            "together",
            &held.chain([("csrf", csrf.as_str())]).chain(typed.iter().copied()).collect::<Vec<_>>(),
        )
        .await
}

fn results(page: &Page) -> Vec<String> {
    page.all(r#"<a id="gate_\w+"[^>]*>.*?<span class="badge \w+">([^<]*)"#)
}

#[tokio::test]
async fn each_is_shown_whole_and_decided_by_its_own_digest_with_its_own_result() {
    let rule = "[[rules]]\nname = 'large'\nkinds = ['refund']\nwhen = 'input.amount > 500'\nmode = 'wait'\nquorum = 2";
    let world = World::with(rule).await;
    let mut gates = Vec::new();
    for amount in [10, 600, 700, 40] {
        gates.push(ask(&world, refund(amount)).await);
    }
    let [plain, needs_two, edited, taken] = &gates[..] else { unreachable!() };
    let ben = Browser::of(&world, BEN).await;
    let page = reads(&ben, &[plain, needs_two, edited, taken]).await;
    assert_eq!(
        page.all(r"<pre>\n([^<]*)"),
        gates.iter().map(|gate| gate.text("/action")).collect::<Vec<_>>()
    );
    let newcomer = ask(&world, refund(50)).await;
    world.person("cam").edits(edited, json!({"amount": 9999})).await;
    world.person("cam").rejects(taken).await;

    let after = presses(&ben, &page, &[APPROVE, ("comment", "Checked")]).await.is(200);
    world.settle().await;

    assert_eq!(results(&after), ["Approved", "Your yes is counted", "Not decided", "Not decided"]);
    assert_says(after.words(), "Someone edited this while you were reading");
    assert_says(after.words(), "cam rejected this first");
    assert_eq!(world.target.only_request().json()["amount"], 10);
    assert_eq!(world.read(plain).await.text("/decision/comment"), "Checked");
    assert_eq!(world.state_of(&newcomer).await, "pending");

    // The edited gate is drawn again as it is now, and a second press does not take it along.
    assert_says(&after.all(r"<pre>\n([^<]*)")[0], "9999");
    assert_says(presses(&ben, &after, &[APPROVE]).await.is(400).words(), "No gate was ticked");
    presses(&ben, &reads(&ben, &[edited]).await, &[APPROVE]).await.is(400);
    assert_eq!(world.state_of(edited).await, "pending");
}

#[tokio::test]
async fn what_is_not_shown_whole_or_is_not_the_readers_to_approve_has_no_box() {
    let world = World::start().await;
    let own = world.person("ben").opens(refund(120)).await;
    let question = ask(&world, questions(json!([{"id": "why", "label": "Why?"}]))).await;
    let unseen = ask(&world, deploy()).await;
    let mut large = Vec::new();
    for amount in 1..=6 {
        large.push(ask(&world, refund(amount).with_input("note", "n".repeat(250_000))).await);
    }
    let ben = Browser::of(&world, BEN).await;

    let page = reads(&ben, &[&own, &question, &unseen].into_iter().chain(&large).collect::<Vec<_>>()).await;
    let after = presses(&ben, &page, &[("do", "reject")]).await.is(200);

    assert_omits(page.words(), "v1.2.3");
    assert_says(page.words(), "There is no room for it here");
    assert_eq!(results(&after), ["Rejected"; 5]);
    for gate in [&own, &question, &unseen, &large[5]] {
        assert_eq!(world.state_of(gate).await, "pending");
    }
}

#[tokio::test]
async fn one_gates_digest_approves_no_other_and_fifty_is_the_most() {
    let world = World::start().await;
    let (shown, other) = (ask(&world, refund(120)).await, ask(&world, refund(900)).await);
    let ben = Browser::of(&world, BEN).await;
    let (page, borrowed) =
        (reads(&ben, &[&shown]).await, format!("{} {}", other.id(), shown.text("/digest")));

    let after = presses(&ben, &page, &[APPROVE, ("gate", other.id()), ("chosen", &borrowed)]).await;

    assert_eq!(results(&after), ["Approved", "Not decided"]);
    assert_eq!(world.state_of(&other).await, "pending");
    assert_says(ben.visits(format!("together?{}", "gate=x&".repeat(51))).await.is(400).words(), "At most 50");
}

#[tokio::test]
async fn a_comment_comes_back_only_if_a_ticked_gate_did_not_get_it() {
    let world = World::start().await;
    let (mine, taken) = (ask(&world, refund(120)).await, ask(&world, refund(121)).await);
    let ben = Browser::of(&world, BEN).await;
    let pages = [reads(&ben, &[&mine]).await, reads(&ben, &[&taken]).await];
    world.person("cam").rejects(&taken).await;

    let typed = [APPROVE, ("comment", "Looks right")];
    assert_omits(presses(&ben, &pages[0], &typed).await.words(), "Looks right");
    assert_says(presses(&ben, &pages[1], &typed).await.words(), "was not sent Comment Looks right");
}

#[tokio::test]
async fn a_comment_that_is_too_long_decides_nothing_and_comes_back() {
    let world = World::start().await;
    let (gate, ben) = (ask(&world, refund(120)).await, Browser::of(&world, BEN).await);

    let refused =
        presses(&ben, &reads(&ben, &[&gate]).await, &[APPROVE, ("comment", &"x".repeat(5000))]).await.is(422);

    assert_eq!(refused.faults()[0].0, "comment");
    assert_eq!(results(&presses(&ben, &refused, &[APPROVE]).await), ["Approved"]);
}
