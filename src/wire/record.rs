//! The record's log, and the configuration's history.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};

#[derive(Clone, Debug, Default, Serialize, Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
pub struct LeafQuery {
    /// The number of the first leaf. The log starts at 0.
    pub from: Option<u64>,
    /// Start at the first event from this time or later.
    pub since: Option<Timestamp>,
    /// Stop before the first event from this time or later.
    pub until: Option<Timestamp>,
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct LeafPage {
    /// Each leaf's exact text, and then the line that proves them. It may be empty.
    pub lines: Vec<String>,
    /// The `from` of the next page.
    pub next: u64,
    /// Whether that page is there to be had already.
    pub has_more: bool,
    /// The log's root before these leaves, and after them. Unless each page starts with the root that the one
    /// before it ended with, a backup was restored between them.
    pub starts_with: String,
    pub ends_with: String,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
pub struct ConfigQuery {
    /// The one that was in force at this time.
    pub at: Option<Timestamp>,
    /// The one that a gate's or a decision's `config` names. The start of it is enough.
    pub digest: Option<String>,
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct ConfigView {
    /// The SHA-256 of the text.
    pub digest: String,
    /// With any credential masked.
    pub text: String,
}
