//! The MCP server: `signoff mcp` on standard input and output, and `/mcp` over HTTP. Given a kind, each serves the
//! tools of that kind's own MCP server instead of signoff's.
//!
//! Both are clients of the HTTP API, with the agent's own token, so a model can do nothing here
//! that the token could not do there. Nothing is kept between calls: the tools are worked out
//! from the kinds each time, and any node can take any call.

mod advice;
mod arguments;
mod bulk;
mod calls;
mod cancellations;
#[cfg(any(test, feature = "fuzzing"))]
pub mod fuzz;
mod http;
mod message;
mod proxy;
mod signatures;
mod stdio;
mod tools;

use std::io::{self, Write};
use std::process::ExitCode;

use futures_util::FutureExt;
use rmcp::model::{
    CacheScope, CallToolRequestParams, CallToolResponse, CallToolResult, Implementation, ListToolsResult,
    PaginatedRequestParams, ServerCapabilities, ServerConfig, Tool,
};
use rmcp::service::RequestContext;
use rmcp::{ErrorData, RoleServer, ServerHandler, ServiceExt};

pub use self::http::router;
use self::message::Toolset;
use self::proxy::{KindClient, Proxy};
use crate::client::Client;
use crate::gate::visible;

const USER_AGENT: &str = concat!("signoff-mcp/", env!("CARGO_PKG_VERSION"));

const INSTRUCTIONS: &str = "signoff gets people's approval for actions, and their answers to questions. \
    A request_ tool opens a gate and returns at once, usually as pending; people may take minutes or hours. \
    Carry on with other work, never ask twice for the same thing, and call wait_for_gate when you need the \
    result. Each result has a `note` that says what to do next. You cannot approve an action yourself.";

pub async fn run(kind: Option<String>) -> ExitCode {
    let Err(error) = serve_stdio(kind).await else { return ExitCode::SUCCESS };
    writeln!(io::stderr(), "signoff: {}", visible(&format!("{error:#}"))).ok();
    ExitCode::FAILURE
}

async fn serve_stdio(kind: Option<String>) -> anyhow::Result<()> {
    let client = Client::from_env(USER_AGENT)?;
    let checked = async {
        client.agent().await?;
        let Some(kind) = &kind else { return Ok(()) };
        client.kind(kind).await.map(drop)
    };
    // A server that is down now may be up by the first call, and every call checks the token again.
    if let Err(error) = checked.await
        && !error.may_pass()
    {
        return Err(error.into());
    }
    let stdio = stdio::Stdio::open(if kind.is_some() { Toolset::OfAKind } else { Toolset::Own });
    let handler = match kind {
        None => Handler::Own(Some(client)),
        Some(kind) => Handler::OfAKind(Proxy {
            own_client: Some(KindClient { client, kind }),
            client_has_left: stdio.input_ended.clone(),
        }),
    };
    handler.serve(stdio).await?.waiting().await?;
    Ok(())
}

/// What the HTTP layers have attached to the request.
fn brought<T: Send + Sync + 'static>(context: &RequestContext<RoleServer>) -> Option<&T> {
    context.extensions.get::<::http::request::Parts>()?.extensions.get()
}

fn own_or_brought<'a, T: Send + Sync + 'static>(
    own: Option<&'a T>,
    context: &'a RequestContext<RoleServer>,
) -> Result<&'a T, ErrorData> {
    own.or_else(|| brought(context)).ok_or_else(|| ErrorData::invalid_request("No token.", None))
}

/// The list differs from token to token, so no shared cache may keep it.
fn private_list(tools: Vec<Tool>) -> ListToolsResult {
    ListToolsResult::with_all_items(tools).with_ttl_ms(60_000).with_cache_scope(CacheScope::Private)
}

fn cancelled() -> ErrorData {
    ErrorData::internal_error("The call was cancelled. No gate was withdrawn.", None)
}

/// One type for both toolsets, since the SDK's whole server is compiled again for each type that it serves.
enum Handler {
    /// Over HTTP there is no client: each request brings its own.
    Own(Option<Client>),
    OfAKind(Proxy),
}

impl ServerHandler for Handler {
    fn get_info(&self) -> ServerConfig {
        ServerConfig::new(ServerCapabilities::builder().enable_tools().build())
            .with_server_info(Implementation::new("signoff", env!("CARGO_PKG_VERSION")))
            .with_instructions(match self {
                Self::Own(_) => INSTRUCTIONS,
                Self::OfAKind(_) => proxy::INSTRUCTIONS,
            })
    }

    async fn list_tools(
        &self,
        _: Option<PaginatedRequestParams>,
        context: RequestContext<RoleServer>,
    ) -> Result<ListToolsResult, ErrorData> {
        let client = match self {
            Self::Own(client) => own_or_brought(client.as_ref(), &context)?,
            Self::OfAKind(proxy) => return proxy.list_tools(context).boxed().await,
        };
        let (agent, kinds) = tokio::try_join!(client.agent(), client.kinds())
            .map_err(|error| ErrorData::internal_error(error.to_string(), None))?;
        Ok(private_list(tools::all(&agent, &kinds)))
    }

    async fn call_tool(
        &self,
        request: CallToolRequestParams,
        context: RequestContext<RoleServer>,
    ) -> Result<CallToolResponse, ErrorData> {
        let client = match self {
            Self::Own(client) => own_or_brought(client.as_ref(), &context)?,
            Self::OfAKind(proxy) => return proxy.call_tool(request, context).await,
        };
        let call = calls::call(client, &request.name, request.arguments.unwrap_or_default()).boxed();
        match context.ct.run_until_cancelled(call).await {
            Some(Ok(result)) => Ok(CallToolResult::structured(result).into()),
            Some(Err(error)) if error.is::<calls::NoSuchTool>() => {
                Err(ErrorData::invalid_params(error.to_string(), None))
            }
            // As a result, not a protocol error, so that the model reads it and can correct itself.
            Some(Err(error)) => Ok(CallToolResult::structured_error(advice::on_error(&error)).into()),
            None => Err(cancelled()),
        }
    }
}
