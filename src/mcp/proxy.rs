//! One kind's MCP server, under its own tools' names, with gates in front of them.

use std::convert::Infallible;
use std::time::Duration;

use anyhow::{Context, Result, bail};
use futures_util::FutureExt;
use jiff::Timestamp;
use rmcp::model::{
    CallToolRequestParams, CallToolResponse, CallToolResult, ContentBlock, JsonObject, ListToolsResult,
    ProgressNotificationParam, Tool,
};
use rmcp::service::RequestContext;
use rmcp::{ErrorData, RoleServer};
use serde_json::{Value, json};
use tokio::time::Instant;
use tokio_util::sync::CancellationToken;

use super::cancellations::Cancellations;
use super::{brought, private_list};
use crate::client::{Client, words};
use crate::gate::tool::ARGUMENTS;
use crate::gate::{GateId, Json, Status, duration};
use crate::wire::{GateView, ToolCallRequest, ToolReply, ToolView, Until};

const REASON: &str = "signoff_reason";
/// Well within the time-outs that clients start again at each progress notification.
const PROGRESS_EVERY: Duration = Duration::from_secs(2);

/// Whoever collects a result later than this may not be the one who asked, and could take it for a new one.
const OLD_AFTER: Duration = Duration::from_mins(10);

pub const INSTRUCTIONS: &str = "Tools that take signoff_reason run only once people approve the call, which may take \
    minutes or hours. If a result says that they are still deciding, repeat the same call later to pick up the \
    answer. That does not ask or act twice.";

/// Whose calls these are, and to which kind's server.
#[derive(Clone)]
pub struct KindClient {
    pub client: Client,
    pub kind: String,
}

#[derive(Default)]
pub struct Proxy {
    /// Over HTTP there is none: each request brings its own.
    pub own_client: Option<KindClient>,
    /// Over stdio the SDK goes on with calls for a while after that, and would hand their results to nobody.
    pub client_has_left: CancellationToken,
}

impl Proxy {
    pub async fn list_tools(
        &self,
        context: RequestContext<RoleServer>,
    ) -> Result<ListToolsResult, ErrorData> {
        let KindClient { client, kind } = super::own_or_brought(self.own_client.as_ref(), &context)?;
        let listed = async {
            let list = client.tools(kind).await?;
            list.tools.into_iter().map(|tool| offer(tool, list.reason_required)).collect::<Result<_>>()
        };
        listed.await.map(private_list).map_err(|error| ErrorData::internal_error(error.to_string(), None))
    }

    pub async fn call_tool(
        &self,
        request: CallToolRequestParams,
        context: RequestContext<RoleServer>,
    ) -> Result<CallToolResponse, ErrorData> {
        let access = super::own_or_brought(self.own_client.as_ref(), &context)?;
        tokio::select! {
            biased;
            () = context.ct.cancelled() => Err(super::cancelled()),
            // As a result, not a protocol error, so that the model reads it and can correct itself.
            result = call(access, request, &context, &self.client_has_left).boxed() => {
                Ok(result.unwrap_or_else(|error| error_result(format!("{error:#}"))).into())
            }
        }
    }
}

fn offer(ToolView { definition, gated }: ToolView, reason_required: bool) -> Result<Tool> {
    let mut tool: Tool = definition.read()?;
    if gated {
        let schema = std::sync::Arc::make_mut(&mut tool.input_schema);
        if let Value::Object(properties) = schema.entry("properties").or_insert(json!({})) {
            let description = "Why this call is needed, for the people who are asked to approve it.";
            properties.insert(REASON.to_owned(), json!({ "type": "string", "description": description }));
        }
        if reason_required && let Value::Array(required) = schema.entry("required").or_insert(json!([])) {
            required.push(REASON.into());
        }
    }
    Ok(tool)
}

async fn call(
    KindClient { client, kind }: &KindClient,
    request: CallToolRequestParams,
    context: &RequestContext<RoleServer>,
    client_has_left: &CancellationToken,
) -> Result<CallToolResult> {
    let began = Instant::now();
    let given_up = Cancellations::of(brought(context), &context.id);
    let reply =
        client.call_tool(kind, &read(request.name.into(), request.arguments.unwrap_or_default())?).await?;
    let Some(gate) = reply.gate else { return own_result(reply.result.context("signoff sent no result.")?) };

    let hold = reply.hold.and_then(|hold| duration::parse(&hold).ok()).unwrap_or_default();
    let held = client.wait(gate.clone(), Until::Settled, Some(hold.saturating_sub(began.elapsed())), |_| ());
    let gate = tokio::select! {
        biased;
        () = given_up => return Ok(error_result(come_back(&gate))),
                () = client_has_left.cancelled() => return Ok(error_result(come_back(&gate))),
        waited = held => waited?.gate,
        never = report_progress(context, &gate.id) => match never {},
    };
    if !gate.settled {
        return Ok(error_result(come_back(&gate)));
    }
    let ToolReply { result, gate: collected, .. } = client.collect(&gate.id).await?;
    final_result(&collected.unwrap_or(gate), result)
}

fn read(tool: String, mut arguments: JsonObject) -> Result<ToolCallRequest> {
    let reason = match arguments.shift_remove(REASON).unwrap_or_default() {
        Value::String(reason) => Some(reason),
        Value::Null => None,
        _ => bail!("{REASON} must be a string."),
    };
    Ok(ToolCallRequest { tool, arguments: arguments.into_iter().collect(), reason })
}

async fn report_progress(context: &RequestContext<RoleServer>, gate: &GateId) -> Infallible {
    let Some(token) = context.meta.get_progress_token() else { return std::future::pending().await };
    let mut progress = 0.0;
    loop {
        progress += 1.0;
        let notice = ProgressNotificationParam::new(token.clone(), progress);
        context
            .peer
            .notify_progress(notice.with_message(format!("Waiting for approval of {gate}")))
            .await
            .ok();
        tokio::time::sleep(PROGRESS_EVERY).await;
    }
}

fn come_back(gate: &GateView) -> String {
    let standing = match gate.state {
        Status::Pending => "People are deciding whether this call may run. It has not run yet.",
        _ => "This call is approved, and its result is not here yet.",
    };
    format!(
        "{standing} Repeat the same call, with the same arguments, to pick up the answer: that does not ask or act \
         twice. Do not do it another way. ({}: {})",
        gate.id,
        words::standing(gate),
    )
}

fn final_result(gate: &GateView, own: Option<Json>) -> Result<CallToolResult> {
    let mut result = match own {
        Some(own) => own_result(own)?,
        None => error_result(in_place_of_a_result(gate)),
    };
    if gate.edited && matches!(gate.state, Status::Succeeded | Status::Failed | Status::Unknown) {
        let sent = gate.input.get(ARGUMENTS).unwrap_or_default();
        let note =
            format!("An approver edited this call. These are the arguments that were really sent: {sent}");
        result.content.push(ContentBlock::text(note));
    }
    if let Some(outcome) =
        gate.outcome.as_ref().filter(|it| duration::after(it.at, OLD_AFTER) < Timestamp::now())
    {
        let note = format!(
            "This is the result of the same call as it was asked for earlier ({}), from {:.0}. Nothing ran just now. \
                     Calling again asks people again.",
            gate.id, outcome.at,
        );
        result.content.push(ContentBlock::text(note));
    }
    Ok(result)
}

/// Even a success is told as an error, since a client refuses a result that does not fit the tool's output schema.
fn in_place_of_a_result(gate: &GateView) -> String {
    let output = gate.outcome.as_ref().and_then(|outcome| outcome.output.as_deref());
    let advice = match gate.state {
        Status::Succeeded => {
            "It is done, so do not call it again. Its result was too large to keep, or was lost."
        }
        Status::Failed => "It is not retried.",
        Status::Unknown => "If you cannot check, tell a person.",
        Status::Rejected => "The call did not run. Do not do it another way, or call it again unchanged.",
        _ => "The call did not run. Repeat it only if it is still needed, which asks people again.",
    };
    let output = output.map(|output| format!("\n\n{output}")).unwrap_or_default();
    format!("{} {advice} ({}){output}", words::standing(gate), gate.id)
}

fn own_result(result: Json) -> Result<CallToolResult> {
    result.read().context("The tool has run, but its result cannot be read")
}

fn error_result(text: String) -> CallToolResult {
    CallToolResult::error(vec![ContentBlock::text(text)])
}
