//! Why a use case did not happen. Each text is fit to show to whoever asked.

use http::StatusCode;

use crate::gate::{GateId, Refusal};
use crate::lookup::Silence;
use crate::messages::StoredGate;
use crate::slack_client::SlackError;
use crate::store;

pub type Result<T, E = Error> = std::result::Result<T, E>;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("The token is missing, wrong, expired or revoked. Get one with `signoff token create`.")]
    Unauthenticated,
    /// Also what the caller may not see.
    #[error("There is no such {0}, or it is not yours to see.")]
    NotFound(&'static str),
    /// `gate` is the gate as it stands, where the caller may see it.
    #[error("{refusal}")]
    Refused { refusal: Refusal, gate: Option<Box<StoredGate>> },
    #[error("{0}")]
    BadRequest(String),
    #[error("There is no kind {name:?}. You may use: {}.", if known.is_empty() { "none".to_owned() } else { known.join(", ") })]
    UnknownKind { name: String, known: Vec<String> },
    #[error(
        "{field} names {reference:?}, who is not known. Use a Slack id, an email, or a name or alias from [people]."
    )]
    UnknownPerson { field: &'static str, reference: String },
    #[error(
        "This Idempotency-Key was used with a different request. Send the same request, or use a new key."
    )]
    IdempotencyMismatch,
    #[error("{subject} could not be checked, so nothing was changed. Try again. ({0})", subject = .0.subject())]
    Unchecked(Unchecked),
    #[error("{0}")]
    ToolServer(String),
    /// The record's log cannot be added to or read.
    #[error("{0}")]
    Record(String),
    /// The cause is for the log: it may describe the database.
    #[error("signoff cannot reach its database. Try again shortly.")]
    Store(store::Error),
    #[error(
        "The stored record of {0} cannot be read, so the gate is set aside. An admin can find out more with `signoff doctor`."
    )]
    SetAside(GateId),
    #[error("signoff found a fault in itself, so nothing was changed. Please report this: {0}.")]
    Bug(store::Error),
    #[error("signoff could not get random numbers from the system: {0}")]
    Random(getrandom::Error),
}

/// Why it is not known whether someone is on a list.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
pub enum Unchecked {
    #[error(transparent)]
    Slack(SlackError),
    #[error(transparent)]
    Roster(Silence),
}

impl Unchecked {
    fn subject(&self) -> &'static str {
        match self {
            Self::Slack(_) => "Slack's directory",
            Self::Roster(_) => "Who is on call",
        }
    }
}

impl From<SlackError> for Error {
    fn from(error: SlackError) -> Self {
        Self::Unchecked(Unchecked::Slack(error))
    }
}

impl From<store::Error> for Error {
    fn from(error: store::Error) -> Self {
        match error {
            store::Error::UnreadableGate { gate, .. } => Self::SetAside(gate),
            broken @ store::Error::BrokenInvariant { .. } => Self::Bug(broken),
            other => Self::Store(other),
        }
    }
}

impl From<Refusal> for Error {
    fn from(refusal: Refusal) -> Self {
        Self::Refused { refusal, gate: None }
    }
}

impl Error {
    pub(super) fn refused_on(gate: StoredGate, refusal: Refusal) -> Self {
        Self::Refused { refusal, gate: Some(Box::new(gate)) }
    }

    pub(super) fn forbidden(why: impl Into<String>) -> Self {
        Refusal::Forbidden(why.into()).into()
    }

    /// The stable name that the API and the timeline use.
    pub fn code(&self) -> &'static str {
        match self {
            Self::Unauthenticated => "unauthenticated",
            Self::NotFound(_) => "not_found",
            Self::Refused { refusal, .. } => refusal.code(),
            Self::BadRequest(_) => "bad_request",
            Self::UnknownKind { .. } => "unknown_kind",
            Self::UnknownPerson { .. } => "unknown_person",
            Self::IdempotencyMismatch => "idempotency_mismatch",
            Self::Record(_) => "unsound_record",
            Self::Unchecked(_) => "directory_unavailable",
            Self::ToolServer(_) => "tool_server_unavailable",
            Self::Store(_) | Self::Random(_) | Self::Bug(_) => "unavailable",
            Self::SetAside(_) => "unreadable_gate",
        }
    }

    /// For the surfaces that answer over HTTP.
    pub fn http_status(&self) -> StatusCode {
        let refusal = match self {
            Self::Unauthenticated => return StatusCode::UNAUTHORIZED,
            Self::NotFound(_) => return StatusCode::NOT_FOUND,
            Self::BadRequest(_) => return StatusCode::BAD_REQUEST,
            Self::UnknownKind { .. } | Self::UnknownPerson { .. } | Self::IdempotencyMismatch => {
                return StatusCode::UNPROCESSABLE_ENTITY;
            }
            Self::Unchecked(_) | Self::ToolServer(_) | Self::Store(_) | Self::Random(_) => {
                return StatusCode::SERVICE_UNAVAILABLE;
            }
            Self::SetAside(_) | Self::Bug(_) | Self::Record(_) => return StatusCode::INTERNAL_SERVER_ERROR,
            Self::Refused { refusal, .. } => refusal,
        };
        use Refusal::*;
        match refusal {
            AlreadyDecided(_) | Expired | Closed(_) | Stale | StaleAndRestored | NotApproved
            | AlreadyClaimed | Duplicate(_) | NothingToUndo | Queued(_) | NoMoreTime | NothingToReview => {
                StatusCode::CONFLICT
            }
            NotAnApprover
            | SelfApproval
            | Barred
            | AgentCannotDecide
            | OwnedByAgent(_)
            | WrongSurface { .. }
            | SignedInWithToken
            | Forbidden(_) => StatusCode::FORBIDDEN,
            Lookup(error) if error.may_pass => StatusCode::SERVICE_UNAVAILABLE,
            UndoUnderWay(_) => StatusCode::SERVICE_UNAVAILABLE,
            Lookup(_)
            | UnknownDetail { .. }
            | InvalidInput(_)
            | InvalidField { .. }
            | InvalidAnswer { .. }
            | EditRefused { .. }
            | ContextRequired
            | NobodyOnEveryList(_)
            | UnreachableQuorum { .. } => StatusCode::UNPROCESSABLE_ENTITY,
            TooManyPending(_) | RateLimited { .. } => StatusCode::TOO_MANY_REQUESTS,
            TooLarge(_) => StatusCode::PAYLOAD_TOO_LARGE,
        }
    }

    /// The whole cause, for the operator.
    pub fn for_the_log(&self) -> String {
        match self {
            Self::Store(cause) => cause.to_string(),
            other => other.to_string(),
        }
    }
}
