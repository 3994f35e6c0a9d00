//! The handshake with an MCP server, over either transport. It is offered no sampling, elicitation or roots.

use std::error::Error;
use std::fmt::Display;
use std::sync::Arc;
use std::time::Duration;

use futures_util::FutureExt;
use parking_lot::Mutex;
use reqwest::header::HeaderName;
use rmcp::model::{ClientCapabilities, ClientConfig, Implementation, ProtocolVersion};
use rmcp::service::{
    ClientCacheConfig, ClientInitializeError, ClientLifecycleMode, ClientServiceExt, NotificationContext,
    RunningService,
};
use rmcp::transport::streamable_http_client::{StreamableHttpClientTransportConfig, StreamableHttpError};
use rmcp::transport::{DynamicTransportError, StreamableHttpClientTransport};
use rmcp::{ClientHandler, RoleClient};
use tokio::time::{Instant, timeout, timeout_at};
use tokio_util::sync::DropGuard;

use super::process::{MOST_WORDS_KEPT, Processes, Started};
use crate::call::http::header_value;
use crate::call::{Attempt, Captured, Clients, Failure, Revealed};
use crate::gate::action::{Call, HttpCall};

/// How long a server that failed to start has to say why.
const LAST_WORDS: Duration = Duration::from_millis(250);
/// The SDK's own limit of 16 would have slow tools hold up the others.
const MOST_REQUESTS_AT_ONCE: usize = 1024;

/// Dropping it ends the session, and stops a server that it started.
pub type Link = RunningService<RoleClient, Listener>;

pub struct Listener {
    tools_changed_at: Mutex<Option<Instant>>,
    _stops_the_server: Option<DropGuard>,
}

impl Listener {
    pub fn has_changed_since(&self, then: Instant) -> bool {
        self.tools_changed_at.lock().is_some_and(|changed_at| changed_at >= then)
    }
}

impl ClientHandler for Listener {
    fn get_info(&self) -> ClientConfig {
        ClientConfig::new(
            ClientCapabilities::default(),
            Implementation::new("signoff", env!("CARGO_PKG_VERSION")),
        )
        .with_protocol_version(ProtocolVersion::LATEST_WITH_INITIALIZE)
    }

    async fn on_tool_list_changed(&self, _: NotificationContext<RoleClient>) {
        *self.tools_changed_at.lock() = Some(Instant::now());
    }
}

type Handshake = Result<Link, Box<ClientInitializeError>>;

pub async fn open(server: &Call, processes: &Processes, attempt: &Attempt<'_>) -> Result<Link, Failure> {
    let said = Arc::new(Mutex::new(Captured::default()));
    let shake = async |lifecycle| match server {
        Call::Command(command) => {
            Ok(greet(processes.start(command, attempt, said.clone())?, lifecycle).await)
        }
        Call::Http(request) => reach(request, attempt, lifecycle).await,
    };
    // The older handshake goes first, since some servers end at a message that they do not know.
    let either = async {
        match shake(ClientLifecycleMode::Initialize).await? {
            Err(refusal) if matches!(*refusal, ClientInitializeError::JsonRpcError(_)) => {
                let newer =
                    ClientLifecycleMode::Discover { preferred_versions: vec![ProtocolVersion::LATEST] };
                Ok(shake(newer).await?.map_err(|_| refusal))
            }
            shaken => Ok::<_, Failure>(shaken),
        }
    };
    let (cause, detail) = match timeout_at(attempt.deadline, either).await.ok().transpose()? {
        Some(Ok(link)) => {
            // A list is asked for again only when it must be the server's own.
            link.set_response_cache_config(ClientCacheConfig::disabled()).await;
            return Ok(link);
        }
        Some(Err(error)) => {
            let detail = match *error {
                ClientInitializeError::TransportError { error, .. } => innermost(&error),
                other => other.to_string(),
            };
            ("could not be reached, ended, or refused the handshake", explain(detail, attempt.secrets))
        }
        None => ("did not answer the handshake within the timeout", String::new()),
    };
    let Captured { bytes, .. } = std::mem::take(&mut *said.lock());
    let said = attempt.secrets.scrub(attempt.secrets.without_cut_secret(&String::from_utf8_lossy(&bytes)));
    let cause = format!("The MCP server {cause}, so nothing was sent.");
    Err(Failure {
        output: format!("{detail}\n{said}").trim().to_owned().into(),
        ..Failure::unsent("No connection", cause)
    })
}

/// Short, and without secrets.
pub fn explain(error: impl Display, secrets: &Revealed) -> String {
    let cause = secrets.scrub(&error.to_string());
    cause[..cause.floor_char_boundary(MOST_WORDS_KEPT)].to_owned()
}

/// The SDK's own text has its types' names and not the cause, such as a refused connection.
pub fn innermost(failure: &DynamicTransportError) -> String {
    let error: &(dyn Error + 'static) =
        match failure.error.downcast_ref::<StreamableHttpError<reqwest::Error>>() {
            Some(StreamableHttpError::Client(error)) => error,
            _ => &*failure.error,
        };
    anyhow::Chain::new(error).last().unwrap_or(error).to_string()
}

async fn reach(
    call: &HttpCall,
    attempt: &Attempt<'_>,
    lifecycle: ClientLifecycleMode,
) -> Result<Handshake, Failure> {
    let unbuilt = |why: String| Failure::unsent("Cannot build the request", format!("{why}."));
    let header = |(name, value): &(String, _)| {
        let value = header_value(name, &attempt.secrets.fill(value)?)?;
        Ok((HeaderName::try_from(name).map_err(|why| unbuilt(why.to_string()))?, value))
    };
    let settings = StreamableHttpClientTransportConfig::with_uri(attempt.secrets.fill(&call.url)?)
        .custom_headers(call.headers.iter().map(header).collect::<Result<_, Failure>>()?)
        .max_concurrent_requests(MOST_REQUESTS_AT_ONCE)
        // The SDK would send the call again, in a session whose tools nobody has checked.
        .reinit_on_expired_session(false);
    let client = Clients::new().map_err(|why| unbuilt(why.to_string()))?.for_call(call).await?;
    let listener = Listener { tools_changed_at: Mutex::default(), _stops_the_server: None };
    let transport = StreamableHttpClientTransport::with_client(client, settings);
    Ok(listener.serve_with_lifecycle(transport, lifecycle).boxed().await.map_err(Box::new))
}

async fn greet(Started { pipes, wanted, draining }: Started, lifecycle: ClientLifecycleMode) -> Handshake {
    let listener = Listener { tools_changed_at: Mutex::default(), _stops_the_server: Some(wanted) };
    let shaken = listener.serve_with_lifecycle(pipes, lifecycle).boxed().await;
    if shaken.is_err() {
        timeout(LAST_WORDS, draining).await.ok();
    }
    shaken.map_err(Box::new)
}
