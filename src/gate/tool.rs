//! A tool of an MCP server, as the server defined it when a gate opened.

use jiff::Timestamp;
use serde_json::Value;

use super::{Gate, InputError, Json, State, duration, repeat, sha256_hex};

/// The inputs of every kind whose effect is an MCP server.
pub const TOOL: &str = "tool";
pub const ARGUMENTS: &str = "arguments";

const MOST_PROBLEM_CHARACTERS: usize = 500;

#[derive(Clone, Debug, PartialEq)]
pub struct ToolDefinition {
    /// Of the whole definition, in which the order of keys does not count.
    pub hash: String,
    pub input_schema: Json,
}

impl ToolDefinition {
    /// From an entry of `tools/list`.
    pub fn of(listed: &Json) -> Self {
        let input_schema = listed.get("inputSchema").unwrap_or(true.into());
        Self { hash: format!("sha256:{}", sha256_hex(listed.canonical().text())), input_schema }
    }

    pub(super) fn check(&self, arguments: &Json) -> Result<(), InputError> {
        let fault = |problem: String| {
            InputError::new(ARGUMENTS, problem.chars().take(MOST_PROBLEM_CHARACTERS).collect::<String>())
        };
        if !arguments.is_object() {
            return Err(fault("must be a JSON object".into()));
        }
        // They are sent as this tree, which gives two keys meanings of its own.
        let tree = arguments.read::<Value>().ok().filter(|tree| Json::from(tree.clone()) == *arguments);
        let tree = tree.ok_or_else(|| fault("has a key that starts with $serde_json::private".into()))?;

        let schema = self.input_schema.read::<Value>().map_err(|why| why.to_string());
        let compile = |schema| jsonschema::options().offline().build(&schema).map_err(|why| why.to_string());
        let validator = schema.and_then(compile);
        let validator =
            validator.map_err(|why| fault(format!("cannot be checked against the tool's schema: {why}")))?;
        validator.validate(&tree).map_err(|error| {
            let place = error.instance_path().as_str();
            let at = if place.is_empty() { "" } else { " at " };
            fault(format!("must fit the tool's schema{at}{place}: {}", error.masked()))
        })
    }
}

impl Gate {
    /// Whether a result that nobody came back for is too old to answer the same call.
    pub fn has_stale_result(&self, now: Timestamp) -> bool {
        let settled_at = match &self.state {
            State::Pending(_) | State::Approved { .. } | State::Running { .. } => return false,
            State::Done { outcome, .. } => outcome.at,
            State::Answered { decision, .. } | State::Rejected { decision } => decision.at,
            State::Withdrawn { at, .. } | State::Superseded { at, .. } => *at,
            State::Expired => self.expires_at,
        };
        duration::after(settled_at, repeat::MEMORY) <= now
    }
}

/// One answer for a tool that is hidden and one that does not exist.
pub fn no_such_tool() -> InputError {
    InputError::new(TOOL, "is not among the tools of this kind's server")
}
