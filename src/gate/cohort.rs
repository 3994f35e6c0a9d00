//! Open gates that are alike in all that settles who may see them, and on whom they wait.
//!
//! A queue is counted by judging one gate of each cohort, so the rules of access stay in one place however many
//! gates wait. Whatever those rules come to read must be added here.

use super::{Actor, Gate, Status, sha256_hex};

impl Gate {
    /// `None` once the gate needs nothing more of anyone.
    pub fn cohort(&self) -> Option<String> {
        let status =
            Some(self.status()).filter(|status| !status.is_settled() || *status == Status::Unknown)?;
        let parties = (&self.requester, &self.on_behalf_of, &self.acts_for, &self.barred, &self.owner);
        let steps: Vec<_> = self.escalations.iter().map(|step| &step.to).collect();
        let repeats_a_key = self.repeat.as_ref().is_some_and(|repeat| repeat.by_key);
        let named: Vec<_> = self.named.iter().map(|named| (&named.fact, &named.people)).collect();
        let lists = (&self.requirements, steps, self.escalated, repeats_a_key, named);
        let voters: Vec<&Actor> = self.votes.iter().map(|vote| &vote.by).collect();
        let so_far = (status, self.held_by(), voters, self.emergency.as_ref().map(|emergency| &emergency.by));
        let nature = (&self.kind, self.performer, self.questions.is_empty());
        let mut hash = sha256_hex(serde_json::to_vec(&(nature, parties, lists, so_far)).ok()?);
        hash.truncate(24);
        Some(hash)
    }
}
