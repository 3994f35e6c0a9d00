//! What the configuration and its rules say about a gate, in the terms that the step needs.

use std::time::Duration;

use jiff::Timestamp;

use super::{Actor, Attendance, Gate, Kind, Reason, Repeat, Requirement, duration, repeat};

/// How long nothing of an agent and kind is released after a person rejects one such gate.
pub const PAUSE_AFTER_REJECTION: Duration = Duration::from_hours(1);

/// The configuration, as the step reads it. Every method is pure.
pub trait Rulebook: Sync {
    fn kind(&self, name: &str) -> Option<&Kind>;

    /// What the rules make of the gate's current revision.
    fn ruling(&self, gate: &Gate, now: Timestamp) -> Ruling;

    /// Whom a rule asks, if it still asks anyone. An empty list stands for the kind's approvers.
    fn approvers_of_rule(&self, rule: &str) -> Option<&[String]>;

    /// The different people on a list, or `None` if some must be looked up.
    fn people_on(&self, list: &[String], gate: &Gate) -> Option<Vec<Actor>>;

    /// A list with the configuration's groups spelt out, and each person by their id.
    fn spelt_out(&self, list: &[String], gate: &Gate) -> Vec<String>;

    /// Whether this person had an entry in the configuration when they acted, and has none now.
    fn has_left(&self, person: &Actor) -> bool;

    fn admins(&self) -> Vec<Actor>;

    /// What names this configuration in the record.
    fn digest(&self) -> Option<String> {
        None
    }
}

/// Kinds with no rules and no people.
#[cfg(test)]
impl<const N: usize> Rulebook for [Kind; N] {
    fn kind(&self, name: &str) -> Option<&Kind> {
        self.iter().find(|kind| kind.name == name)
    }

    fn ruling(&self, _: &Gate, _: Timestamp) -> Ruling {
        Ruling::default()
    }

    fn approvers_of_rule(&self, _: &str) -> Option<&[String]> {
        None
    }

    fn people_on(&self, _: &[String], _: &Gate) -> Option<Vec<Actor>> {
        None
    }

    fn spelt_out(&self, list: &[String], _: &Gate) -> Vec<String> {
        list.to_vec()
    }

    fn has_left(&self, _: &Actor) -> bool {
        false
    }

    fn admins(&self) -> Vec<Actor> {
        Vec::new()
    }
}

/// The sum of all matching rules.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Ruling {
    pub course: Course,
    /// One from each matching `wait` rule that sets approvers or a quorum.
    pub requirements: Vec<Requirement>,
    /// One from each matching `wait` rule.
    pub reasons: Vec<Reason>,
    /// Those of all matching `release` and `delay` rules; each must have room.
    pub limits: Vec<Limit>,
}

/// The strictest mode among the matching rules.
#[derive(Clone, Debug, Default, PartialEq)]
pub enum Course {
    Refuse {
        rule: String,
        reason: String,
    },
    #[default]
    Wait,
    Delay {
        rule: String,
        window: Duration,
    },
    Release {
        rule: String,
    },
}

impl Course {
    /// The rule that would let the gate through without a person's yes.
    pub fn sparing_rule(&self) -> Option<&str> {
        match self {
            Self::Delay { rule, .. } | Self::Release { rule } => Some(rule),
            Self::Refuse { .. } | Self::Wait => None,
        }
    }
}

/// At most `count` gates let through by `rule` in any stretch of `per`.
#[derive(Clone, Debug, PartialEq)]
pub struct Limit {
    pub rule: String,
    pub count: usize,
    pub per: Duration,
}

/// At most `count` openings in any stretch of `per`.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Rate {
    pub count: usize,
    pub per: Duration,
}

impl std::fmt::Display for Rate {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{} in {}", super::spelling::count(self.count, "gate"), duration::format(self.per))
    }
}

/// What other gates mean for this one. The store counts it inside the transaction that commits.
#[derive(Clone, Debug, Default)]
pub struct Census {
    /// The requester's other pending gates, and how many it may have.
    pub pending: Option<(usize, usize)>,
    /// Each of the ruling's limits, with how much of it is used.
    pub limits: Vec<(Limit, usize)>,
    /// A person rejected a gate of this requester and kind within [`PAUSE_AFTER_REJECTION`].
    pub recently_rejected: bool,
    /// A person once rejected a gate with this subject.
    pub subject_rejected: bool,
    /// The requester is a person whom nothing in the configuration vouches for.
    pub requester_is_a_stranger: bool,
    /// The owner has a live subscription that covers the gate.
    pub owner_is_listening: bool,
    /// There is somewhere to show people the gate, without which nobody could veto it.
    pub can_be_displayed: bool,
    /// The gate that this one repeats.
    pub repeat: Option<Repeat>,
    pub attendance: Attendance,
}

impl Census {
    /// Why no rule may let the gate through just now.
    pub(super) fn objection(&self, gate: &Gate) -> Option<String> {
        // A requester may be able to make a lookup fail, and a rule could take the missing fact for good news.
        if !gate.unchecked.is_empty() {
            return Some("Some of its facts could not be checked.".to_owned());
        }
        if self.requester_is_a_stranger {
            return Some(
                "Rules let through only the requests of people whom the configuration names.".to_owned(),
            );
        }
        if let Some(repeat) = self.repeat.as_ref().filter(|repeat| repeat.by_key || repeat.is_uncertain()) {
            return Some(format!("This repeats a gate which {}.", repeat.state.as_precedent()));
        }
        if self.subject_rejected {
            return Some("A person has rejected this subject before.".to_owned());
        }
        if self.recently_rejected {
            return Some("A person rejected a request like this within the last hour.".to_owned());
        }
        let (limit, _) = self.limits.iter().find(|(limit, used)| *used >= limit.count)?;
        Some(format!("The limit of {} in {} is used up.", limit.count, duration::format(limit.per)))
    }
}

impl Gate {
    /// The requirements with their lists as the configuration has them now, and their quorums as stored.
    pub fn live_requirements(&self, book: &dyn Rulebook) -> Vec<Requirement> {
        let live = |stored: &Requirement| {
            let approvers = match (&stored.rule, book.kind(&self.kind)) {
                (Some(rule), kind)
                    if rule == repeat::UNLESS && self.repeat.as_ref().is_some_and(|it| it.by_key) =>
                {
                    let once = kind.and_then(|kind| kind.once.as_ref());
                    once.map(|once| once.unless.clone()).filter(|unless| !unless.is_empty())
                }
                (Some(rule), kind) => match book.approvers_of_rule(rule) {
                    Some([]) => kind.map(|kind| kind.approvers.clone()),
                    named => named.map(<[String]>::to_vec),
                },
                (None, Some(kind)) => Some(distinct(kind.approvers.iter().chain(self.escalated_to()))),
                (None, None) => None,
            };
            Requirement { approvers: approvers.unwrap_or_else(|| stored.approvers.clone()), ..stored.clone() }
        };
        self.requirements.iter().map(live).collect()
    }

    /// The first step, counted from 1, that added an entry which the kind's own list lacks.
    pub fn step_that_added(&self, entry: &String, book: &dyn Rulebook) -> Option<usize> {
        let is_the_kinds = book.kind(&self.kind).is_some_and(|kind| kind.approvers.contains(entry));
        (1..)
            .zip(self.fired_steps())
            .find(|(_, step)| !is_the_kinds && step.to.contains(entry))
            .map(|(number, _)| number)
    }

    /// Every entry of every list of approvers, as the configuration has them now.
    pub fn live_approvers(&self, book: &dyn Rulebook) -> Vec<String> {
        self.live_requirements(book).into_iter().flat_map(|need| need.approvers).collect()
    }
}

pub(super) fn distinct<'a>(names: impl IntoIterator<Item = &'a String>) -> Vec<String> {
    names.into_iter().collect::<indexmap::IndexSet<_>>().into_iter().cloned().collect()
}
