//! Each stored gate against its events.

use std::collections::HashSet;

use super::Audit;
use crate::gate::{Gate, GateId, sha256_hex};
use crate::record::{Binding, Fault};
use crate::store::{Audited, Link, Result};

impl Audit<'_> {
    pub(super) async fn check_gates(&mut self, progress: &(dyn Fn(u64) + Sync)) -> Result<()> {
        let mut after = GateId(String::new());
        while let gates = self.snapshot.gates_after(after.as_str()).await?
            && let Some(last) = gates.last()
        {
            after = last.id.clone();
            for audited in &gates {
                let problem = match check_gate(audited) {
                    Ok(gate) => self.changed_attachment(gate).await?,
                    Err(problem) => Some(problem),
                };
                problem
                    .into_iter()
                    .for_each(|problem| self.verification.add(Fault::of(Some(&audited.id), problem)));
            }
            self.verification.gates += gates.len() as u64;
            progress(self.verification.gates);
        }
        Ok(())
    }

    async fn changed_attachment(&mut self, gate: &Gate) -> Result<Option<String>> {
        for file in &gate.attachments {
            if self
                .snapshot
                .attachment(&gate.id, &file.name)
                .await?
                .is_none_or(|text| sha256_hex(text) != file.sha256)
            {
                return Ok(Some("an attachment was changed or removed.".to_owned()));
            }
        }
        Ok(None)
    }
}

/// Each change must start from the state that the one before it left, and the last must leave the gate as it is.
fn check_gate(Audited { gate, is_filed_rightly, events, .. }: &Audited) -> Result<&Gate, String> {
    if events.is_empty() {
        return Err("it has no events: it was added outside signoff, or they were removed.".to_owned());
    }
    let gate = gate.as_ref().ok_or("it cannot be read.")?;
    let (mut attested, mut state, mut ids) = (None, None, HashSet::new());
    for Link { binding, is_stray } in events {
        let binding = Binding::parse(binding.as_deref());
        if *is_stray || binding.id.is_some_and(|id| !ids.insert(id)) {
            return Err("an event was added or moved outside signoff.".to_owned());
        }
        if binding.before.is_some_and(|before| attested.as_ref().is_some_and(|attested| *attested != before))
        {
            return Err("it was changed outside signoff, between two of its events.".to_owned());
        }
        (attested, state) = (binding.after.or(attested), binding.state.or(state));
    }
    match state {
        Some(state) if state != gate.status() => {
            Err(format!("it was changed: it is {}, and its events leave it {state}.", gate.status()))
        }
        _ if attested.is_some_and(|attested| attested != gate.attestation()) => {
            Err("it was changed: its input, its decision or its outcome is not what its events recorded."
                .to_owned())
        }
        _ if !is_filed_rightly => {
            Err("it was changed, so that lists no longer find it as they should.".to_owned())
        }
        _ => Ok(gate),
    }
}
