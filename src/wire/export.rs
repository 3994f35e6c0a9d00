//! The pages that an export is made of. Each is a whole reply, so a cut-off one cannot pass for the end.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};

use super::GateView;
use crate::gate::Event;

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct ExportPage {
    pub gates: Vec<ExportedGate>,
    /// `null` on the last page. Only that marks the end: a page may be short.
    pub next_cursor: Option<String>,
}

/// A gate with its private values masked.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct ExportedGate {
    #[serde(flatten)]
    pub gate: GateView,
    /// Its timeline, oldest first.
    pub events: Vec<Event>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
pub struct AdminEventQuery {
    /// At or after this.
    pub since: Option<Timestamp>,
    /// Before this.
    pub until: Option<Timestamp>,
    /// The `next_cursor` of the page before.
    pub cursor: Option<String>,
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct AdminEventPage {
    pub events: Vec<Event>,
    /// `null` on the last page.
    pub next_cursor: Option<String>,
}
