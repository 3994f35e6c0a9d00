//! The gate itself. How it is stored is in `store/document.rs`, and how the API shows it in `wire/gate.rs`.

use std::fmt;
use std::time::Duration;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::{
    Actor, Admission, Check, Checked, Emergency, Fact, Input, Kind, Named, Object, Performer, Question,
    Repeat, Revision, State, Status, ToolDefinition, Turn, Undo, Via, Waiting, Window, duration,
};

/// `gate_` and a ULID, so ids sort by the time of opening.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, ToSchema)]
#[serde(transparent)]
pub struct GateId(pub String);

impl GateId {
    pub fn as_str(&self) -> &str {
        &self.0
    }

    /// No gate that opened at or after `time` has a lower id, which lets an index end a search.
    pub fn first_at(time: Timestamp) -> Self {
        ulid::Ulid::from_parts(time.as_millisecond().try_into().unwrap_or_default(), 0).into()
    }

    /// The start of an id as someone typed it, in the form in which ids are stored.
    pub fn prefix(typed: &str) -> String {
        format!("gate_{}", typed.trim().to_uppercase().trim_start_matches("GATE_"))
    }

    pub fn is_well_formed(&self) -> bool {
        self.0.strip_prefix("gate_").is_some_and(|ulid| ulid.parse::<ulid::Ulid>().is_ok())
    }
}

impl From<&str> for GateId {
    fn from(id: &str) -> Self {
        Self(id.to_owned())
    }
}

impl From<ulid::Ulid> for GateId {
    fn from(ulid: ulid::Ulid) -> Self {
        Self(format!("gate_{ulid}"))
    }
}

impl fmt::Display for GateId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

/// One request for a decision.
#[derive(Clone, Debug, PartialEq)]
pub struct Gate {
    pub id: GateId,
    /// Goes up with every change; what compare-and-swap compares. A draft's is 0.
    pub version: u32,
    pub kind: String,
    /// The requester's. It is empty if they left it to the kind's summary.
    pub title: String,
    pub context: Option<String>,
    pub context_omitted: bool,
    /// How many bytes of context were left out, where that was counted.
    pub context_cut: usize,
    pub subject: Option<String>,

    pub requester: Actor,
    /// The id of the token that opened the gate, which may never approve it.
    pub opened_with: Option<String>,
    /// The requester's claim, unless it equals `acts_for`.
    pub on_behalf_of: Option<Actor>,
    /// The person to whom the configuration pins the requesting agent.
    pub acts_for: Option<Actor>,
    /// What `requester.NAME` stands for, as far as that was known at the opening.
    pub requester_details: Object,
    pub barred: Vec<Actor>,
    /// The agent that was named to answer.
    pub owner: Option<String>,

    pub performer: Performer,
    /// What the requester proposed, once an edit has taken its place in `revision`.
    pub replaced_input: Option<Input>,
    pub private_inputs: Vec<String>,
    pub revision: Revision,
    /// Keeps a digest from confirming a guess at a private value.
    pub salt: String,
    pub questions: Vec<Question>,
    pub attachments: Vec<Attachment>,
    pub facts: Vec<Fact>,
    /// The labels of the facts that an optional lookup could not give.
    pub unchecked: Vec<String>,
    /// For each fact that is on a list of those who decide.
    pub named: Vec<Named>,
    /// The hash of the kind and its `once` key.
    pub once_key: Option<String>,
    pub repeat: Option<Repeat>,

    /// The kind's first, then those that rules added.
    pub requirements: Vec<Requirement>,
    pub votes: Vec<Vote>,
    pub reasons: Vec<Reason>,

    pub opened_at: Timestamp,
    pub expires_at: Timestamp,
    pub escalations: Vec<Escalation>,
    /// How many of `escalations` have fired.
    pub escalated: usize,
    pub start_within: Duration,
    pub finish_within: Duration,

    pub state: State,
    pub check: Option<Box<Check>>,
    /// From the claim on.
    pub undo: Option<Box<Undo>>,
    pub emergency: Option<Box<Emergency>>,
    /// From the approval on, if the kind has a `concurrency`.
    pub turn: Option<Turn>,
    /// Present if the action is a call of an MCP server's tool.
    pub tool: Option<Box<ToolDefinition>>,
    /// The digest of the configuration under which it opened.
    pub config: Option<String>,
    /// When the database was last restored from a backup that held it unsettled.
    pub restored_at: Option<Timestamp>,
}

/// `quorum` different people out of `approvers`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Requirement {
    /// As written in the configuration. The kind's list grows as the gate escalates.
    pub approvers: Vec<String>,
    pub quorum: usize,
    /// The rule that asks for this; `null` for the kind's own.
    pub rule: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Vote {
    pub by: Actor,
    pub via: Via,
    pub at: Timestamp,
    pub comment: Option<String>,
    /// The indexes of the requirements that this person fitted when last checked.
    pub counts_towards: Vec<usize>,
    /// What put them on each of those lists.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub admitted_as: Vec<Admission>,
}

/// Why a rule has people look at this gate.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Reason {
    pub rule: String,
    pub text: String,
}

/// An escalation step, fixed in time when the gate opened.
#[derive(Clone, Debug, PartialEq)]
pub struct Escalation {
    pub at: Timestamp,
    pub to: Vec<String>,
    pub notify: Vec<String>,
    pub every: Option<Duration>,
}

/// Describes attached text, which is stored beside the gate.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Attachment {
    pub name: String,
    pub bytes: usize,
    pub sha256: String,
}

impl Gate {
    pub fn status(&self) -> Status {
        self.state.status()
    }

    /// The one line that stands for the gate.
    pub fn headline(&self) -> &str {
        self.revision.summary.as_deref().unwrap_or(&self.title)
    }

    pub fn proposed_input(&self) -> &Input {
        self.replaced_input.as_ref().unwrap_or(&self.revision.input)
    }

    pub fn is_edited(&self) -> bool {
        self.revision.input != *self.proposed_input()
    }

    /// Who last edited it, unless it is as it was proposed.
    pub fn editor(&self) -> Option<&Actor> {
        self.revision.edited_by.as_ref().filter(|_| self.is_edited())
    }

    /// When it settled, or else when it opened. The history is in this order.
    pub fn dated(&self) -> Timestamp {
        match &self.state {
            State::Pending(_) | State::Approved { .. } | State::Running { .. } => self.opened_at,
            State::Answered { decision, .. } | State::Rejected { decision } => decision.at,
            State::Expired => self.expires_at,
            State::Withdrawn { at, .. } | State::Superseded { at, .. } => *at,
            State::Done { outcome, .. } => outcome.at,
        }
    }

    /// The votes so far and the quorum, of the requirement that lacks the most.
    pub fn progress(&self) -> (usize, usize) {
        let each = self.requirements.iter().enumerate();
        let each = each.map(|(index, need)| (self.votes_towards(index).min(need.quorum), need.quorum));
        each.max_by_key(|(votes, quorum)| (quorum - votes, *quorum)).unwrap_or((0, 1))
    }

    pub fn is_parked(&self) -> bool {
        self.state.waiting().is_some_and(|waiting| waiting.parked_by.is_some())
    }

    /// The agent that alone may answer for now.
    pub fn held_by(&self) -> Option<&str> {
        self.state.waiting()?.owned_until.and(self.owner.as_deref())
    }

    /// When the gate goes ahead, for a window whose end is not yet known: "in 10m".
    pub fn outlook(&self, window: &Window) -> String {
        let length = duration::format(window.length);
        match window.ends_at.is_some() || self.attachments.is_empty() {
            true => format!("in {length}"),
            false => format!("{length} after its attachments are posted"),
        }
    }

    /// All that the rules have to say to those who decide.
    pub fn reasons_now(&self) -> impl Iterator<Item = &Reason> {
        self.reasons.iter().chain(self.state.waiting().and_then(|waiting| waiting.refusal.as_ref()))
    }

    pub fn has_vote_of(&self, person: &Actor) -> bool {
        self.votes.iter().any(|vote| vote.by.is(person))
    }

    /// How many votes count towards the requirement at `index`.
    pub fn votes_towards(&self, index: usize) -> usize {
        self.votes.iter().filter(|vote| vote.counts_towards.contains(&index)).count()
    }

    /// When time alone will next change this gate.
    pub fn due_at(&self) -> Option<Timestamp> {
        match &self.state {
            State::Pending(waiting) => {
                let escalates = self.next_escalation().map(|step| step.at);
                let timers =
                    [waiting.owned_until, self.state.window_ends_at(), escalates, self.next_reminder()];
                timers.into_iter().flatten().chain([self.expires_at]).min()
            }
            State::Approved { start_by, .. } => Some(*start_by),
            // However late it is, a read-back ends only with a look.
            State::Running { claim, .. } if self.check.is_none() => Some(claim.finish_by),
            _ => None,
        }
    }

    /// When the server next has a call to make for this gate.
    pub fn work_at(&self) -> Option<Timestamp> {
        self.call_at().into_iter().chain(self.undo_work_at()).min()
    }

    /// The same, leaving the undo aside.
    pub(super) fn call_at(&self) -> Option<Timestamp> {
        let next_look = self.check.as_ref().map(|check| check.next_at);
        match (&self.state, self.performer) {
            (State::Approved { .. }, Performer::Server) if !self.is_queued() => {
                next_look.or(Some(Timestamp::UNIX_EPOCH))
            }
            (State::Approved { .. }, _) => None,
            _ => next_look,
        }
    }

    /// The end of the read-back that is under way.
    pub fn reads_back_until(&self) -> Option<Timestamp> {
        match self.check.as_ref()?.of {
            Checked::Outcome { until, .. } => Some(until),
            _ => None,
        }
    }

    /// What keeps an approved gate from its claim: words that complete "it starts once", and the cause.
    pub fn hindrance(&self) -> Option<(&'static str, &str)> {
        let check = self.check.as_ref()?;
        let condition = match check.of {
            Checked::Facts => "its facts can be checked again",
            Checked::EarlierUndo => "an earlier grant has been taken back",
            Checked::Outcome { .. } | Checked::Confirm { .. } => return None,
        };
        Some((condition, check.trouble.as_deref()?))
    }

    /// `None` while the gate is parked or its owner's, when nobody is called on.
    fn calling(&self) -> Option<&Waiting> {
        self.state.waiting().filter(|waiting| waiting.parked_by.is_none() && waiting.owned_until.is_none())
    }

    pub fn next_escalation(&self) -> Option<&Escalation> {
        self.calling().and(self.escalations.get(self.escalated))
    }

    pub(super) fn next_reminder(&self) -> Option<Timestamp> {
        self.calling()?.remind_at
    }

    pub fn fired_steps(&self) -> &[Escalation] {
        self.escalations.get(..self.escalated).unwrap_or_default()
    }

    /// The steps that come before the deadline. The rest fire only if the gate is given more time.
    pub fn timely_steps(&self) -> &[Escalation] {
        &self.escalations[..self.escalations.partition_point(|step| step.at < self.expires_at)]
    }

    /// The people whom escalation has added to the kind's approvers.
    pub fn escalated_to(&self) -> impl Iterator<Item = &String> {
        self.fired_steps().iter().flat_map(|step| &step.to)
    }

    /// The latest deadline that `max_ttl` allows, if that is later than the one that it has.
    pub fn extendable_until(&self, kind: &Kind) -> Option<Timestamp> {
        kind.after(self.opened_at, kind.max_ttl?).filter(|latest| *latest > self.expires_at)
    }

    /// When a pending gate is lost, or goes ahead, if nobody acts.
    pub fn deadline(&self) -> Timestamp {
        self.state.window_ends_at().unwrap_or(self.expires_at)
    }
}
