//! Whom a gate asks. Cards, reminders and direct messages all go by this, so that those who are asked are
//! those who may decide.

use indexmap::IndexMap;

use super::{Lookups, Result};
use crate::config::{Config, Members, is_slack_user_id};
use crate::gate::{Actor, Attendance, Gate, OnCall, Requirement};

/// A user group that would leave more people than this is still mentioned as a group.
const MOST_NAMED: usize = 30;

/// Someone who may decide.
#[derive(Clone, Debug, PartialEq)]
pub enum Party {
    Person(Actor),
    /// Named, and not called on.
    Away(Actor),
    UserGroup(String),
    /// Whoever is on it, while that is not known.
    Roster(String),
    /// Whoever it names, for a reader who may not know that.
    Fact(String),
    Anyone,
}

pub struct Asking<'a> {
    pub gate: &'a Gate,
    pub config: &'a Config,
    pub lookups: &'a Lookups,
}

impl Asking<'_> {
    /// Whom to mention for these lists. A user group is spelt out if mentioning it would call on someone who
    /// may not agree, or is away.
    pub fn parties(&self, lists: &[String]) -> Vec<Party> {
        let Members { people, user_groups, emails, rosters, mut facts, anyone } = self.members(lists);
        facts.retain(|fact| self.gate.named.iter().all(|named| named.fact != *fact));
        if anyone {
            return vec![Party::Anyone];
        }
        let by_email =
            |email: &String| self.behind(email).unwrap_or_else(|| vec![Actor::person(email, email)]);
        let mut people: Vec<_> = people.into_iter().chain(emails.iter().flat_map(by_email)).collect();
        let mut whole_groups = Vec::new();
        for group in user_groups {
            let members = self.behind(&group);
            let is_whole = |all: &Vec<Actor>| {
                let eligible =
                    all.iter().filter(|person| self.may_agree(person) && !self.is_away(person)).count();
                eligible > MOST_NAMED || (eligible > 0 && eligible == all.len())
            };
            match members.filter(|all| !is_whole(all)) {
                Some(some) => people.extend(some),
                None => whole_groups.push(Party::UserGroup(group)),
            }
        }
        let people = distinct(people).into_iter().filter(|person| self.may_agree(person));
        let party = |person| if self.is_away(&person) { Party::Away(person) } else { Party::Person(person) };
        people
            .map(party)
            .chain(whole_groups)
            .chain(rosters.into_iter().map(Party::Roster))
            .chain(facts.into_iter().map(Party::Fact))
            .collect()
    }

    /// The Slack ids of all on these lists who may agree, are there, and can be named one by one, for direct messages.
    pub fn slack_ids(&self, lists: &[String]) -> Result<Vec<String>> {
        if let Some(silence) = &self.lookups.silence {
            return Err(silence.clone().into());
        }
        let members = Members { anyone: false, rosters: Vec::new(), ..self.members(lists) };
        let people = self.everyone_among(members).into_iter().flatten();
        let people = people.filter(|person| self.may_agree(person) && !self.is_away(person));
        let mut ids: Vec<_> = people.map(|person| person.id).filter(|id| is_slack_user_id(id)).collect();
        ids.sort();
        Ok(ids)
    }

    /// Only the kind's own list is judged, since only that grows as steps fire.
    pub fn attendance(&self) -> Attendance {
        let gate = self.gate;
        let on_call = self.lookups.rosters.iter().map(|(roster, answer)| {
            let shift = answer.as_ref().ok();
            let mut people = self.config.named(shift.into_iter().flat_map(|shift| &*shift.names)).into_list();
            people.sort();
            OnCall { roster: roster.clone(), people, asked_at: shift.map(|shift| shift.asked_at) }
        });
        let mut attendance = Attendance { on_call: on_call.collect(), ..Attendance::default() };
        let Some(mut own) = gate.live_requirements(self.config).into_iter().next() else { return attendance };
        if !gate.questions.is_empty() && !gate.needs_its_answerer_on(&own) {
            return attendance;
        }

        attendance.is_thin = !self.are_enough_there(&own, |_| false);
        let may_yet_answer =
            |roster: &str| !matches!(self.lookups.rosters.get(roster), Some(Err(it)) if it.is_lasting);
        for (index, step) in gate.timely_steps().iter().enumerate().skip(gate.escalated) {
            if self.are_enough_there(&own, may_yet_answer) {
                break;
            }
            own.approvers.extend(step.to.iter().cloned());
            // A bare reminder is not brought forward for its own sake.
            if !step.to.is_empty() || !step.notify.is_empty() {
                attendance.steps_needed = index + 1;
            }
        }
        attendance
    }

    /// `is_trusted` says whether a roster that has not answered is taken to be enough.
    fn are_enough_there(&self, need: &Requirement, is_trusted: impl Fn(&str) -> bool) -> bool {
        let mut members = self.members(&need.approvers);
        members.rosters.retain(|roster| is_trusted(roster));
        let counts = |person: &&Actor| {
            self.may_agree(person) && (!self.is_away(person) || self.gate.has_vote_of(person))
        };
        self.everyone_among(members).is_none_or(|all| all.iter().filter(counts).count() >= need.quorum)
    }

    /// The Slack ids whose being deactivated would matter. Asking after each is a call to Slack, which elsewhere
    /// would change nothing: a mention of a deactivated account reaches no one.
    pub(super) fn indispensable_accounts(&self) -> Vec<String> {
        let could_escalate = self.gate.timely_steps().len() > self.gate.escalated;
        let mut ids = Vec::new();
        for need in &self.gate.requirements {
            let mut named = self.members(&need.approvers).people;
            named.retain(|person| self.may_agree(person));
            if named.len() > need.quorum {
                named.retain(|person| could_escalate && need.rule.is_none() && !self.is_away(person));
            }
            ids.extend(
                named.into_iter().take(need.quorum).map(|person| person.id).filter(|id| is_slack_user_id(id)),
            );
        }
        ids
    }

    /// Nobody's absence keeps them from hearing that the glass was broken.
    pub fn is_away(&self, person: &Actor) -> bool {
        self.gate.emergency.is_none() && self.lookups.away.iter().any(|away| away.is(person))
    }

    pub(super) fn shortfall(&self) -> Option<String> {
        let kind = self.config.kinds.get(&self.gate.kind)?;
        let why = self
            .gate
            .check_reachable(kind, |need| self.everyone_among(self.members(&need.approvers)))
            .err()?;
        let cause = self.lookups.refusal.as_ref().map(|refusal| format!(" {refusal}.")).unwrap_or_default();
        Some(format!("{why}{cause}"))
    }

    fn may_agree(&self, person: &Actor) -> bool {
        let (gate, kind) = (self.gate, self.config.kinds.get(&self.gate.kind));
        let may_be_on = |list: &[String]| {
            self.everyone_among(self.members(list)).is_none_or(|all| all.iter().any(|one| one.is(person)))
        };
        let fits = |need: &Requirement| !gate.needs_its_answerer_on(need) || may_be_on(&need.approvers);
        let would_review_their_own = gate.emergency.is_some() && gate.involves(person);
        !self.lookups.deactivated.contains(&person.id)
            && !would_review_their_own
            && kind.is_none_or(|kind| gate.check_may_agree(person, kind).is_ok())
            && (gate.requirements.len() == 1 || gate.requirements.iter().all(fits))
    }

    /// With the people of each roster that has answered in place of its name.
    pub fn members(&self, list: &[String]) -> Members {
        let mut members = self.config.members(list, Some(self.gate));
        for roster in std::mem::take(&mut members.rosters) {
            let Some(Ok(shift)) = self.lookups.rosters.get(&roster) else {
                members.rosters.push(roster);
                continue;
            };
            let Members { people, emails, .. } = self.config.named(&*shift.names);
            members.people = distinct([members.people, people].concat());
            members.emails.extend(emails);
        }
        members
    }

    /// `None` unless all of them are known.
    fn everyone_among(&self, members: Members) -> Option<Vec<Actor>> {
        let Members { mut people, user_groups, emails, rosters, anyone, .. } = members;
        if anyone || !rosters.is_empty() {
            return None;
        }
        for entry in user_groups.iter().chain(&emails) {
            people.extend(self.behind(entry)?);
        }
        people.retain(|person| !self.lookups.deactivated.contains(&person.id));
        Some(distinct(people))
    }

    /// The people behind a user group or an email address, if Slack has said.
    fn behind(&self, entry: &str) -> Option<Vec<Actor>> {
        Some(self.lookups.ids.get(entry)?.iter().map(|id| self.config.slack_user(id)).collect())
    }
}

fn distinct(people: Vec<Actor>) -> Vec<Actor> {
    let by_id: IndexMap<_, _> = people.into_iter().map(|person| (person.id.clone(), person)).collect();
    by_id.into_values().collect()
}
