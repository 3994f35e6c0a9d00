//! One version of what is asked: the input, the action built from it, and their digest.

use std::sync::Arc;

use jiff::Timestamp;

use super::action::{Action, Values};
use super::tool::ARGUMENTS;
use super::{
    Actor, Audience, Gate, Input, InputError, Kind, Layout, Object, Origin, Performer, UndoPlan, digest,
    edit, repeat,
};

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Revision {
    /// Starts at 1. Each edit adds one, and a restore many.
    pub number: u32,
    pub input: Input,
    /// Of the JSON in the action. It is kept, so that the action is built again as it was.
    pub layout: Layout,
    /// The whole action as approvers read it. A question without input has none.
    pub action: Option<Arc<String>>,
    /// The same with private values masked, where that differs.
    pub masked_action: Option<Arc<String>>,
    /// The same without the facts that are not shared, where that differs.
    pub requesters_action: Option<Arc<String>>,
    /// The admin's sentence for the action.
    pub summary: Option<String>,
    /// The same without the facts that are not shared, where that differs.
    pub requesters_summary: Option<String>,
    /// What tells a repeat. A question has none.
    pub input_hash: Option<String>,
    pub digest: String,
    pub edited_by: Option<Actor>,
    pub undo: Option<Box<UndoPlan>>,
}

/// All to which an approval binds.
pub(super) struct Built {
    /// If the server performs one.
    pub action: Option<Action>,
    pub undo: Option<UndoPlan>,
    digest: String,
}

impl Gate {
    /// What the placeholders of this gate's calls stand for.
    pub fn values<'a>(&'a self, kind: &'a Kind, results: Option<&'a Object>) -> Values<'a> {
        let Revision { input, layout, .. } = &self.revision;
        let (facts, requester) = (&self.facts, Some(&self.requester_details));
        Values {
            facts,
            requester,
            results,
            tool: self.tool.as_deref(),
            ..Values::new(&self.id, &kind.inputs, input, *layout)
        }
    }

    /// Builds the first revision that a checked `input` would give this gate.
    pub(super) fn build(&self, kind: &Kind, input: Input) -> Result<Revision, InputError> {
        self.tool.iter().try_for_each(|tool| tool.check(&input.get(ARGUMENTS).unwrap_or_default()))?;
        let layout = Layout::suiting(&input);
        let Built { action, undo, digest } = self.action_for(&input, layout, kind)?;
        let show = |audience| match &action {
            Some(action) => Some(action.show(audience)),
            None if input.is_empty() && kind.performer == Performer::Nobody => None,
            None => {
                let is_hidden = |name: &str| {
                    audience == Audience::Public && kind.inputs.get(name).is_some_and(|spec| spec.private)
                };
                Some(layout.outline(&edit::mask(&input, is_hidden)))
            }
        };
        let whole = show(Audience::Approvers);
        let lesser = |audience, may_differ: bool| {
            may_differ.then(|| show(audience)).flatten().filter(|shown| Some(shown) != whole.as_ref())
        };
        let has_facts = !self.facts.is_empty();
        let masked_action = lesser(Audience::Public, has_facts || kind.inputs.private().next().is_some());
        let requesters_action = lesser(Audience::Requester, has_facts);

        let values = Values { input: &input, ..self.values(kind, None) };
        let sentence = kind.summary.as_ref().map(|summary| summary.sentence(&values));
        let [summary, requesters_summary] = [Audience::Approvers, Audience::Requester]
            .map(|audience| sentence.as_ref().map(|sentence| sentence.show(audience)));
        Ok(Revision {
            number: 1,
            layout,
            action: whole.map(Arc::from),
            masked_action: masked_action.map(Arc::from),
            requesters_action: requesters_action.map(Arc::from),
            requesters_summary: requesters_summary.filter(|lesser| Some(lesser) != summary.as_ref()),
            summary,
            input_hash: (kind.performer != Performer::Nobody).then(|| repeat::input_hash(self, kind, &input)),
            input,
            digest,
            edited_by: None,
            undo: undo.map(Box::new),
        })
    }

    fn action_for(&self, input: &Input, layout: Layout, kind: &Kind) -> Result<Built, InputError> {
        let values = Values { input, layout, defers: Some(Origin::Undo), ..self.values(kind, None) };
        let action = kind.effect.as_ref().map(|effect| effect.build(&values)).transpose()?;
        let undo = kind.undo.as_ref().map(|undo| undo.plan(&values)).transpose()?;
        let digest = digest::of(self, kind, action.as_ref(), undo.as_ref(), input)?;
        Ok(Built { action, undo, digest })
    }

    /// The action that [`Self::rebuild`] gives, now that `undo.due_at` is known.
    pub(super) fn action_ending_at(
        &self,
        due_at: Timestamp,
        kind: &Kind,
    ) -> Result<Option<Action>, InputError> {
        let input = &kind.inputs.check_values(&self.revision.input)?;
        let values = Values { input, due_at: Some(due_at), ..self.values(kind, None) };
        kind.effect.as_ref().map(|effect| effect.build(&values)).transpose()
    }

    /// The digest of the present input, for a gate of which something else that it covers has changed.
    pub(super) fn digest_now(&self, kind: &Kind) -> Option<String> {
        let input = kind.inputs.check_values(&self.revision.input).ok()?;
        Some(self.action_for(&input, self.revision.layout, kind).ok()?.digest)
    }

    /// Builds the action again from today's configuration. Fails, with the reason, unless that
    /// gives exactly what approvers were shown.
    pub(super) fn rebuild(&self, kind: Option<&Kind>) -> Result<Built, String> {
        let kind =
            kind.ok_or_else(|| format!("The kind {} is no longer in the configuration.", self.kind))?;
        let input = kind.inputs.check_values(&self.revision.input);
        match input.and_then(|input| self.action_for(&input, self.revision.layout, kind)) {
            Ok(built) if built.digest == self.revision.digest => Ok(built),
            _ => Err("The configuration changed, and the action would now be built differently.".to_owned()),
        }
    }
}
