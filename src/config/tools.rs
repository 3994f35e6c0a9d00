//! What a kind takes for granted when its effect is an MCP server.

use indexmap::IndexMap;
use serde_json::json;

use super::document::{Fault, Key};
use super::file;
use crate::gate::action::Template;
use crate::gate::tool::{ARGUMENTS, TOOL};
use crate::gate::{Inputs, Kind};

/// `defaults` is the file's `[defaults]`.
pub fn prepare(kind: &mut Kind, written: &file::Kind, defaults: &file::Kind, key: &Key) -> Result<(), Fault> {
    if written.inputs.is_some() {
        let problem =
            format!("cannot go with an mcp effect, whose inputs are {TOOL} and {ARGUMENTS}; remove it");
        return Err(key.field("inputs").fault(problem));
    }
    let specs = json!({
        TOOL: { "type": "string", "label": "Tool", "trusted": true },
        ARGUMENTS: { "type": "json", "label": "Arguments", "editable": true, "default": {} },
    });
    let specs: IndexMap<_, _> =
        serde_json::from_str(&specs.to_string()).map_err(|why| key.fault(why.to_string()))?;
    kind.inputs = Inputs::Typed(specs);

    let summary = format!("{{{{ input.{TOOL} }}}} ({{{{ input.{ARGUMENTS} }}}})");
    kind.summary = Some(Template::try_from(summary).map_err(|why| key.fault(why))?);
    // An agent that knows nothing of signoff gives no reason.
    kind.context_required = written.context_required.or(defaults.context_required).unwrap_or(false);
    Ok(())
}
