//! Edits, answers, parking, and performing a gate by hand.

use super::*;

async fn edits_with(world: &World, gate: &Gate, editor: &str) -> Ran {
    let mut approve = world.person("ana").command(&["approve", gate.id(), "--edit"]).await;
    process::run(approve.env("EDITOR", editor).env("TMPDIR", world.path("")), "y\n").await
}

#[tokio::test]
async fn an_approver_edits_with_a_flag_or_in_an_editor() {
    let world = World::start().await;
    let bot = world.agent("support-bot");
    let (first, second) = (bot.opens(refund(500)).await, bot.opens(refund(500)).await);

    let by_flag =
        world.person("ana").runs(&["approve", first.id(), "--yes", "-i", "amount=200"]).await.exits(0);
    world.settle().await;
    let by_editor = edits_with(&world, &second, "sed -i.old s/500/300/").await.exits(0);
    world.settle().await;

    assert_says(by_flag.stderr, "amount: 500 → 200");
    assert_says(by_editor.stdout, "ana approved with edits");
    let sent: Vec<_> = world.target.requests().iter().map(|request| request.json()).collect();
    assert_eq!(sent, [json!({"amount": 200}), json!({"amount": 300})]);
}

#[tokio::test]
async fn a_bad_edit_approves_nothing_and_keeps_the_typing() {
    let world = World::start().await;
    let gate = world.agent("support-bot").opens(refund(500)).await;

    for (typed, words) in [("-1", "must be at least"), ("oops", "not a JSON object")] {
        let ran = edits_with(&world, &gate, &format!("sed -i.old s/500/{typed}/")).await.exits(1);
        assert_says(&ran.stderr, words);
        let kept = ran.stderr.lines().find_map(|line| line.split_once("kept in ")).unwrap().1;
        assert_says(std::fs::read_to_string(kept).unwrap(), typed);
    }
    assert_says(edits_with(&world, &gate, "false").await.exits(1).stderr, "nothing was approved");
    assert_eq!(world.state_of(&gate).await, "pending");
}

#[tokio::test]
async fn a_gate_that_is_edited_while_an_approver_reads_it_is_not_approved() {
    let world = World::with("[kinds.refund]\nquorum = 2").await;
    let gate = world.agent("support-bot").opens(refund(50)).await;
    let mut approve = world.person("ana").starts(&["approve", gate.id()]).await;
    approve.prints("Approve?").await;

    world.person("ben").edits(&gate, json!({"amount": 5000})).await;
    approve.types("y\n").await;

    assert_says(approve.finishes().await.exits(1).stderr, "stale_digest");
    assert_eq!(world.state_of(&gate).await, "pending");
}

#[tokio::test]
async fn questions_are_asked_shown_and_answered() {
    let world = World::start().await;
    let asked =
        r#"[{"id": "plan", "label": "Which?", "options": ["a", {"value": "b", "recommended": true}]}]"#;
    let args =
        ["ask", "question", "--title", "T", "--context", "C", "--questions", asked, "--wait", "--json"];
    let ask = world.agent("ci").starts(&args).await;
    let (gate, ben) = (gate_of(&world, &ask).await, world.person("ben"));

    assert_says(ben.runs(&["show", gate.id()]).await.output(), "b (Recommended)");
    let wrong = ben.runs(&["answer", gate.id(), "--answers", r#"{"plan": "c"}"#, "--json"]).await.exits(1);
    ben.runs(&["answer", gate.id(), "--answers", r#"{"plan": "b"}"#]).await.exits(0);

    assert_eq!(wrong.json()["code"], "invalid_answer");
    assert_eq!(ask.finishes().await.exits(0).json()["answers"]["plan"]["value"], "b");
}

#[tokio::test]
async fn a_gate_is_parked_and_unparked() {
    let world = World::start().await;
    let (gate, ben) = (world.agent("support-bot").opens(refund(1)).await, world.person("ben"));

    assert_says(ben.runs(&["park", gate.id()]).await.output(), "parked");
    assert_says(ben.runs(&["list"]).await.output(), "parked");
    assert_eq!(ben.runs(&["unpark", gate.id(), "--json"]).await.json()["parked"], false);
}

#[tokio::test]
async fn a_script_waits_claims_and_reports() {
    let world = World::start().await;
    let ci = world.agent("ci");
    let gate = world.person("lead1").approves(&ci.opens(deploy()).await).await;

    ci.runs(&["wait", gate.id()]).await.exits(9);
    let token = ci.runs(&["claim", gate.id()]).await.output();
    assert_says(ci.runs(&["claim", gate.id()]).await.exits(1).stderr, "already_claimed");
    ci.runs(&["report", gate.id(), "--claim-token", &token, "--state", "failed", "--summary", "Disk full"])
        .await
        .exits(0);

    assert_says(ci.runs(&["wait", gate.id()]).await.exits(6).stdout, "It failed: Disk full");
}

#[tokio::test]
async fn an_edited_gate_is_claimed_only_by_a_script_that_quotes_its_digest() {
    let world = World::with("[kinds.deploy.inputs]\nversion = { type = 'string', editable = true }").await;
    let ci = world.agent("ci");
    let gate = world.person("lead1").edits(&ci.opens(deploy()).await, json!({"version": "v1.2.2"})).await;

    assert_says(ci.runs(&["claim", gate.id()]).await.exits(1).stderr, "edited");
    let claimed = ci.runs(&["claim", gate.id(), "--digest", gate.text("/digest"), "--json"]).await.json();

    assert_eq!((&claimed["state"], &claimed["input"]["version"]), (&json!("running"), &json!("v1.2.2")));
}

#[tokio::test]
async fn an_admin_resolves_an_unknown_outcome() {
    let world = World::start().await;
    let ci = world.agent("ci");
    let gate = world.person("lead1").approves(&ci.opens(deploy()).await).await;
    ci.runs(&["claim", gate.id()]).await.exits(0);
    world.advance("1h").await;
    ci.runs(&["wait", gate.id()]).await.exits(7);

    let finding = ["resolve", gate.id(), "--state", "succeeded", "--comment", "It is live"];
    world.person("ana").runs(&finding).await.exits(0);

    let shown = ci.runs(&["show", gate.id()]).await.output();
    assert_says(shown.lines().last().unwrap(), "succeeded  ana via the command line");
}
