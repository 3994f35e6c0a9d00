//! A gate together with what the configuration says about it now: all that drawing needs.

use std::sync::LazyLock;

use super::words::Progress;
use crate::config::Config;
use crate::gate::{Access, GateId, Requirement, Viewer};
use crate::messages::StoredGate;
use crate::service::{Asking, Lookups, Party};

pub struct Scene<'a> {
    pub gate: &'a StoredGate,
    /// What a channel may be shown and offered.
    pub public: Access<'a>,
    pub asking: Asking<'a>,
}

impl<'a> Scene<'a> {
    /// For what only one person sees, where it does not matter who is in a user group.
    pub fn new(gate: &'a StoredGate, config: &'a Config) -> Self {
        static NOTHING: LazyLock<Lookups> = LazyLock::new(Lookups::default);
        Self::knowing(&NOTHING, gate, config)
    }

    pub fn knowing(lookups: &'a Lookups, gate: &'a StoredGate, config: &'a Config) -> Self {
        let public = gate.access(Viewer::Public, config.kinds.get(&gate.kind));
        Self { gate, public, asking: Asking { gate, config, lookups } }
    }

    pub fn progress(&self) -> Vec<Progress<'a>> {
        let progress = |(index, requirement): (usize, &'a Requirement)| Progress {
            parties: self.asking.parties(&requirement.approvers),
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
        for Progress { parties, .. } in &mut unmet {
            parties.retain(|party| !matches!(party, Party::Person(person) if self.gate.has_vote_of(person)));
        }
        unmet
    }

    /// The gate's own page.
    pub fn console_url(&self) -> Option<String> {
        self.console_url_of(&self.gate.id)
    }

    pub fn console_url_of(&self, gate: &GateId) -> Option<String> {
        self.asking.config.console_url(gate.as_str())
    }
}
