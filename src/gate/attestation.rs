//! What the record's log holds of a gate's state: one salted hash of what was asked, who decided, and what came
//! of it.
//!
//! Stored gates are checked against these hashes for ever, so no byte here may change. A new part must be left
//! out wherever it is not used. The recordings in `tests/it/upgrade` pin them.

use jiff::Timestamp;
use serde::Serialize;
use sha2::{Digest, Sha256};

use super::{Actor, Admission, Decision, Emergency, Gate, Outcome, State, digest, sha256_hex};

impl Gate {
    /// All that it covers changes only along with an event.
    pub fn attestation(&self) -> String {
        let mut parts = Parts::default();
        self.attest_request(&mut parts);
        self.attest_authority(&mut parts);
        self.attest_decision(&mut parts);
        self.attest_outcome(&mut parts);
        hex::encode(parts.0.finalize())
    }

    fn attest_request(&self, parts: &mut Parts) {
        parts.texts([&self.salt, &self.id.0, &self.kind, &self.title, &self.performer.to_string()]);
        parts.texts(&self.context).texts(&self.subject).texts(&self.private_inputs).texts(&self.config);
        parts.actors([&self.requester]).actors(&self.on_behalf_of).actors(&self.acts_for);
        parts.texts([self.requester_details.text()]).texts(&self.once_key);
        parts.times([self.opened_at, self.expires_at]).times(self.restored_at);
        parts
            .texts(self.facts.iter().flat_map(|fact| [&fact.name, fact.value.text()]))
            .texts(&self.unchecked);
        parts.texts(self.attachments.iter().flat_map(|file| [&file.name, &file.sha256]));
        parts.texts(self.questions.iter().map(|question| digest::question(question).to_string()));
        parts.texts(self.repeat.iter().map(|repeat| format!("{} {}", repeat.state, repeat.by_key)));

        let revision = &self.revision;
        parts.texts([self.proposed_input().text(), revision.input.text(), &revision.digest]);
        parts.texts(revision.action.as_deref()).texts(revision.masked_action.as_deref());
        parts.texts(&revision.summary).actors(&revision.edited_by);
    }

    /// All that is stored of who may decide it.
    fn attest_authority(&self, parts: &mut Parts) {
        parts.actors(&self.barred).texts(&self.opened_with).texts(&self.owner).texts(self.held_by());
        for need in &self.requirements {
            parts.texts(&need.approvers).texts([need.quorum.to_string()]).texts(&need.rule);
        }
        parts.texts([self.escalated.to_string()]).texts(self.state.window().map(|window| &window.rule));
        for step in &self.escalations {
            parts.times([step.at]).texts(&step.to);
        }
        for named in &self.named {
            parts.texts([&named.fact]).actors(&named.people);
        }
    }

    fn attest_decision(&self, parts: &mut Parts) {
        parts.texts([self.status().to_string()]);
        for vote in &self.votes {
            parts.actors([&vote.by]).names([vote.via]).times([vote.at]).texts(&vote.comment);
            // Until then, each later vote counts it again.
            if self.state.decision().is_some() {
                parts.texts(vote.counts_towards.iter().map(usize::to_string));
                for Admission { entry, r#type, rule, step } in &vote.admitted_as {
                    parts.texts([entry]).names([r#type]).texts(rule).names(step);
                }
            }
        }
        if let Some(Decision { verdict, by, via, at, comment, config }) = self.state.decision() {
            parts.names([verdict]).actors(by).names(via).times([*at]).texts(comment).texts(config);
        }
        if let Some(Emergency { by, reason, at, review }) = self.emergency.as_deref() {
            parts.actors([by]).texts([reason]).times([*at]);
            for review in review.iter() {
                parts.actors([&review.by]).texts(&review.comment).times([review.at]);
            }
        }
    }

    fn attest_outcome(&self, parts: &mut Parts) {
        match &self.state {
            State::Answered { answers: Some(answers), .. } => {
                for (question, answer) in answers {
                    parts.texts([question, &answer.value.to_string()]).texts(&answer.note);
                }
            }
            State::Withdrawn { by, reason, at } => _ = parts.actors([by]).texts(reason).times([*at]),
            State::Superseded { by, at } => _ = parts.texts([&by.0]).times([*at]),
            State::Done { outcome, .. } => {
                let Outcome { summary, status, output, error, at, by, refused, results, read_back, .. } =
                    outcome;
                parts.texts([summary, results.text()]).names(status).names([refused, read_back]);
                parts.texts(output).texts(error).times([*at]).actors(by);
            }
            _ => {}
        }
        if let Some(undo) = self.undo.as_deref() {
            // The call is serialised as for the digest, which never changes either.
            parts.names([&undo.call]).names([undo.state()]).times([undo.due_at]).actors(&undo.ended_by);
        }
    }

    /// Stands for a value that the log must not hold. The salt keeps it from confirming a guess.
    pub fn salted_hash(&self, name: &str, value: &str) -> String {
        format!("sha256:{}", sha256_hex(format!("{}\0{name}\0{}", self.salt, sha256_hex(value))))
    }
}

/// Lists of texts, so marked that no two sequences of them give the same bytes.
#[derive(Default)]
struct Parts(Sha256);

impl Parts {
    fn texts(&mut self, texts: impl IntoIterator<Item = impl AsRef<str>>) -> &mut Self {
        // No text in UTF-8 has either of these bytes.
        for text in texts {
            self.0.update(text.as_ref());
            self.0.update([0xfe]);
        }
        self.0.update([0xff]);
        self
    }

    /// Values whose JSON is part of the API.
    fn names(&mut self, values: impl IntoIterator<Item = impl Serialize>) -> &mut Self {
        self.texts(values.into_iter().map(|value| serde_json::to_string(&value).unwrap_or_default()))
    }

    fn actors<'a>(&mut self, actors: impl IntoIterator<Item = &'a Actor>) -> &mut Self {
        self.texts(actors.into_iter().flat_map(|actor| [actor.key(), actor.name.clone()]))
    }

    fn times(&mut self, times: impl IntoIterator<Item = Timestamp>) -> &mut Self {
        self.texts(times.into_iter().map(|time| time.as_millisecond().to_string()))
    }
}
