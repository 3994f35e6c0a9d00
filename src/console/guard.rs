//! What holds for every request: no other site may post to the console, frame it or run code in it.

use axum::extract::{Request, State};
use axum::http::header::{self, HeaderMap, HeaderName, HeaderValue};
use axum::middleware::Next;
use axum::response::{IntoResponse, Response};
use url::Url;

use super::layout::Failure;
use crate::service::Service;

const POLICY: &str = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; \
                      connect-src 'self'; form-action 'self'; frame-ancestors 'none'; base-uri 'none'";

const HEADERS: [(HeaderName, &str); 6] = [
    (header::CONTENT_SECURITY_POLICY, POLICY),
    (header::X_FRAME_OPTIONS, "DENY"),
    (header::X_CONTENT_TYPE_OPTIONS, "nosniff"),
    // With `no-referrer`, browsers would send our own forms with `Origin: null`.
    (header::REFERRER_POLICY, "same-origin"),
    (header::CACHE_CONTROL, "no-store"),
    (HeaderName::from_static("cross-origin-opener-policy"), "same-origin"),
];

pub async fn protect(State(service): State<Service>, request: Request, next: Next) -> Response {
    let is_allowed = request.method().is_safe()
        || !is_from_elsewhere(request.headers(), service.config().public_url.as_ref());
    let mut response = if is_allowed { next.run(request).await } else { Failure::forged().into_response() };
    response.headers_mut().extend(HEADERS.map(|(name, value)| (name, HeaderValue::from_static(value))));
    response
}

/// Whether a browser says that another origin sent this. It is what protects the sign-in form, which
/// has no session yet; every other form also carries its session's own token.
fn is_from_elsewhere(headers: &HeaderMap, public_url: Option<&Url>) -> bool {
    let text = |name: &str| headers.get(name).map(|value| value.to_str().unwrap_or_default());
    match (text("sec-fetch-site"), text("origin")) {
        (Some(site), _) => site != "same-origin",
        // Over plain HTTP, except to loopback, browsers send only this.
        (None, Some(origin)) => {
            let is_this_host = origin.split_once("://").is_some_and(|(_, host)| Some(host) == text("host"));
            !is_this_host && public_url.is_none_or(|url| url.origin().ascii_serialization() != origin)
        }
        (None, None) => false,
    }
}
