//! Opening a gate through the API: what comes back, repeats, replacements, and what is refused.

mod json;

use futures_util::future::join_all;
use reqwest::Method;
use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader};

use crate::support::*;

#[tokio::test]
async fn opening_returns_the_pending_gate_at_once() {
    let world = World::start().await;
    world.slack.fail("chat.*", Fault::Hang);

    let reply = world.agent("support-bot").tries_to_open(refund(120).with("subject", "order:ord_42")).await;

    assert_eq!(reply.status, 201);
    let gate = reply.gate();
    let expected = json!({
        "kind": "refund", "title": "Refund ord_42", "context": "Charged twice", "subject": "order:ord_42",
        "state": "pending", "settled": false, "parked": false, "performer": "server",
        "requester": {"type": "agent", "id": "support-bot", "name": "support-bot"}, "on_behalf_of": null,
        "proposed_input": {"order": "ord_42", "amount": 120}, "input": {"order": "ord_42", "amount": 120},
        "edited": false, "revision": 1, "requirements": [{"approvers": ["finance"], "quorum": 1, "rule": null}],
        "votes": [], "decision": null, "answers": null, "context_omitted": false, "superseded_by": null, "outcome": null,
    });
    for (field, value) in expected.as_object().unwrap() {
        assert_eq!(gate.get(field), Some(value), "{field}");
    }
    assert!(gate.id().starts_with("gate_") && gate.text("/digest").starts_with("sha256:"), "{gate:?}");
    assert_eq!(gate.time("/opened_at"), world.now());
}

#[tokio::test]
async fn an_open_repeated_with_its_key_makes_one_gate_and_one_card() {
    let world = World::start().await;
    let bot = world.agent("support-bot");
    let request = refund(120).with("subject", "order:42");
    let gate = bot.opens_with_key("k1", request.clone()).await.gate();

    let before = bot.opens_with_key("\"k1\"", request.clone()).await;
    world.slack.card_for(&gate).await.click("Approve", ANA).await;
    world.settle().await;
    let after = bot.opens_with_key("k1", request).await;

    assert_eq!((before.status, &before["id"], &before["state"]), (200, &gate["id"], &json!("pending")));
    assert_eq!((after.status, &after["id"], &after["state"]), (200, &gate["id"], &json!("succeeded")));
    world.settle().await;
    assert_eq!((world.gates().await.len(), world.slack.cards_for(&gate).len()), (1, 1));
}

#[tokio::test]
async fn simultaneous_opens_with_one_key_make_one_gate() {
    let world = World::start().await;
    let bot = world.agent("support-bot");

    let replies = join_all((0..8).map(|_| bot.opens_with_key("k1", refund(120)))).await;

    let mut statuses: Vec<u16> = replies.iter().map(|reply| reply.status).collect();
    statuses.sort_unstable();
    assert_eq!(statuses, [200, 200, 200, 200, 200, 200, 200, 201]);
    assert_eq!(world.gates().await.len(), 1);
}

#[tokio::test]
async fn a_key_belongs_to_one_requester_and_one_body() {
    let world = World::start().await;
    let bot = world.agent("support-bot");
    bot.opens_with_key("k1", refund(120)).await.gate();
    let reordered = refund(120).with("input", json!({"amount": 120, "order": "ord_42"}));

    assert_eq!(bot.opens_with_key("k1", reordered).await.status, 200);
    bot.opens_with_key("k1", refund(121)).await.refused(422, "idempotency_mismatch");
    assert_eq!(world.agent("ci").opens_with_key("k1", deploy()).await.status, 201);
}

#[tokio::test]
async fn a_new_gate_replaces_the_pending_one_on_its_subject_even_if_parked() {
    let world = World::start().await;
    let bot = world.agent("support-bot");
    let old = bot.opens(refund(120).with("subject", "order:42")).await;
    bot.does("park", &old, json!({})).await.ok();

    let new = bot.opens(refund(100).with("subject", "order:42")).await;

    let old = bot.reads(&old).await;
    assert_eq!((old.state(), old.text("/superseded_by")), ("superseded", new.id()));
    world.person("ana").tries_to_approve(&old).await.refused(409, "closed");
}

#[tokio::test]
async fn nothing_is_replaced_across_requesters_kinds_or_subjects_or_once_approved() {
    let world = World::start().await;
    let (bot, ci) = (world.agent("support-bot"), world.agent("ci"));
    world.person("lead1").approves(&ci.opens(deploy().with("subject", "prod")).await).await;

    ci.opens(deploy().with("subject", "prod")).await;
    ci.opens(deploy().with("subject", "prod-eu")).await;
    ci.opens(yes_or_no().with("subject", "prod")).await;
    bot.opens(deploy().with("subject", "prod")).await;
    ci.opens(deploy()).await;
    ci.opens(deploy()).await;

    assert_eq!(world.person("dee").lists("state=superseded").await, []);
}

#[tokio::test]
async fn simultaneous_opens_on_one_subject_leave_one_pending() {
    let world = World::start().await;
    let bot = world.agent("support-bot");

    join_all((1..=8).map(|amount| bot.opens(refund(amount).with("subject", "order:42")))).await;

    assert_eq!((bot.lists("state=pending").await.len(), bot.lists("state=superseded").await.len()), (1, 7));
}

#[tokio::test]
async fn max_pending_holds_under_simultaneous_opens() {
    let world = World::with("agents.support-bot.max_pending = 3").await;
    let bot = world.agent("support-bot");

    let replies = join_all((1..=8).map(|amount| bot.tries_to_open(refund(amount)))).await;

    let (opened, refused): (Vec<_>, Vec<_>) = replies.into_iter().partition(|reply| reply.status == 201);
    assert_eq!(opened.len(), 3);
    assert_says(refused[0].refused(429, "too_many_pending"), "3");
    bot.withdraws(opened[0]["id"].as_str().unwrap()).await;
    bot.opens(refund(9)).await;
}

#[tokio::test]
async fn context_is_required_unless_the_kind_says_otherwise() {
    let world = World::with("kinds.question.context_required = false").await;
    let bot = world.agent("support-bot");

    bot.tries_to_open(refund(120).without("context")).await.refused(422, "context_required");
    bot.tries_to_open(refund(120).with("context", " \n")).await.refused(422, "context_required");
    bot.opens(yes_or_no().without("context")).await;
}

#[tokio::test]
async fn past_the_context_budget_a_questions_context_is_cut_before_the_main_one() {
    let world = World::start().await;
    let bot = world.agent("support-bot");
    let asking = |main: usize, own: usize| {
        questions(json!([{"id": "why", "label": "Why?", "context": "q".repeat(own)}]))
            .with("context", "m".repeat(main))
    };

    let fits = bot.opens(asking(4096, 4096)).await;
    let over = bot.opens(asking(4096, 4097)).await;
    let far_over = bot.opens(refund(120).with("context", "m".repeat(8193))).await;

    assert_eq!([&fits, &over, &far_over].map(|gate| gate["context_omitted"] == true), [false, true, true]);
    assert_eq!(over.text("/context").len(), 4096);
    assert_says(over.text("/questions/0/context"), "q\n[… 41 bytes cut …]\nq");
    assert_says(far_over.text("/context"), "m\n[… 41 bytes cut …]\nm");
    assert_omits(bot.opens(asking(8100, 500)).await.to_string(), "qqqq");
    assert_eq!(far_over["input"]["amount"], 120);
    assert_says(world.slack.card_for(&over).await.text(), "41 bytes were left out");
}

#[tokio::test]
async fn a_bad_request_names_its_field_and_changes_nothing() {
    let world = World::start().await;
    let bot = world.agent("support-bot");
    let earlier = bot.opens(refund(120).with("subject", "order:42")).await;
    let good = || refund(120).with("subject", "order:42");

    for (request, status, code, named) in [
        (good().with("kind", "refnud"), 422, "unknown_kind", "refund"),
        (good().without("title"), 400, "bad_request", "title"),
        (good().with("title", 7), 400, "bad_request", "title"),
        (good().with("titel", "x"), 400, "bad_request", "titel"),
        (good().with("ttl", "soon"), 422, "invalid_input", "ttl"),
        (good().with("input", json!({"amount": 1})), 422, "invalid_input", "order"),
        (good().with_input("order", "ord_42/../../admin"), 422, "invalid_input", "order"),
        (good().with_input("amount", 0), 422, "invalid_input", "0.01"),
        (good().with_input("amount", "lots"), 422, "invalid_input", "amount"),
        (good().with_input("currency", "GBP"), 422, "invalid_input", "currency"),
        (good().with("on_behalf_of", "nobody-known"), 422, "unknown_person", "nobody-known"),
        (good().with("barred", json!(["who@example.com"])), 422, "unknown_person", "who@example.com"),
        (
            good().with("barred", json!(["ana", "ben", "cam", "lead1", "lead2"])),
            422,
            "unreachable_quorum",
            "approve",
        ),
    ] {
        assert_says(bot.tries_to_open(request).await.refused(status, code), named);
    }

    world.settle().await;
    assert_eq!((world.gates().await.len(), world.slack.messages().len()), (1, 1));
    assert_eq!(world.state_of(&earlier).await, "pending");
}

#[tokio::test]
async fn a_body_that_is_not_a_json_object_is_a_bad_request() {
    let world = World::start().await;
    let bot = world.agent("support-bot");

    for body in [&b""[..], b"{\"kind\": ", b"[]", b"kind=refund", b"{\"title\": \"\xff\"}"] {
        let request = bot.request(Method::POST, "/v1/gates").await.header("content-type", "application/json");
        Reply::to(request.body(body)).await.refused(400, "bad_request");
    }
}

#[tokio::test]
async fn text_that_a_database_dislikes_is_kept_or_refused_but_never_an_error() {
    let world = World::start().await;
    let bot = world.agent("support-bot");

    for field in ["title", "context", "subject", "kind", "on_behalf_of"] {
        let reply = bot.tries_to_open(refund(120).with(field, "a\0b")).await;
        assert!(reply.status < 500 && (reply.status >= 400 || reply[field] == "a\0b"), "{field}: {reply:?}");
    }
    for path in [
        "/a%00b",
        "?kind=a%00b",
        "?subject_prefix=a%00b",
        "?requester=a%00b",
        "?decided_by=a%00b",
        "?cursor=%00",
    ] {
        assert!(bot.get(&format!("/v1/gates{path}")).await.status < 500, "{path}");
    }
}

#[tokio::test]
async fn an_agent_opens_only_its_own_kinds() {
    let world = World::start().await;

    let reply = world.agent("ci").tries_to_open(refund(120)).await;

    assert!([403, 422].contains(&reply.status), "{reply:?}");
    assert_says(&reply.text, "refund");
    assert_eq!(world.gates().await, []);
}

#[tokio::test]
async fn each_limit_admits_its_last_value_and_refuses_the_next_by_name() {
    let world = World::start().await;
    let bot = world.agent("support-bot");
    let titled = |characters: usize| deploy().with("title", "é".repeat(characters));
    let sized = |bytes: usize| deploy().with("input", json!({"x": "x".repeat(bytes - r#"{"x":""}"#.len())}));
    let nested =
        |levels: usize| deploy().with("input", (0..levels).fold(json!(1), |inner, _| json!({"x": inner})));
    let attached =
        |bytes: usize| deploy().with("attachments", json!([{"name": "plan.txt", "text": "x".repeat(bytes)}]));
    let asked = |count: usize| {
        questions((0..count).map(|n| json!({"id": format!("q{n}"), "label": "Why?"})).collect())
    };
    let offered = |count: usize| {
        questions(
            json!([{"id": "q", "label": "Which?", "options": (0..count).map(|n| n.to_string()).collect::<Value>()}]),
        )
    };
    let limits: [(&dyn Fn(usize) -> Value, _, _); _] = [
        (&titled, 300, "300"),
        (&sized, 256 << 10, "256 KiB"),
        (&nested, 32, "32"),
        (&attached, 5 << 20, "5 MiB"),
        (&asked, 20, "20"),
        (&offered, 100, "100"),
    ];

    for (request, limit, name) in limits {
        bot.opens(request(limit)).await;
        let reply = bot.tries_to_open(request(limit + 1)).await;
        assert!((400..500).contains(&reply.status), "past {name}: {}", reply.status);
        assert_says(&reply.text, name);
    }
}

#[tokio::test]
async fn a_body_over_its_cap_is_refused_without_waiting_for_its_end() {
    let world = World::start().await;
    let token = world.agent("support-bot").token().await;

    for (path, cap) in [("/v1/gates", 8 << 20), ("/slack/events", 1 << 20)] {
        let (reader, mut writer) =
            tokio::net::TcpStream::connect(world.node().address).await.unwrap().into_split();
        let head = format!(
            "POST {path} HTTP/1.1\r\nhost: signoff\r\nauthorization: Bearer {token}\r\n\
             content-type: application/json\r\ncontent-length: 9999999999\r\n\r\n"
        );
        writer.write_all((head + &" ".repeat(cap + 1)).as_bytes()).await.ok();

        let mut lines = BufReader::new(reader).lines();
        let status = tokio::time::timeout(net::PATIENCE, lines.next_line()).await.unwrap().unwrap().unwrap();
        assert_says(status, "413");
    }
}
