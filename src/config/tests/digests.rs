//! The digest of each type of action is what the first release made it.

use serde::Deserialize;

use super::*;
use crate::gate::{AttachedText, Caller, GateId, Input, Question, Request, Via};

#[derive(Default, Deserialize)]
#[serde(default)]
struct Golden {
    id: String,
    salt: String,
    digest: String,
    kind: String,
    input: Input,
    questions: Vec<Question>,
    attachments: Vec<AttachedText>,
}

/// The first release had no such effect, so this is from the one that brought it.
#[test]
fn the_digest_of_a_tool_call_has_not_changed() {
    let file = "[kinds.a]\napprovers = ['U0ANA']\neffect = { type = 'mcp', argv = ['b'], env = { C = '{{ secret.D }}' } }";
    let config = Config::parse(file, Path::new("/")).unwrap();
    let (kind, bot) = (&config.kinds["a"], Caller::new(Actor::agent("bot"), Via::Api));
    let input = serde_json::from_str(r#"{"tool": "e", "arguments": {"g": 1.5, "f": "é"}}"#).unwrap();
    let tool =
        gate::ToolDefinition::of(&serde_json::json!({"name": "e", "inputSchema": {"type": "object"}}).into());

    let draft =
        gate::draft(Request { input, ..Request::blank("h".into(), &bot, kind) }, kind, Timestamp::UNIX_EPOCH);
    let gate = draft.unwrap().calling(Some(tool)).complete(gate::Found::default()).unwrap();

    assert_eq!(
        gate.revision.digest,
        "sha256:b3554d16f32bba44c156255dd738738f6191c30fa07bd24070cfb90782b3c779"
    );
}

#[test]
fn no_digest_has_changed() {
    let config = Config::parse(include_str!("../../../tests/golden/signoff.toml"), Path::new("/")).unwrap();
    let goldens: Vec<Golden> =
        serde_json::from_str(include_str!("../../../tests/golden/digests.json")).unwrap();
    assert!(config.kinds.keys().all(|kind| goldens.iter().any(|golden| golden.kind == *kind)));

    for Golden { id, salt, digest, kind, input, questions, attachments } in goldens {
        let (kind, bot) = (&config.kinds[&kind], Caller::new(Actor::agent("bot"), Via::Api));
        let blank = Request::blank(GateId(id), &bot, kind);
        let request =
            Request { title: "Golden".into(), salt, input, questions, attachments: &attachments, ..blank };
        let gate = gate::draft(request, kind, Timestamp::UNIX_EPOCH)
            .unwrap()
            .complete(gate::Found::default())
            .unwrap();
        assert_eq!(gate.revision.digest, digest, "{}", kind.name);
    }
}
