//! The targets whose input goes into a gate: from a requester, from Slack, or from a service that signoff asks.

use std::sync::LazyLock;

use serde_json::{Value, json};

use super::server::{self, assert_sound, config};
use crate::gate::tool::{ARGUMENTS, TOOL};
use crate::gate::{Change, Found, Input, Json, ToolDefinition};
use crate::messages::StoredGate;
use crate::wire::OpenRequest;
use crate::{lookup, slack_ui};

/// An action, and some questions.
static GATES: LazyLock<[StoredGate; 2]> = LazyLock::new(|| {
    let refund = include_str!("../../fuzz/seeds/open_request/refund");
    let questions = include_str!("../../fuzz/seeds/open_request/questions");
    [refund, questions].map(|json| server::stored(&open(json).expect("the seed should open a gate").gate))
});

fn open(json: &str) -> Option<Change> {
    server::open(serde_json::from_str(json).ok()?)
}

/// A gate that opens is sound.
pub fn open_request(json: &str) -> Option<()> {
    assert_sound(&open(json)?.gate);
    Some(())
}

/// So is one that is asked for in a dialog, and one on which Ana has pressed or submitted anything.
pub fn slack_payload(body: &str) -> Option<()> {
    let change = match slack_ui::fuzz::request(body, &config()) {
        Some(request) => server::open(request),
        None => slack_ui::fuzz::ballot(body, &GATES, &config())
            .and_then(|(gate, ballot)| server::decide(gate, &ballot)),
    };
    assert_sound(&change?.gate);
    Some(())
}

/// So is one whose summary, action and `once` key use the facts that a lookup's answer gives.
pub fn facts(answer: &str) -> Option<()> {
    let request = json!({ "kind": "credit", "context": "Late", "input": { "order": "ord_42" } });
    let request: OpenRequest = serde_json::from_str(&request.to_string()).ok()?;
    let found = lookup::fuzz::facts(answer, &request.kind, &config())?;
    let gate = server::open_knowing(request, None, found.clone())?.gate;
    assert_eq!(gate.facts, found.facts);
    assert_sound(&gate);
    Some(())
}

pub fn read_back(answer: &str) -> Option<()> {
    lookup::fuzz::verdict(answer, &GATES[0], &config())
}

pub fn roster(answer: &str) -> Option<()> {
    lookup::fuzz::names(answer, &config())
}

/// The first line is a tool as its MCP server lists it, and the rest an agent's arguments. A gate opens only for
/// arguments that fit the tool's schema, and they are what the server would be sent.
pub fn tool_call(text: &str) -> Option<()> {
    let (listed, arguments) = text.split_once('\n')?;
    let (listed, arguments): (Json, Json) =
        (serde_json::from_str(listed).ok()?, serde_json::from_str(arguments).ok()?);
    let (tool, name) = (ToolDefinition::of(&listed), listed.get("name")?);
    assert_eq!(tool.hash, ToolDefinition::of(&listed.sorted()).hash);
    assert_ne!(
        tool.hash,
        ToolDefinition::of(&listed.replace_at(&["name"], |_| Some([name.clone()].into_iter().collect()))?)
            .hash
    );

    let input =
        Input::from_iter([(TOOL, name), (ARGUMENTS, Some(arguments.clone()).filter(Json::is_object)?)]);
    let request = OpenRequest { kind: "files".to_owned(), input, ..OpenRequest::default() };
    let gate = server::open_knowing(request, Some(tool.clone()), Found::default())?.gate;
    assert_sound(&gate);

    let sent: Value =
        gate.revision.input.get(ARGUMENTS).and_then(|it| it.read().ok()).expect("they should be sendable");
    assert_eq!(Json::from(sent.clone()).canonical(), arguments.canonical());
    let schema = tool.input_schema.read().ok().and_then(|it| jsonschema::options().offline().build(&it).ok());
    assert!(schema.is_some_and(|schema| schema.is_valid(&sent)), "{sent}");
    Some(())
}
