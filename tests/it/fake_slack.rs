//! The other tests are only as strict as the fake Slack, so these show that it refuses what Slack refuses.

use std::time::Duration;

use futures_util::{SinkExt, StreamExt};
use tokio_tungstenite::tungstenite::Message as Frame;

use crate::support::net::http_client;
use crate::support::slack::{APP_TOKEN, BOT_TOKEN};
use crate::support::*;

async fn send(slack: &Slack, method: &str, args: Value) -> reqwest::Response {
    let token = if method.starts_with("apps.") { APP_TOKEN } else { BOT_TOKEN };
    http_client()
        .post(format!("{}/{method}", slack.api_url()))
        .bearer_auth(token)
        .json(&args)
        .send()
        .await
        .unwrap()
}

async fn call(slack: &Slack, method: &str, args: Value) -> Value {
    send(slack, method, args).await.json().await.unwrap()
}

async fn post(slack: &Slack, blocks: Value) -> Value {
    call(slack, "chat.postMessage", json!({"channel": APPROVALS, "text": "A card", "blocks": blocks})).await
}

async fn card_with_a_button(slack: &Slack) -> Message {
    let button =
        json!({"type": "button", "action_id": "approve", "value": "gate_1", "text": plain("Approve")});
    post(slack, json!([{"type": "actions", "elements": [button]}])).await;
    slack.card_for("gate_1").await
}

fn plain(text: &str) -> Value {
    json!({"type": "plain_text", "text": text})
}

fn section(text: &str) -> Value {
    json!({"type": "section", "text": {"type": "mrkdwn", "text": text}})
}

#[tokio::test]
async fn blocks_past_a_limit_are_refused_and_noted() {
    let slack = Slack::start();
    let divider = json!({"type": "divider", "block_id": "same"});
    assert_eq!(post(&slack, json!([section(&"x".repeat(3000))])).await["ok"], true);

    for (blocks, error) in [
        (json!([section(&"x".repeat(3001))]), "invalid_blocks"),
        (json!([section(&"&".repeat(601))]), "invalid_blocks"),
        (json!([section("")]), "invalid_blocks"),
        (json!([divider, divider]), "invalid_blocks"),
        (json!(vec![section("x"); 51]), "invalid_blocks"),
        (json!(vec![section(&"x".repeat(3000)); 4]), "msg_blocks_too_long"),
    ] {
        assert_eq!(post(&slack, blocks).await["error"], error);
        assert_eq!(slack.take_violations().len(), 1);
    }
    assert_eq!(slack.messages().len(), 1);
}

#[tokio::test]
async fn an_update_must_keep_its_rich_text() {
    let slack = Slack::start();
    let code = json!({"type": "rich_text_preformatted", "elements": [{"type": "text", "text": "ls"}]});
    let posted = post(&slack, json!([{"type": "rich_text", "elements": [code]}])).await;

    let update = json!({"channel": APPROVALS, "ts": posted["ts"], "blocks": [section("Done")]});

    assert_eq!(call(&slack, "chat.update", update).await["error"], "block_mismatch");
    assert_eq!(slack.messages()[0].text(), "ls");
}

#[tokio::test]
async fn escaping_alone_does_not_keep_text_literal() {
    let slack = Slack::start();
    let text = "&lt;!channel&gt; @here <@U0ANA> https://example.com ana@example.com";
    let mut verbatim = section(text);
    verbatim["text"]["verbatim"] = json!(true);

    post(&slack, json!([section(text)])).await;
    let careful =
        json!({"channel": APPROVALS, "blocks": [verbatim], "unfurl_links": false, "unfurl_media": false});
    call(&slack, "chat.postMessage", careful).await;

    assert_eq!(
        slack.messages()[0].alive(),
        ["<@U0ANA>", "@here", "https://example.com", "unfurl:https://example.com"]
    );
    assert_eq!(slack.messages()[1].alive(), ["<@U0ANA>"]);
}

#[tokio::test]
async fn a_trigger_works_once_and_for_three_seconds() {
    let slack = Slack::start();
    let card = card_with_a_button(&slack).await;
    let open = async |trigger: &Value| {
        let view = json!({"type": "modal", "title": plain("Reject"), "blocks": [section("Why?")]});
        call(&slack, "views.open", json!({"trigger_id": trigger, "view": view})).await
    };
    let [first, second] = [ANA, BEN].map(|user| card.press("Approve", user).payload()["trigger_id"].take());

    assert_eq!(open(&first).await["ok"], true);
    assert_eq!(open(&first).await["error"], "exchanged_trigger_id");
    slack.advance(Duration::from_secs(3));
    assert_eq!(open(&second).await["error"], "expired_trigger_id");
    assert_eq!(slack.dialogs_of(ANA)[0].text(), "Reject\nWhy?");
}

#[tokio::test]
async fn a_reply_overwrites_the_card_unless_it_says_not_to() {
    let slack = Slack::start();
    let card = card_with_a_button(&slack).await;
    let url = card.press("Approve", EVE).payload()["response_url"].take();
    let respond =
        async |reply: Value| http_client().post(url.as_str().unwrap()).json(&reply).send().await.unwrap();

    for _ in 0..4 {
        respond(json!({"text": "Not you", "replace_original": false})).await;
    }
    assert_eq!((slack.private_reply_to(EVE).as_str(), card.buttons().len()), ("Not you", 1));

    respond(json!({"text": "Oops"})).await;
    assert_eq!((card.text().as_str(), card.buttons().len()), ("Oops", 0));
    assert_eq!(respond(json!({"text": "A sixth", "replace_original": false})).await.status(), 404);
    assert_eq!(slack.take_violations().len(), 2);
}

#[tokio::test]
async fn a_call_can_fail_before_or_after_it_acts() {
    let slack = Slack::start();
    slack.fail_once("chat.*", Fault::Error("fatal_error"));
    slack.fail_once("chat.*", Fault::Error("internal_error").after_acting());

    assert_eq!(post(&slack, json!([])).await["error"], "fatal_error");
    assert_eq!(post(&slack, json!([])).await["error"], "internal_error");
    assert_eq!(slack.messages().len(), 1);
}

#[tokio::test]
async fn rate_limits_say_how_long_to_wait() {
    let slack = Slack::start();
    slack.enforce_rate_limits();
    let list = async || send(&slack, "usergroups.users.list", json!({"usergroup": FINANCE_GROUP})).await;
    for _ in 0..20 {
        assert_eq!(list().await.status(), 200);
    }

    let limited = list().await;

    assert_eq!(limited.status(), 429);
    slack.advance(Duration::from_secs(limited.headers()["retry-after"].to_str().unwrap().parse().unwrap()));
    assert_eq!(list().await.status(), 200);
}

#[tokio::test]
async fn a_click_travels_down_a_socket_and_is_acknowledged() {
    let slack = Slack::start();
    let card = card_with_a_button(&slack).await;
    let url = call(&slack, "apps.connections.open", json!({})).await["url"].take();
    let (mut socket, _) = tokio_tungstenite::connect_async(url.as_str().unwrap()).await.unwrap();
    let app = async {
        let mut read =
            async || serde_json::from_slice::<Value>(&socket.next().await.unwrap().unwrap().into_data());
        assert_eq!(read().await.unwrap()["num_connections"], 1);
        let envelope = read().await.unwrap();
        socket.send(Frame::text(json!({"envelope_id": envelope["envelope_id"]}).to_string())).await.unwrap();
        envelope
    };

    let (_, envelope) = tokio::join!(card.click("Approve", ANA), app);

    assert_eq!(envelope["payload"]["actions"][0]["value"], "gate_1");
}
