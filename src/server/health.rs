//! Liveness and readiness. Neither takes a token or says anything about a gate.

use axum::Router;
use axum::http::StatusCode;
use axum::routing::get;

use crate::service::Service;
use crate::slack_api::SlackApi;

pub fn routes(service: Service, slack: Option<SlackApi>) -> Router {
    let readiness = async move || match fault(&service, slack.as_ref()).await {
        None => (StatusCode::OK, "ready\n".to_owned()),
        Some(fault) => (StatusCode::SERVICE_UNAVAILABLE, format!("{fault}\n")),
    };
    Router::new().route("/healthz", get("ok\n")).route("/readyz", get(readiness))
}

async fn fault(service: &Service, slack: Option<&SlackApi>) -> Option<String> {
    if service.stopping().is_cancelled() {
        return Some("shutting down".to_owned());
    }
    if service.store().ping().await.is_err() {
        return Some("the database does not answer".to_owned());
    }
    slack?.health().err().map(|error| error.to_string())
}
