//! What a kind's lookups, `once`, `concurrency` and `break_glass` promise.

use super::{Broken, Judge, Promise, promise};
use crate::gate::{Decision, Ending, Gate, GateId, Status};
use crate::simulation::network::Slack;

impl Judge {
    pub fn note_lookup(&mut self, id: GateId, balance: u64) {
        let status = self.gates.iter().find(|gate| gate.id == id).map(Gate::status);
        self.lookups.push((id, status, balance));
    }

    /// For a gate that is reaching the target.
    pub(super) fn judge_safeguards(&self, gate: &Gate) -> Result<(), Broken> {
        let mut others = self.gates.iter().filter(|other| other.kind == gate.kind && other.id != gate.id);
        if gate.kind == "failover" {
            let in_flight = others.find(|other| matches!(other.status(), Status::Running | Status::Unknown));
            promise!(WithinConcurrency, (gate, in_flight), in_flight.is_none());
        } else if gate.kind == "transfer" {
            let order = |gate: &Gate| gate.revision.input.get("order");
            let paid =
                others.find(|it| order(it) == order(gate) && self.ending_of(&it.id) == Ending::Succeeded);
            promise!(OnceForEachKey, (gate, paid), paid.is_none());

            // A fact may still change between the last look and the action.
            let shown = gate.facts[0].value.read().unwrap();
            let was_told = |status| self.lookups.contains(&(gate.id.clone(), status, shown));
            promise!(WhatWasShownIsWhatRuns, gate, was_told(None) && was_told(Some(Status::Approved)));
        }
        Ok(())
    }

    /// Slack has been told why, and the alert is open until someone who took no part has reviewed it.
    pub(super) fn judge_emergency(&mut self, gate: &Gate, slack: &Slack) -> Result<(), Broken> {
        let Some(emergency) = &gate.emergency else { return Ok(()) };
        let mut said = slack.others.iter().chain(slack.replies.iter().map(|(_, text)| text));
        promise!(EmergenciesAreTold, gate, said.any(|text| text.contains(&emergency.reason)));

        let open =
            "SELECT cause FROM alerts WHERE subject = $1 AND cause = 'broken_glass' AND ended_at IS NULL";
        let is_alerted = !self.select(open, Some(gate)).is_empty();
        promise!(EmergenciesAreTold, gate, is_alerted == emergency.review.is_none());
        if let Some(review) = &emergency.review {
            let is_an_approver = ["ana", "ben", "cam", "lead"].contains(&&*review.by.name);
            let took_part = review.by == emergency.by || gate.barred.contains(&review.by);
            promise!(TheCredentialSaysWhoYouAre, gate, is_an_approver && !took_part);
        }
        Ok(())
    }
}

pub(super) fn judge_glass(gate: &Gate, decision: &Decision) -> Result<(), Broken> {
    let may_break_it =
        |by| ["ben", "eve"].contains(&by) && gate.barred.iter().all(|barred| barred.name != by);
    let is_allowed = matches!(&decision.by[..], [by] if by.is_person() && may_break_it(by.name.as_str()));
    promise!(TheCredentialSaysWhoYouAre, gate, gate.kind == "failover" && is_allowed);
    Ok(())
}
