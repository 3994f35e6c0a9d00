//! Reading gates through the API: who sees what, lists, and waiting.

use crate::support::*;

/// The ids in a list, in an order that does not depend on the list's.
async fn listed(caller: &Caller, query: &str) -> Vec<String> {
    ids(&caller.lists(query).await.iter().collect::<Vec<_>>())
}

fn ids(gates: &[&Gate]) -> Vec<String> {
    let mut ids: Vec<String> = gates.iter().map(|gate| gate.id().to_owned()).collect();
    ids.sort();
    ids
}

#[tokio::test]
async fn someone_elses_gate_looks_like_one_that_does_not_exist() {
    let world = World::start().await;
    let attachment = json!([{"name": "log.txt", "text": "Two charges"}]);
    let gate = world.agent("support-bot").opens(refund(120).with("attachments", attachment)).await;
    let absent = "gate_01J00000000000000000000000";

    for stranger in [world.agent("ci"), world.person("eve")] {
        for route in ["", "/wait?timeout=1s", "/events", "/attachments/log.txt"] {
            let hidden =
                stranger.get(&format!("/v1/gates/{}{route}", gate.id())).await.refused(404, "not_found");
            let missing = stranger.get(&format!("/v1/gates/{absent}{route}")).await.refused(404, "not_found");
            assert_eq!(hidden.replace(gate.id(), absent), missing);
        }
        for verb in ["withdraw", "park"] {
            stranger.does(verb, &gate, json!({})).await.refused(404, "not_found");
        }
        assert_eq!(stranger.lists("").await, []);
    }
    world.agent("ci").tries_to_approve(&gate).await.refused(404, "not_found");

    // A person who has its id is told why they cannot decide it, and nothing more.
    world.person("ben").rejects(&gate).await;
    let refusal = world.person("eve").tries_to_approve(&gate).await;
    refusal.refused(403, "not_an_approver");
    assert!(refusal["gate"].is_null());
}

#[tokio::test]
async fn a_person_sees_what_they_opened_what_names_them_and_what_they_may_decide() {
    let world = World::start().await;
    let (bot, eve) = (world.agent("support-bot"), world.person("eve"));
    let opened = eve.opens(deploy()).await;
    let named = bot.opens(refund(1).with("on_behalf_of", "eve")).await;
    let decidable = bot.opens(yes_or_no()).await;
    let hidden = bot.opens(refund(2)).await;

    assert_eq!(listed(&eve, "").await, ids(&[&opened, &named, &decidable]));
    assert_eq!(listed(&eve, "waiting_on_me=true").await, ids(&[&decidable]));
    assert_eq!(listed(&world.person("dee"), "").await, ids(&[&opened, &named, &decidable, &hidden]));
}

#[tokio::test]
async fn waiting_on_me_leaves_out_what_i_have_voted_on_or_may_not_approve() {
    let world = World::with("kinds.refund.quorum = 2").await;
    let (bot, ben) = (world.agent("support-bot"), world.person("ben"));
    let waiting = bot.opens(refund(1)).await;
    ben.approves(&bot.opens(refund(2)).await).await;
    bot.opens(refund(3).with("barred", json!(["ben"]))).await;
    bot.withdraws(bot.opens(refund(4)).await).await;

    assert_eq!(listed(&ben, "waiting_on_me=true").await, ids(&[&waiting]));
}

#[tokio::test]
async fn each_filter_narrows_the_list() {
    let world = World::start().await;
    let (bot, dee) = (world.agent("support-bot"), world.person("dee"));
    let first = bot.opens(refund(1).with("subject", "order:1")).await;
    let second = bot.opens(refund(2).with("subject", "order_2")).await;
    world.advance("1m").await;
    let between = world.now();
    world.advance("1m").await;
    let third = world.agent("ci").opens(deploy().with("subject", "Order:3")).await;
    world.person("ben").rejects(&second).await;

    for (query, expected) in [
        ("state=pending", vec![&first, &third]),
        ("kind=deploy", vec![&third]),
        ("requester=support-bot", vec![&first, &second]),
        ("subject_prefix=order", vec![&first, &second]),
        ("subject_prefix=order_", vec![&second]),
        ("subject_prefix=%25", vec![]),
        ("decided_by=ben", vec![&second]),
        ("decided_by=U0BEN", vec![&second]),
        (&format!("since={between}"), vec![&third]),
        (&format!("until={between}&state=pending"), vec![&first]),
    ] {
        assert_eq!(listed(&dee, query).await, ids(&expected), "{query}");
    }
}

#[tokio::test]
async fn a_bad_filter_is_refused_by_name() {
    let world = World::start().await;

    for (name, value) in
        [("state", "pendng"), ("since", "lately"), ("limit", "-1"), ("cursor", "!"), ("stat", "pending")]
    {
        let reply = world.person("dee").get(&format!("/v1/gates?{name}={value}")).await;
        assert_says(reply.refused(400, "bad_request"), name);
    }
}

#[tokio::test]
async fn paging_gives_each_gate_once_while_others_arrive() {
    let world = World::start().await;
    let (bot, ci) = (world.agent("support-bot"), world.agent("ci"));
    let mut opened = Vec::new();
    for amount in 1..=7 {
        opened.push(bot.opens(refund(amount)).await["id"].clone());
        ci.opens(deploy()).await;
    }

    for reader in [bot.clone(), world.person("ben")] {
        let (mut seen, mut cursor) = (Vec::new(), String::new());
        loop {
            let page = reader.get(&format!("/v1/gates?limit=3{cursor}")).await.ok();
            let gates = page["gates"].as_array().unwrap();
            assert!(gates.len() <= 3);
            seen.extend(gates.iter().map(|gate| gate["id"].clone()));
            bot.opens(refund(99)).await;
            let Some(next) = page["next_cursor"].as_str() else { break };
            cursor = format!("&cursor={next}");
        }
        assert!(opened.iter().all(|id| seen.iter().filter(|&found| found == id).count() == 1), "{seen:?}");
    }
}

#[tokio::test]
async fn a_wait_that_times_out_returns_the_pending_gate_and_can_be_repeated() {
    let world = World::start().await;
    let bot = world.agent("support-bot");
    let gate = bot.opens(refund(120)).await;

    let timed_out = bot.get(&format!("/v1/gates/{}/wait?timeout=50ms", gate.id())).await.gate();
    world.person("ben").does("reject", &gate, json!({"comment": "Already refunded"})).await.ok();

    assert_eq!(timed_out.state(), "pending");
    for _ in 0..2 {
        assert_eq!(bot.waits_for(&gate).await["decision"]["comment"], "Already refunded");
    }
}

#[tokio::test]
async fn a_wait_lasts_until_the_outcome_unless_it_asks_only_for_the_decision() {
    let world = World::start().await;
    let bot = world.agent("support-bot");
    let gate = bot.opens(refund(120)).await;
    world.target.hold();
    let decide_then_release = async {
        world.person("ana").approves(&gate).await;
        let decided = bot.get(&format!("/v1/gates/{}/wait?until=decided", gate.id())).await.gate();
        world.target.release();
        decided
    };

    let (settled, decided) = tokio::join!(bot.waits_for(&gate), decide_then_release);

    assert_eq!((&decided["settled"], decided.text("/decision/verdict")), (&json!(false), "approved"));
    assert_eq!(settled.state(), "succeeded");
}

#[tokio::test]
async fn a_wait_ends_when_the_gate_is_the_requesters_to_claim_or_expires() {
    let world = World::start().await;
    let (ci, lead) = (world.agent("ci"), world.person("lead1"));
    let (approved, ignored) = (ci.opens(deploy()).await, ci.opens(deploy()).await);

    let (approved, _) = tokio::join!(ci.waits_for(&approved), lead.approves(&approved));
    let (ignored, ()) = tokio::join!(ci.waits_for(&ignored), world.advance("30m"));

    assert_eq!((approved.state(), ignored.state()), ("approved", "expired"));
}

#[tokio::test]
async fn the_routes_without_a_token_hold_no_gate_data() {
    let world = World::start().await;
    let gate = world.agent("support-bot").opens(refund(120)).await;
    world.settle().await;

    for path in ["/healthz", "/readyz", "/metrics", "/openapi.json"] {
        let reply = world.anonymous().get(path).await;
        assert_eq!(reply.status, 200, "{path}");
        assert_omits(&reply.text, gate.id());
    }
    let described = world.anonymous().get("/openapi.json").await.ok();
    for route in ["", "/wait", "/events", "/approve", "/reject", "/answer", "/withdraw", "/claim", "/report"]
    {
        assert!(
            described["paths"][format!("/v1/gates/{{id}}{route}")].is_object(),
            "{route} is not described"
        );
    }
}

#[tokio::test]
async fn no_get_decides() {
    let world = World::start().await;
    let gate = world.agent("support-bot").opens(refund(120)).await;

    for verb in ["approve", "reject", "withdraw"] {
        let path = format!("/v1/gates/{}/{verb}?digest={}", gate.id(), gate.text("/digest"));
        assert_eq!(world.person("ana").get(&path).await.status, 405);
    }

    assert_eq!(world.state_of(&gate).await, "pending");
}
