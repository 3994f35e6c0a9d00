//! The console's cookies. A browser shares cookies among a host's ports and paths, so each server names its own.

use std::convert::Infallible;
use std::time::Duration;

use axum::extract::FromRequestParts;
use axum::http::request::Parts;
use axum::http::{HeaderMap, HeaderName, header};

use crate::gate::sha256_hex;
use crate::service::Service;

#[derive(Clone, Copy)]
pub enum Cookie {
    Session,
    /// The page that was asked for before signing in.
    Destination,
}

/// Those that a request brought.
pub struct Cookies {
    headers: HeaderMap,
    /// Tells this server from others on the host.
    server: String,
    is_https: bool,
}

impl Cookies {
    pub fn of(headers: &HeaderMap, service: &Service) -> Self {
        let public_url = service.config().public_url.clone();
        let host = headers.get(header::HOST).map(|host| host.as_bytes()).unwrap_or_default();
        let mut server = sha256_hex(public_url.as_ref().map_or(host, |url| url.as_str().as_bytes()));
        server.truncate(8);
        let headers =
            headers.get_all(header::COOKIE).iter().map(|line| (header::COOKIE, line.clone())).collect();
        Self { headers, server, is_https: public_url.is_some_and(|url| url.scheme() == "https") }
    }

    pub fn get(&self, cookie: Cookie) -> Option<&str> {
        // The first release's sessions have the bare name.
        let earlier = || matches!(cookie, Cookie::Session).then(|| self.named(self.bare_name()))?;
        self.named(&self.name(cookie)).or_else(earlier)
    }

    /// `Lax`, so that a link in Slack opens signed in. With no `Path`, it stays off the front pages of the
    /// host's other ports.
    pub fn set(&self, cookie: Cookie, value: &str, life: Duration) -> (HeaderName, String) {
        self.header(&self.name(cookie), value, life)
    }

    /// Ends the session under either of its names.
    pub fn sign_out(&self) -> [(HeaderName, String); 2] {
        [&self.name(Cookie::Session), self.bare_name()].map(|name| self.header(name, "", Duration::ZERO))
    }

    fn header(&self, name: &str, value: &str, life: Duration) -> (HeaderName, String) {
        let seconds = life.as_secs();
        let secure = if self.is_https { "; Path=/; Secure" } else { "" };
        (header::SET_COOKIE, format!("{name}={value}; Max-Age={seconds}; HttpOnly; SameSite=Lax{secure}"))
    }

    fn named(&self, name: &str) -> Option<&str> {
        (self.headers.values().flat_map(|line| line.as_bytes().split(|byte| *byte == b';')))
            .find_map(|pair| str::from_utf8(pair).ok()?.trim().strip_prefix(name)?.strip_prefix('='))
    }

    fn name(&self, cookie: Cookie) -> String {
        let purpose = match cookie {
            Cookie::Session => "",
            Cookie::Destination => "-then",
        };
        format!("{}-{}{purpose}", self.bare_name(), self.server)
    }

    /// `__Host-` keeps sibling domains from planting one.
    fn bare_name(&self) -> &'static str {
        if self.is_https { "__Host-signoff" } else { "signoff" }
    }
}

impl FromRequestParts<Service> for Cookies {
    type Rejection = Infallible;

    async fn from_request_parts(parts: &mut Parts, service: &Service) -> Result<Self, Infallible> {
        Ok(Self::of(&parts.headers, service))
    }
}
