//! `results`, and `confirm`: outcomes that settle themselves, with nothing sent again.

use super::*;

const WRONG: &str =
    "kinds.refund.effect.confirm.succeeded_when = 'response.json.data.exists(r, r.id == gate.id)'";

/// A world whose `confirm` has met one ordinary success.
async fn after_a_success(parts: &[&str]) -> (World, Shop) {
    let (world, shop) = shop_with(&[&[CONFIRM], parts].concat()).await;
    assert_eq!(carried_out(&world, refund_of("ord_first")).await.state(), "succeeded");
    world.advance("2m").await;
    (world, shop)
}

async fn after(mishap: Mishap, (world, shop): &(World, Shop), order: &str) -> Gate {
    shop.suffers(mishap);
    let gate = carried_out(world, refund_of(order)).await;
    world.advance("2m").await;
    assert_eq!(shop.books().attempts.iter().filter(|attempt| *attempt == order).count(), 1);
    world.read(&gate).await
}

fn lost() -> Mishap {
    Mishap::Instead(Answer::status(502))
}

#[tokio::test]
async fn results_are_in_the_api_and_the_thread_and_a_missing_one_changes_nothing() {
    let results =
        "kinds.refund.effect.results = { refund_id = 'response.json.id', fee = 'response.json.fee' }";
    let world = World::with(results).await;

    let gate = carried_out(&world, refund(120)).await;

    assert_eq!((gate.state(), &gate["outcome"]["results"]), ("succeeded", &json!({"refund_id": "re_1"})));
    assert_in_order(&world.slack.card_for(&gate).await.replies()[0].text(), &["refund_id", "re_1"]);
    world.target.answers(Answer::json(201, json!({"id": PAYMENTS_KEY})));
    assert_omits(carried_out(&world, refund(5)).await.to_string(), PAYMENTS_KEY);
}

#[tokio::test]
async fn a_refund_that_was_made_is_found_whatever_hid_it() {
    let scene = shop_with(&[CONFIRM]).await;
    let answers = [Answer::HangUp, Answer::status(502), Answer::status(504), Answer::status(500)];
    for (index, answer) in answers.into_iter().enumerate() {
        let gate = after(Mishap::After(answer), &scene, &format!("ord_{index}")).await;

        assert_eq!((gate.state(), &gate["outcome"]["read_back"]), ("succeeded", &json!(true)));
        assert_eq!(gate.text("/outcome/results/refund_id"), format!("re_{}", index + 1));
        let [reply] = scene.0.slack.card_for(&gate).await.replies().try_into().unwrap();
        assert_in_order(&reply.text(), &["Succeeded", "read-back"]);
    }
}

#[tokio::test]
async fn a_refusal_is_not_read_back_and_nor_is_a_success_once_one_was_recognised() {
    let scene = after_a_success(&[]).await;

    assert_eq!(after(Mishap::Instead(Answer::status(402)), &scene, "ord_1").await.state(), "failed");
    assert_eq!(carried_out(&scene.0, refund(5)).await["outcome"]["read_back"], Value::Null);

    assert_eq!(scene.1.books().reads.len(), 1);
}

#[tokio::test]
async fn not_run_is_believed_only_at_the_last_look_since_a_request_can_land_late() {
    let (world, shop) = after_a_success(&[]).await;
    shop.books().mishaps.extend([lost(), lost()]);
    let (never, late) =
        (carried_out(&world, refund_of("ord_1")).await, carried_out(&world, refund_of("ord_2")).await);

    world.advance("1m 59s").await;
    assert_eq!([world.state_of(&never).await, world.state_of(&late).await], ["running", "running"]);
    assert_says(world.slack.card_for(&never).await.text(), "is checking");
    shop.books().refunds.push(json!({"id": "re_late", "order": "ord_2", "reference": late.id()}));
    world.advance("1s").await;

    assert_eq!([world.state_of(&never).await, world.state_of(&late).await], ["not_run", "succeeded"]);
    assert_eq!(shop.books().attempts, ["ord_first", "ord_1", "ord_2"]);
}

#[tokio::test]
async fn not_run_is_not_believed_of_a_confirm_that_has_recognised_no_success() {
    assert_eq!(after(lost(), &shop_with(&[CONFIRM]).await, "ord_1").await.state(), "unknown");
}

#[tokio::test]
async fn a_wrong_condition_never_calls_a_paid_refund_not_run_and_the_admins_hear_once() {
    let scene = after_a_success(&[WRONG]).await;
    let world = &scene.0;
    carried_out(world, refund_of("ord_second")).await;

    let gate = after(Mishap::After(Answer::status(504)), &scene, "ord_1").await;

    assert_eq!(gate.state(), "unknown");
    let [warning] = world.slack.messages_in(ANA).try_into().unwrap();
    assert_in_order(&warning.text(), &["confirm", "refund", "did not recognise"]);
    assert_says(world.host_runs(&["doctor"]).await.stdout, "has denied a real success");
    assert_says(world.anonymous().get("/metrics").await.text, "signoff_unrecognised_successes_total 1");
}

#[tokio::test]
async fn a_change_to_the_confirm_or_the_effect_ends_the_belief() {
    for change in [WRONG, "kinds.refund.effect.json.reference = 'signoff:{{ gate.id }}'"] {
        let scene = after_a_success(&[]).await;
        scene.0.reload_with(change).await.unwrap();

        assert_eq!(after(Mishap::After(Answer::status(504)), &scene, "ord_1").await.state(), "unknown");
    }
}

#[tokio::test]
async fn a_condition_that_needs_the_effects_answer_proves_nothing_about_one_that_had_none() {
    let by_result = "kinds.refund.effect.confirm.succeeded_when = \
        'has(result.refund_id) && response.json.data.exists(r, r.id == result.refund_id)'";
    let scene = after_a_success(&[by_result]).await;

    assert_eq!(after(Mishap::After(Answer::status(504)), &scene, "ord_1").await.state(), "unknown");
}

#[tokio::test]
async fn if_no_look_can_tell_the_outcome_is_what_it_would_have_been() {
    let scene = after_a_success(&[]).await;
    let empty = json!({"data": [], "has_more": false});
    let looks =
        [Answer::json(500, empty.clone()), Answer::json(403, empty), Answer::Echo(200), Answer::HangUp];
    for (index, look) in looks.into_iter().enumerate() {
        scene.1.answers_reads_with(look);
        for (status, state) in [(504, "unknown"), (500, "failed")] {
            let order = format!("ord_{index}x{status}");
            let gate = after(Mishap::After(Answer::status(status)), &scene, &order).await;

            assert_eq!((gate.state(), &gate["outcome"]["read_back"]), (state, &Value::Null));
            assert_omits(gate.to_string(), PAYMENTS_KEY);
        }
    }
}

#[tokio::test]
async fn after_downtime_there_is_one_more_look() {
    let (world, shop) = after_a_success(&[]).await;
    shop.answers_reads_with(Answer::status(503));
    shop.suffers(Mishap::After(Answer::HangUp));
    let gate = carried_out(&world, refund(120)).await;
    world.stop_server().await;

    shop.answers_reads_with(None);
    world.skip("3h");
    world.start_server().await;
    world.settle().await;

    assert_eq!((gate.state(), world.state_of(&gate).await.as_str()), ("running", "succeeded"));
}

#[tokio::test]
async fn with_always_a_job_that_was_only_started_is_followed_to_its_end() {
    let always = r#"
        [kinds.refund.effect]
        results.job = "response.json.job"
        [kinds.refund.effect.confirm]
        type = "http"
        url = "$TARGET/jobs/{{ result.job }}"
        always = true
        succeeded_when = "response.json.state == 'done'"
        failed_when = "response.json.state == 'broken'"
    "#;
    let world = World::with(always).await;
    for (job, state) in [("done", "succeeded"), ("broken", "failed"), ("queued", "unknown")] {
        world.target.answers_once(Answer::json(202, json!({"job": "a/7"})));
        world.target.answers(Answer::json(200, json!({"state": "queued"})));
        let gate = carried_out(&world, refund(120)).await;
        assert_eq!(gate.state(), "running");

        world.target.answers(Answer::json(200, json!({"state": job})));
        world.advance("2m").await;

        let gate = world.read(&gate).await;
        assert_eq!((gate.state(), gate.text("/outcome/results/job")), (state, "a/7"));
        assert_eq!(world.target.requests().pop().unwrap().path, "/jobs/a%2F7");
    }
    assert_eq!(world.target.requests().iter().filter(|request| request.method == "POST").count(), 3);
}

#[tokio::test]
async fn a_requesters_claim_that_lapses_is_read_back() {
    let confirm = r#"
        [kinds.deploy.confirm]
        type = "http"
        url = "$TARGET/version"
        succeeded_when = "response.body == input.version"
    "#;
    let world = World::with(confirm).await;
    let ci = world.agent("ci");
    let gate = world.person("lead1").approves(&ci.opens(deploy()).await).await;
    ci.does("claim", &gate, json!({"digest": gate["digest"]})).await.ok();
    world.target.answers(Answer::text(200, "v1.2.3"));

    world.advance("59m").await;
    assert!(world.target.requests().is_empty());
    world.advance("1m").await;

    let gate = world.read(&gate).await;
    assert_eq!((gate.state(), &gate["outcome"]["read_back"]), ("succeeded", &json!(true)));
}

#[tokio::test]
async fn an_action_that_was_answered_with_a_2xx_is_never_not_run() {
    let scene = after_a_success(&["kinds.refund.effect.success_when = 'response.json.id != \"\"'"]).await;

    assert_eq!(after(Mishap::Instead(Answer::status(200)), &scene, "ord_1").await.state(), "unknown");
}

#[tokio::test]
async fn with_always_denying_a_job_that_was_accepted_ends_the_belief() {
    let scene = after_a_success(&["kinds.refund.effect.confirm.always = true"]).await;
    assert_eq!(after(lost(), &scene, "ord_1").await.state(), "not_run");

    assert_eq!(after(Mishap::Instead(Answer::status(202)), &scene, "ord_2").await.state(), "unknown");

    assert_eq!(after(lost(), &scene, "ord_3").await.state(), "unknown");
    assert_eq!(
        scene
            .0
            .slack
            .messages_in(ANA)
            .iter()
            .filter(|told| told.text().contains("did not recognise"))
            .count(),
        1
    );
}

#[tokio::test]
async fn a_failure_that_was_only_inferred_can_be_corrected_and_is_not_believed_of_a_confirm_that_has_been_wrong()
 {
    let hasty = "kinds.refund.effect.confirm.failed_when = 'true'";
    let scene = after_a_success(&[hasty]).await;
    let gate = after(lost(), &scene, "ord_1").await;
    let finding = json!({"state": "succeeded", "comment": "It landed late"});

    assert_eq!(gate.state(), "failed");
    assert_eq!(scene.0.person("ana").does("resolve", &gate, finding).await.gate().state(), "succeeded");
    let wrong = after_a_success(&[hasty, WRONG]).await;
    assert_eq!(after(Mishap::After(Answer::HangUp), &wrong, "ord_1").await.state(), "unknown");
}

#[tokio::test]
async fn a_change_to_a_lookup_ends_the_belief_too_and_no_result_can_pass_on_a_hidden_fact() {
    let scene = after_a_success(&[LOOKUP]).await;

    let leak = scene.0.reload_with("kinds.refund.effect.confirm.results.who = 'fact.customer'").await;
    assert_says(format!("{:#}", leak.unwrap_err()), "everyone sees a result");
    scene.0.reload_with("kinds.refund.lookups.order.facts.left.value = 'response.json.paid'").await.unwrap();

    assert_eq!(after(lost(), &scene, "ord_1").await.state(), "unknown");
}
