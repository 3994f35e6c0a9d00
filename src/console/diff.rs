//! What approvers changed, word by word.

use std::time::Duration;

use maud::{Markup, html};
use serde_json::Value;
use similar::{ChangeTag, TextDiff};

use super::parts::Text;
use crate::gate::{Gate, InputChange};

/// Past this, the rest of a long value is marked as replaced whole.
const PATIENCE: Duration = Duration::from_millis(100);

/// The present input against what the requester proposed. Like the action, it holds private values.
pub fn changes(gate: &Gate) -> Markup {
    html! {
        @if gate.is_edited() {
            section {
                h2 { "Changed from what was asked" }
                dl.diff {
                    @for InputChange { name, .. } in gate.changes_since(&gate.proposed_input) {
                        dt { (name) }
                        dd { (words(gate.proposed_input.get(&name), gate.revision.input.get(&name))) }
                    }
                }
            }
        }
    }
}

pub fn words(from: Option<&Value>, to: Option<&Value>) -> Markup {
    let text = |value: Option<&Value>| match value {
        None => String::new(),
        Some(Value::String(text)) => text.clone(),
        Some(other) => format!("{other:#}"),
    };
    let (from, to) = (text(from), text(to));
    let diff = TextDiff::configure().timeout(PATIENCE).diff_words(&from, &to);
    let changes: Vec<_> = diff.iter_all_changes().collect();
    html! {
        @for run in changes.chunk_by(|one, next| one.tag() == next.tag()) {
            @let words: String = run.iter().map(similar::Change::value).collect();
            @match run.first().map(similar::Change::tag) {
                Some(ChangeTag::Delete) => del { (Text(&words)) },
                Some(ChangeTag::Insert) => ins { (Text(&words)) },
                _ => (Text(&words)),
            }
        }
    }
}
