//! The tools of a kind whose effect is an MCP server.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::GateView;
use crate::gate::{Json, Object};

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct ToolList {
    /// All but the hidden ones.
    pub tools: Vec<ToolView>,
    /// Whether a gated call must have a `reason`.
    pub reason_required: bool,
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
#[schema(as = Tool)]
pub struct ToolView {
    /// As the MCP server lists it, without secrets.
    #[schema(value_type = Object)]
    pub definition: Json,
    pub gated: bool,
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct ToolCallRequest {
    pub tool: String,
    #[serde(default)]
    #[schema(value_type = Object)]
    pub arguments: Object,
    /// The context of the gate, if the call opens one.
    pub reason: Option<String>,
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct ToolReply {
    /// The tool's own result, without secrets. `null` if it has given none, or one too large to keep.
    #[schema(value_type = Option<Object>)]
    pub result: Option<Json>,
    /// `null` if the call was passed.
    pub gate: Option<GateView>,
    /// With a call's gate: how long to wait for it before answering the agent.
    pub hold: Option<String>,
}
