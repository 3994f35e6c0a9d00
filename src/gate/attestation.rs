//! What the record's log holds of a gate's state: one salted hash of what was asked, who decided, and what came
//! of it.
//!
//! Stored gates are checked against these hashes for ever, so no byte here may change. A new part must be left
//! out wherever it is not used. The recordings in `tests/it/upgrade` pin them.

use jiff::Timestamp;
use sha2::{Digest, Sha256};

use super::{Actor, Decision, Gate, Outcome, State, digest, sha256_hex};

impl Gate {
    /// All that it covers changes only along with an event.
    pub fn attestation(&self) -> String {
        let mut parts = Parts::default();
        parts.texts([&self.salt, &self.id.0, &self.kind, &self.title]);
        parts.texts(&self.context).texts(&self.subject).texts(&self.private_inputs);
        parts
            .actors([&self.requester])
            .actors(&self.on_behalf_of)
            .actors(&self.acts_for)
            .actors(&self.barred);
        parts.times([self.opened_at, self.expires_at]).times(self.restored_at).texts(&self.config);
        parts.texts(self.facts.iter().flat_map(|fact| [&fact.name, fact.value.text()]));
        parts.texts(self.attachments.iter().flat_map(|file| [&file.name, &file.sha256]));
        parts.texts(self.questions.iter().map(|question| digest::question(question).to_string()));

        let revision = &self.revision;
        parts.texts([self.proposed_input().text(), revision.input.text(), &revision.digest]);
        parts.texts(revision.action.as_deref()).texts(revision.masked_action.as_deref());
        parts.texts(&revision.summary).actors(&revision.edited_by);

        for need in &self.requirements {
            parts.texts(&need.approvers).texts([need.quorum.to_string()]).texts(&need.rule);
        }
        parts.actors(self.votes.iter().map(|vote| &vote.by)).texts([self.status().to_string()]);
        if let Some(Decision { verdict, by, via, at, comment, config }) = self.state.decision() {
            let via = via.map(|via| serde_json::json!(via).to_string());
            parts
                .texts([verdict.to_string()])
                .actors(by)
                .texts(via)
                .times([*at])
                .texts(comment)
                .texts(config);
        }
        match &self.state {
            State::Answered { answers: Some(answers), .. } => {
                for (question, answer) in answers {
                    parts.texts([question, &answer.value.to_string()]).texts(&answer.note);
                }
            }
            State::Withdrawn { by, reason, at } => drop(parts.actors([by]).texts(reason).times([*at])),
            State::Done {
                outcome: Outcome { summary, status, output, error, at, by, results, .. }, ..
            } => {
                parts.texts([summary, results.text()]).texts(status.map(|status| status.to_string()));
                parts.texts(output).texts(error).times([*at]).actors(by);
            }
            _ => {}
        }
        let emergency = self.emergency.as_deref();
        parts
            .actors(emergency.map(|it| &it.by))
            .actors(emergency.and_then(|it| Some(&it.review.as_ref()?.by)));
        parts.times(self.undo.as_ref().map(|undo| undo.due_at));
        hex::encode(parts.0.finalize())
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

    fn actors<'a>(&mut self, actors: impl IntoIterator<Item = &'a Actor>) -> &mut Self {
        self.texts(actors.into_iter().flat_map(|actor| [actor.key(), actor.name.clone()]))
    }

    fn times(&mut self, times: impl IntoIterator<Item = Timestamp>) -> &mut Self {
        self.texts(times.into_iter().map(|time| time.as_millisecond().to_string()))
    }
}
