//! Who is at the browser, and the forms that only they can send.

use axum::extract::{FromRequest, FromRequestParts, Request};
use axum::http::request::Parts;
use maud::{Markup, html};
use secrecy::{ExposeSecret, SecretString};

use super::cookies::{Cookie, Cookies};
use super::fields::Fields;
use super::form::Returned;
use super::layout::{Failure, Reader};
use crate::gate::{Caller, Kind, Via, sha256_hex};
use crate::service::{Error, Purpose, Service};

/// Someone who is signed in.
pub struct Visitor {
    pub caller: Caller,
    pub is_admin: bool,
    /// Whether any kind is offered to people. Only the page of requests asks to whom.
    pub could_request: bool,
    pub session: SecretString,
}

impl Visitor {
    /// What each of this session's forms must hold.
    pub fn csrf_field(&self) -> Markup {
        html! { input type="hidden" name="csrf" value=(self.derive("csrf")); }
    }

    /// A form that decides. Enter in a box presses a form's first button, so that one does nothing.
    pub fn form(&self, action: &str, name: &str, returned: &Returned, content: &Markup) -> Markup {
        self.plain_form(action, name, returned, &html! { button disabled hidden {} (content) })
    }

    /// The script keeps what is typed in it under `name`. The browser's own memory is turned off, since it would
    /// refill the boxes of a new revision with what an old one had.
    pub fn plain_form(&self, action: &str, name: &str, returned: &Returned, content: &Markup) -> Markup {
        html! {
            form method="post" action=(action) autocomplete="off" data-draft=(name) data-returned[returned.fields.get("csrf").is_some()] {
                (self.csrf_field()) (content)
            }
        }
    }

    pub fn reader(&self) -> Reader {
        Reader { person: self.caller.actor.key(), session: self.derive("tab") }
    }

    /// Only the cookie's holder can work it out, and it does not give the cookie away.
    fn derive(&self, purpose: &str) -> String {
        sha256_hex(format!("{purpose}:{}", self.session.expose_secret()))
    }
}

impl FromRequestParts<Service> for Visitor {
    type Rejection = Failure;

    async fn from_request_parts(parts: &mut Parts, service: &Service) -> Result<Self, Failure> {
        let cookies = Cookies::of(&parts.headers, service);
        let session = cookies.get(Cookie::Session).ok_or(Error::Unauthenticated)?;
        let caller = service.credentials.authenticate(session, Purpose::Session, Via::Console).await?;
        let could_request = service.config().kinds.values().any(Kind::is_offered_to_people);
        Ok(Self { is_admin: service.identity(&caller).admin, could_request, caller, session: session.into() })
    }
}

/// A form from one of this visitor's own pages.
pub struct Posted(pub Visitor, pub Fields);

impl FromRequest<Service> for Posted {
    type Rejection = Failure;

    async fn from_request(request: Request, service: &Service) -> Result<Self, Failure> {
        let (mut parts, body) = request.into_parts();
        let visitor = Visitor::from_request_parts(&mut parts, service).await?;
        let fields = Fields::from_request(Request::from_parts(parts, body), service).await?;
        // Hashes are compared, so the time that it takes says nothing of the token.
        let is_theirs = fields.get("csrf").map(sha256_hex) == Some(sha256_hex(visitor.derive("csrf")));
        if is_theirs { Ok(Self(visitor, fields)) } else { Err(Failure::forged()) }
    }
}
