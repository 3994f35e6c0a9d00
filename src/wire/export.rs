//! The pages that an export is made of. Each is a whole reply, so a cut-off one cannot pass for the end.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};

use super::gate::{GateView, values_of};
use crate::gate::{Event, Viewer};
use crate::messages::StoredGate;

const WITHHELD: &str = "Left out, since it may repeat a private input.";

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct ExportPage {
    pub gates: Vec<ExportedGate>,
    /// `null` on the last page. Only that marks the end: a page may be short.
    pub next_cursor: Option<String>,
    /// Present if gates were left out because they cannot be read.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub warning: Option<String>,
}

/// A gate with its private values masked.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct ExportedGate {
    #[serde(flatten)]
    pub gate: GateView,
    /// Its timeline, oldest first.
    pub events: Vec<Event>,
}

impl ExportedGate {
    /// Without private values, or words of the target's or the requester's that might repeat them.
    pub fn new(gate: &StoredGate, mut events: Vec<Event>) -> Self {
        let (mut view, public) = (GateView::from(gate), gate.access(Viewer::Public, None));
        view.proposed_input = public.input(gate.proposed_input());
        view.input = public.input(&gate.revision.input);
        view.action = public.action().map(|action| action.to_owned().into());
        view.undo_action = public.undo().map(|(_, call)| call);
        view.facts = values_of(&public.facts());
        if let Some(outcome) = &mut view.outcome {
            outcome.changed_facts = public.changed_facts();
            outcome.output = public.output().map(str::to_owned);
            if public.hides_report_by(outcome.by.as_ref()) {
                WITHHELD.clone_into(&mut outcome.summary);
            }
        }
        for event in events.iter_mut().filter(|event| public.hides_note_of(event)) {
            event.note = Some(WITHHELD.to_owned());
        }
        Self { gate: view, events }
    }
}

#[derive(Clone, Debug, Default, Serialize, Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
pub struct AdminEventQuery {
    /// At or after this.
    pub since: Option<Timestamp>,
    /// Before this.
    pub until: Option<Timestamp>,
    /// The `next_cursor` of the page before.
    pub cursor: Option<String>,
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct AdminEventPage {
    pub events: Vec<Event>,
    /// `null` on the last page.
    pub next_cursor: Option<String>,
}
