use super::*;

#[tokio::test]
async fn a_form_needs_its_own_sessions_token() {
    let world = World::start().await;
    let gate = ask(&world, refund(120)).await;
    let (ana, bens) = (Browser::of(&world, ANA).await, Browser::of(&world, BEN).await.visits("").await);
    let forms: [(&str, &[_]); 3] = [
        (gate.id(), &[APPROVE, ("digest", gate.text("/digest"))]),
        ("admin", &[("kind", "refund"), ("ttl", "1m")]),
        ("sign-out", &[]),
    ];

    for (page, fields) in forms {
        ana.posts(page, fields).await.is(403);
        for csrf in ["", &bens.field("csrf")] {
            ana.posts(page, &[fields, &[("csrf", csrf)]].concat()).await.is(403);
        }
    }

    assert_eq!(world.state_of(&gate).await, "pending");
    assert_omits(ana.visits("admin").await.is(200).words(), "set by an admin");
}

#[tokio::test]
async fn a_post_from_another_origin_is_refused_even_with_the_token() {
    let world = World::start().await;
    let gate = ask(&world, refund(120)).await;
    let (ben, link) = (Browser::of(&world, BEN).await, slack_link(&world, BEN).await);
    let mut approval = ben.visits(&gate).await.fields();
    approval.push(("do".into(), "approve".into()));
    let approve = || ben.request(Method::POST, gate.id()).form(&approval);
    let sign_in =
        || ben.request(Method::POST, "sign-in").form(&[("code", link.split_once("code=").unwrap().1)]);

    for (name, value) in [
        ("sec-fetch-site", "cross-site"),
        ("sec-fetch-site", "same-site"),
        ("origin", "http://127.0.0.1:9"),
        ("origin", "null"),
    ] {
        Page::from("", approve().header(name, value)).await.is(403);
        Page::from("", sign_in().header(name, value)).await.is(403);
    }

    assert_eq!(world.state_of(&gate).await, "pending");
    Page::from("", approve().header("origin", world.url())).await.is(303);
    Page::from("", sign_in().header("sec-fetch-site", "same-origin")).await.is(303);
}

#[tokio::test]
async fn no_get_changes_anything() {
    let world = World::start().await;
    let gate = ask(&world, refund(120)).await;
    let (ana, eve) = (Browser::of(&world, ANA).await, Browser::of(&world, EVE).await);
    world.settle().await;
    let before = (world.read(&gate).await, world.timeline(&gate).await);
    let form = format!("csrf={}&digest={}", ana.visits("").await.field("csrf"), gate.text("/digest"));

    for verb in ["approve", "reject", "park", "withdraw"] {
        ana.visits(format!("{}?do={verb}&{form}", gate.id())).await.is(200);
    }
    ana.visits(format!("admin?kind=refund&ttl=1m&{form}")).await.is(200);
    ana.visits(format!("sign-out?{form}")).await.is(405);
    eve.visits(&gate).await.is(404);

    assert_eq!((world.read(&gate).await, world.timeline(&gate).await), before);
    assert_omits(ana.visits("admin").await.is(200).words(), "set by an admin");
}

#[tokio::test]
async fn every_page_has_a_strict_policy_and_needs_nothing_from_elsewhere() {
    let world = World::start().await;
    let gate = ask(&world, refund(120)).await;
    let (ana, stranger) = (Browser::of(&world, ANA).await, Browser::signed_out(&world));

    for name in ["", "history", "admin", "sign-in", "no-such-page", gate.id()] {
        for page in [ana.visits(name).await, stranger.visits(name).await] {
            let policy = page.header("content-security-policy");
            assert!(policy.starts_with("default-src 'none';") && policy.contains("frame-ancestors 'none'"));
            assert!(!policy.contains("unsafe") && !policy.contains('*'), "{policy}");
            assert_eq!(page.header("cache-control"), "no-store");
            for asset in page.all(r#"<(?:link|script|img)[^>]* (?:src|href)="([^"]*)""#) {
                stranger.visits(asset).await.is(200);
            }
        }
    }
}

#[tokio::test]
async fn what_a_requester_writes_stays_text() {
    const MARKUP: &str = r#""></textarea></title></pre><blink onclick="x">&lt;"#;
    let world = World::start().await;
    let text = format!("{MARKUP}\u{202e}");
    let describe = |request: Value| {
        (request.with("title", &*text).with("context", &*text).with("subject", &*text))
            .with("attachments", json!([{"name": "plan.html", "text": text}]))
    };
    let action = ask(&world, describe(refund(120).with_input("note", &*text))).await;
    let option = json!({"value": text, "label": text, "description": text});
    let asked = json!([{"id": "pick", "label": text, "context": text, "options": [option, "Other"]}]);
    let question = ask(&world, describe(questions(asked))).await;
    let ben = Browser::of(&world, BEN).await;
    let check = async |name: &str| {
        let page = ben.visits(name).await.is(200);
        assert!(!page.text.contains("<blink"), "{}", page.text);
        assert_says(page.words(), &format!("{MARKUP}⟨U+202E⟩"));
    };

    let attachment = format!("attachment?gate={}&name=plan.html", action.id());
    for name in ["", "history", action.id(), question.id(), &attachment] {
        check(name).await;
    }

    world.target.answers(Answer::text(400, MARKUP));
    ben.decides(&action, &[APPROVE, ("input.note", "<blink>"), ("comment", MARKUP)]).await.is(303);
    ben.decides(&question, &[("do", "answer"), ("answer.pick", "0"), ("note.pick", MARKUP)]).await.is(303);
    world.settle().await;
    check(action.id()).await;
    check(question.id()).await;
    assert!(!ben.visits("history?search=%22%3E%3Cblink%3E").await.text.contains("<blink"));
}

#[tokio::test]
async fn a_bad_form_is_refused_with_the_cause() {
    let world = World::start().await;
    let gate = ask(&world, refund(120)).await;
    let ben = Browser::of(&world, BEN).await;

    assert_says(ben.decides(&gate, &[]).await.is(400).words(), "did not say what to do");
    assert_says(ben.visits("history?from=yesterday").await.is(400).words(), "must be a date");
    assert_says(ben.visits("history?state=lost").await.is(400).words(), "state");
    for name in [
        "gate_%00",
        "history?kind=%00&requester=%00&decided_by=%00&cursor=%00",
        "attachment?gate=%00&name=%00",
    ] {
        assert!(ben.visits(name).await.status < 500, "{name}");
    }
    assert_eq!(world.state_of(&gate).await, "pending");
}
