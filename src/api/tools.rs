//! The tools of a kind whose effect is an MCP server.

use axum::Json;

use super::extract::{Bearer, Body, OnGate, Segments};
use super::{Reply, gates};
use crate::gate::duration;
use crate::service::Called;
use crate::wire::{ToolCallRequest, ToolList, ToolReply};

/// List the tools of a kind's MCP server
#[utoipa::path(get, path = "/v1/kinds/{kind}/tools", operation_id = "list_tools", params(("kind" = String, Path)),
    responses((status = 200, description = "In the server's order", body = ToolList)))]
pub async fn list(Bearer(service, caller): Bearer, Segments(kind): Segments<String>) -> Reply<ToolList> {
    Ok(Json(service.openings.tools(&caller, &kind).await?))
}

/// Call a tool of a kind's MCP server
///
/// A passed tool runs at once. For any other this opens a gate, or joins that of the same call.
#[utoipa::path(post, path = "/v1/kinds/{kind}/tool-calls", operation_id = "call_tool", params(("kind" = String, Path)),
    request_body = ToolCallRequest,
    responses((status = 200, description = "The result, or the gate", body = ToolReply)))]
pub async fn call(
    Bearer(service, caller): Bearer,
    Segments(kind): Segments<String>,
    Body(call): Body<ToolCallRequest>,
) -> Reply<ToolReply> {
    let (gate, hold) = match service.openings.call_tool(&caller, &kind, call).await {
        Ok(Called::Passed(result)) => {
            return Ok(Json(ToolReply { result: Some(result), gate: None, hold: None }));
        }
        Ok(Called::Gated { gate, hold }) => (Ok(*gate), Some(duration::format(hold))),
        Err(error) => (Err(error), None),
    };
    Ok(Json(ToolReply { result: None, gate: Some(gates::reply(&service, &caller, gate).await?.0), hold }))
}

/// Collect the result of a gated tool call
///
/// If the gate is settled, the same call opens a new gate from now on. The result can be collected again.
#[utoipa::path(post, path = "/v1/gates/{id}/collect", params(("id" = String, Path)),
    responses((status = 200, description = "The gate, with the result if there is one", body = ToolReply)))]
pub async fn collect(OnGate(service, caller, id): OnGate) -> Reply<ToolReply> {
    let (gate, result) = service.openings.collect(&caller, &id).await?;
    Ok(Json(ToolReply { result, gate: Some(gates::reply(&service, &caller, Ok(gate)).await?.0), hold: None }))
}
