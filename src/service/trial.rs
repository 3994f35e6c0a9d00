//! Trying a rule on what people have decided, to see which of those gates need not have been asked.

use jiff::Timestamp;

use super::open::unknown_kind;
use super::{Reading, Result};
use crate::config::Config;
use crate::gate::{Caller, Course, Gate, Refusal, Rulebook, Verdict};
use crate::policy::{Condition, Mode, Rule};
use crate::store::{Filter, Scope, Stage};

const MOST_EXAMINED: usize = 5000;
const MOST_NAMED: usize = 20;
const BATCH: usize = 200;

#[derive(Default)]
pub struct Trial {
    /// How many gates people decided.
    pub decided: usize,
    /// How many of those the rule would have released.
    pub released: usize,
    /// How many of those a person rejected or edited, and the newest of them.
    pub overruled: usize,
    pub examples: Vec<Gate>,
    /// Only the newest gates were tried.
    pub is_cut: bool,
}

impl Reading {
    /// The kind's own values that a `release` rule may read.
    pub fn readable_by_a_release(&self, caller: &Caller, kind: &str) -> Result<Vec<String>> {
        self.check_admin(caller, "try a rule")?;
        let config = self.config();
        let kind = config.kinds.get(kind).ok_or_else(|| unknown_kind(&config, caller, kind))?;
        let inputs =
            kind.inputs.iter().filter(|(_, spec)| spec.trusted).map(|(name, _)| format!("input.{name}"));
        Ok(inputs
            .chain(kind.facts().filter(|fact| fact.trusted).map(|fact| format!("fact.{}", fact.name)))
            .collect())
    }

    /// Tries a `release` rule with this condition on each gate as it was proposed. Rules that tighten still apply.
    pub async fn try_rule(&self, caller: &Caller, kind: &str, when: &str, since: Timestamp) -> Result<Trial> {
        self.check_admin(caller, "try a rule")?;
        let mut config = Config::clone(&self.config());
        let spec = config.kinds.get(kind).ok_or_else(|| unknown_kind(&config, caller, kind))?;
        let invalid = |why| Refusal::invalid("when", why);
        let rule = Rule {
            name: String::new(),
            kinds: vec![kind.to_owned()],
            agents: Vec::new(),
            when: Some(Condition::compile(when).map_err(invalid)?),
            mode: Mode::Release { limit: None },
            reason: None,
        };
        rule.check(&[spec]).map_err(invalid)?;
        config.rules.retain(|rule| !rule.mode.spares());
        config.rules.push(rule);

        let (scope, mut filter) =
            (Scope::Kind(kind.to_owned()), Filter { since: Some(since), ..Filter::default() });
        let (mut trial, mut examined) = (Trial::default(), 0);
        loop {
            let batch = self.store.candidates(&scope, Stage::Any, &filter, BATCH).await?;
            filter.before = batch.gates.last().map(|gate| gate.id.clone()).or(filter.before);
            examined += batch.gates.len();
            batch.gates.into_iter().for_each(|stored| trial.count(*stored.gate, &config));
            if !batch.is_full || examined >= MOST_EXAMINED {
                return Ok(Trial { is_cut: batch.is_full, ..trial });
            }
        }
    }
}

impl Trial {
    fn count(&mut self, gate: Gate, config: &Config) {
        let by_people =
            gate.state.decision().filter(|decision| decision.by.iter().any(|actor| actor.is_person()));
        let Some(decision) = by_people else { return };
        self.decided += 1;
        let mut proposed = gate.clone();
        proposed.revision.input = gate.proposed_input().clone();
        if !matches!(config.ruling(&proposed, gate.opened_at).course, Course::Release { .. }) {
            return;
        }
        self.released += 1;
        if decision.verdict == Verdict::Rejected || gate.is_edited() {
            self.overruled += 1;
            self.examples.extend((self.examples.len() < MOST_NAMED).then_some(gate));
        }
    }
}
