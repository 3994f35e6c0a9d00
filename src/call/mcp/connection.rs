//! One connection to an MCP server: its list of tools, and calls of them.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use futures_util::FutureExt;
use parking_lot::Mutex;
use rmcp::model::{CallToolRequestParams, CallToolResponse, CallToolResult, ContentBlock, ErrorCode, Tool};
use rmcp::service::ServiceError;
use tokio::time::{Instant, timeout_at};

use super::link::{self, Link};
use super::process::Processes;
use crate::call::{Attempt, Failure, Revealed};
use crate::gate::Json;
use crate::gate::action::Call;

/// For a server that changes its tools and does not say so.
const LIST_KEPT_FOR: Duration = Duration::from_secs(5);
const MOST_PAGES: usize = 100;

#[derive(Clone, Copy, PartialEq)]
pub enum Freshness {
    Recent,
    Now,
}

pub struct Listed {
    pub name: String,
    pub is_read_only: bool,
    pub definition: Json,
}

pub struct ToolAnswer {
    /// The whole `CallToolResult`.
    pub result: Json,
    pub is_error: bool,
    /// What it says, for people.
    pub text: String,
}

pub struct Connection {
    pub server: Call,
    pub secrets: Revealed,
    link: Link,
    listed: Mutex<Option<(Arc<[Listed]>, Instant)>>,
    is_broken: AtomicBool,
}

impl Connection {
    pub async fn open(
        server: Call,
        secrets: Revealed,
        processes: &Processes,
        deadline: Instant,
    ) -> Result<Self, Failure> {
        let link = link::open(&server, processes, &Attempt { secrets: &secrets, deadline }).boxed().await?;
        Ok(Self { server, secrets, link, listed: Mutex::default(), is_broken: AtomicBool::default() })
    }

    pub fn is_alive(&self) -> bool {
        !self.is_broken.load(Ordering::Relaxed) && !self.link.is_transport_closed()
    }

    pub fn has_answered(&self) -> bool {
        self.listed.lock().is_some()
    }

    pub async fn tools(&self, freshness: Freshness, deadline: Instant) -> Result<Arc<[Listed]>, Failure> {
        let is_current = |asked_at: Instant| {
            asked_at.elapsed() < LIST_KEPT_FOR && !self.link.service().has_changed_since(asked_at)
        };
        let kept = self.listed.lock().clone();
        if let Some((tools, _)) =
            kept.filter(|(_, asked_at)| freshness == Freshness::Recent && is_current(*asked_at))
        {
            return Ok(tools);
        }
        let (unlisted, asked_at) = ("No list of tools", Instant::now());
        let list = self.within(deadline, self.link.list_all_tools_with_max_pages(MOST_PAGES)).await;
        let list =
            list.inspect_err(|_| self.is_broken.store(true, Ordering::Relaxed)).map_err(|error| Failure {
                output: self.explain(&error).into(),
                ..Failure::unsent(unlisted, "The MCP server did not list its tools, so nothing was sent.")
            })?;
        let tools = list.items.iter().map(|tool| self.describe(tool)).collect::<Result<Arc<[_]>, _>>();
        let tools =
            tools.map_err(|why| Failure::unsent(unlisted, format!("The list cannot be read: {why}.")))?;
        *self.listed.lock() = Some((tools.clone(), asked_at));
        Ok(tools)
    }

    fn describe(&self, tool: &Tool) -> serde_json::Result<Listed> {
        Ok(Listed {
            name: self.secrets.scrub(&tool.name),
            is_read_only: tool.annotations.as_ref().is_some_and(|hints| hints.read_only_hint == Some(true)),
            definition: self.secrets.scrub_json(&Json::of(tool)?)?,
        })
    }

    pub async fn call(&self, tool: &str, arguments: &Json, deadline: Instant) -> Result<ToolAnswer, Failure> {
        let arguments = arguments.read();
        let arguments =
            arguments.map_err(|_| Failure::unsent("Not sent", "The arguments are not a JSON object."))?;
        let request = CallToolRequestParams::new(tool.to_owned()).with_arguments(arguments);
        Attempt { secrets: &self.secrets, deadline }.check_time()?;

        let unanswered = |cause: &str| Failure::unanswered("No answer", cause);
        let error_result = |text: String| CallToolResult::error(vec![ContentBlock::text(text)]);
        let result = match self.within(deadline, self.link.call_tool_once(request)).await {
            Ok(CallToolResponse::Complete(result)) => result,
            Ok(CallToolResponse::InputRequired(_)) => {
                error_result("The tool asked for further input, which signoff does not pass on.".to_owned())
            }
            Ok(_) => return Err(unanswered("The MCP server began a task, which signoff does not follow.")),
            Err(ServiceError::McpError(error)) if is_the_servers_verdict(error.code) => {
                error_result(format!("MCP error {}: {}", error.code.0, error.message))
            }
            Err(ServiceError::Timeout { .. }) => {
                return Err(unanswered("The call was sent, and no answer came within the timeout."));
            }
            Err(error) => {
                let is_lost = matches!(error, ServiceError::TransportSend(_) | ServiceError::TransportClosed);
                self.is_broken.fetch_or(is_lost, Ordering::Relaxed);
                let cause = "The MCP server failed, or its connection ended, before it gave a result.";
                return Err(Failure { output: self.explain(&error).into(), ..unanswered(cause) });
            }
        };
        self.answer(&result).map_err(|why| unanswered(&format!("The result cannot be read: {why}.")))
    }

    fn answer(&self, result: &CallToolResult) -> serde_json::Result<ToolAnswer> {
        let texts: Vec<_> =
            result.content.iter().filter_map(|block| Some(block.as_text()?.text.as_str())).collect();
        Ok(ToolAnswer {
            result: self.secrets.scrub_json(&Json::of(result)?)?,
            is_error: result.is_error == Some(true),
            text: self.secrets.scrub(&texts.join("\n")),
        })
    }

    fn explain(&self, error: &ServiceError) -> String {
        match error {
            ServiceError::TransportSend(error) => link::explain(link::innermost(error), &self.secrets),
            other => link::explain(other, &self.secrets),
        }
    }

    async fn within<T>(
        &self,
        deadline: Instant,
        request: impl Future<Output = Result<T, ServiceError>> + Send,
    ) -> Result<T, ServiceError> {
        let timeout = self.server.time_allowed();
        timeout_at(deadline, request.boxed()).await.unwrap_or(Err(ServiceError::Timeout { timeout }))
    }
}

/// An SDK makes up an internal error, a closed connection (-32000) or a time-out (-32001) when it has lost a call,
/// and a gateway relays those.
fn is_the_servers_verdict(code: ErrorCode) -> bool {
    !matches!(code, ErrorCode::INTERNAL_ERROR | ErrorCode(-32001..=-32000))
}
