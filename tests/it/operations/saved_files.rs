//! Files as people really save them work, or are refused with the cause.

use crate::support::*;

fn from_notepad(text: &str) -> String {
    format!("\u{feff}{}", text.replace('\n', "\r\n"))
}

fn utf_16(text: &str) -> Vec<u8> {
    text.encode_utf16().flat_map(u16::to_le_bytes).collect()
}

fn typed_by_hand() -> Setup {
    let config = r#"# Saved on Windows
[people]
Ana = { slack = "u0ana", email = "Ana@Example.COM" }
dee = { slack = "U0DEE", auditor = true }

[agents.support-bot]
kinds = ["refund"]

[kinds.refund]
channel = "c0approvals"
approvers = ["ANA@example.com"]
ttl = "1h 30m"
max_ttl = "90 Minutes"
inputs = { order = { type = "string" }, amount = { type = "number" } }

[kinds.refund.effect]
type = "http"
url = "$TARGET/refunds"
headers = { Authorization = "{{ secret.PAYMENTS_KEY }}" }
body = """
order {{ input.order }}
amount {{ input.amount }}"""
"#;
    World::setup().config(&from_notepad(config))
}

#[tokio::test]
async fn a_configuration_and_an_env_file_from_windows_carry_a_gate_through() {
    let env = from_notepad("# Don't share\n\nexport PAYMENTS_KEY = 'pa$s #word' # the live key \nOTHER=1 ");
    let world = typed_by_hand().file("signoff.env", &env).real_binary().start().await;
    let gate = world.agent("support-bot").opens(refund(120)).await;

    world.slack.card_for(&gate).await.click("Approve", ANA).await;

    world.reaches(&gate, "succeeded").await;
    assert_eq!(gate.time("/expires_at").duration_since(gate.time("/opened_at")).as_mins(), 90);
    assert_eq!(world.target.only_request().header("authorization"), Some("pa$s #word"));
    assert_says(gate.text("/action"), "order ord_42\namount 120");
}

#[tokio::test]
async fn the_environment_wins_over_the_file() {
    let setup = typed_by_hand().file("signoff.env", "PAYMENTS_KEY=old").env("PAYMENTS_KEY", "new");
    let world = setup.real_binary().start().await;

    world.person("ana").approves(&world.agent("support-bot").opens(refund(120)).await).await;

    assert_eq!(world.target.receives(1).await[0].header("authorization"), Some("new"));
}

#[tokio::test]
async fn an_env_file_that_could_be_misread_is_refused_without_showing_its_secret() {
    let world = World::setup().stopped();
    let files = [
        ("A=1\nKEY=hunter2$x".into(), "line 2: KEY has a $"),
        ("KEY=\"hunter2${x}\"".into(), "single quotes"),
        ("KEY=old\n\nKEY=hunter2".into(), "line 3: KEY is set twice"),
        ("KEY=“hunter2”".into(), "curly quotes"),
        ("# Secrets\rKEY=hunter2\r".into(), "LF or CRLF"),
        ("KEY: hunter2".into(), "line 1: write each setting"),
        ("KEY='hunter2\nOTHER=it's".into(), "line 1: write each setting"),
        (utf_16("\u{feff}KEY=hunter2"), "save it as UTF-8"),
        (utf_16("KEY=hunter2"), "save it as UTF-8"),
    ];

    for (content, cause) in files {
        std::fs::write::<_, Vec<u8>>(world.path("signoff.env"), content).unwrap();
        let refusal = world.host_runs(&["check"]).await.exits(1).stderr;
        assert_says(&refusal, "signoff.env");
        assert_says(&refusal, cause);
        assert_omits(&refusal, "hunter2");
    }
}

#[tokio::test]
async fn a_client_does_not_read_the_env_file() {
    let world = World::setup().file("signoff.env", "SIGNOFF_SUBJECT=planted").start().await;
    let ask = ["ask", "question", "--title", "Close it?", "--context", "No reply"];

    let id = world.agent("support-bot").runs(&ask).await.output();

    assert_eq!(world.read(id).await["subject"], Value::Null);
}

#[tokio::test]
async fn a_configuration_or_an_input_in_utf_16_is_refused_with_the_fix() {
    let world = World::start().await;
    let ask = ["ask", "deploy", "--title", "Deploy", "--context", "A fix", "--input", "@in.json"];
    std::fs::write(world.path("in.json"), utf_16("\u{feff}{\"version\": \"v1\"}")).unwrap();
    std::fs::write(world.path("other.toml"), utf_16("\u{feff}[people]\n")).unwrap();

    assert_says(world.agent("ci").runs(&ask).await.exits(1).stderr, "UTF-8");
    assert_says(world.host_runs(&["check", "--config", "other.toml"]).await.exits(1).stderr, "UTF-8");
}
