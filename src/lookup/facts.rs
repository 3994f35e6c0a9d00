//! Looking up a gate's facts.

use futures_util::FutureExt;
use futures_util::future::join_all;

use super::{Answered, Looker, Patience, Trouble};
use crate::config::{Config, Formulas};
use crate::gate::{Fact, FactSpec, Found, Gate, Kind, Lookup, LookupError};

impl Looker {
    /// Runs side by side the lookups that give a `wanted` fact. `purpose` is for the metrics.
    pub async fn facts(
        &self,
        gate: &Gate,
        config: &Config,
        purpose: &str,
        wanted: impl Fn(&FactSpec) -> bool,
    ) -> Found {
        let mut found = Found::default();
        let Some(kind) = config.kinds.get(&gate.kind) else { return found };
        let mut asking = Vec::new();
        for lookup in &kind.lookups {
            let specs: Vec<_> = lookup.facts.iter().filter(|spec| wanted(spec)).collect();
            if !specs.is_empty() {
                asking
                    .push(async move { (lookup, self.facts_from(lookup, &specs, gate, kind, config).await) });
            }
        }
        for (lookup, facts) in join_all(asking).await {
            self.count(&kind.name, purpose, &facts);
            match facts {
                Ok(facts) => found.facts.extend(facts),
                Err(Trouble { problem, may_pass }) => {
                    let error = LookupError { lookup: lookup.name.clone(), problem, may_pass };
                    tracing::warn!(kind = kind.name, purpose, "{error}");
                    found.errors.push(error);
                }
            }
        }
        found
    }

    async fn facts_from(
        &self,
        lookup: &Lookup,
        specs: &[&FactSpec],
        gate: &Gate,
        kind: &Kind,
        config: &Config,
    ) -> Result<Vec<Fact>, Trouble> {
        let call = lookup.call.build(&gate.values(kind, None));
        let call = call.map_err(|why| Trouble::lasting(format!("cannot be made: {why}.")))?;
        let answered =
            self.ask(&kind.name, &lookup.call, &call, &config.secrets, Patience::Timed).boxed().await?;
        // A configuration has formulas for each of its kinds and facts.
        facts_in(&answered, lookup, specs, &config.formulas[&kind.name])
    }
}

pub(super) fn facts_in(
    answered: &Answered,
    lookup: &Lookup,
    specs: &[&FactSpec],
    formulas: &Formulas,
) -> Result<Vec<Fact>, Trouble> {
    let answer = answered.successful(formulas.lookups.get(&lookup.name))?;
    let fact = |spec: &&FactSpec| match answered.secrets.value(&formulas.facts[&spec.name], &answer, None) {
        Ok(value) => Ok(spec.found(value)),
        Err(why) => Err(answered.but(&format!("fact.{} {why}", spec.name))),
    };
    specs.iter().map(fact).collect()
}
