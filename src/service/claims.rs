//! Claims and outcomes, for the server and for requesters.

use futures_util::FutureExt;

use super::{Claims, Context, Error, Result, random_hex};
use crate::gate::{Caller, Claimant, Command, Control, GateId, Outcome, Refusal, Status, sha256_hex};
use crate::messages::StoredGate;
use crate::sender::Report;
use crate::store::{Committed, Permit};
use crate::wire::{ReportRequest, ResolveRequest};

const MOST_SUMMARY_CHARACTERS: usize = 3000;

impl Claims {
    /// Gates for which the server has a call to make, other than those of these kinds.
    pub async fn ready(&self, busy_kinds: &[String], limit: usize) -> Result<Vec<StoredGate>> {
        Ok(self.store.with_work_due(busy_kinds, limit).await?)
    }

    /// Claims an approved gate for the server. `None` if it is not there to perform, or not yet.
    pub async fn claim_for_server(&self, mut gate: StoredGate) -> Result<Option<(StoredGate, Permit)>> {
        let config = self.config();
        if config.kinds.get(&gate.kind).is_some_and(|kind| gate.facts_to_recheck(kind).next().is_some()) {
            let Some(taken) = self.begin_look(gate).await? else { return Ok(None) };
            gate = taken;
        }
        match self.check_and_claim(gate, || Claimant::Server).await {
            Ok((committed, _)) => Ok(committed.permit.map(|permit| (committed.gate, permit))),
            // Another node has it, or it lapsed.
            Err(Error::Refused { .. }) => Ok(None),
            Err(error) => Err(error),
        }
    }

    /// Records what came of the server's own claim.
    pub async fn record_outcome(&self, claimed: &StoredGate, report: &Report) -> Result<()> {
        let record = || async {
            let outcome = report.at(self.now().await?);
            self.apply(claimed.clone(), || Command::Report { token_hash: None, outcome: outcome.clone() })
                .await
        };
        self.retry_until_stored(&claimed.id, "the outcome", record).await.map(drop)
    }

    /// The requester's one claim. Returns the gate and the token that its report must quote.
    pub async fn claim(&self, caller: &Caller, id: &GateId, digest: &str) -> Result<(StoredGate, String)> {
        let mut gate = self.requesters_own(caller, id, "claim").await?;
        if gate.is_queued() {
            self.give_turns_in(&gate.kind).boxed().await?;
            gate = self.stored(id).await?;
        }
        let gate = self.up_to_date(gate, self.now().await?).await?;
        let token = format!("claim_{}", random_hex()?);
        let claimant =
            || Claimant::Requester { caller, digest: digest.to_owned(), token_hash: sha256_hex(&token) };
        // So no lookup runs for a claim that is sure to be refused, and no gate is claimed without them.
        gate.check_claimable(&claimant()).map_err(|refusal| Error::refused_on(gate.clone(), refusal))?;
        let (Committed { gate, .. }, errors) = self.check_and_claim(gate, claimant).await?;
        match (gate.status(), errors.into_iter().next()) {
            (Status::Running, _) => Ok((gate, token)),
            (Status::Approved, Some(error)) => Err(Refusal::Lookup(error).into()),
            (Status::Approved, None) if let Some((_, why)) = gate.hindrance() => {
                Err(Refusal::UndoUnderWay(why.to_owned()).into())
            }
            (status, _) => Err(Error::refused_on(gate, Refusal::Closed(status))),
        }
    }

    pub async fn report(&self, caller: &Caller, id: &GateId, report: ReportRequest) -> Result<StoredGate> {
        let gate = self.requesters_own(caller, id, "report on").await?;
        let summary = report.summary.filter(|summary| !summary.trim().is_empty());
        let summary = summary.unwrap_or_else(|| format!("Reported as {}.", Status::from(report.state)));
        // A long summary is cut rather than refused, since the outcome matters more than its words.
        let summary: String = summary.chars().take(MOST_SUMMARY_CHARACTERS).collect();
        let outcome = Outcome {
            by: Some(caller.actor.clone()),
            ..Outcome::new(report.state, summary, self.now().await?)
        };
        let token_hash = Some(sha256_hex(&report.claim_token));
        let command = || Command::Report { token_hash: token_hash.clone(), outcome: outcome.clone() };
        Ok(self.apply(gate, command).await?.gate)
    }

    /// An admin's finding on an outcome that is in doubt.
    pub async fn resolve(&self, caller: &Caller, id: &GateId, finding: ResolveRequest) -> Result<StoredGate> {
        let gate = self.visible(caller, id).boxed().await?;
        self.check(&self.unlisted(caller), Control::Resolve, &gate)?;
        let command = || Command::Resolve { caller, ending: finding.state, comment: finding.comment.clone() };
        match self.apply(gate, command).await {
            // A late result came first. It stands, and the finding is kept beside it.
            Err(Error::Refused { refusal: refusal @ Refusal::Closed(_), gate: Some(gate) }) => {
                let words: String = finding.comment.chars().take(MOST_SUMMARY_CHARACTERS).collect();
                let note = format!("Found {}: {words}", Status::from(finding.state));
                let command = || Command::NoteRefusal { caller, code: refusal.code(), note: note.clone() };
                let noted = self.apply((*gate).clone(), command).await;
                Err(Error::refused_on(noted.map_or(*gate, |noted| noted.gate), refusal))
            }
            resolved => Ok(resolved?.gate),
        }
    }
}

impl Context {
    pub(super) async fn requesters_own(&self, caller: &Caller, id: &GateId, to: &str) -> Result<StoredGate> {
        let gate = self.visible(caller, id).boxed().await?;
        match gate.requester.is(&caller.actor) {
            true => Ok(gate),
            false => Err(Error::forbidden(format!("Only the requester can {to} a gate."))),
        }
    }
}
