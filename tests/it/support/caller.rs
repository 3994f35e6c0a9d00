//! Agents and people using signoff from outside: plain HTTP and JSON, or the real command line.
//!
//! A method that returns a [`Gate`] insists on success. One that returns a [`Reply`] leaves that to the test.

use std::fmt;
use std::ops::Deref;
use std::sync::Arc;

use reqwest::header::HeaderMap;
use reqwest::{Method, RequestBuilder};
use serde_json::{Value, json};
use tokio::process::Command;

use super::net::http_client;
use super::process::{self, Ran, Running};
use super::world::Site;

#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) enum Identity {
    Agent(String),
    Person(String),
    Bearer(String),
    Nobody,
}

#[derive(Clone)]
pub struct Caller {
    site: Arc<Site>,
    identity: Identity,
    url: Option<String>,
}

impl Caller {
    pub(super) fn new(site: &Arc<Site>, identity: Identity) -> Self {
        Self { site: site.clone(), identity, url: None }
    }

    /// The same caller, calling another node.
    pub fn at(&self, url: String) -> Self {
        Self { url: Some(url), ..self.clone() }
    }

    fn url(&self) -> String {
        self.url.clone().unwrap_or_else(|| self.site.url())
    }

    pub async fn token(&self) -> String {
        self.site.token(&self.identity).await.expect("this caller has no token")
    }

    /// A request with the caller's token, for a test to finish and give to [`Reply::to`].
    pub async fn request(&self, method: Method, path: &str) -> RequestBuilder {
        let request = http_client().request(method, format!("{}{path}", self.url()));
        match self.site.token(&self.identity).await {
            Some(token) => request.bearer_auth(token),
            None => request,
        }
    }

    pub async fn get(&self, path: &str) -> Reply {
        Reply::to(self.request(Method::GET, path).await).await
    }

    pub async fn post(&self, path: &str, body: Value) -> Reply {
        Reply::to(self.request(Method::POST, path).await.json(&body)).await
    }

    pub async fn put(&self, path: &str, body: Value) -> Reply {
        Reply::to(self.request(Method::PUT, path).await.json(&body)).await
    }

    pub async fn delete(&self, path: &str) -> Reply {
        Reply::to(self.request(Method::DELETE, path).await).await
    }

    pub async fn opens(&self, request: Value) -> Gate {
        self.tries_to_open(request).await.gate()
    }

    pub async fn tries_to_open(&self, request: Value) -> Reply {
        self.post("/v1/gates", request).await
    }

    pub async fn opens_with_key(&self, key: &str, request: Value) -> Reply {
        Reply::to(self.request(Method::POST, "/v1/gates").await.header("idempotency-key", key).json(&request))
            .await
    }

    pub async fn reads(&self, gate: impl AsRef<str>) -> Gate {
        self.get(&format!("/v1/gates/{}", gate.as_ref())).await.gate()
    }

    /// The first page of `GET /v1/gates?QUERY`.
    pub async fn lists(&self, query: &str) -> Vec<Gate> {
        let page = self.get(&format!("/v1/gates?{query}")).await.ok();
        page["gates"].as_array().unwrap().iter().cloned().map(Gate).collect()
    }

    pub async fn waits_for(&self, gate: impl AsRef<str>) -> Gate {
        self.get(&format!("/v1/gates/{}/wait?timeout=30s", gate.as_ref())).await.gate()
    }

    /// `POST /v1/gates/ID/VERB`.
    pub async fn does(&self, verb: &str, gate: impl AsRef<str>, body: Value) -> Reply {
        self.post(&format!("/v1/gates/{}/{verb}", gate.as_ref()), body).await
    }

    /// Approves the revision that `gate` shows.
    pub async fn approves(&self, gate: &Gate) -> Gate {
        self.tries_to_approve(gate).await.gate()
    }

    pub async fn tries_to_approve(&self, gate: &Gate) -> Reply {
        self.does("approve", gate, json!({"digest": gate["digest"]})).await
    }

    pub async fn edits(&self, gate: &Gate, input: Value) -> Gate {
        self.tries_to_edit(gate, input).await.gate()
    }

    pub async fn tries_to_edit(&self, gate: &Gate, input: Value) -> Reply {
        self.does("approve", gate, json!({"digest": gate["digest"], "input": input})).await
    }

    pub async fn rejects(&self, gate: impl AsRef<str>) -> Gate {
        self.does("reject", gate, json!({})).await.gate()
    }

    pub async fn withdraws(&self, gate: impl AsRef<str>) -> Gate {
        self.does("withdraw", gate, json!({})).await.gate()
    }

    /// The binary with the caller's `SIGNOFF_URL` and `SIGNOFF_TOKEN`, for a test to add to and give to
    /// [`process::run`] or [`Running::start`].
    pub async fn command(&self, args: &[&str]) -> Command {
        let mut command = process::signoff(args);
        command.current_dir(self.site.installation.directory()).env("SIGNOFF_URL", self.url());
        command.envs(self.site.token(&self.identity).await.map(|token| ("SIGNOFF_TOKEN", token)));
        command
    }

    pub async fn runs(&self, args: &[&str]) -> Ran {
        self.runs_with_input(args, "").await
    }

    pub async fn runs_with_input(&self, args: &[&str], input: &str) -> Ran {
        process::run(&mut self.command(args).await, input).await
    }

    /// Starts a command, and leaves it running.
    pub async fn starts(&self, args: &[&str]) -> Running {
        Running::start(&mut self.command(args).await)
    }
}

/// An HTTP response. It dereferences to its JSON, which is null if it has none.
#[derive(Debug)]
pub struct Reply {
    pub status: u16,
    pub headers: HeaderMap,
    pub text: String,
    json: Value,
}

impl Reply {
    pub async fn to(request: RequestBuilder) -> Self {
        let response = request.send().await.unwrap();
        let (status, headers) = (response.status().as_u16(), response.headers().clone());
        let text = response.text().await.unwrap();
        Self { status, headers, json: serde_json::from_str(&text).unwrap_or_default(), text }
    }

    /// Its JSON, once it is known to be a success.
    #[track_caller]
    pub fn ok(self) -> Value {
        assert!((200..300).contains(&self.status), "the request failed with {}: {}", self.status, self.text);
        self.json
    }

    #[track_caller]
    pub fn gate(self) -> Gate {
        Gate(self.ok())
    }

    /// Insists on a problem document with this status and code, and returns its `detail`.
    #[track_caller]
    pub fn refused(&self, status: u16, code: &str) -> String {
        assert_eq!((self.status, self["code"].as_str()), (status, Some(code)), "{}", self.text);
        assert_eq!(self.headers["content-type"], "application/problem+json");
        self["detail"].as_str().expect("a refusal should have a detail").to_owned()
    }
}

impl Deref for Reply {
    type Target = Value;

    fn deref(&self) -> &Value {
        &self.json
    }
}

/// A gate as the API gave it at one moment. Index it like JSON: `gate["outcome"]["status"]`.
#[derive(Clone, PartialEq)]
pub struct Gate(pub Value);

impl Gate {
    pub fn id(&self) -> &str {
        self.text("/id")
    }

    pub fn state(&self) -> &str {
        self.text("/state")
    }

    /// The string at a JSON pointer, such as `/delivery/error`.
    #[track_caller]
    pub fn text(&self, pointer: &str) -> &str {
        let Some(text) = self.pointer(pointer).and_then(Value::as_str) else {
            panic!("no {pointer} in {self:?}")
        };
        text
    }

    pub fn time(&self, pointer: &str) -> jiff::Timestamp {
        self.text(pointer).parse().unwrap()
    }
}

impl Deref for Gate {
    type Target = Value;

    fn deref(&self) -> &Value {
        &self.0
    }
}

impl AsRef<str> for Gate {
    fn as_ref(&self) -> &str {
        self.id()
    }
}

impl fmt::Debug for Gate {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        write!(out, "{:#}", self.0)
    }
}
