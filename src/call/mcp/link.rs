//! Starting an MCP server or reaching it, and the handshake. It is offered no sampling, elicitation or roots.

use std::process::Stdio;
use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use reqwest::header::HeaderName;
use rmcp::model::{ClientCapabilities, ClientConfig, Implementation, ProtocolVersion};
use rmcp::service::{
    ClientCacheConfig, ClientInitializeError, ClientLifecycleMode, ClientServiceExt, NotificationContext,
    RunningService,
};
use rmcp::transport::StreamableHttpClientTransport;
use rmcp::transport::streamable_http_client::StreamableHttpClientTransportConfig;
use rmcp::{ClientHandler, RoleClient};
use tokio::io::AsyncReadExt;
use tokio::process::{Child, ChildStderr};
use tokio::time::{Instant, timeout, timeout_at};
use tokio_util::sync::{CancellationToken, DropGuard};

use crate::call::command::{Group, cannot_start, prepare};
use crate::call::http::header_value;
use crate::call::{Attempt, Captured, Clients, Failure, Revealed};
use crate::gate::action::{Call, CommandCall, HttpCall};

/// How long a server has to end by itself once its input is closed.
const GRACE: Duration = Duration::from_secs(2);
/// How long a server that failed to start has to say why.
const LAST_WORDS: Duration = Duration::from_millis(250);
const MOST_WORDS_KEPT: usize = 4096;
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

pub async fn open(server: &Call, attempt: &Attempt<'_>) -> Result<Link, Failure> {
    let said = Arc::new(Mutex::new(Captured::default()));
    let shake = async |lifecycle| match server {
        Call::Command(command) => start(command, attempt, lifecycle, &said).await,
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
            ("could not be reached, ended, or refused the handshake", explain(error, attempt.secrets))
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

/// The innermost error, which never names the URL.
pub fn explain(error: impl std::error::Error + Send + Sync + 'static, secrets: &Revealed) -> String {
    let cause = secrets.scrub(&anyhow::Error::new(error).root_cause().to_string());
    cause[..cause.floor_char_boundary(MOST_WORDS_KEPT)].to_owned()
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
    Ok(Box::pin(listener.serve_with_lifecycle(transport, lifecycle)).await.map_err(Box::new))
}

/// `said` gets the start of its standard error.
async fn start(
    call: &CommandCall,
    attempt: &Attempt<'_>,
    lifecycle: ClientLifecycleMode,
    said: &Arc<Mutex<Captured>>,
) -> Result<Handshake, Failure> {
    let mut command = prepare(call, attempt)?;
    command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
    let mut child = command.process_group(0).kill_on_drop(true).spawn().map_err(cannot_start)?;
    let (Some(input), Some(output), Some(errors)) =
        (child.stdin.take(), child.stdout.take(), child.stderr.take())
    else {
        return Err(cannot_start(std::io::ErrorKind::BrokenPipe.into()));
    };
    let unwanted = CancellationToken::new();
    tokio::spawn(supervise(Group::led_by(&child), child, unwanted.clone()));
    let draining = tokio::spawn(drain(errors, said.clone()));

    let listener =
        Listener { tools_changed_at: Mutex::default(), _stops_the_server: Some(unwanted.drop_guard()) };
    let shaken = Box::pin(listener.serve_with_lifecycle((output, input), lifecycle)).await;
    if shaken.is_err() {
        timeout(LAST_WORDS, draining).await.ok();
    }
    Ok(shaken.map_err(Box::new))
}

/// The group is killed with its leader, or a child of it could hold the output open and hide the death.
async fn supervise(_group: Group, mut child: Child, unwanted: CancellationToken) {
    if unwanted.run_until_cancelled(child.wait()).await.is_none() {
        timeout(GRACE, child.wait()).await.ok();
    }
}

async fn drain(mut errors: ChildStderr, kept: Arc<Mutex<Captured>>) {
    let mut chunk = Vec::with_capacity(MOST_WORDS_KEPT);
    while let Ok(1..) = errors.read_buf(&mut chunk).await {
        kept.lock().push(&chunk, MOST_WORDS_KEPT);
        chunk.clear();
    }
}
