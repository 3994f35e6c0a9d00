//! What signoff has found out for itself, for the top of a gate's page.

use maud::{Markup, html};

use super::parts::{self, Text};
use crate::gate::{Gate, Outcome};

pub fn facts(gate: &Gate) -> Markup {
    html! {
        @if let Some(warning) = gate.restore_warning() { p.banner.warn { strong { (warning) } } }
        @if !gate.facts.is_empty() || !gate.unchecked.is_empty() {
            section {
                h2 { "Checked by signoff" }
                dl.checked {
                    @for fact in &gate.facts { dt { (Text(&fact.label)) } dd { (Text(&fact.value.in_words())) } }
                    @for label in &gate.unchecked { dt { (Text(label)) } dd { span.badge.warn { "Could not be checked" } } }
                }
            }
        }
        @if let Some(repeat) = &gate.repeat {
            section.banner.warn {
                p {
                    "This repeats "
                    @match &repeat.of {
                        Some(earlier) => a href=(parts::address_of(earlier)) { "an earlier request" },
                        None => "an earlier request",
                    }
                    ", which " (repeat.state.as_precedent()) "."
                }
                @if let Some(reason) = &repeat.reason { blockquote.prose { (Text(reason)) } }
            }
        }
    }
}

/// The facts that had changed, and the results.
pub fn values(outcome: &Outcome) -> Markup {
    let changes = outcome.changed_facts.iter().map(|change| {
        let [from, to] = [&change.from, &change.to].map(|value| value.clone().unwrap_or_default().in_words());
        (change.name.clone(), format!("was {from}, and then {to}"))
    });
    let results = outcome.results.fields().map(|(name, value)| (name.into_owned(), value.in_words()));
    let rows: Vec<_> = changes.chain(results).collect();
    html! {
        @if !rows.is_empty() {
            dl.checked { @for (name, value) in &rows { dt { (name) } dd { (Text(value)) } } }
        }
    }
}
