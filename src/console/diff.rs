//! What approvers changed, word by word.

use std::time::Duration;

use maud::{Markup, html};
use similar::{ChangeTag, TextDiff};

use super::parts::Exact;
use crate::gate::{Gate, InputChange, Json, Layout, ends};

/// Past this, the rest of a long value is marked as replaced whole.
const PATIENCE: Duration = Duration::from_millis(100);

/// Comparing word by word takes about a hundred bytes for each byte compared.
const MOST_COMPARED_BYTES: usize = 16 * 1024;

/// The present input against what the requester proposed. Like the action, it holds private values.
pub fn changes(gate: &Gate) -> Markup {
    html! {
        @if gate.is_edited() {
            section {
                h2 { "Changed from what was asked" @if let Some(editor) = gate.editor() { ", last by " (editor) } }
                dl.diff {
                    @for InputChange { name, .. } in gate.changes_since(gate.proposed_input()) {
                        dt { (name) }
                        dd { (words(gate.proposed_input().get(&name).as_ref(), gate.revision.input.get(&name).as_ref())) }
                    }
                }
            }
        }
    }
}

pub fn words(from: Option<&Json>, to: Option<&Json>) -> Markup {
    let text =
        |value: &Json| value.as_str().map_or_else(|| Layout::suiting(value).outline(value), Into::into);
    let (from, to) = (from.map(text).unwrap_or_default(), to.map(text).unwrap_or_default());
    let start = shared_bytes(words_of(&from), words_of(&to));
    let end = shared_bytes(words_of(&from[start..]).rev(), words_of(&to[start..]).rev());
    let (removed, added) = (&from[start..from.len() - end], &to[start..to.len() - end]);
    html! {
        (abridged(&from[..start]))
        @if removed.len() + added.len() <= MOST_COMPARED_BYTES {
            (word_by_word(removed, added))
        } @else {
            del { (abridged(removed)) } ins { (abridged(added)) }
        }
        (abridged(&from[from.len() - end..]))
    }
}

/// A page has each value several times over, and only the action must be whole.
fn abridged(text: &str) -> Markup {
    if text.len() <= MOST_COMPARED_BYTES {
        return html! { (Exact(text)) };
    }
    let (start, end) = ends(text, MOST_COMPARED_BYTES);
    html! { (Exact(start)) " " em { "[… " (text.len() - start.len() - end.len()) " bytes not shown …]" } " " (Exact(end)) }
}

fn words_of(text: &str) -> impl DoubleEndedIterator<Item = &str> {
    text.split_inclusive(char::is_whitespace)
}

fn shared_bytes<'a>(one: impl Iterator<Item = &'a str>, other: impl Iterator<Item = &'a str>) -> usize {
    one.zip(other).take_while(|(one, other)| one == other).map(|(word, _)| word.len()).sum()
}

fn word_by_word(from: &str, to: &str) -> Markup {
    let diff = TextDiff::configure().timeout(PATIENCE).diff_words(from, to);
    let changes: Vec<_> = diff.iter_all_changes().collect();
    html! {
        @for run in changes.chunk_by(|one, next| one.tag() == next.tag()) {
            @let words: String = run.iter().map(similar::Change::value).collect();
            @match run.first().map(similar::Change::tag) {
                Some(ChangeTag::Delete) => del { (Exact(&words)) },
                Some(ChangeTag::Insert) => ins { (Exact(&words)) },
                _ => (Exact(&words)),
            }
        }
    }
}
