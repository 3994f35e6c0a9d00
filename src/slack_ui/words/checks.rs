//! What signoff has found out for itself: facts, repeats and read-backs.

use super::{list, name};
use crate::gate::{Gate, Repeat};
use crate::messages::MessageRef;
use crate::slack_client::text::escape;

pub fn unchecked(gate: &Gate) -> Option<String> {
    let labels: Vec<_> = gate.unchecked.iter().map(|label| name(label)).collect();
    (!labels.is_empty()).then(|| format!(":warning: *Could not be checked:* {}", list(labels, "and")))
}

pub fn restored(gate: &Gate) -> Option<String> {
    gate.restore_warning().map(|warning| format!(":warning: *{warning}*"))
}

pub const CHECKPOINT: &str =
    "The record's checkpoint. `signoff verify --checkpoint FILE` shows that nothing up to here has changed.";

/// It links to the earlier gate's page in the console, or else to its card.
pub fn repeat(repeat: &Repeat, card: Option<&MessageRef>, page: Option<String>) -> String {
    let card = card.map(MessageRef::url);
    let earlier = match (page.or(card), &repeat.of) {
        (Some(url), _) => format!("<{}|an earlier request>", escape(&url)),
        (None, Some(id)) => format!("`{id}`"),
        (None, None) => "an earlier request".to_owned(),
    };
    format!(":warning: *This repeats* {earlier}, which {}.", repeat.state.as_precedent())
}

pub fn unrecognised(gate: &Gate) -> String {
    format!(
        ":warning: The `confirm` of the kind {} did not recognise `{}`, which is known to have succeeded. So it may \
         not settle an outcome that is in doubt. `signoff show {1}` says what it found.",
        name(&gate.kind),
        gate.id
    )
}
