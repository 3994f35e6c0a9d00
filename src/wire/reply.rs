//! Reply bodies other than a gate.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use utoipa::ToSchema;

use super::GateView;
pub use crate::gate::Notice;
use crate::gate::{Actor, Alert, Event, Performer, Status};

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct GatePage {
    pub gates: Vec<GateView>,
    /// `null` on the last page. Only that marks the end: a page may be short.
    pub next_cursor: Option<String>,
    /// Present if gates were left out because Slack's directory could not be checked, or they cannot be read.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub warning: Option<String>,
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct Timeline {
    pub events: Vec<Event>,
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct Claimed {
    #[serde(flatten)]
    pub gate: GateView,
    /// Shown once. The report must quote it.
    pub claim_token: String,
}

/// An error, as `application/problem+json`.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct Problem {
    pub title: String,
    pub status: u16,
    /// Stable, for programs.
    pub code: String,
    /// What went wrong, and what to do.
    pub detail: String,
    /// With a 409: the gate as it is, so that the loser sees the winner.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub gate: Option<Box<GateView>>,
    /// With `duplicate`: the earlier gate's state. `gate` is that gate, if it is yours to see.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub state: Option<Status>,
}

impl Problem {
    pub fn new(status: http::StatusCode, code: &str, detail: String) -> Self {
        let title = status.canonical_reason().unwrap_or_default().to_owned();
        Self { title, status: status.as_u16(), code: code.to_owned(), detail, gate: None, state: None }
    }
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct KindList {
    pub kinds: Vec<KindView>,
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
#[schema(as = Kind)]
pub struct KindView {
    pub name: String,
    pub description: Option<String>,
    pub performer: Performer,
    /// A JSON Schema.
    pub input_schema: Value,
    /// The inputs that an approver may change.
    pub editable: Vec<String>,
    pub approvers: Vec<String>,
    pub quorum: usize,
    pub ttl: String,
    pub ttl_source: TtlSource,
    pub max_ttl: Option<String>,
    /// Whether the kind has a summary, which stands in for a title.
    #[serde(default)]
    pub title_optional: bool,
    /// Whether a second request for the same thing can be refused as a `duplicate`.
    #[serde(default)]
    pub once: bool,
    /// Whether what it grants is taken back after a while.
    #[serde(default)]
    pub undo: bool,
    pub context_required: bool,
    pub on_behalf_of_required: bool,
    pub owners: Vec<String>,
    /// Whether the caller may open gates of this kind.
    pub may_open: bool,
}

/// Where the TTL in force comes from.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema, strum::Display)]
#[serde(rename_all = "snake_case")]
pub enum TtlSource {
    #[strum(to_string = "set by an admin")]
    Admin,
    #[strum(to_string = "from the kind")]
    Kind,
    #[strum(to_string = "from [defaults]")]
    Defaults,
    #[strum(to_string = "built in")]
    BuiltIn,
}

/// Who a token is.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct Identity {
    pub actor: Actor,
    pub admin: bool,
    pub auditor: bool,
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct Away {
    /// `null` for someone who is not away.
    pub until: Option<Timestamp>,
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct AlertList {
    /// Oldest first.
    pub alerts: Vec<OpenAlert>,
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct OpenAlert {
    #[serde(flatten)]
    pub alert: Alert,
    pub raised_at: Timestamp,
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct SubscriptionList {
    pub subscriptions: Vec<SubscriptionView>,
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
#[schema(as = Subscription)]
pub struct SubscriptionView {
    pub id: String,
    pub subject_prefix: String,
    pub url: Option<String>,
    pub live: bool,
    /// Why webhooks have stopped.
    pub ended: Option<String>,
    pub created_at: Timestamp,
    /// The webhook signing secret, in the reply to subscribing only.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub secret: Option<String>,
}

/// A link that signs one person in to the console, once.
#[derive(Clone, Serialize, Deserialize, ToSchema)]
pub struct SignInLink {
    /// `null` unless the configuration has a `public_url`.
    pub url: Option<String>,
    /// What to put after the address at which you reach the server.
    pub path: String,
    pub expires_at: Timestamp,
}

impl SignInLink {
    /// The whole link: under `public_url` if there is one, and otherwise under `server`.
    pub fn or_under(&self, server: &str) -> String {
        self.url.clone().unwrap_or_else(|| format!("{}{}", server.trim_end_matches('/'), self.path))
    }
}
