//! The tools' names and arguments. The comments on the arguments are what a model reads.

use indexmap::IndexMap;
use rmcp::model::JsonObject;
use rmcp::schemars::{self, JsonSchema};
use serde::Deserialize;

use crate::gate::{Ending, GivenAnswer};

/// A kind's tool is named with this and the kind. No other tool starts with it.
pub const REQUEST: &str = "request_";
pub const ASK: &str = "ask_question";
pub const GET: &str = "get_gate";
pub const WAIT: &str = "wait_for_gate";
pub const LIST: &str = "list_gates";
pub const WITHDRAW: &str = "withdraw_gate";
pub const UNDO: &str = "undo_gate";
pub const CLAIM: &str = "claim_gate";
pub const REPORT: &str = "report_outcome";
pub const ANSWER: &str = "answer_question";

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct GetGate {
    /// The gate's id.
    #[serde(alias = "gate_id")]
    pub id: String,
    /// The name of one of its attachments, to read that instead.
    pub attachment: Option<String>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct WaitForGate {
    /// The gate's id.
    #[serde(alias = "gate_id")]
    pub id: String,
    /// The default, and the most, is 50.
    #[schemars(with = "Option<u32>")]
    pub timeout_seconds: Option<f64>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct ListGates {
    /// Such as pending, or several with commas between.
    pub state: Option<String>,
    pub kind: Option<String>,
    pub subject_prefix: Option<String>,
    /// Only questions that you are to answer.
    pub waiting_on_me: Option<bool>,
    /// The next_cursor of the page before.
    pub cursor: Option<String>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct WithdrawGate {
    /// The gate's id.
    #[serde(alias = "gate_id")]
    pub id: String,
    /// Why, for the people who were asked.
    #[serde(alias = "comment")]
    pub reason: Option<String>,
}

/// The two take the same arguments.
pub type UndoGate = WithdrawGate;

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct ClaimGate {
    /// The gate's id.
    #[serde(alias = "gate_id")]
    pub id: String,
    /// The digest of the gate as approved.
    pub digest: String,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct ReportOutcome {
    /// The gate's id.
    #[serde(alias = "gate_id")]
    pub id: String,
    pub claim_token: String,
    #[schemars(with = "String", extend("enum" = ["succeeded", "failed", "not_run", "unknown"]))]
    pub state: Ending,
    /// What happened, in one line.
    pub summary: Option<String>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct AnswerQuestion {
    /// The gate's id.
    #[serde(alias = "gate_id")]
    pub id: String,
    /// For a gate with questions, by each one's id: an option's value, a list of them, or free text.
    #[schemars(with = "Option<JsonObject>")]
    pub answers: Option<IndexMap<String, GivenAnswer>>,
    /// For a yes-or-no question.
    pub yes: Option<bool>,
    /// Goes with a yes or a no.
    pub comment: Option<String>,
}
