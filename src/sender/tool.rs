//! An effect that calls an MCP server's tool, if that is still the tool that people approved.

use tokio::time::Instant;

use super::report::Finding;
use crate::call::{Freshness, ToolAnswer, ToolServers};
use crate::config::Secrets;
use crate::gate::ToolDefinition;
use crate::gate::action::ToolAction;

/// A larger result is not stored with its gate.
const MOST_RESULT_BYTES: usize = 1 << 20;

pub async fn call(
    servers: &ToolServers,
    kind: &str,
    action: &ToolAction,
    secrets: &Secrets,
    deadline: Instant,
) -> Result<Finding, Finding> {
    let catalogue = servers.catalogue(kind, &action.server, secrets, Freshness::Now, deadline).await?;
    let changed = |how: &str| {
        Finding::not_run(
            "The tool has changed",
            format!("The MCP server {how}, so nothing was sent. Ask again."),
        )
    };
    let listed = catalogue.find(&action.name).ok_or_else(|| changed("no longer has this tool"))?;
    if ToolDefinition::of(&listed.definition).hash != action.definition {
        return Err(changed("now defines it differently than when it was asked for"));
    }
    let ToolAnswer { result, is_error, text } = catalogue.call(&action.name, &action.arguments).await?;
    let finding = match is_error {
        false => Finding::succeeded("The tool returned its result"),
        true => Finding::failed("The tool returned an error", "The output has what it said."),
    };
    Ok(finding
        .with_output(text)
        .with_tool_result(Some(result).filter(|it| it.text().len() <= MOST_RESULT_BYTES)))
}
