//! The typed HTTP client behind the command line, the MCP server and the hook.
//!
//! Every call has a time-out. A call is repeated only where a repeat cannot do anything twice: an
//! open always carries an idempotency key, a second claim is refused, and a second report changes
//! nothing. Waits and streams outlive restarts of the server.

mod error;
mod interrupt;
mod settings;
mod stream;
mod transport;
mod typed;
mod wait;
pub mod words;

use std::borrow::Borrow;
use std::time::Duration;

use axum::Router;
use reqwest::{ClientBuilder, Method, RequestBuilder, StatusCode};
use secrecy::{ExposeSecret, SecretString};
use serde::Serialize;
use url::Url;

pub use self::error::Error;
pub use self::interrupt::Interrupts;
pub use self::settings::plain_text;
use self::transport::{CALL_TIMEOUT, Outage};
pub use self::typed::typed_value;
pub use self::wait::{Progress, Waited, is_claimable};
use crate::gate::{Actor, GateId};
use crate::outbound;
use crate::wire::{
    AdminEventPage, AdminEventQuery, AlertList, AnswerRequest, ApproveRequest, Away, AwayRequest,
    BreakGlassRequest, ClaimRequest, Claimed, ConfigQuery, ConfigView, ExportPage, ExtendRequest, GatePage,
    GateView, Identity, KindList, KindView, LeafPage, LeafQuery, ListQuery, OpenRequest, RejectRequest,
    ReportRequest, ResolveRequest, ReviewRequest, SignInLink, SubscribeRequest, SubscriptionList,
    SubscriptionView, Timeline, ToolCallRequest, ToolList, ToolReply, TtlRequest, UndoRequest,
    WithdrawRequest,
};

const CONNECT_TIMEOUT: Duration = Duration::from_secs(5);
/// Long enough to ride out a restart, and short enough that a wrong address is soon reported.
const BRIEFLY: Duration = Duration::from_secs(3);
/// For a report, whose failure loses an outcome.
const DOGGEDLY: Duration = Duration::from_secs(60);
/// Only a last resort: the server keeps to the `timeout` of the tool's kind.
const TOOL_TIMEOUT: Duration = Duration::from_hours(24);
const LARGEST_PAGE: usize = 200;

pub type Result<T> = std::result::Result<T, Error>;

/// A server, as yet without a token.
#[derive(Clone)]
pub struct Endpoint {
    http: reqwest::Client,
    base: Url,
    in_process: Option<Router>,
}

impl Endpoint {
    pub fn new(url: &str, user_agent: &str) -> Result<Self> {
        let base = Url::parse(url).ok().filter(|base| matches!(base.scheme(), "http" | "https"));
        let base = base.ok_or_else(|| {
            Error::Setup("SIGNOFF_URL must be an address such as https://signoff.example.com".into())
        })?;
        let builder = outbound::client_of(&base).map_err(|why| Error::Setup(format!("{why}.")))?;
        Self::at(base, builder, user_agent)
    }

    /// The server in this same process, whose `api` is handed each request with no network between.
    pub fn in_process(api: Router, base: Url, user_agent: &str) -> Result<Self> {
        Ok(Self { in_process: Some(api), ..Self::at(base, outbound::direct_client(), user_agent)? })
    }

    fn at(base: Url, builder: ClientBuilder, user_agent: &str) -> Result<Self> {
        let mut builder = builder.user_agent(user_agent).connect_timeout(CONNECT_TIMEOUT);
        if base.scheme() == "http" {
            // Reading the system's certificates would be most of a short command's time.
            builder = builder.tls_certs_only([]);
        }
        let http = builder.build().map_err(|why| {
            Error::Setup(format!("Cannot set up HTTPS ({why}). Check the CA certificates."))
        })?;
        Ok(Self { http, base, in_process: None })
    }

    /// Each part of `path` is encoded as one segment, so no id can name another route.
    fn url(&self, path: &[&str]) -> Url {
        let mut url = self.base.clone();
        if let Ok(mut segments) = url.path_segments_mut() {
            segments.pop_if_empty().extend(path);
        }
        url
    }

    pub fn with_token(&self, token: SecretString) -> Client {
        Client { endpoint: self.clone(), token, patience: BRIEFLY, is_onlooker: false }
    }
}

#[derive(Clone)]
pub struct Client {
    endpoint: Endpoint,
    token: SecretString,
    patience: Duration,
    /// The gate that it waits for is someone else's to claim.
    is_onlooker: bool,
}

impl Client {
    /// The same client, repeating calls for this long while the server is down.
    pub fn with_patience(&self, patience: Duration) -> Self {
        Self { patience, ..self.clone() }
    }

    pub async fn identity(&self) -> Result<Identity> {
        self.persist(self.get(&["me"])).await
    }

    /// Who the token is, provided that it is an agent's. A person's token in a model's reach
    /// would let the model approve its own requests.
    pub async fn agent(&self) -> Result<Actor> {
        let identity = self.identity().await?;
        if identity.actor.is_agent() { Ok(identity.actor) } else { Err(Error::PersonsToken) }
    }

    /// A one-time link to the console, with its `url` filled in.
    pub async fn sign_in_link(&self) -> Result<SignInLink> {
        let link: SignInLink = self.persist(self.request(Method::POST, &["me", "sign-in-links"])).await?;
        Ok(SignInLink { url: Some(link.or_under(self.endpoint.base.as_str())), ..link })
    }

    /// With `None`, the person is back.
    pub async fn set_away(&self, until: Option<String>) -> Result<Away> {
        let request = match until {
            Some(until) => self.request(Method::PUT, &["me", "away"]).json(&AwayRequest { until }),
            None => self.request(Method::DELETE, &["me", "away"]),
        };
        self.persist(request).await
    }

    pub async fn alerts(&self) -> Result<AlertList> {
        self.persist(self.get(&["alerts"])).await
    }

    pub async fn checkpoint(&self) -> Result<String> {
        let response = self.send(self.get(&["record", "checkpoint"]).timeout(CALL_TIMEOUT)).await?;
        response.text().await.map_err(|error| self.failure(error))
    }

    pub async fn leaves(&self, query: &LeafQuery) -> Result<LeafPage> {
        self.persist(self.get(&["record", "leaves"]).query(query)).await
    }

    pub async fn configuration(&self, query: &ConfigQuery) -> Result<ConfigView> {
        self.persist(self.get(&["record", "config"]).query(query)).await
    }

    pub async fn kinds(&self) -> Result<Vec<KindView>> {
        Ok(self.persist::<KindList>(self.get(&["kinds"])).await?.kinds)
    }

    pub async fn kind(&self, name: &str) -> Result<KindView> {
        let (named, others): (Vec<_>, _) =
            self.kinds().await?.into_iter().partition(|kind| kind.name == name);
        named.into_iter().next().ok_or_else(|| {
            let known: Vec<_> = others.into_iter().map(|kind| kind.name).collect();
            let detail = format!("This token knows no kind {name:?}. Its kinds are: {}.", known.join(", "));
            Error::refusal(StatusCode::UNPROCESSABLE_ENTITY, "unknown_kind", detail)
        })
    }

    /// Sets an admin's TTL for a kind, or with `None` goes back to the configuration's.
    pub async fn set_ttl(&self, kind: &str, ttl: Option<String>) -> Result<()> {
        let path = ["kinds", kind, "ttl"];
        let request = match ttl {
            Some(ttl) => self.request(Method::PUT, &path).json(&TtlRequest { ttl }),
            None => self.request(Method::DELETE, &path),
        };
        self.send(request.timeout(CALL_TIMEOUT)).await.map(drop)
    }

    pub async fn tools(&self, kind: &str) -> Result<ToolList> {
        self.read(self.send(self.get(&["kinds", kind, "tools"]).timeout(TOOL_TIMEOUT)).await?).await
    }

    /// Never repeated, since a passed tool would run again.
    pub async fn call_tool(&self, kind: &str, call: &ToolCallRequest) -> Result<ToolReply> {
        self.read(self.send(self.post(&["kinds", kind, "tool-calls"], call).timeout(TOOL_TIMEOUT)).await?)
            .await
    }

    pub async fn collect(&self, id: &GateId) -> Result<ToolReply> {
        self.persist(self.act(id, "collect", &serde_json::Map::new())).await
    }

    /// Opens a gate under `key`, or under a fresh key, so that a lost reply never makes two.
    pub async fn open(&self, request: impl Borrow<OpenRequest>, key: Option<&str>) -> Result<GateView> {
        let key = key.map_or_else(|| ulid::Ulid::generate().to_string(), str::to_owned);
        let post = self.post(&["gates"], request.borrow()).header("idempotency-key", key);
        // It may be large, and the server that is about to copy it may be in this process.
        drop(request);
        self.persist(post).await
    }

    pub async fn gate(&self, id: &GateId) -> Result<GateView> {
        self.persist(self.get(&["gates", id.as_str()])).await
    }

    pub async fn timeline(&self, id: &GateId) -> Result<Timeline> {
        self.persist(self.get(&["gates", id.as_str(), "events"])).await
    }

    pub async fn attachment(&self, id: &GateId, name: &str) -> Result<String> {
        let request = self.get(&["gates", id.as_str(), "attachments", name]).timeout(CALL_TIMEOUT);
        self.send(request).await?.text().await.map_err(|why| self.failure(why))
    }

    /// The newest `most` gates that match, from as many pages as that takes.
    pub async fn list(&self, mut query: ListQuery, most: usize) -> Result<GatePage> {
        let (mut gates, mut warning) = (Vec::new(), None);
        loop {
            query.limit = Some(most.saturating_sub(gates.len()).min(LARGEST_PAGE));
            let page: GatePage = self.persist(self.get(&["gates"]).query(&query)).await?;
            gates.extend(page.gates);
            warning = warning.or(page.warning);
            if page.next_cursor.is_none() || gates.len() >= most {
                return Ok(GatePage { gates, next_cursor: page.next_cursor, warning });
            }
            query.cursor = page.next_cursor;
        }
    }

    pub async fn export(&self, query: &ListQuery) -> Result<ExportPage> {
        self.persist(self.get(&["export", "gates"]).query(query)).await
    }

    pub async fn admin_events(&self, query: &AdminEventQuery) -> Result<AdminEventPage> {
        self.persist(self.get(&["export", "admin-events"]).query(query)).await
    }

    /// The id of the one gate that starts with what was typed, with or without `gate_`.
    pub async fn find(&self, typed: &str) -> Result<GateId> {
        let upper = typed.trim().to_ascii_uppercase();
        let start = upper.strip_prefix("GATE_").unwrap_or(&upper);
        if let Ok(whole) = ulid::Ulid::from_string(start) {
            return Ok(whole.into());
        }
        let no_such_gate = || {
            let detail = format!("No gate that you may see has an id that starts with {typed:?}.");
            Error::refusal(StatusCode::NOT_FOUND, "not_found", detail)
        };
        // An unset shell variable must not stand for whichever gate is the only one.
        if start.is_empty() {
            return Err(no_such_gate());
        }
        let query = ListQuery { id_prefix: Some(start.to_owned()), ..ListQuery::default() };
        match self.list(query, 5).await?.gates.as_slice() {
            [] => Err(no_such_gate()),
            [only] => Ok(only.id.clone()),
            several => {
                let ids: Vec<_> = several.iter().map(|gate| gate.id.as_str()).collect();
                let detail =
                    format!("Several gates start with {typed:?}. Type more of the id: {}", ids.join(", "));
                Err(Error::refusal(StatusCode::BAD_REQUEST, "bad_request", detail))
            }
        }
    }

    pub async fn approve(&self, id: &GateId, request: &ApproveRequest) -> Result<GateView> {
        self.call(self.act(id, "approve", request)).await
    }

    pub async fn reject(&self, id: &GateId, request: &RejectRequest) -> Result<GateView> {
        self.call(self.act(id, "reject", request)).await
    }

    pub async fn answer(&self, id: &GateId, request: &AnswerRequest) -> Result<GateView> {
        self.call(self.act(id, "answer", request)).await
    }

    pub async fn withdraw(&self, id: &GateId, comment: Option<String>) -> Result<GateView> {
        self.persist(self.act(id, "withdraw", &WithdrawRequest { comment })).await
    }

    pub async fn set_parked(&self, id: &GateId, parked: bool) -> Result<GateView> {
        self.call(self.act(id, if parked { "park" } else { "unpark" }, &serde_json::Map::new())).await
    }

    pub async fn extend(&self, id: &GateId, by: Option<String>) -> Result<GateView> {
        self.call(self.act(id, "extend", &ExtendRequest { by })).await
    }

    pub async fn break_glass(&self, id: &GateId, request: &BreakGlassRequest) -> Result<GateView> {
        self.call(self.act(id, "break-glass", request)).await
    }

    pub async fn review(&self, id: &GateId, comment: Option<String>) -> Result<GateView> {
        self.persist(self.act(id, "review", &ReviewRequest { comment })).await
    }

    /// Stops the gate's veto window, if it has one. The start of its id is enough.
    pub async fn hold(&self, id: &GateId) -> Result<GateView> {
        self.call(self.act(id, "hold", &serde_json::Map::new())).await
    }

    pub async fn claim(&self, id: &GateId, digest: &str) -> Result<Claimed> {
        self.persist(self.act(id, "claim", &ClaimRequest { digest: digest.to_owned() })).await
    }

    pub async fn report(&self, id: &GateId, request: &ReportRequest) -> Result<GateView> {
        self.with_patience(DOGGEDLY).persist(self.act(id, "report", request)).await
    }

    pub async fn resolve(&self, id: &GateId, request: &ResolveRequest) -> Result<GateView> {
        self.call(self.act(id, "resolve", request)).await
    }

    pub async fn undo(&self, id: &GateId, request: &UndoRequest) -> Result<GateView> {
        self.call(self.act(id, "undo", request)).await
    }

    pub async fn subscribe(&self, request: &SubscribeRequest) -> Result<SubscriptionView> {
        self.call(self.post(&["subscriptions"], request)).await
    }

    pub async fn subscriptions(&self) -> Result<SubscriptionList> {
        self.persist(self.get(&["subscriptions"])).await
    }

    pub async fn unsubscribe(&self, id: &str) -> Result<()> {
        self.send(self.request(Method::DELETE, &["subscriptions", id]).timeout(CALL_TIMEOUT)).await.map(drop)
    }

    fn request(&self, method: Method, path: &[&str]) -> RequestBuilder {
        let url = self.endpoint.url(&[&["v1"], path].concat());
        self.endpoint.http.request(method, url).bearer_auth(self.token.expose_secret())
    }

    fn get(&self, path: &[&str]) -> RequestBuilder {
        self.request(Method::GET, path)
    }

    fn post(&self, path: &[&str], body: &impl Serialize) -> RequestBuilder {
        self.request(Method::POST, path).json(body)
    }

    fn act(&self, id: &GateId, verb: &str, body: &impl Serialize) -> RequestBuilder {
        self.post(&["gates", id.as_str(), verb], body)
    }
}
