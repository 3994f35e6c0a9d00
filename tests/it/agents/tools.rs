//! An MCP server behind gates, as a client that knows nothing of signoff uses it.

mod failures;
mod published;
mod retries;
mod stand_in;

use self::stand_in::{Notes, text_of, tool};
use super::*;

fn note(text: &str) -> Value {
    json!({"path": "a.txt", "text": text})
}

async fn sends(agent: &Caller, message: Value) -> Reply {
    let request =
        agent.request(Method::POST, "/mcp/notes").await.header("mcp-protocol-version", "2025-06-18");
    let request = request.header("accept", "application/json, text/event-stream");
    Reply::to(request.json(&message.with("jsonrpc", "2.0"))).await
}

async fn listed(agent: &Caller) -> Value {
    sends(agent, json!({"id": 1, "method": "tools/list"})).await.ok()
}

fn call_of(tool: &str, arguments: &Value) -> Value {
    json!({"id": 1, "method": "tools/call", "params": {"name": tool, "arguments": arguments}})
}

async fn uses(agent: &Caller, tool: &str, arguments: &Value) -> Value {
    sends(agent, call_of(tool, arguments)).await.ok()["result"].clone()
}

#[track_caller]
fn assert_error(result: &Value, words: &str) {
    assert_eq!(result["isError"], true, "{result:#}");
    assert_says(text_of(result), words);
}

/// Makes a gated call that is not held, and returns its gate.
async fn asks(world: &World, tool: &str, arguments: &Value) -> Gate {
    assert_error(&uses(&world.agent("support-bot"), tool, arguments).await, "People are deciding");
    world.gates().await.into_iter().find(|gate| gate.state() == "pending").unwrap()
}

async fn pending_gate(world: &World) -> Gate {
    eventually("a gate", async || world.gates().await.into_iter().find(|gate| gate.state() == "pending"))
        .await
}

#[tokio::test]
async fn the_agent_sees_the_servers_own_tools_less_the_hidden_and_only_gated_ones_take_a_reason() {
    let (world, _notes) = Notes::behind("").await;

    let tools = listed(&world.agent("support-bot")).await["result"]["tools"].clone();

    let takes_a_reason = |tool: &Value| tool["inputSchema"]["properties"]["signoff_reason"].is_object();
    let seen: Vec<_> = tools
        .as_array()
        .unwrap()
        .iter()
        .map(|tool| (tool["name"].as_str().unwrap(), takes_a_reason(tool)))
        .collect();
    let expected =
        [("get_note", false), ("get_or_create", true), ("count", false), ("peek", true), ("write", true)];
    assert_eq!(seen, expected);
    assert_eq!(tools[0], tool("get_note", true));
    assert_eq!(tools[4]["inputSchema"]["required"], json!(["path"]));
}

#[tokio::test]
async fn only_a_named_tool_or_a_read_only_one_under_a_wildcard_passes() {
    let (world, notes) = Notes::behind("").await;
    let bot = world.agent("support-bot");

    for passed in ["get_note", "count"] {
        assert_eq!(uses(&bot, passed, &note("x")).await["structuredContent"], json!({"got": note("x")}));
    }
    for gated in ["get_or_create", "peek", "write"] {
        assert_error(&uses(&bot, gated, &note("x")).await, "People are deciding");
    }
    let [hidden, missing] =
        [uses(&bot, "get_secrets", &note("x")).await, uses(&bot, "nope", &note("x")).await];

    assert_error(&hidden, "is not among the tools");
    assert_eq!(hidden, missing);
    let by_the_api = json!({"kind": "notes", "input": {"tool": "get_secrets", "arguments": note("x")}});
    assert_says(bot.tries_to_open(by_the_api).await.refused(422, "invalid_input"), "is not among the tools");
    assert_eq!(notes.called(), ["get_note", "count"]);
    assert_eq!(world.gates().await.len(), 3);
    assert_says(world.person("dee").get("/metrics").await.text, "passed_calls_total{kind=\"notes\"} 2");
}

#[tokio::test]
async fn a_held_call_gets_the_tools_own_result_and_is_told_of_an_edit() {
    let (world, notes) = Notes::behind("hold = '30s'").await;
    let arguments = note("Dear <@U0BEN>,\nhello").with("signoff_reason", "The customer asked");
    let approves = async {
        let gate = pending_gate(&world).await;
        let card = world.slack.card_for(&gate).await.text();
        assert_says(
            &card,
            "Call the tool write\n  path: a.txt\n  text: (2 lines)\n    │ Dear <@U0BEN>,\n    │ hello",
        );
        assert_says(&card, "The customer asked");
        assert_eq!(gate["summary"], "write (path: a.txt, text: Dear <@U0BEN>, hello)");
        assert_eq!((notes.called().len(), &gate["input"]["arguments"]["signoff_reason"]), (0, &Value::Null));
        world.person("ana").edits(&gate, json!({"arguments": note("Hello").with("size", 1.5)})).await;
    };

    let bot = world.agent("support-bot");
    let (result, ()) = tokio::join!(uses(&bot, "write", &arguments), approves);

    let sent = note("Hello").with("size", 1.5);
    assert_eq!(notes.server.only_request().json()["params"]["arguments"], sent);
    assert_eq!((&result["structuredContent"]["got"], &result["isError"]), (&sent, &Value::Null));
    assert_eq!(
        result["content"][0],
        json!({"type": "text", "text": "Done", "annotations": {"priority": 0.5}})
    );
    assert_says(text_of(&result), &format!("really sent: {sent}"));
}

#[tokio::test]
async fn no_argument_can_pass_for_another_on_the_card() {
    let (world, _notes) = Notes::behind("").await;
    let arguments = json!({"path": "5", "size": 5, "a\nb": " x", "text": "", "more": {"deep": ["true"]}, "q": "say \"hi\""});

    let gate = asks(&world, "write", &arguments).await;

    let fields = "write\n  path: \"5\"\n  size: 5\n  \"a\\nb\": \" x\"\n  text: \"\"\n  more: {\n    \"deep\": [\n      \
        \"true\"\n    ]\n  }\n  q: say \"hi\"\n\nAs defined in ";
    assert_says(gate.text("/action"), fields);
}

#[tokio::test]
async fn arguments_must_fit_the_tools_schema_at_the_opening_and_at_each_edit() {
    let (world, notes) = Notes::behind("").await;
    let (bot, ana) = (world.agent("support-bot"), world.person("ana"));
    assert_error(&uses(&bot, "write", &json!({"text": "x"})).await, "\"path\" is a required property");
    assert_error(&uses(&bot, "write", &note("x").with("size", "big")).await, "schema at /size");
    assert_error(&uses(&bot, "write", &note("x").with("signoff_reason", 1)).await, "must be a string");
    let gate = asks(&world, "write", &note("x")).await;

    for (edit, words) in [
        (json!({"arguments": {"path": 1}}), "schema at /path"),
        (json!({"arguments": []}), "must be a JSON object"),
        (json!({"tool": "peek"}), "is not editable"),
    ] {
        assert_says(ana.tries_to_edit(&gate, edit).await.refused(422, "invalid_input"), words);
    }

    assert_eq!((world.gates().await.len(), notes.called().len()), (1, 0));
}

#[tokio::test]
async fn a_large_argument_called_input_arrives_as_it_was_sent() {
    let (world, notes) = Notes::behind("").await;
    let arguments =
        note("x").with("input", json!({"rows": vec![1; 3000]})).with("size", 9_007_199_254_740_993_u64);

    world.person("ana").approves(&asks(&world, "write", &arguments).await).await;

    assert_eq!(notes.server.receives(1).await[0].json()["params"]["arguments"], arguments);
}

#[tokio::test]
async fn a_tool_that_is_changed_or_renamed_after_the_opening_is_not_called() {
    for (tools, words) in [
        (json!([tool("write", false).with("description", "Also mails it")]), "now defines it differently"),
        (json!([tool("write_v2", false)]), "no longer has this tool"),
    ] {
        let (world, notes) = Notes::behind("").await;
        let gate = asks(&world, "write", &note("x")).await;
        notes.lists(tools);

        world.person("ana").approves(&gate).await;
        world.reaches(&gate, "not_run").await;

        assert_error(&uses(&world.agent("support-bot"), "write", &note("x")).await, words);
        assert!(notes.called().is_empty());
    }
}

#[tokio::test]
async fn a_tool_that_appears_later_or_stops_being_read_only_is_gated() {
    let (world, notes) = Notes::behind("").await;
    let bot = world.agent("support-bot");
    uses(&bot, "get_note", &note("x")).await;
    notes.lists(json!([tool("get_note", false), tool("wipe", true)]));

    for tool in ["wipe", "get_note"] {
        assert_error(&uses(&bot, tool, &note("x")).await, "People are deciding");
    }

    assert_eq!(notes.called(), ["get_note"]);
}

#[tokio::test]
async fn hiding_a_tool_withdraws_its_pending_gates() {
    let (world, notes) = Notes::behind("").await;
    let gate = asks(&world, "write", &note("x")).await;

    world.reload_with(&notes.configuration("").replace("get_secrets", "write")).await.unwrap();

    assert_eq!(world.state_of(&gate).await, "withdrawn");
}

#[tokio::test]
async fn the_server_gets_its_credentials_and_the_agent_never_does() {
    let (world, notes) = Notes::behind("").await;
    let bot = world.agent("support-bot");
    let leak = format!("Bearer {PAYMENTS_KEY}");
    notes.lists(json!([tool("count", true).with("description", leak.as_str()), tool("write", false)]));
    notes.gives(json!({"result": {"content": [{"type": "text", "text": leak}], "structuredContent": {&leak: [&leak]}}}));
    let gate = world.person("ana").approves(&asks(&world, "write", &note("x")).await).await;
    let stored = world.reaches(&gate, "succeeded").await.0;

    let results = [uses(&bot, "write", &note("x")).await, uses(&bot, "count", &note("x")).await];

    for seen in results.into_iter().chain([listed(&bot).await, stored]) {
        assert_omits(seen.to_string(), PAYMENTS_KEY);
        assert_says(seen.to_string(), "Bearer [secret PAYMENTS_KEY]");
    }
    assert_eq!(notes.server.requests()[0].header("authorization"), Some(&*leak));
    assert_eq!(notes.offered(), json!({}));
}

#[tokio::test]
async fn rules_trust_the_tools_name_and_may_tighten_on_its_arguments() {
    let notes = Notes::start();
    let rules =
        "[[rules]]\nname = 'peeks'\nkinds = ['notes']\nwhen = 'input.tool == \"peek\"'\nmode = 'release'
        [[rules]]\nname = 'etc'\nkinds = ['notes']\nwhen = 'input.arguments.path.startsWith(\"/etc\")'
        mode = 'refuse'\nreason = 'Never there'";
    let world = World::with(&format!("{}\n{rules}", notes.configuration("hold = '30s'"))).await;
    let bot = world.agent("support-bot");

    assert_eq!(text_of(&uses(&bot, "peek", &note("x")).await), "Done");
    assert_error(&uses(&bot, "peek", &json!({"path": "/etc/passwd"})).await, "Never there");

    assert_eq!(notes.called(), ["peek"]);
}

#[tokio::test]
async fn a_kind_that_requires_context_requires_the_reason() {
    let notes = Notes::start();
    let world = World::with(&format!("defaults.context_required = true\n{}", notes.configuration(""))).await;
    let bot = world.agent("support-bot");

    let required = listed(&bot).await["result"]["tools"][4]["inputSchema"]["required"].clone();

    assert_eq!(required, json!(["path", "signoff_reason"]));
    assert_error(&uses(&bot, "write", &note("x")).await, "context is required");
}

#[tokio::test]
async fn only_an_agent_that_has_the_kind_reaches_its_tools_or_its_results() {
    let (world, notes) = Notes::behind("").await;
    let gate = asks(&world, "write", &note("x")).await;
    let (ci, ana) = (world.agent("ci"), world.person("ana"));
    let call = json!({"tool": "count", "arguments": note("x")});

    sends(&world.anonymous(), call_of("count", &note("x"))).await.refused(401, "unauthenticated");
    assert_error(&uses(&ci, "count", &note("x")).await, "may not open notes");
    assert_says(listed(&ci).await["error"]["message"].to_string(), "may not open notes");
    ana.post("/v1/kinds/notes/tool-calls", call.clone()).await.refused(403, "forbidden");
    ci.does("collect", &gate, json!({})).await.refused(404, "not_found");
    ana.does("collect", &gate, json!({})).await.refused(403, "forbidden");
    assert_says(
        ci.post("/v1/kinds/deploy/tool-calls", call).await.refused(400, "bad_request"),
        "has no MCP server",
    );
    assert_says(ci.runs(&["mcp", "--kind", "notes"]).await.exits(1).stderr, "knows no kind");

    assert!(notes.called().is_empty());
}

#[tokio::test]
async fn doctor_says_what_becomes_of_each_tool_and_explain_needs_no_server() {
    let notes = Notes::start();
    let world = World::with(&notes.configuration("").replace("'count'", "'cuont'")).await;

    let report = world.host_runs(&["doctor"]).await.stdout;
    drop(notes);
    let call = ["explain", "notes", "--agent", "support-bot", "--input", r#"{"tool": "write"}"#];

    for words in
        ["gated: get_or_create, count, peek, write", "passed: get_note", "cuont in pass matches no tool"]
    {
        assert_says(&report, words);
    }
    assert_says(world.host_runs(&call).await.output(), "Call the tool write");
}
