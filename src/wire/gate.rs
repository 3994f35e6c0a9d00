//! A gate as the API shows it.

use std::sync::Arc;

use indexmap::IndexMap;
use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::gate::{
    Actor, Answers, Attachment, Audience, Decision, Emergency, Fact, GateId, Input, Object, Outcome,
    Performer, Presentation, Question, Reason, Requirement, State, Status, UndoStage, UndoState, Vote,
    duration,
};
use crate::messages::{DeliveryState, MessageRef, StoredGate};

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
#[schema(as = Gate)]
pub struct GateView {
    pub id: GateId,
    pub kind: String,
    /// The admin's sentence for the action.
    pub summary: Option<String>,
    /// The requester's, or the summary if they gave none.
    pub title: String,
    pub context: Option<String>,
    pub subject: Option<String>,
    pub state: Status,
    pub settled: bool,
    pub parked: bool,
    pub version: u32,
    pub performer: Performer,
    pub requester: Actor,
    pub on_behalf_of: Option<Actor>,
    pub barred: Vec<Actor>,
    /// The agent that was named to answer.
    pub owner: Option<String>,
    /// Until then only the owner answers.
    pub owned_until: Option<Timestamp>,
    pub thread: Option<MessageRef>,
    #[schema(value_type = Object)]
    pub proposed_input: Input,
    /// The values that were, or will be, used.
    #[schema(value_type = Object)]
    pub input: Input,
    pub edited: bool,
    /// Who made the latest edit.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub edited_by: Option<Actor>,
    /// What signoff looked up for itself. A requester gets only the facts that are shared.
    #[serde(default)]
    #[schema(value_type = Object)]
    pub facts: Object,
    /// What cards call each of `facts`.
    #[serde(default)]
    pub fact_labels: IndexMap<String, String>,
    /// The labels of the facts that an optional lookup could not give.
    #[serde(default)]
    pub unchecked: Vec<String>,
    /// An earlier gate that asked for the same.
    pub repeats: Option<GateId>,
    /// How that gate stood when this one opened.
    pub repeat: Option<RepeatView>,
    /// Present if a backup was restored that held this gate unsettled.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub restored_at: Option<Timestamp>,
    /// What that means, for whoever is to decide it or to ask again.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub warning: Option<String>,
    /// The digest of the configuration under which it opened.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub config: Option<String>,
    /// The whole action, with secrets by name.
    #[schema(value_type = Option<String>)]
    pub action: Option<Arc<String>>,
    /// How long after its claim the action is undone.
    pub undo_after: Option<String>,
    /// The whole call that undoes it, with secrets by name.
    pub undo_action: Option<String>,
    pub revision: u32,
    /// Quote this to approve or claim.
    pub digest: String,
    pub questions: Vec<Question>,
    pub presentation: Option<Presentation>,
    pub attachments: Vec<Attachment>,
    pub opened_at: Timestamp,
    pub expires_at: Timestamp,
    /// When a `delay` rule lets the gate through, unless someone stops it.
    pub releases_at: Option<Timestamp>,
    pub requirements: Vec<Requirement>,
    pub reasons: Vec<Reason>,
    pub votes: Vec<Vote>,
    pub decision: Option<Decision>,
    /// Present if someone broke the glass, and approved it alone.
    pub emergency: Option<Emergency>,
    /// Present while an approved gate waits for its turn, and so cannot be claimed.
    pub queued: Option<Queued>,
    #[schema(value_type = Option<std::collections::BTreeMap<String, crate::gate::Answer>>)]
    pub answers: Option<Answers>,
    pub context_omitted: bool,
    pub superseded_by: Option<GateId>,
    pub withdrawal: Option<Withdrawal>,
    /// Present while signoff cannot go on without another look: at the facts, or at what became of the action.
    pub checking: Option<Checking>,
    pub outcome: Option<Outcome>,
    /// For a gate that has an `undo_action`, once it is claimed or settled.
    pub undo: Option<UndoView>,
    pub delivery: DeliveryView,
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
#[schema(as = Undo)]
pub struct UndoView {
    pub state: UndoState,
    /// For `covered`, the later gate's. `null` for `not_needed`.
    pub due_at: Option<Timestamp>,
    pub done_at: Option<Timestamp>,
    /// Why it is failing.
    pub error: Option<String>,
    /// The later gate of the same grant.
    pub covered_by: Option<GateId>,
    /// Who ended the grant before its time.
    pub ended_by: Option<Actor>,
    /// The admin who did it by hand.
    pub done_by: Option<Actor>,
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
#[schema(as = Repeat)]
pub struct RepeatView {
    pub state: Status,
    /// Why it was rejected.
    pub reason: Option<String>,
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct Checking {
    pub until: Timestamp,
    /// Why an approved gate cannot start yet.
    pub error: Option<String>,
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct Queued {
    /// If its turn has not come by then, it is not run.
    pub until: Timestamp,
    /// What it waits for.
    pub reason: String,
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct Withdrawal {
    pub by: Actor,
    pub reason: Option<String>,
    pub at: Timestamp,
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
#[schema(as = Delivery)]
pub struct DeliveryView {
    pub state: DeliveryState,
    /// Why a card or an attachment is missing, or too few could decide, and the fix.
    pub error: Option<String>,
}

impl From<&StoredGate> for GateView {
    fn from(gate: &StoredGate) -> Self {
        let waiting = gate.state.waiting();
        let (mut answers, mut superseded_by, mut withdrawal) = (None, None, None);
        match &gate.state {
            State::Answered { answers: given, .. } => answers.clone_from(given),
            State::Superseded { by, .. } => superseded_by = Some(by.clone()),
            State::Withdrawn { by, reason, at } => {
                withdrawal = Some(Withdrawal { by: by.clone(), reason: reason.clone(), at: *at });
            }
            _ => {}
        }
        let problems = gate.delivery_problems();
        Self {
            id: gate.id.clone(),
            kind: gate.kind.clone(),
            summary: gate.revision.summary.clone(),
            title: if gate.title.is_empty() { gate.headline() } else { &gate.title }.to_owned(),
            context: gate.context.clone(),
            subject: gate.subject.clone(),
            state: gate.status(),
            settled: gate.status().is_settled(),
            parked: gate.is_parked(),
            version: gate.version,
            performer: gate.performer,
            requester: gate.requester.clone(),
            on_behalf_of: gate.on_behalf_of.clone(),
            barred: gate.barred.clone(),
            owner: gate.owner.clone(),
            owned_until: waiting.and_then(|waiting| waiting.owned_until),
            thread: gate.messages.thread.clone(),
            proposed_input: gate.proposed_input().clone(),
            input: gate.revision.input.clone(),
            edited: gate.is_edited(),
            edited_by: gate.editor().cloned(),
            facts: values_of(&gate.facts),
            fact_labels: gate.facts.iter().map(|fact| (fact.name.clone(), fact.label.clone())).collect(),
            unchecked: gate.unchecked.clone(),
            repeats: gate.repeat.as_ref().and_then(|repeat| repeat.of.clone()),
            repeat: gate
                .repeat
                .clone()
                .map(|repeat| RepeatView { state: repeat.state, reason: repeat.reason }),
            restored_at: gate.restored_at,
            warning: gate.restore_warning(),
            config: gate.config.clone(),
            action: gate.revision.action.clone(),
            undo_after: gate.revision.undo.as_ref().map(|plan| duration::format(plan.after)),
            undo_action: gate.revision.undo.as_ref().map(|plan| plan.call.show(Audience::Approvers)),
            revision: gate.revision.number,
            digest: gate.revision.digest.clone(),
            questions: gate.questions.clone(),
            presentation: Presentation::of(&gate.questions),
            attachments: gate.attachments.clone(),
            opened_at: gate.opened_at,
            expires_at: gate.expires_at,
            releases_at: gate.state.window_ends_at(),
            requirements: gate.requirements.clone(),
            reasons: gate.reasons_now().cloned().collect(),
            votes: gate.votes.clone(),
            decision: gate.state.decision().cloned(),
            emergency: gate.emergency.as_deref().cloned(),
            queued: gate.due_at().zip(gate.awaits()).map(|(until, reason)| Queued { until, reason }),
            answers,
            context_omitted: gate.context_omitted,
            superseded_by,
            withdrawal,
            checking: checking(gate),
            outcome: gate.state.outcome().cloned(),
            undo: undo(gate),
            delivery: DeliveryView {
                state: gate.messages.state(),
                error: (!problems.is_empty()).then(|| problems.join("\n")),
            },
        }
    }
}

impl GateView {
    /// The one line that stands for the gate.
    pub fn headline(&self) -> &str {
        self.summary.as_deref().unwrap_or(&self.title)
    }
}

pub(super) fn values_of(facts: &[Fact]) -> Object {
    facts.iter().map(|fact| (&fact.name, fact.value.clone())).collect()
}

fn undo(gate: &StoredGate) -> Option<UndoView> {
    let (due_at, done_at, error, covered_by, ended_by, done_by) = Default::default();
    let none =
        UndoView { state: UndoState::NotNeeded, due_at, done_at, error, covered_by, ended_by, done_by };
    let Some(undo) = gate.undo.as_deref().filter(|undo| undo.stage != UndoStage::NotNeeded) else {
        return (gate.revision.undo.is_some() && gate.status().is_settled()).then_some(none);
    };
    let (state, due_at, ended_by) = (undo.state(), Some(undo.due_at), undo.ended_by.clone());
    let view = UndoView { state, due_at, ended_by, error: undo.error().map(str::to_owned), ..none };
    Some(match undo.stage.clone() {
        UndoStage::Done { at, by } => UndoView { done_at: Some(at), done_by: by, ..view },
        UndoStage::Covered { by, until, ended_at } => {
            UndoView { due_at: Some(until), done_at: ended_at, covered_by: Some(by), ..view }
        }
        _ => view,
    })
}

fn checking(gate: &StoredGate) -> Option<Checking> {
    match gate.hindrance() {
        Some((_, trouble)) => Some(Checking { until: gate.due_at()?, error: Some(trouble.to_owned()) }),
        None => Some(Checking { until: gate.reads_back_until()?, error: None }),
    }
}
