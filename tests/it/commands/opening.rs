//! `ask`: inputs, files, settings and waiting.

use rustix::process::Signal;

use super::*;

const EVERY_TYPE: &str = r#"
[kinds.form]
approvers = ["finance"]
[kinds.form.inputs]
zip = { type = "string" }
count = { type = "integer" }
price = { type = "number" }
rush = { type = "boolean" }
tags = { type = "list" }
extra = { type = "json" }
"#;

#[tokio::test]
async fn inputs_take_the_types_of_their_kind_and_are_otherwise_strings() {
    let world = World::with(EVERY_TYPE).await;
    let bot = world.agent("support-bot");
    let ask = |kind| ["ask", kind, "--title", "T", "--context", "C", "--json"];
    let values =
        ["zip=02134", "count=3", "price=12.50", "rush=True", "tags=a=b", "tags=c,d", "extra={\"a\":[1]}"];
    let flags: Vec<_> = values.iter().flat_map(|value| ["-i", value]).collect();

    let typed = bot.runs(&joined(&ask("form"), &flags)).await.exits(0).json();
    let untyped = bot.runs(&joined(&ask("deploy"), &["-i", "version=1.10"])).await.exits(0).json();

    let expected =
        r#"{"zip":"02134","count":3,"price":12.50,"rush":true,"tags":["a=b","c,d"],"extra":{"a":[1]}}"#;
    assert_eq!(typed["input"].to_string(), expected);
    assert_eq!(untyped["input"], json!({"version": "1.10"}));
}

#[tokio::test]
async fn a_bad_argument_is_named_and_opens_nothing() {
    let world = World::start().await;
    std::fs::write(world.path("wide.json"), b"\xff\xfe{\0}\0").unwrap();
    for (flags, status, words) in [
        (&["-i", "amount=lots"][..], 1, "amount must be a number"),
        (&["-i", "amount=1", "-i", "amount=2"], 1, "amount is given twice"),
        (&["-i", "amount"], 2, "NAME=VALUE"),
        (&["--input", "[1]"], 1, "--input"),
        (&["--input", "@missing.json"], 1, "missing.json"),
        (&["--input", "@wide.json"], 1, "UTF-8"),
        (&["--attach", "/dev/zero"], 1, "8 MiB"),
        (&["--thread", "C0SUPPORT"], 2, "write it like"),
        (&["--timeout", "5m"], 2, "--wait"),
    ] {
        let ran = world.agent("support-bot").runs(&joined(&ASK_REFUND, flags)).await.exits(status);
        assert_says(ran.stderr, words);
    }
    assert!(world.gates().await.is_empty());
}

#[tokio::test]
async fn files_saved_on_windows_give_the_same_gate_as_clean_ones() {
    let world = World::start().await;
    let token = world.agent("support-bot").token().await;
    let mut gates = Vec::new();
    for save in [|text: &str| text.to_owned(), |text: &str| format!("\u{feff}{}", text.replace('\n', "\r\n"))]
    {
        std::fs::write(world.path("in.json"), save("{\"order\": \"ord_42\",\n\"amount\": 120}\n")).unwrap();
        std::fs::write(world.path("plan.txt"), save("one\ntwo\n")).unwrap();
        std::fs::write(world.path("token"), save(&format!("{token}\n"))).unwrap();
        let args = joined(&ASK_REFUND, &["--input", "@in.json", "--attach", "plan.txt"]);
        let mut ask = world.anonymous().command(&args).await;
        gates.push(world.read(process::run(ask.env("SIGNOFF_TOKEN_FILE", "token"), "").await.output()).await);
    }

    assert_eq!(gates[1]["input"], json!({"order": "ord_42", "amount": 120}));
    assert_eq!(gates[1]["attachments"], gates[0]["attachments"]);
    let shown = world.person("ana").runs(&["show", gates[1].id(), "--attachment", "plan.txt"]).await;
    assert_eq!(shown.exits(0).stdout, "one\ntwo\n");
}

#[tokio::test]
async fn every_flag_of_ask_reaches_the_gate() {
    let world = World::start().await;
    let flags = "--input - -i amount=7 --on-behalf-of eve --barred ben,cam --ttl 15m \
                 --thread C0SUPPORT:1712345678.000100 --key k1 --save gate.json";
    let args = joined(&ASK_REFUND, &flags.split_whitespace().collect::<Vec<_>>());
    let mut ask = world.agent("support-bot").command(&args).await;
    ask.env("SIGNOFF_SUBJECT", "order:42");

    let id = process::run(&mut ask, r#"{"order": "ord_42", "amount": 1}"#).await.output();

    let gate = world.read(&id).await;
    assert_eq!(gate["input"], json!({"order": "ord_42", "amount": 7}));
    assert_eq!([gate.text("/on_behalf_of/name"), gate.text("/barred/1/name")], ["eve", "cam"]);
    assert_eq!([gate.text("/subject"), gate.text("/thread/channel")], ["order:42", SUPPORT]);
    assert_eq!(gate.time("/expires_at").duration_since(gate.time("/opened_at")).as_mins(), 15);
    assert_says(std::fs::read_to_string(world.path("gate.json")).unwrap(), &id);
    assert_eq!(process::run(&mut ask, r#"{"order": "ord_42", "amount": 1}"#).await.output(), id);
}

#[tokio::test]
async fn an_open_whose_reply_is_lost_is_repeated_under_the_same_key() {
    let world = World::start().await;
    let gate = world.agent("ci").opens(deploy()).await;
    world.target.answers_once(Answer::HangUp);
    world.target.answers_once(Answer::status(503));
    world.target.answers(Answer::json(201, gate.0.clone()));

    let ci = world.agent("ci").at(world.target.url().to_owned());
    assert_eq!(ci.runs(&["ask", "deploy", "--title", "T"]).await.output(), gate.id());

    let requests = world.target.requests();
    let keys: Vec<_> = requests.iter().map(|request| request.header("idempotency-key").unwrap()).collect();
    assert_eq!(keys, [keys[0]; 3]);
}

#[tokio::test]
async fn a_card_that_cannot_be_posted_is_reported_while_waiting() {
    let world = World::with("[kinds.refund]\nchannel = 'C0UNINVITED'").await;
    let flags = ["-i", "order=ord_42", "-i", "amount=5", "--wait"];

    let ask = world.agent("support-bot").starts(&joined(&ASK_REFUND, &flags)).await;

    ask.prints("A card could not be posted").await;
    assert_says(ask.stderr(), "invite");
}

#[tokio::test]
async fn an_interrupted_ask_leaves_its_gate_open_unless_told_to_withdraw() {
    let world = World::start().await;
    for (flags, state) in [(&["--wait"][..], "pending"), (&["--wait", "--withdraw-on-exit"], "withdrawn")] {
        let ask = joined(&["ask", "deploy", "--title", "T", "--context", "C"], flags);
        let ask = world.agent("ci").starts(&ask).await;
        ask.prints("Waiting for").await;

        ask.signal(Signal::TERM);

        assert_eq!(world.state_of(ask.finishes().await.stdout.trim()).await, state);
    }
}

#[tokio::test]
async fn a_wrong_setting_is_named_with_its_fix() {
    let world = World::start().await;
    let other_service = world.target.url();
    for (settings, words) in [
        (&[][..], "Set SIGNOFF_TOKEN"),
        (&[("SIGNOFF_TOKEN", "nope")], "unauthenticated"),
        (&[("SIGNOFF_TOKEN", "a\nb")], "one line"),
        (&[("SIGNOFF_TOKEN_FILE", "missing")], "SIGNOFF_TOKEN_FILE (missing)"),
        (&[("SIGNOFF_TOKEN", "a"), ("SIGNOFF_TOKEN_FILE", "b")], "both set"),
        (&[("SIGNOFF_TOKEN", "a"), ("SIGNOFF_URL", "localhost:7446")], "SIGNOFF_URL must be"),
        (&[("SIGNOFF_TOKEN", "a"), ("SIGNOFF_URL", other_service)], "not as signoff does"),
    ] {
        let mut list = world.anonymous().command(&["list"]).await;
        assert_says(process::run(list.envs(settings.iter().copied()), "").await.exits(1).stderr, words);
    }
}
