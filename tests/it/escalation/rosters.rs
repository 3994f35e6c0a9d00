//! Who is on call, and whom a fact names.

use super::*;

#[tokio::test]
async fn whoever_went_off_call_cannot_approve_and_whoever_came_on_can_and_is_told_once() {
    let night = Night::with("").await;
    let gate = night.asks().await;
    let card = night.slack.card_for(&gate).await;
    assert!(card.notified(BEN) && !card.notified(CAM));

    night.puts_on_call(&["CAM@example.com"]);
    night.advance("1m").await;
    night.restart().await;
    night.advance("1m").await;

    let [told] = &card.replies()[..] else { panic!("{:?}", card.replies()) };
    assert!(told.notified(CAM) && !told.notified(BEN));
    assert_says(card.text(), "Needs* <@U0CAM>");
    card.click("Approve", BEN).await;
    assert_eq!(night.state_of(&gate).await, "pending");
    assert_eq!(night.person("cam").lists("waiting_on_me=true").await.len(), 1);
    assert_eq!(night.person("cam").approves(&gate).await["decision"]["by"][0]["name"], "cam");
}

#[tokio::test]
async fn an_answer_as_old_as_its_cache_counts_for_nothing() {
    let night = Night::with("rosters.oncall.cache = '10s'").await;
    let (first, second) = (night.asks().await, night.asks().await);

    night.roster.answers(Answer::status(503));
    night.skip("9s");
    night.person("ben").approves(&first).await;
    night.skip("1s");

    night.person("ben").tries_to_approve(&second).await.refused(503, "directory_unavailable");
}

#[tokio::test]
async fn a_yes_lapses_with_its_shift() {
    let night = Night::with("kinds.failover = { quorum = 2, escalate = [] }").await;
    night.puts_on_call(&["ben", "cam"]);
    night.advance("1m").await;
    let gate = night.asks().await;
    night.person("ben").approves(&gate).await;

    night.puts_on_call(&["cam", "U0EVE"]);
    night.advance("1m").await;

    assert_eq!(night.person("cam").approves(&gate).await.state(), "pending");
    assert_ne!(night.person("eve").approves(&gate).await.state(), "pending");
}

#[tokio::test]
async fn a_roster_that_is_down_slow_or_talks_nonsense_loses_no_gate_grants_nothing_and_is_reported_once() {
    let nonsense = |people: Value| Answer::json(200, json!({"people": people}));
    for fault in [
        Answer::Echo(500),
        Answer::HangUp,
        Answer::Silence,
        Answer::text(200, "<html>ben@example.com</html>"),
        nonsense(json!([{"email": "ben@example.com"}, {"email": null}])),
        nonsense(json!([{"email": "n/a"}])),
        nonsense(json!(vec![json!({"email": "ben"}); 101])),
    ] {
        let night = Night::with("rosters.oncall.timeout = '300ms'").await;
        night.settle().await;
        night.roster.answers(fault.clone());
        night.advance("1m").await;

        let gate = night.asks().await;
        assert_says(night.slack.card_for(&gate).await.text(), "whoever is on `oncall`");
        night.person("ben").tries_to_approve(&gate).await.refused(503, "directory_unavailable");
        night.advance("59s").await;
        assert_eq!((night.pages(&gate), open_alerts(&night).await), (String::new(), vec![]), "{fault:?}");

        night.advance("1s").await;
        assert_eq!(night.pages(&gate), "trigger", "{fault:?}");
        night.advance("2m").await;
        assert_eq!(texts_in(&night, ANA).len(), 1, "{fault:?}");
        assert_says(&texts_in(&night, ANA)[0], "Roster not answering");
        assert_ne!(night.person("lead1").approves(&gate).await.state(), "pending");

        night.puts_on_call(&["ben"]);
        night.advance("5s").await;
        assert_says(&texts_in(&night, ANA)[1], "no longer needs anyone");
    }
}

#[tokio::test]
async fn a_vote_that_a_silent_roster_cannot_vouch_for_keeps_nobody_else_from_deciding() {
    let night = Night::with("kinds.failover = { quorum = 2, approvers = ['oncall', 'leads'] }").await;
    let gate = night.asks().await;
    night.person("ben").approves(&gate).await;
    night.roster.answers(Answer::status(500));
    night.advance("1m").await;

    assert_eq!(night.person("lead1").approves(&gate).await.state(), "pending");
    assert_eq!(night.person("lead2").approves(&gate).await["decision"]["by"].as_array().unwrap().len(), 2);
}

#[tokio::test]
async fn a_requester_is_not_told_whom_an_unshared_fact_names() {
    let night = Night::with(&format!("{MANAGED}requesters = ['cam']")).await;
    night.roster.answers(Answer::json(200, json!({"owner": "eve", "people": []})));

    night.slack.command_to_open(CAM, "request failover").await.fill("signoff:context", "Down").submit().await;
    night.settle().await;

    assert_says(&texts_in(&night, CAM)[0], "Needs* whoever `fact.owner` names");
}

#[tokio::test]
async fn a_roster_names_people_and_never_a_group() {
    let night = Night::with("kinds.failover.escalate = []").await;
    night.puts_on_call(&["anyone", "leads", FINANCE_GROUP, "oncall", "nobody@example.org"]);
    night.advance("1m").await;

    let gate = night.asks().await;

    for name in ["lead1", "cam", "eve"] {
        night.person(name).tries_to_approve(&gate).await.refused(403, "not_an_approver");
    }
    assert_says(night.slack.card_for(&gate).await.text(), "Nobody can decide this");
}

#[tokio::test]
async fn the_person_on_call_who_asks_has_the_next_steps_fire_at_once() {
    let night = Night::with("people.ben.email = 'ben@example.com'").await;

    let gate = night.person("ben").opens(failover()).await;

    assert_eq!(gate["requirements"][0]["approvers"], json!(["oncall", "leads"]));
    night.settle().await;
    assert_eq!(night.pages(&gate), "trigger");
    assert!(night.slack.card_for(&gate).await.notified(LEAD1));
    assert_says(&notes(&night, &gate, "escalated").await[0], "Too few of those asked are there");
}

#[tokio::test]
async fn a_roster_works_in_a_group_a_step_a_rule_and_for_requesters() {
    let night = Night::with(
        r#"
        groups.responders = ["OnCall"]
        kinds.deploy = { requesters = ["responders"] }
        kinds.refund.escalate = [{ after = "1m", to = ["responders"] }]
        kinds.refund.approvers = ["ana"]
        rules = [{ name = "second", kinds = ["question"], mode = "wait", approvers = ["oncall"] }]
        "#,
    )
    .await;
    night.person("ben").opens(deploy()).await;
    night.person("cam").tries_to_open(deploy()).await.refused(403, "forbidden");
    let question = night.agent("ci").opens(yes_or_no()).await;
    assert_eq!(night.person("cam").approves(&question).await.state(), "pending");
    assert_eq!(night.person("ben").approves(&question).await.state(), "answered");

    let gate = night.agent("support-bot").opens(refund(1)).await;
    night.advance("1m").await;
    night.advance("2s").await;

    let replies = night.slack.card_for(&gate).await.replies();
    assert!(replies.len() == 1 && replies[0].notified(BEN), "{replies:?}");
}

#[tokio::test]
async fn silence_is_no_consent_while_nobody_is_known_to_be_on_call() {
    let night =
        Night::with("rules = [{ name = 'soon', kinds = ['failover'], mode = 'delay', window = '3m' }]").await;
    let watched = night.asks().await;
    night.advance("3m").await;
    assert_eq!(night.state_of(&watched).await, "succeeded");

    let unwatched = night.agent("support-bot").opens(failover().with("input", json!({"region": "us"}))).await;
    night.settle().await;
    night.roster.answers(Answer::status(500));
    night.advance("3m").await;

    assert_eq!(night.state_of(&unwatched).await, "pending");
}

const MANAGED: &str = r#"
[kinds.failover]
approvers = ["fact.owner"]
lookups.service = { type = "http", url = "$ROSTER/service", facts.owner = { value = "response.json.owner", trusted = true } }
"#;

#[tokio::test]
async fn a_trusted_fact_names_who_decides() {
    let night = Night::with(MANAGED).await;
    night.roster.answers(Answer::json(200, json!({"owner": ["eve@example.com", "anyone"], "people": []})));

    let gate = night.asks().await;

    assert!(night.slack.card_for(&gate).await.notified(EVE));
    assert_eq!(night.person("eve").lists("waiting_on_me=true").await.len(), 1);
    night.person("cam").tries_to_approve(&gate).await.refused(403, "not_an_approver");
    night.person("eve").approves(&gate).await;
    night.settle().await;
    assert_eq!(night.state_of(&gate).await, "succeeded");
}

#[tokio::test]
async fn a_fact_that_names_nobody_escalates_at_once_or_else_refuses_the_gate() {
    let night = Night::with(MANAGED).await;
    night.roster.answers(Answer::json(200, json!({"owner": "left@example.org", "people": []})));

    assert!(night.slack.card_for(night.asks().await).await.notified(LEAD1));

    night.reload_with("kinds.failover.escalate = []").await.unwrap();
    night.agent("support-bot").tries_to_open(failover()).await.refused(422, "unreachable_quorum");
}
