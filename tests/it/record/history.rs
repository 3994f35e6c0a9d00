//! Who could have approved, and why each say counted.

use super::*;

#[tokio::test]
async fn each_gate_and_decision_names_the_configuration_that_was_in_force() {
    let pasted = "kinds.refund.effect.headers.X-Api-Key = 'hunter2'";
    let world = World::with(pasted).await;
    let gate = world.agent("support-bot").opens(refund(120)).await;
    world.advance("10m").await;
    world.reload_with(&format!("{pasted}\ngroups.finance = ['eve']")).await.unwrap();
    let gate = world.person("eve").approves(&gate).await;
    let dee = world.person("dee");
    let config = async |flag: &str, value: &str| dee.runs(&["record", "config", flag, value]).await;

    let (then, now) = (
        config("--at", "2027-03-01T10:05:00Z").await.output(),
        dee.runs(&["record", "config"]).await.output(),
    );

    assert_says(&then, r#"finance = ["ana", "ben", "cam"]"#);
    assert_says(&now, r#"finance = ["eve"]"#);
    assert_says(&now, r#"X-Api-Key = "[masked]""#);
    assert_eq!(config("--digest", gate.text("/config")).await.output(), then);
    assert_eq!(config("--digest", &gate.text("/decision/config")[7..19]).await.output(), now);
    assert_says(config("--at", "2027-02-01").await.exits(1).stderr, "No configuration was in force");
    assert_eq!(
        world
            .installation()
            .database
            .number("SELECT count(*) FROM configurations WHERE text LIKE '%hunter2%'")
            .await,
        0
    );
}

#[tokio::test]
async fn a_vote_says_what_admitted_the_voter() {
    let lists = r#"
        rosters.oncall = { type = "http", url = "$TARGET/now", members = "response.json" }
        kinds.refund = { approvers = ["finance", "oncall"], quorum = 3, break_glass = ["lead2"] }
        rules = [{ name = "large", kinds = ["refund"], mode = "wait", approvers = ["ben", "cam"] }]"#;
    let world = World::with(lists).await;
    world.target.answers(Answer::json(200, json!(["eve"])));
    let (gate, other) = (
        world.agent("support-bot").opens(refund(120)).await,
        world.agent("support-bot").opens(refund(121)).await,
    );
    world.advance("61m").await;

    for person in ["ben", "eve", "lead1"] {
        world.person(person).approves(&gate).await;
    }
    world
        .person("lead2")
        .does("break-glass", &other, json!({"digest": other["digest"], "reason": "Down"}))
        .await
        .ok();

    let expected = [
        json!([{"entry": "finance", "type": "group"}, {"entry": "ben", "type": "person", "rule": "large"}]),
        json!([{"entry": "oncall", "type": "roster"}]),
        json!([{"entry": "leads", "type": "group", "step": 2}]),
    ];
    let reasons =
        |says: &[Value]| says.iter().filter_map(|say| say.get("admitted_as").cloned()).collect::<Vec<_>>();
    assert_eq!(reasons(&world.timeline(&gate).await), expected);
    assert_eq!(reasons(world.read(&gate).await["votes"].as_array().unwrap()), expected);
    assert_eq!(reasons(&world.timeline(&other).await), [json!([{"entry": "lead2", "type": "person"}])]);
    assert_says(
        world.person("dee").runs(&["show", gate.id()]).await.output(),
        "in the group leads, from step 2",
    );
}

#[tokio::test]
async fn a_token_that_is_made_on_the_host_says_by_whom_and_for_whom() {
    let world = World::setup().env("SUDO_USER", "kim").start().await;

    world.host_runs(&["token", "create", "--person", "cam"]).await.exits(0);

    let events = world.person("dee").get("/v1/export/admin-events").await.ok();
    let is_cams =
        |event: &&Value| event["note"].as_str().is_some_and(|note| note.ends_with("for person:U0CAM."));
    let event = events["events"].as_array().unwrap().iter().find(is_cams).unwrap();
    assert_says(event["os_user"].as_str().unwrap(), &format!("uid {}", rustix::process::getuid().as_raw()));
    assert_says(event["os_user"].as_str().unwrap(), "by sudo from kim");
}
