//! Slack's own signing example, and payloads from its SDKs' tests. They belong to others, so they are kept
//! outside the repository, in the directory that `SIGNOFF_TEST_SHARED` names.

use std::path::{Path, PathBuf};

use crate::support::*;

fn samples() -> PathBuf {
    Path::new(&std::env::var("SIGNOFF_TEST_SHARED").expect("SIGNOFF_TEST_SHARED should be set")).join("slack")
}

fn read(path: &Path) -> Value {
    serde_json::from_str(&std::fs::read_to_string(path).unwrap()).unwrap()
}

/// Each sample's name and payload, with nothing left in it that points at the real Slack.
fn payloads(response_url: &str) -> Vec<(String, Value)> {
    let slack_url = regex::Regex::new(r#"https?://[^"\\ ]*"#).unwrap();
    let paths = std::fs::read_dir(samples().join("payloads")).unwrap().map(|entry| entry.unwrap().path());
    let payloads =
        paths.filter(|path| path.extension().is_some_and(|extension| extension == "json")).map(|path| {
            let local = slack_url.replace_all(&read(&path).to_string(), response_url).into_owned();
            (path.file_stem().unwrap().to_str().unwrap().to_owned(), serde_json::from_str(&local).unwrap())
        });
    payloads.collect()
}

/// How Slack would deliver a sample, or `None` for one that is not a payload.
fn inbound(name: &str, sample: Value) -> Option<Inbound> {
    let payload = if name.starts_with("socket_") { sample.get("payload")?.clone() } else { sample };
    Some(match payload["type"].as_str() {
        _ if name.starts_with("fragment_") => return None,
        None => Inbound::Command(payload),
        Some("block_actions" | "view_submission" | "view_closed") => Inbound::Interaction(payload),
        Some(_) => Inbound::Event(payload),
    })
}

#[test]
#[ignore = "needs Slack's samples, in SIGNOFF_TEST_SHARED"]
fn the_fake_signs_as_slack_does() {
    let example = read(&samples().join("signing-vector.json"));
    let field = |name: &str| example[name].as_str().unwrap();

    let signed =
        slack::signature(field("signing_secret"), field("timestamp").parse().unwrap(), field("body"));

    assert_eq!(signed, field("signature"));
}

#[tokio::test]
#[ignore = "needs Slack's samples, in SIGNOFF_TEST_SHARED"]
async fn every_sample_is_acknowledged_over_both_transports_and_decides_nothing() {
    for setup in [World::setup(), World::setup().socket_mode()] {
        let world = setup.start().await;
        let gate = world.agent("support-bot").opens(yes_or_no()).await;
        let mut delivered = 0;

        for (name, sample) in payloads(world.target.url()) {
            let Some(inbound) = inbound(&name, sample) else { continue };
            let ack = world.slack.try_deliver(inbound).await;
            assert_eq!(ack.map(|ack| ack.status), Some(200), "{name}");
            delivered += 1;
        }

        world.settle().await;
        assert!(delivered >= 35, "only {delivered} samples were found");
        assert_eq!(world.state_of(&gate).await, "pending");
    }
}

/// An acknowledgement alone could hide a click that was dropped unread.
#[tokio::test]
#[ignore = "needs Slack's samples, in SIGNOFF_TEST_SHARED"]
async fn a_click_in_the_shape_of_any_sample_decides() {
    let world = World::start().await;
    let clicks = payloads(world.target.url()).into_iter().filter(|(name, _)| name.contains("block_actions"));

    for (name, sample) in clicks {
        let gate = world.agent("ci").opens(deploy()).await;
        let mut ours = world.slack.card_for(&gate).await.press("Approve", LEAD1);
        let mut theirs = inbound(&name, sample).unwrap();
        theirs.payload()["actions"] = ours.payload()["actions"].take();
        theirs.payload()["user"]["id"] = json!(LEAD1);

        world.slack.deliver(theirs).await.accepted();

        assert_eq!(world.state_of(&gate).await, "approved", "{name}");
    }
}
