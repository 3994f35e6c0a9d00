//! Every reason for which the core says no. Each text tells the reader what to do next.

use std::time::Duration;

use super::{Decision, Detail, InputError, LookupError, Origin, Rate, Repeat, Status, Via, duration};

#[derive(Clone, Debug, PartialEq, thiserror::Error)]
pub enum Refusal {
    #[error("{0} this first.")]
    AlreadyDecided(Box<Decision>),
    #[error("This gate has expired, so nothing was done. Open a new one to ask again.")]
    Expired,
    #[error("This gate is {0}, so nothing was changed.")]
    Closed(Status),
    #[error("The action is not the one you were shown. Read it again, then decide.")]
    Stale,
    #[error(
        "This has changed since you were shown it, and may already have been done: signoff was restored from a \
         backup. Read it again, then decide."
    )]
    StaleAndRestored,
    #[error("This gate is not approved yet. Wait for the decision, then claim it.")]
    NotApproved,
    #[error("This gate was already claimed, and is performed at most once. Open a new one to try again.")]
    AlreadyClaimed,
    #[error("{}", .0.refusal())]
    Duplicate(Box<Repeat>),
    #[error("{0}{advice}", advice = if .0.may_pass { " Nothing was changed. Try again shortly." } else { "" })]
    Lookup(LookupError),
    #[error("This kind uses requester.{detail}, which is not known for {person}. An admin can {}.", detail.fix())]
    UnknownDetail { person: String, detail: Detail },
    #[error("{0} It could hit this grant, so the gate is not claimed yet. Try again shortly.")]
    UndoUnderWay(String),
    #[error("This gate has nothing to take back just now.")]
    NothingToUndo,

    #[error("Its turn has not come. {0} Wait for the gate, then claim it.")]
    Queued(String),
    #[error("This gate has all the time that its kind allows. An admin can raise max_ttl.")]
    NoMoreTime,
    #[error("Nobody broke the glass on this gate, so there is nothing to review.")]
    NothingToReview,
    #[error("You have opened {rate}, which is your rate. Try again in {}.", duration::format(*retry_after))]
    RateLimited { rate: Rate, retry_after: Duration },
    #[error("You are not one of this gate's approvers.")]
    NotAnApprover,
    #[error("You cannot approve a request that is yours or was made for you. Ask another approver.")]
    SelfApproval,
    #[error("You are barred from approving this request. Ask another approver.")]
    Barred,
    #[error("An agent cannot decide this gate. A person must.")]
    AgentCannotDecide,
    #[error("This question is for the agent {0} to answer. To step in, use override.")]
    OwnedByAgent(String),
    #[error("This kind of gate cannot be decided through {used}. Use {}.", any_of(allowed))]
    WrongSurface { used: Via, allowed: Vec<Via> },
    #[error(
        "This kind of gate cannot be decided with a token, and you signed in with one. Use `/signoff login`."
    )]
    SignedInWithToken,
    #[error("{0}")]
    Forbidden(String),

    #[error(transparent)]
    InvalidInput(#[from] InputError),
    #[error("{field} {problem}")]
    InvalidField { field: String, problem: String },
    #[error("answers.{question} {problem}")]
    InvalidAnswer { question: String, problem: String },
    #[error("Rule {rule} does not allow this edit: {reason}")]
    EditRefused { rule: String, reason: String },
    #[error("context is required: tell the approver why this is being asked.")]
    ContextRequired,
    #[error(
        "This gate needs {quorum} of {list}, but only {eligible} of them may approve it. Add approvers, or bar fewer."
    )]
    UnreachableQuorum { list: String, quorum: usize, eligible: usize },
    #[error("One person answers a question, and nobody who may is on all of these lists: {0}.")]
    NobodyOnEveryList(String),
    #[error(
        "You already have {0} pending gates, which is your max_pending. Wait for some, or withdraw them."
    )]
    TooManyPending(usize),
    #[error("{0}")]
    TooLarge(String),
}

fn any_of(surfaces: &[Via]) -> String {
    surfaces.iter().map(Via::to_string).collect::<Vec<_>>().join(" or ")
}

impl Refusal {
    /// `problem` completes a sentence that starts with the field.
    pub fn invalid(field: &str, problem: impl Into<String>) -> Self {
        Self::InvalidField { field: field.to_owned(), problem: problem.into() }
    }

    /// The stable name that the API and the timeline use.
    pub fn code(&self) -> &'static str {
        match self {
            Self::AlreadyDecided(_) => "already_decided",
            Self::Expired => "expired",
            Self::Closed(_) => "closed",
            Self::Stale | Self::StaleAndRestored => "stale_digest",
            Self::NotApproved => "not_approved",
            Self::AlreadyClaimed => "already_claimed",
            Self::Duplicate(_) => "duplicate",
            Self::UnknownDetail { .. } => "unknown_person",
            Self::UndoUnderWay(_) => "undo_under_way",
            Self::NothingToUndo => "nothing_to_undo",
            Self::Queued(_) => "queued",
            Self::NoMoreTime => "no_more_time",
            Self::NothingToReview => "nothing_to_review",
            Self::RateLimited { .. } => "rate_limited",
            Self::Lookup(LookupError { may_pass: true, .. }) => "lookup_unavailable",
            Self::Lookup(_) | Self::InvalidInput(InputError { origin: Origin::Fact, .. }) => "lookup_failed",
            Self::NotAnApprover => "not_an_approver",
            Self::SelfApproval | Self::Barred => "self_approval",
            Self::AgentCannotDecide => "agent_cannot_decide",
            Self::OwnedByAgent(_) => "owned_by_agent",
            Self::WrongSurface { .. } | Self::SignedInWithToken | Self::Forbidden(_) => "forbidden",
            Self::InvalidInput(_) | Self::InvalidField { .. } | Self::EditRefused { .. } => "invalid_input",
            Self::InvalidAnswer { .. } => "invalid_answer",
            Self::ContextRequired => "context_required",
            Self::UnreachableQuorum { .. } | Self::NobodyOnEveryList(_) => "unreachable_quorum",
            Self::TooManyPending(_) => "too_many_pending",
            Self::TooLarge(_) => "too_large",
        }
    }
}
