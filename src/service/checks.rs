//! The lookups that follow an approval: the facts before the claim, and the read-back after it.

use super::{Claims, Error, Result};
use crate::config::Config;
use crate::gate::{Claimant, Command, Confirm, FactSpec, Gate, Look, LookupError, Proof, Recheck};
use crate::messages::StoredGate;
use crate::store::Committed;

impl Claims {
    /// Takes the look that is due. `None` if another node has it, or it is no longer wanted.
    pub(super) async fn begin_look(&self, gate: StoredGate) -> Result<Option<StoredGate>> {
        match self.apply(gate, || Command::BeginLook).await {
            Ok(committed) => Ok(Some(committed.gate)),
            Err(Error::Refused { .. }) => Ok(None),
            Err(error) => Err(error),
        }
    }

    /// Claims on what has just been looked up. Returns the lookups' errors too.
    pub(super) async fn check_and_claim<'a>(
        &self,
        mut gate: StoredGate,
        claimant: impl Fn() -> Claimant<'a>,
    ) -> Result<(Committed, Vec<LookupError>)> {
        let mut recheck = self.recheck(&gate, &self.config()).await?;
        loop {
            recheck.kin = self.kin_of(&gate).await?;
            match self.attempt(&gate, Command::Claim(claimant(), &recheck), &self.config()).await? {
                Some(committed) => return Ok((committed, recheck.found.errors)),
                None => gate = self.stored(&gate.id).await?,
            }
        }
    }

    async fn recheck(&self, gate: &Gate, config: &Config) -> Result<Recheck> {
        let Some(kind) = config.kinds.get(&gate.kind) else { return Ok(Recheck::default()) };
        let proof = self.proof_of(kind.confirm.as_ref()).await?;
        let is_wanted = |spec: &FactSpec| gate.facts_to_recheck(kind).any(|fact| fact.name == spec.name);
        Ok(Recheck {
            found: self.looker.facts(gate, config, "recheck", is_wanted).await,
            proof,
            ..Recheck::default()
        })
    }

    /// Has the kind's `confirm` look once. A look that is lost is simply made again.
    pub async fn read_back(&self, gate: StoredGate) -> Result<()> {
        let Some(gate) = self.begin_look(gate).await? else { return Ok(()) };
        let (config, began_at) = (self.config(), self.now().await?);
        let seen = self.looker.read_back(&gate, &config).await;
        let confirm = config.kinds.get(&gate.kind).and_then(|kind| kind.confirm.as_ref());
        let (fingerprint, every) = confirm.map(|it| (it.fingerprint.clone(), it.every)).unwrap_or_default();
        let look = Look { began_at, seen, fingerprint, every, proof: self.proof_of(confirm).await? };
        self.apply(gate, || Command::Looked(&look)).await.map(drop)
    }

    async fn proof_of(&self, confirm: Option<&Confirm>) -> Result<Proof> {
        match confirm {
            Some(confirm) => Ok(self.store.proof(&confirm.fingerprint).await?.0),
            None => Ok(Proof::Untried),
        }
    }
}
