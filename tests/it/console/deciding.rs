use super::*;

#[tokio::test]
async fn an_edit_is_what_runs_and_is_shown_as_a_diff() {
    let world = World::start().await;
    let gate = ask(&world, refund(120).with_input("note", "Sorry for the wait")).await;
    let (card, ben) = (world.slack.card_for(&gate).await, Browser::of(&world, BEN).await);

    let typed =
        [APPROVE, ("input.amount", "100"), ("input.note", "Sorry for the mix-up"), ("comment", "Less tax")];
    ben.decides(&gate, &typed).await.is(303);
    world.settle().await;

    assert_eq!(world.target.only_request().json(), json!({"amount": 100, "note": "Sorry for the mix-up"}));
    let decision = &world.read(&gate).await["decision"];
    assert_eq!((&decision["via"], &decision["comment"]), (&json!("console"), &json!("Less tax")));
    let page = ben.visits(&gate).await;
    assert_says(&page.text, "<del>120</del><ins>100</ins>");
    assert_says(&page.text, "Sorry for the <del>wait</del><ins>mix-up</ins>");
    assert_says(page.words(), "ben approved with edits through the console");
    assert_eq!((page.verbs().len(), card.buttons().len()), (0, 0));
}

#[tokio::test]
async fn a_box_left_alone_keeps_its_bytes() {
    let world = World::start().await;
    let note = "\nOne\nTwo\r\n<Three> \0 & ";
    let gate = ask(&world, refund(120).with_input("note", note)).await;

    Browser::of(&world, BEN).await.decides(&gate, &[APPROVE]).await.is(303);
    world.settle().await;

    assert_eq!(world.target.only_request().json()["note"], note);
    assert_eq!(world.read(&gate).await["edited"], false);
}

#[tokio::test]
async fn a_bad_edit_comes_back_with_the_cause_and_all_that_was_typed() {
    let world = World::start().await;
    let gate = ask(&world, refund(120)).await;
    let ben = Browser::of(&world, BEN).await;

    let typed = [APPROVE, ("input.amount", "a lot"), ("input.note", "Sorry"), ("comment", "Checked")];
    let refused = ben.decides(&gate, &typed).await.is(422);

    assert_says(refused.words(), "amount must be a number");
    assert_says(refused.words(), "Checked");
    assert_says(refused.words(), "Approve with edits");
    assert_eq!(refused.all(r#"name="([\w.]+)"[^>]* aria-invalid[^>]* autofocus"#), ["input.amount"]);
    ben.submits(&refused, &[APPROVE, ("input.amount", "90")]).await.is(303);
    assert_eq!(world.read(&gate).await["input"], json!({"order": "ord_42", "amount": 90, "note": "Sorry"}));
}

#[tokio::test]
async fn a_page_from_before_an_edit_decides_nothing_and_does_not_undo_it() {
    let world = World::with("kinds.refund.quorum = 2").await;
    let gate = ask(&world, refund(120)).await;
    let ben = Browser::of(&world, BEN).await;
    let outdated = ben.visits(&gate).await;
    world.person("cam").edits(&gate, json!({"amount": 80})).await;

    ben.submits(&outdated, &[("do", "reject")]).await.is(409);
    let refused = ben.submits(&outdated, &[APPROVE]).await.is(409);

    assert_says(refused.words(), "Someone edited this while you were reading");
    assert_eq!(world.state_of(&gate).await, "pending");
    ben.submits(&refused, &[APPROVE]).await.is(303);
    world.settle().await;
    assert_eq!(world.target.only_request().json()["amount"], 80);
}

#[tokio::test]
async fn of_two_who_race_one_wins_and_the_other_is_told_who() {
    let world = World::start().await;
    let gate = ask(&world, refund(120)).await;
    let (ben, cam) = (Browser::of(&world, BEN).await, Browser::of(&world, CAM).await);
    let (bens, cams) = (ben.visits(&gate).await, cam.visits(&gate).await);

    let (bens, cams) = tokio::join!(ben.submits(&bens, &[APPROVE]), cam.submits(&cams, &[APPROVE]));
    world.settle().await;

    let (winner, losers) = if bens.status == 303 { ("ben", cams) } else { ("cam", bens) };
    assert_says(losers.is(409).words(), &format!("{winner} approved this first"));
    assert_eq!(world.target.requests().len(), 1);
}

#[tokio::test]
async fn too_late_is_no() {
    let world = World::start().await;
    let gate = ask(&world, refund(120)).await;
    let ben = Browser::of(&world, BEN).await;
    let page = ben.visits(&gate).await;

    world.skip("4h");

    assert_says(ben.submits(&page, &[APPROVE]).await.is(409).words(), "Nobody decided in time");
}

#[tokio::test]
async fn the_requester_cannot_approve() {
    let world = World::start().await;
    let own = world.person("ben").opens(refund(120)).await;
    let asked_for = ask(&world, refund(120).with("on_behalf_of", "ben")).await;
    let ben = Browser::of(&world, BEN).await;

    for gate in [own, asked_for] {
        assert!(!ben.visits(&gate).await.verbs().contains(&"approve".to_owned()));
        ben.decides(&gate, &[APPROVE]).await.is(403);

        assert_eq!(world.state_of(&gate).await, "pending");
        let refusal =
            world.timeline(&gate).await.into_iter().find(|event| event["type"] == "refused").unwrap();
        assert_eq!((&refusal["via"], &refusal["actor"]["id"]), (&json!("console"), &json!(BEN)));
    }
}

#[tokio::test]
async fn the_token_that_opened_a_gate_cannot_approve_it_through_a_session() {
    let world = World::with("kinds.refund.self_approval = true").await;
    let gate = world.person("ben").opens(refund(120)).await;
    let by_token = Browser::following(&world, &world.person("ben").runs(&["ui"]).await.output()).await;

    by_token.decides(&gate, &[APPROVE]).await.is(403);

    Browser::of(&world, BEN).await.decides(&gate, &[APPROVE]).await.is(303);
}

#[tokio::test]
async fn an_auditor_reads_and_cannot_decide() {
    let world = World::start().await;
    let gate = ask(&world, refund(120)).await;
    let dee = Browser::of(&world, DEE).await;

    assert_eq!(dee.visits(&gate).await.verbs().len(), 0);
    for verb in ["approve", "reject", "park", "withdraw", "hold"] {
        dee.decides(&gate, &[("do", verb), ("digest", gate.text("/digest"))]).await.is(403);
    }
}

#[tokio::test]
async fn a_kind_that_leaves_the_console_out_is_only_read_there() {
    let world = World::with("kinds.refund.via = ['slack']").await;
    let gate = ask(&world, refund(120)).await;
    let ben = Browser::of(&world, BEN).await;

    let page = ben.visits(&gate).await;

    assert_says(page.words(), "cannot be decided through the console");
    for verb in ["approve", "reject"] {
        assert!(!page.verbs().contains(&verb.to_owned()));
        ben.submits(&page, &[("do", verb), ("digest", gate.text("/digest"))]).await.is(403);
    }
}

#[tokio::test]
async fn a_token_cannot_go_round_via_by_signing_in() {
    let world = World::setup().with("kinds.refund.via = ['console']").real_binary().start().await;
    let gate = ask(&world, refund(120)).await;
    let by_token = Browser::following(&world, &world.person("ben").runs(&["ui"]).await.output()).await;

    let refused = by_token.decides(&gate, &[APPROVE, ("digest", gate.text("/digest"))]).await.is(403);

    assert_says(refused.words(), "you signed in with one");
    let link = world.host_runs(&["token", "link", "--person", "ben", "--url", &world.url()]).await.output();
    Browser::following(&world, &link).await.decides(&gate, &[APPROVE]).await.is(303);
}

#[tokio::test]
async fn a_rejection_carries_its_reason() {
    let world = World::start().await;
    let gate = ask(&world, refund(120)).await;

    Browser::of(&world, BEN)
        .await
        .decides(&gate, &[("do", "reject"), ("comment", "No\r\nreceipt")])
        .await
        .is(303);

    let gate = world.read(&gate).await;
    assert_eq!((gate.state(), gate.text("/decision/comment")), ("rejected", "No\nreceipt"));
}

#[tokio::test]
async fn only_someone_on_each_of_a_question_s_lists_is_offered_its_form() {
    let rule =
        "rules = [{ name = 'money', kinds = ['question'], mode = 'wait', approvers = ['ben', 'lead1'] }]";
    let world = World::with(&format!("kinds.question.approvers = ['finance']\n{rule}")).await;
    let gate = ask(&world, questions(json!([{"id": "why", "label": "Why?"}]))).await;

    for (person, is_offered) in [(BEN, true), (ANA, false), (LEAD1, false)] {
        let verbs = Browser::of(&world, person).await.visits(&gate).await.verbs();
        assert_eq!(verbs.contains(&"answer".to_owned()), is_offered, "{person}");
        assert!(verbs.contains(&"reject".to_owned()), "{person}");
    }
}

#[tokio::test]
async fn questions_are_answered_and_a_missing_answer_is_named() {
    let world = World::start().await;
    let asked = json!([
        {"id": "plan", "label": "Which plan?", "options": ["Basic", {"value": "pro", "label": "Pro"}]},
        {"id": "days", "label": "Which days?", "options": ["Mon", "Tue", "Wed"], "multi": true},
        {"id": "why", "label": "Why?"},
    ]);
    let gate = ask(&world, questions(asked)).await;
    let eve = Browser::of(&world, EVE).await;
    let choices = [
        ("do", "answer"),
        ("answer.plan", "1"),
        ("note.plan", "For now"),
        ("answer.days", "0"),
        ("answer.days", "2"),
    ];

    let refused = eve.decides(&gate, &choices).await.is(422);
    assert_says(refused.words(), "“Why?”");
    assert_eq!(refused.all(r#"value="(\d)" checked"#), ["1", "0", "2"]);
    eve.decides(&gate, &[&choices[..], &[("answer.why", "Cheaper")]].concat()).await.is(303);

    let answers = &world.read(&gate).await["answers"];
    assert_eq!(answers["plan"], json!({"value": "pro", "note": "For now"}));
    assert_eq!(
        (&answers["days"]["value"], &answers["why"]["value"]),
        (&json!(["Mon", "Wed"]), &json!("Cheaper"))
    );
}

#[tokio::test]
async fn a_countdown_is_stopped_and_a_gate_parked_and_withdrawn() {
    let world =
        World::with("[[rules]]\nname = 'soon'\nkinds = ['refund']\nmode = 'delay'\nwindow = '10m'").await;
    let gate = ask(&world, refund(120)).await;
    world.settle().await;
    let ana = Browser::of(&world, ANA).await;
    assert_says(ana.visits(&gate).await.words(), "goes ahead in 10m");

    ana.decides(&gate, &[("do", "hold")]).await.is(303);
    world.advance("11m").await;
    ana.decides(&gate, &[("do", "park")]).await.is(303);
    assert_eq!(ana.visits(&gate).await.verbs(), ["approve", "reject", "unpark", "withdraw"]);
    ana.decides(&gate, &[("do", "withdraw")]).await.is(303);

    assert_eq!(world.state_of(&gate).await, "withdrawn");
}

#[tokio::test]
async fn only_an_admin_records_a_finding_on_an_unknown_outcome() {
    let world = World::start().await;
    world.target.answers(Answer::status(504));
    let gate = world.person("ben").approves(&ask(&world, refund(120)).await).await;
    world.settle().await;
    let finding = [("do", "resolve"), ("state", "succeeded"), ("finding", "It is in the ledger")];

    Browser::of(&world, BEN).await.decides(&gate, &finding).await.is(403);
    Browser::of(&world, ANA).await.decides(&gate, &finding).await.is(303);

    assert_eq!(world.state_of(&gate).await, "succeeded");
}
