//! Request bodies and query strings.

use std::borrow::Cow;

use indexmap::IndexMap;
use jiff::Timestamp;
use serde::{Deserialize, Deserializer, Serialize};
use utoipa::{IntoParams, ToSchema};

use crate::gate::{
    AttachedText, Ending, GivenAnswer, Input, Json, MOST_QUESTIONS, Object, Question, first_items,
};
use crate::messages::MessageRef;

/// Reads `null` as the field's default, since clients in most languages send it for "none".
fn or_default<'de, D: Deserializer<'de>, T: Deserialize<'de> + Default>(from: D) -> Result<T, D::Error> {
    Ok(Option::deserialize(from)?.unwrap_or_default())
}

/// A list with a limit, or `null`. What lies far past any limit is not kept just to be refused.
fn limited<'de, D: Deserializer<'de>, T: Deserialize<'de>>(from: D) -> Result<Vec<T>, D::Error> {
    const PAST_ANY_LIMIT: usize = 128;

    struct Limited<T>(Vec<T>);

    impl<'de, T: Deserialize<'de>> Deserialize<'de> for Limited<T> {
        fn deserialize<D: Deserializer<'de>>(from: D) -> Result<Self, D::Error> {
            first_items(from, PAST_ANY_LIMIT).map(Self)
        }
    }

    Ok(Option::deserialize(from)?.map_or_else(Vec::new, |Limited(items)| items))
}

/// Likewise: among more answers than a gate has questions, one is for none of them.
fn answers<'de, D: Deserializer<'de>>(from: D) -> Result<IndexMap<String, GivenAnswer>, D::Error> {
    let read = |(id, answer): (Cow<str>, Json)| match answer.try_into() {
        Ok(answer) => Ok((id.into_owned(), answer)),
        Err(why) => Err(serde::de::Error::custom(format_args!("for {id:.100}, {why}"))),
    };
    Object::deserialize(from)?.fields().take(MOST_QUESTIONS + 1).map(read).collect()
}

#[derive(Clone, Debug, Default, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct OpenRequest {
    pub kind: String,
    /// One line, of at most 300 characters. Required unless the kind has a summary.
    pub title: Option<String>,
    /// Why this is being asked.
    pub context: Option<String>,
    #[serde(default, deserialize_with = "or_default")]
    #[schema(value_type = Object)]
    pub input: Input,
    #[serde(default, deserialize_with = "limited")]
    pub questions: Vec<Question>,
    /// A new gate replaces the requester's pending one of the same kind and subject.
    pub subject: Option<String>,
    /// A Slack id, name, alias or email.
    pub on_behalf_of: Option<String>,
    /// People who may not approve.
    #[serde(default, deserialize_with = "limited")]
    pub barred: Vec<String>,
    pub thread: Option<MessageRef>,
    /// Such as `15m`.
    pub ttl: Option<String>,
    /// The agent that is to answer a question.
    pub owner: Option<String>,
    #[serde(default, deserialize_with = "limited")]
    pub attachments: Vec<AttachedText>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct ApproveRequest {
    /// The digest of the gate as you read it.
    pub digest: String,
    pub comment: Option<String>,
    /// Edited inputs. `null` empties one.
    #[serde(default, deserialize_with = "or_default")]
    #[schema(value_type = Object)]
    pub input: Input,
    /// Step in on a question that is an agent's to answer.
    #[serde(default, deserialize_with = "or_default")]
    pub r#override: bool,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct RejectRequest {
    pub comment: Option<String>,
    #[serde(default, deserialize_with = "or_default")]
    pub r#override: bool,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct AnswerRequest {
    #[serde(deserialize_with = "answers")]
    pub answers: IndexMap<String, GivenAnswer>,
    #[serde(default, deserialize_with = "or_default")]
    pub r#override: bool,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct WithdrawRequest {
    pub comment: Option<String>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct ExtendRequest {
    /// Such as `30m`. Default: the kind's `ttl`. The deadline stops at `max_ttl` from the opening.
    pub by: Option<String>,
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct BreakGlassRequest {
    /// The digest of the gate as you read it.
    pub digest: String,
    /// What the emergency is.
    pub reason: String,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct ReviewRequest {
    pub comment: Option<String>,
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct AwayRequest {
    /// When you are back: a time, a date, a weekday, `tomorrow`, or a length such as `3d`.
    pub until: String,
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct ClaimRequest {
    pub digest: String,
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct ReportRequest {
    pub claim_token: String,
    /// `succeeded`, `failed`, `not_run` if it could not even be started, or `unknown` if you cannot tell.
    pub state: Ending,
    pub summary: Option<String>,
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct ResolveRequest {
    /// `succeeded`, `failed` or `not_run`.
    pub state: Ending,
    /// What you found.
    pub comment: String,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct UndoRequest {
    pub comment: Option<String>,
    /// For an admin: it has been taken back some other way, so signoff need not. `comment` must say how.
    #[serde(default, deserialize_with = "or_default")]
    pub done_by_hand: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema, clap::ValueEnum)]
#[serde(rename_all = "snake_case")]
pub enum UndoFilter {
    /// Scheduled or failing
    Owed,
    Failing,
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct TtlRequest {
    pub ttl: String,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct SubscribeRequest {
    /// Empty for every gate that the token may see.
    #[serde(default, deserialize_with = "or_default")]
    pub subject_prefix: String,
    /// Where to send webhooks. Without it, read the subscription's stream.
    pub url: Option<String>,
    /// Delete it once its stream has had no reader for two minutes.
    #[serde(default, deserialize_with = "or_default", skip_serializing_if = "std::ops::Not::not")]
    pub temporary: bool,
}

/// Gates come newest first.
#[derive(Clone, Debug, Default, Serialize, Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
pub struct ListQuery {
    /// One state, or several with commas between.
    pub state: Option<String>,
    pub kind: Option<String>,
    /// An agent's name, or a person's name or id.
    pub requester: Option<String>,
    pub subject_prefix: Option<String>,
    /// A person, agent or rule that had a part in the decision.
    pub decided_by: Option<String>,
    /// Opened at or after this.
    pub since: Option<Timestamp>,
    /// Opened before this.
    pub until: Option<Timestamp>,
    /// Only what the caller can decide now.
    pub waiting_on_me: Option<bool>,
    /// Only what was asked by the caller, or on their behalf.
    pub mine: Option<bool>,
    /// Only grants that are still to be taken back.
    #[param(inline)]
    pub undo: Option<UndoFilter>,
    /// The start of an id, with or without `gate_`.
    pub id_prefix: Option<String>,
    /// Text in the summary, title, subject or context, in any letter case.
    pub search: Option<String>,
    /// Whole words, in any order, in the summary, title, subject, context, names or inputs that are not private.
    /// It uses an index, and orders the list by when each gate settled.
    pub words: Option<String>,
    /// Default 50, at most 200.
    pub limit: Option<usize>,
    /// The `next_cursor` of the page before.
    pub cursor: Option<String>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum Until {
    /// Settled, or approved and the caller's to claim.
    #[default]
    Settled,
    /// No longer pending.
    Decided,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
pub struct WaitQuery {
    /// Default `25s`; anything over `60s` is taken as `60s`.
    pub timeout: Option<String>,
    #[serde(default, deserialize_with = "or_default")]
    #[param(inline)]
    pub until: Until,
}
