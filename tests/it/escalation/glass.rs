//! Breaking the glass is never silent, never open to an agent, and never reviewed by whoever did it.

use super::*;

const GLASS: &str = r##"
alerts = { channel = "#support", notify = ["pager"] }
kinds.failover = { approvers = ["finance"], quorum = 2, break_glass = ["oncall", "eve"] }
"##;

async fn breaks(caller: &Caller, gate: &Gate) -> Reply {
    caller.does("break-glass", gate, json!({"digest": gate["digest"], "reason": "Checkout is down"})).await
}

#[tokio::test]
async fn the_person_on_call_approves_their_own_request_alone_and_everyone_is_told() {
    let night = Night::with(GLASS).await;
    let gate = night.person("ben").opens(failover()).await;
    night.person("cam").put("/v1/me/away", json!({"until": "1d"})).await.ok();
    // That leaves too few to decide, so the gate escalates and pages.
    night.settle().await;
    let card = night.slack.card_for(&gate).await;

    card.click("Approve", BEN).await;
    assert_eq!(night.state_of(&gate).await, "pending");
    let dialog = card.click_to_open("break_glass", BEN).await;
    assert_says(dialog.text(), "/failover/eu");
    assert_says(dialog.fill("your comment", " ").submit().await.error_at("your comment"), "required");
    dialog.fill("your comment", "Down <!channel>").submit().await.assert_closed();
    night.settle().await;

    let done = night.read(&gate).await;
    assert_eq!((done.state(), done.text("/emergency/by/name")), ("succeeded", "ben"));
    assert_eq!(notes(&night, &gate, "glass_broken").await, ["Down <!channel>"]);
    assert_says(card.text(), "who broke the glass. Not reviewed yet");
    let alarm = night
        .slack
        .messages_in(APPROVALS)
        .into_iter()
        .find(|it| it.text().contains("must be reviewed"))
        .unwrap();
    assert!(alarm.thread_ts().is_none() && [ANA, CAM, LEAD1].iter().all(|id| alarm.notified(id)));
    assert!(!alarm.notified("channel"));
    assert_says(&texts_in(&night, SUPPORT)[0], gate.id());
    let pages = night.pager.requests().into_iter().map(|request| request.json());
    let (own, alerts): (Vec<_>, Vec<_>) = pages.partition(|page| page["key"] == gate.id());
    assert_eq!(own.iter().map(|page| &page["action"]).collect::<Vec<_>>(), ["trigger", "resolve"]);
    let [alert] = &alerts[..] else { panic!("{alerts:?}") };
    assert_says(alert["summary"].as_str().unwrap(), "Glass broken");
}

#[tokio::test]
async fn it_stays_on_the_admins_list_until_an_approver_who_took_no_part_has_reviewed_it() {
    let night = Night::with(&format!("retention = '1d'\n{GLASS}")).await;
    let gate = night.agent("support-bot").opens(failover().with("on_behalf_of", "ana")).await;
    night.person("cam").approves(&gate).await;
    breaks(&night.person("ben"), &gate).await.ok();
    night.advance("72h").await;

    for name in ["ben", "cam", "ana", "dee"] {
        night.person(name).does("review", &gate, json!({})).await.refused(403, "forbidden");
    }
    night.agent("support-bot").does("review", &gate, json!({})).await.refused(403, "forbidden");
    assert_eq!(open_alerts(&night).await, ["broken_glass"]);

    let card = night.slack.card_for(&gate).await;
    card.click_to_open("reviewed", LEAD1)
        .await
        .fill("your comment", "Justified")
        .submit()
        .await
        .assert_closed();
    night.person("lead2").runs(&["review", gate.id()]).await.exits(0);
    night.settle().await;

    assert_eq!(night.read(&gate).await["emergency"]["review"]["by"]["name"], "lead1");
    assert_eq!((open_alerts(&night).await.len(), card.buttons().len()), (0, 0));
    assert_eq!(night.pages(night.pager.requests()[0].json()["key"].as_str().unwrap()), "trigger resolve");
}

#[tokio::test]
async fn it_is_closed_to_agents_outsiders_the_barred_and_the_token_that_asked() {
    let night = Night::with(GLASS).await;
    let gate = night.agent("support-bot").opens(failover().with("barred", json!(["eve"]))).await;
    let own = night.person("ben").opens(failover()).await;

    breaks(&night.agent("support-bot"), &gate).await.refused(403, "agent_cannot_decide");
    breaks(&night.person("ana"), &gate).await.refused(403, "forbidden");
    breaks(&night.person("eve"), &gate).await.refused(403, "self_approval");
    assert_says(breaks(&night.person("ben"), &own).await.refused(403, "forbidden"), "token that opened");
    let stale = json!({"digest": own["digest"], "reason": "Now"});
    night.person("ben").does("break-glass", &gate, stale).await.refused(409, "stale_digest");
    let ordinary = night.agent("support-bot").opens(refund(1)).await;
    assert_says(breaks(&night.person("ben"), &ordinary).await.refused(403, "forbidden"), "no break_glass");
    night.person("ana").does("review", &ordinary, json!({})).await.refused(409, "nothing_to_review");

    night.settle().await;
    assert_eq!(night.target.requests().len(), 0);
}

#[tokio::test]
async fn it_stands_in_for_a_rule_that_waits_and_not_for_one_that_refuses() {
    let night = Night::with(GLASS).await;
    let (first, second) = (night.asks().await, night.asks().await);

    night.reload_with("rules = [{ name = 'more', mode = 'wait', approvers = ['leads'] }]").await.unwrap();
    night.person("eve").runs(&["break-glass", first.id(), "-m", "Down", "--yes"]).await.exits(0);
    night.settle().await;
    night.reload_with("rules = [{ name = 'freeze', mode = 'refuse', reason = 'Frozen' }]").await.unwrap();

    assert_says(breaks(&night.person("eve"), &second).await.refused(403, "forbidden"), "Frozen");
    assert_eq!(night.state_of(&first).await, "succeeded");
    assert_eq!(night.person("eve").lists("").await.len(), 2, "one that she broke, and one that she could");
}

#[tokio::test]
async fn it_works_while_the_roster_is_down_and_is_told_directly_where_there_is_no_channel() {
    let night = Night::with("kinds.failover = { channel = 'dm', break_glass = ['eve'] }").await;
    night.roster.answers(Answer::status(500));
    night.advance("1m").await;
    let gate = night.asks().await;

    night.person("eve").runs(&["break-glass", gate.id(), "-m", "Down", "--yes"]).await.exits(0);
    night.settle().await;

    assert_says(&texts_in(&night, LEAD1)[0], "broke the glass");
    assert_says(texts_in(&night, ANA).concat(), "Glass broken");

    night.puts_on_call(&["ben"]);
    night.advance("30s").await;
    assert_says(texts_in(&night, BEN).concat(), "broke the glass");
    assert_eq!(texts_in(&night, LEAD1).iter().filter(|text| text.contains("must be reviewed")).count(), 1);
}

#[tokio::test]
async fn it_is_told_although_every_channel_refuses_it() {
    let night = Night::with(
        "alerts.channel = '#uninvited'\nkinds.failover = { channel = 'C0UNINVITED', break_glass = ['eve'] }",
    )
    .await;

    breaks(&night.person("eve"), &night.asks().await).await.ok();
    night.settle().await;

    assert_says(&texts_in(&night, BEN)[0], "broke the glass");
    assert_says(&texts_in(&night, ANA)[0], "Glass broken");
}

#[tokio::test]
async fn with_no_slack_and_no_alerts_the_kinds_notifier_is_sent_even_after_the_review() {
    let toml = "kinds.failover = { approvers = ['ben'], break_glass = ['eve'] }";
    let night = Night::set_up(World::setup().without_slack(), toml).await;
    let gate = night.asks().await;
    night.pager.answers_once(Answer::status(429));

    breaks(&night.person("eve"), &gate).await.ok();
    night.person("ben").does("review", &gate, json!({})).await.ok();
    night.advance("1s").await;

    assert_eq!(
        night.pages(night.pager.requests()[0].json()["key"].as_str().unwrap()),
        "trigger trigger resolve"
    );
}

#[tokio::test]
async fn someone_known_only_by_address_cannot_review_it_from_their_slack_account() {
    let night = Night::with("people.zed.email = 'zed@example.com'\nkinds.failover = { approvers = ['anyone'], break_glass = ['zed'] }").await;
    night.slack.set_user("U0ZED", json!({}));
    let gate = night.asks().await;
    breaks(&night.person("zed"), &gate).await.ok();

    assert_says(
        night.person("U0ZED").does("review", &gate, json!({})).await.refused(403, "forbidden"),
        "another account",
    );
}
