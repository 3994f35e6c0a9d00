//! Notifiers: each trigger that may have arrived is resolved, and only after it.

use super::*;

async fn paged(night: &Night) -> Gate {
    let gate = night.asks().await;
    night.advance("5m").await;
    gate
}

#[tokio::test]
async fn a_page_links_to_the_card_and_is_resolved_however_the_wait_ends() {
    let night = Night::with("").await;
    let (approved, withdrawn, expired) = (night.asks().await, night.asks().await, night.asks().await);
    let early = night.person("ben").rejects(night.asks().await).await;
    night.advance("5m").await;

    let page = night.pager.requests()[0].json();
    assert_eq!(page["summary"], "Fail over to eu-west");
    assert_says(page["link"].as_str().unwrap(), "https://slack.com/archives/C0APPROVALS/p");
    night.person("ben").approves(&approved).await;
    night.agent("support-bot").withdraws(&withdrawn).await;
    night.advance("1h").await;

    for gate in [&approved, &withdrawn, &expired] {
        assert_eq!(night.pages(gate), "trigger resolve");
    }
    assert_eq!(night.pages(&early), "");
    assert_eq!(notes(&night, &approved, "notified").await, ["Through pager."]);
}

#[tokio::test]
async fn a_gate_that_a_rule_lets_through_pages_nobody() {
    let night = Night::with(
        "kinds.failover.escalate = [{ after = '0s', notify = ['pager'] }]
         rules = [{ name = 'always', kinds = ['failover'], mode = 'release' }]",
    )
    .await;

    let gate = night.asks().await;

    assert_eq!((night.state_of(&gate).await.as_str(), night.pager.requests().len()), ("succeeded", 0));
}

#[tokio::test]
async fn a_trigger_that_has_not_gone_out_is_dropped_and_gets_no_resolve() {
    let night = Night::with("").await;
    night.pager.answers(Answer::status(429));
    let gate = paged(&night).await;

    night.person("ben").approves(&gate).await;
    night.pager.answers(Answer::status(202));
    night.advance("5m").await;

    assert_eq!(night.pages(&gate), "trigger", "only the attempt that was refused");
}

#[tokio::test]
async fn a_trigger_in_doubt_is_resolved_once_it_cannot_still_be_on_its_way() {
    let night = Night::with("").await;
    night.pager.answers_once(Answer::HangUp);
    let gate = paged(&night).await;

    night.person("ben").approves(&gate).await;
    night.advance("9s").await;
    assert_eq!(night.pages(&gate), "trigger");
    night.advance("1s").await;

    assert_eq!(night.pages(&gate), "trigger resolve");
}

#[tokio::test]
async fn a_decision_during_the_trigger_is_resolved_after_it() {
    let night = Night::with("").await;
    let gate = night.asks().await;
    night.pager.hold();
    night.skip("5m");
    night.sweep().await;
    night.pager.receives(1).await;

    night.person("ben").approves(&gate).await;
    night.reaches(&gate, "succeeded").await;
    assert_eq!(night.pages(&gate), "trigger");
    night.pager.release();

    night.settle().await;
    assert_eq!(night.pages(&gate), "trigger resolve");
}

#[tokio::test]
async fn a_failing_notifier_is_reported_once_and_catches_up() {
    let night = Night::with("alerts = { channel = '#support', notify = ['pager'] }").await;
    night.pager.answers(Answer::Echo(503));
    let (first, second) = (night.asks().await, paged(&night).await);

    for pause in ["1s", "2s", "4s", "1m", "1m"] {
        night.advance(pause).await;
    }
    night.person("ben").approves(&first).await;
    assert_eq!(open_alerts(&night).await, ["failing_notifier"]);
    assert_eq!(texts_in(&night, SUPPORT).len(), 1);
    assert_says(&texts_in(&night, SUPPORT)[0], "pager · It was answered with 503");

    night.pager.answers(Answer::status(202));
    night.advance("1m").await;
    assert!(night.pages(&first).ends_with("trigger resolve") && night.pages(&second).ends_with("trigger"));
    assert_says(&texts_in(&night, SUPPORT)[1], "no longer needs anyone");
    let keys: Vec<_> = night.pager.requests().iter().map(|page| page.json()["key"].clone()).collect();
    assert!(keys.iter().all(|key| *key == first["id"] || *key == second["id"]), "it is not told of itself");
}

#[tokio::test]
async fn a_notifier_that_hangs_holds_up_no_other_and_no_card() {
    let night = Night::with(
        "notifiers.other = { type = 'http', url = '$TARGET/other/{{ gate.kind }}' }
         kinds.failover.escalate = [{ after = '0s', notify = ['pager', 'other'] }]",
    )
    .await;
    night.pager.hold();

    for _ in 0..3 {
        night.slack.card_for(night.agent("support-bot").opens(failover()).await).await;
    }

    assert_eq!(night.target.receives(3).await[2].path, "/other/failover");
    assert_eq!(night.pager.receives(1).await.len(), 1);
    night.pager.release();
}

#[tokio::test]
async fn no_title_keeps_its_page_from_being_sent_or_becomes_more_than_text() {
    let night = Night::with(
        r#"
        notifiers.log = { type = "command", argv = ["/bin/sh", "-c", 'printf %s "$0" > $DIR/paged', "{{ gate.summary }}"] }
        kinds.failover.escalate = [{ after = "0s", notify = ["pager", "log"] }]
        "#,
    )
    .await;

    night.agent("support-bot").opens(failover().with("title", "--now\", \"action\": \"resolve\n$(id)")).await;
    night.settle().await;

    let said = "now\", \"action\": \"resolve $(id)";
    let page = night.pager.only_request().json();
    assert_eq!((&page["action"], &page["summary"]), (&json!("trigger"), &json!(said)));
    assert_eq!(std::fs::read_to_string(night.path("paged")).unwrap(), said);
}

#[tokio::test]
async fn a_page_whose_notifier_is_taken_out_is_said_to_be_left_open() {
    let night = Night::with("").await;
    let gate = paged(&night).await;
    let config = std::fs::read_to_string(night.installation().config_path()).unwrap();
    night.installation().write_config(&config.replace("pager", "beeper"));
    night.reload().await.unwrap();

    night.person("ben").approves(&gate).await;
    night.settle().await;

    assert_says(&notes(&night, &gate, "delivery_failed").await[0], "Resolve its page by hand");
}
