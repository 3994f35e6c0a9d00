//! Signing in by a link, going on to the page that was asked for, and signing out.

use std::time::Duration;

use axum::extract::{RawQuery, Request, State};
use axum::http::StatusCode;
use axum::middleware::Next;
use axum::response::{AppendHeaders, IntoResponse, Redirect, Response};
use maud::html;
use percent_encoding::{NON_ALPHANUMERIC, percent_decode_str, utf8_percent_encode};
use secrecy::ExposeSecret;

use super::cookies::{Cookie, Cookies};
use super::fields::Fields;
use super::layout::{self, Failure, Page};
use super::session::{Posted, Visitor};
use crate::gate::Via;
use crate::service::{Error, PERSON_TOKEN_LIFE, Purpose, Service};

/// Long enough to go and get a link.
const DESTINATION_LIFE: Duration = Duration::from_mins(20);

/// A link comes from Slack or a terminal, so only the browser can know where its user was going.
pub async fn remember_the_page(cookies: Cookies, request: Request, next: Next) -> Response {
    let address = request.uri();
    let page = address.path().rsplit('/').next().unwrap_or_default();
    let page = address.query().map_or_else(|| page.to_owned(), |query| format!("{page}?{query}"));
    let response = next.run(request).await;
    if response.status() != StatusCode::UNAUTHORIZED {
        return response;
    }
    let page = utf8_percent_encode(&page, NON_ALPHANUMERIC).to_string();
    ([cookies.set(Cookie::Destination, &page, DESTINATION_LIFE)], response).into_response()
}

/// Opening a link spends nothing, so a preview or a scanner cannot use it up.
pub async fn offer(
    State(service): State<Service>,
    visitor: Result<Visitor, Failure>,
    query: RawQuery,
) -> Page {
    let code = Fields::in_query(&query).text("code").unwrap_or_default();
    let caller = match service.credentials.authenticate(&code, Purpose::Login, Via::Console).await {
        Ok(caller) => caller,
        Err(error) => return dead_link(error, visitor.ok()),
    };
    let form = html! {
        p { "This link works once. It signs this browser in as " strong { (caller.actor) } "." }
        form method="post" action="sign-in" {
            input type="hidden" name="code" value=(code);
            input type="hidden" name="nonce" value=(service.credentials.new_nonce()?);
            button.primary autofocus { "Sign in" }
        }
    };
    Ok(layout::notice("Sign in to signoff", None, &form))
}

pub async fn sign_in(
    State(service): State<Service>,
    cookies: Cookies,
    visitor: Result<Visitor, Failure>,
    fields: Fields,
) -> Page {
    let [code, nonce] = ["code", "nonce"].map(|name| fields.get(name).unwrap_or_default());
    let session = match service.credentials.sign_in(code, nonce).await {
        Ok(session) => session,
        Err(error) => return dead_link(error, visitor.ok()),
    };
    let page = percent_decode_str(cookies.get(Cookie::Destination).unwrap_or_default()).decode_utf8_lossy();
    let is_a_page = page
        .split('?')
        .next()
        .is_some_and(|name| name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_'))
        && page.chars().all(|c| c.is_ascii_graphic());
    let set = [
        cookies.set(Cookie::Session, session.expose_secret(), PERSON_TOKEN_LIFE),
        cookies.set(Cookie::Destination, "", Duration::ZERO),
    ];
    Ok((AppendHeaders(set), Redirect::to(&format!("./{}", if is_a_page { &page } else { "" })))
        .into_response())
}

pub async fn sign_out(State(service): State<Service>, cookies: Cookies, Posted(visitor, _): Posted) -> Page {
    service.credentials.sign_out(visitor.session.expose_secret()).await?;
    Ok((AppendHeaders(cookies.sign_out()), Redirect::to("./")).into_response())
}

fn dead_link(error: Error, visitor: Option<Visitor>) -> Page {
    let Error::Unauthenticated = error else { return Err(error.into()) };
    let content = html! {
        p { "That link has expired, or was already used." }
        @if let Some(visitor) = visitor { p { a.button.primary href="./" { "Go on as " (visitor.caller.actor) } } }
        (layout::ways_to_a_link())
    };
    Ok((StatusCode::UNAUTHORIZED, layout::notice("Sign in to signoff", None, &content)).into_response())
}
