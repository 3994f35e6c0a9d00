//! `/mcp` and `/mcp/KIND`: streamable HTTP without sessions. Each request is checked on its own bearer token.

use std::sync::Arc;

use axum::body::{Body, to_bytes};
use axum::extract::{Path, Request, State};
use axum::http::{HeaderMap, Method, StatusCode, header};
use axum::middleware::{self, Next};
use axum::response::{IntoResponse, Response};
use axum::{Extension, Json, Router};
use rmcp::model::{ClientJsonRpcMessage, ClientNotification};
use rmcp::transport::streamable_http_server::session::never::NeverSessionManager;
use rmcp::transport::{StreamableHttpServerConfig, StreamableHttpService};
use tokio_util::sync::CancellationToken;
use url::{Host, Url};

use super::cancellations::Cancellations;
use super::message::{self, Toolset};
use super::proxy::{KindClient, Proxy};
use super::{Handler, USER_AGENT};
use crate::client::{Client, Endpoint, Error};
use crate::gate::sha256_hex;
use crate::wire::Problem;

const MOST_BODY_BYTES: usize = 8 << 20;

/// `api` is this same server's, at `url`. `stopping` ends the waits in progress.
pub fn router(api: Router, url: Url, stopping: CancellationToken) -> anyhow::Result<Router> {
    let config = StreamableHttpServerConfig::default()
        .with_legacy_session_mode(false)
        .with_json_response(true)
        .with_max_request_body_bytes(MOST_BODY_BYTES)
        .with_cancellation_token(stopping)
        // A proxy may give this server any name. A rebound page has no token, and a foreign origin.
        .disable_allowed_hosts();
    let sessions = Arc::new(NeverSessionManager::default());
    let own = StreamableHttpService::new(|| Ok(Handler::Own(None)), sessions.clone(), config.clone());
    let proxy = StreamableHttpService::new(|| Ok(Handler::OfAKind(Proxy::default())), sessions, config);
    let of_kinds = Router::new()
        .route_service("/mcp/{kind}", proxy)
        .route_layer(middleware::from_fn_with_state(Toolset::OfAKind, mend_message))
        .route_layer(middleware::from_fn_with_state(Cancellations::new(), attach_kind));
    let guard = middleware::from_fn_with_state(Endpoint::in_process(api, url, USER_AGENT)?, admit_agents);
    Ok(Router::new()
        .route_service("/mcp", own)
        .route_layer(middleware::from_fn_with_state(Toolset::Own, mend_message))
        .merge(of_kinds)
        .route_layer(guard)
        .route_layer(middleware::from_fn(refuse_other_sites)))
}

async fn refuse_other_sites(request: Request, next: Next) -> Response {
    if request.headers().contains_key(header::ORIGIN) && !has_own_origin(request.headers()) {
        let detail = "Another site's pages may not use /mcp. Call it from a program that sends no Origin.";
        return problem(StatusCode::FORBIDDEN, "forbidden", detail);
    }
    next.run(request).await
}

/// Anyone can point a name of theirs at this server, so a name counts only with a certificate.
fn has_own_origin(headers: &HeaderMap) -> bool {
    let text = |name| headers.get(name).and_then(|value| value.to_str().ok());
    let Some(origin) = text(header::ORIGIN).and_then(|origin| Url::parse(origin).ok()) else { return false };
    let is_rebindable = origin.scheme() != "https"
        && matches!(origin.host(), Some(Host::Domain(name)) if name != "localhost");
    let asked = text(header::HOST).and_then(|host| Url::parse(&format!("{}://{host}", origin.scheme())).ok());
    !is_rebindable && asked.is_some_and(|asked| asked.origin() == origin.origin())
}

async fn attach_kind(
    State(cancellations): State<Cancellations>,
    Path(kind): Path<String>,
    Extension(client): Extension<Client>,
    mut request: Request,
    next: Next,
) -> Response {
    let token = request.headers().get(header::AUTHORIZATION).map(sha256_hex).unwrap_or_default();
    request.extensions_mut().insert(cancellations.for_client(format!("{token} {kind}")));
    request.extensions_mut().insert(KindClient { client, kind });
    next.run(request).await
}

async fn mend_message(State(toolset): State<Toolset>, request: Request, next: Next) -> Response {
    if request.method() != Method::POST {
        return next.run(request).await;
    }
    let (mut parts, body) = request.into_parts();
    // The only other cause is a client that has gone, and will read no answer.
    let Ok(body) = to_bytes(body, MOST_BODY_BYTES).await else {
        let detail = "The message is over the limit of 8 MiB.";
        return problem(StatusCode::PAYLOAD_TOO_LARGE, "too_large", detail);
    };
    let text = match message::read(&{ body }, toolset) {
        Ok(received) => {
            if let ClientJsonRpcMessage::Notification(message) = received.message
                && let ClientNotification::CancelledNotification(cancelled) = message.notification
                && let Some((id, cancellations)) =
                    cancelled.params.request_id.zip(parts.extensions.get::<Cancellations>())
            {
                cancellations.announce(id);
            }
            received.text.to_string()
        }
        Err(Some(refusal)) => return (StatusCode::BAD_REQUEST, Json(refusal)).into_response(),
        Err(None) => return StatusCode::BAD_REQUEST.into_response(),
    };
    parts.headers.remove(header::CONTENT_LENGTH);
    next.run(Request::from_parts(parts, Body::from(text))).await
}

async fn admit_agents(State(endpoint): State<Endpoint>, mut request: Request, next: Next) -> Response {
    let credentials = request.headers().get(header::AUTHORIZATION).and_then(|value| value.to_str().ok());
    let bearer = credentials.and_then(|value| value.split_once(' '));
    let token = bearer.filter(|(scheme, _)| scheme.eq_ignore_ascii_case("bearer")).map(|(_, token)| token);
    let client = endpoint.with_token(token.unwrap_or_default().trim().into());
    if let Err(error) = client.agent().await {
        return refusal(error);
    }
    request.extensions_mut().insert(client);
    next.run(request).await
}

fn refusal(error: Error) -> Response {
    match error {
        Error::Refused(refused) if refused.status == 401 => {
            problem(StatusCode::UNAUTHORIZED, "unauthenticated", &refused.detail)
        }
        Error::PersonsToken => problem(StatusCode::FORBIDDEN, "forbidden", &error.to_string()),
        _ => {
            problem(StatusCode::SERVICE_UNAVAILABLE, "unavailable", "The token cannot be checked. Try again.")
        }
    }
}

fn problem(status: StatusCode, code: &str, detail: &str) -> Response {
    let problem = Problem::new(status, code, detail.to_owned());
    let challenge = (status == StatusCode::UNAUTHORIZED).then_some([(header::WWW_AUTHENTICATE, "Bearer")]);
    (status, [(header::CONTENT_TYPE, "application/problem+json")], challenge, Json(problem)).into_response()
}
