//! `/mcp`: streamable HTTP without sessions. Each request is checked on its own bearer token.

use std::net::{Ipv4Addr, Ipv6Addr, SocketAddr};
use std::sync::Arc;

use axum::extract::{Request, State};
use axum::http::{StatusCode, header};
use axum::middleware::{self, Next};
use axum::response::{IntoResponse, Response};
use axum::{Json, Router};
use rmcp::transport::streamable_http_server::session::never::NeverSessionManager;
use rmcp::transport::{StreamableHttpServerConfig, StreamableHttpService};
use tokio_util::sync::CancellationToken;

use super::{Handler, USER_AGENT};
use crate::client::{Endpoint, Error};
use crate::wire::Problem;

const MOST_BODY_BYTES: usize = 8 << 20;

/// `listening` is where this same server answers. `stopping` ends the waits in progress.
pub fn router(mut listening: SocketAddr, stopping: CancellationToken) -> anyhow::Result<Router> {
    if listening.ip().is_unspecified() {
        listening.set_ip(if listening.is_ipv4() {
            Ipv4Addr::LOCALHOST.into()
        } else {
            Ipv6Addr::LOCALHOST.into()
        });
    }
    let config = StreamableHttpServerConfig::default()
        .with_legacy_session_mode(false)
        .with_json_response(true)
        .with_max_request_body_bytes(MOST_BODY_BYTES)
        .with_cancellation_token(stopping)
        // The host check guards servers that have no credentials; a rebound page has no token.
        .disable_allowed_hosts();
    let handler = || Ok(Handler { own_client: None });
    let service = StreamableHttpService::new(handler, Arc::new(NeverSessionManager::default()), config);
    let guard = middleware::from_fn_with_state(Endpoint::on_this_host(listening, USER_AGENT)?, admit_agents);
    Ok(Router::new().route_service("/mcp", service).route_layer(guard))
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
    let (status, code, detail) = match error {
        Error::Refused(problem) if problem.status == 401 => {
            (StatusCode::UNAUTHORIZED, "unauthenticated", problem.detail)
        }
        Error::PersonsToken => (StatusCode::FORBIDDEN, "forbidden", error.to_string()),
        _ => {
            (StatusCode::SERVICE_UNAVAILABLE, "unavailable", "The token cannot be checked. Try again.".into())
        }
    };
    let problem = Problem::new(status, code, detail);
    let challenge = (status == StatusCode::UNAUTHORIZED).then_some([(header::WWW_AUTHENTICATE, "Bearer")]);
    (status, [(header::CONTENT_TYPE, "application/problem+json")], challenge, Json(problem)).into_response()
}
