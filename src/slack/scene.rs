//! A gate together with what the configuration says about it now: all that drawing needs.

use std::collections::HashMap;

use super::words::{Party, Progress};
use crate::config::Config;
use crate::gate::{Actor, Gate, InputSpec, Kind, Requirement};

pub struct Scene<'a> {
    pub gate: &'a Gate,
    /// `None` once the kind has been taken out of the configuration.
    pub kind: Option<&'a Kind>,
    config: &'a Config,
    /// Approvers who are listed by email address, so that they can be mentioned.
    found_by_email: HashMap<String, Actor>,
}

impl<'a> Scene<'a> {
    pub fn new(gate: &'a Gate, config: &'a Config) -> Self {
        Self { gate, kind: config.kinds.get(&gate.kind), config, found_by_email: HashMap::new() }
    }

    /// The addresses among the approvers, for [`Self::knowing`].
    pub fn emails(&self) -> Vec<String> {
        let lists = self.gate.requirements.iter().map(|requirement| &requirement.approvers);
        lists.flat_map(|list| self.config.members(list, None).emails).collect()
    }

    pub fn knowing(self, found_by_email: HashMap<String, Actor>) -> Self {
        Self { found_by_email, ..self }
    }

    /// Who on these approver lists may say yes to this gate.
    pub fn parties(&self, lists: &[String]) -> Vec<Party> {
        let members = self.config.members(lists, self.gate.acts_for.as_ref());
        if members.anyone {
            return vec![Party::Anyone];
        }
        let by_email = |email: &String| {
            self.found_by_email.get(email).cloned().unwrap_or_else(|| Actor::person(email, email))
        };
        let may_agree =
            |person: &Actor| self.kind.is_none_or(|kind| self.gate.check_may_agree(person, kind).is_ok());
        let people = members.people.into_iter().chain(members.emails.iter().map(by_email)).filter(may_agree);
        people.map(Party::Person).chain(members.user_groups.into_iter().map(Party::UserGroup)).collect()
    }

    pub fn progress(&self) -> Vec<Progress<'a>> {
        let progress = |(index, requirement): (usize, &'a Requirement)| Progress {
            parties: self.parties(&requirement.approvers),
            quorum: requirement.quorum,
            votes: self.gate.votes_towards(index),
            rule: requirement.rule.as_deref(),
        };
        self.gate.requirements.iter().enumerate().map(progress).collect()
    }

    /// The requirements that are not met, each with only those who have yet to vote.
    pub fn unmet(&self) -> Vec<Progress<'a>> {
        let mut unmet = self.progress();
        unmet.retain(|progress| progress.votes < progress.quorum);
        for progress in &mut unmet {
            progress
                .parties
                .retain(|party| !matches!(party, Party::Person(person) if self.gate.has_vote_of(person)));
        }
        unmet
    }

    pub fn editable_inputs(&self) -> impl Iterator<Item = (&'a String, &'a InputSpec)> {
        self.kind.into_iter().flat_map(|kind| kind.inputs.iter()).filter(|(_, spec)| spec.editable)
    }

    /// The gate's own page.
    pub fn console_url(&self) -> Option<String> {
        let server = self.config.public_url.as_ref()?.as_str().trim_end_matches('/');
        Some(format!("{server}/console/{}", self.gate.id))
    }
}
