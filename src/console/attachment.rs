//! Attachments: folded on a gate's page, searchable on their own, and coloured by line if they are diffs or plans.

use axum::extract::{RawQuery, State};
use maud::{Markup, Render, html};

use super::fields::Fields;
use super::frame;
use super::layout::Page;
use super::parts::{self, Text};
use super::session::Visitor;
use crate::gate::{Attachment, Gate, readable};
use crate::service::{self, Service};

/// Attachments are on a gate's page while they fit in this. The rest are only on their own.
const MOST_INLINE_BYTES: usize = 64 * 1024;

/// Marking up millions of short lines would make the page many times the size of its text.
const MOST_COLOURED_LINES: usize = 20_000;
const MOST_MATCHES: usize = 500;

pub async fn sections(service: &Service, visitor: &Visitor, gate: &Gate) -> service::Result<Markup> {
    let mut room = MOST_INLINE_BYTES;
    let mut sections = Vec::new();
    for (place, Attachment { name, bytes, .. }) in gate.attachments.iter().enumerate() {
        let address = parts::address_with("attachment", [("gate", gate.id.as_str()), ("name", name)]);
        let body = if let Some(left) = room.checked_sub(*bytes) {
            room = left;
            let text = service.reading.attachment(&visitor.caller, &gate.id, name).await?;
            html! {
                details id={ (gate.id) "-" (place) } open[!parts::is_long(&text)] {
                    summary { (parts::count(text.lines().count(), "line")) }
                    (Coloured(&text))
                }
                @if parts::is_long(&text) { p { a href=(address) { "Search " (Text(name)) } } }
            }
        } else {
            html! { p { a href=(address) { "Read all " (bytes.div_ceil(1024)) " KiB of " (Text(name)) } } }
        };
        sections.push(html! { section { h2 { "Attached: " code { (Text(name)) } } (body) } });
    }
    Ok(html! { @for section in sections { (section) } })
}

pub async fn show(State(service): State<Service>, visitor: Visitor, query: RawQuery) -> Page {
    let fields = Fields::in_query(&query);
    let (id, name) = (fields.get("gate").unwrap_or_default().into(), fields.get("name").unwrap_or_default());
    let text = service.reading.attachment(&visitor.caller, &id, name).await?;
    let content = html! {
        header.heading {
            p.meta { a href=(parts::address_of(&id)) aria-keyshortcuts="u" { "Back to the gate" } }
            h1 { (Text(name)) }
        }
        form.line role="search" action="attachment" {
            input type="hidden" name="gate" value=(id);
            input type="hidden" name="name" value=(name);
            input type="search" name="find" value=[fields.get("find")] aria-label="Find in this attachment";
            button { "Find" }
        }
        @match fields.text("find") {
            Some(sought) => {
                (matches(&text, &sought))
                p { a href=(parts::address_with("attachment", [("gate", id.as_str()), ("name", name)])) { "Show all of it" } }
            },
            None => (Coloured(&text)),
        }
    };
    Ok(frame::page(&visitor, None, name, &content))
}

fn matches(text: &str, sought: &str) -> Markup {
    let (style, sought, text) = (Style::of(text), sought.to_lowercase(), readable(text));
    let mut found = (1..).zip(text.lines()).filter(|(_, line)| line.to_lowercase().contains(&sought));
    let shown: Vec<(usize, _)> = found.by_ref().take(MOST_MATCHES).collect();
    let rest = found.count();
    html! {
        p role="status" { "Found in " (parts::count(shown.len() + rest, "line")) "." @if rest > 0 { " These are the first." } }
        @if !shown.is_empty() {
            pre { @for (number, line) in shown { span class=[style.tone(line)] { span.meta { (number) } " " (line) "\n" } } }
        }
    }
}

#[derive(Clone, Copy, PartialEq)]
enum Style {
    Plain,
    /// A mark in the first column.
    Diff,
    /// An indented mark and a space, as Terraform, OpenTofu and Pulumi write them.
    Plan,
}

impl Style {
    /// By the text's own headings, since a list in Markdown starts its lines with the same marks.
    fn of(text: &str) -> Self {
        let has = |starts: &[&str]| {
            text.lines().any(|line| starts.iter().any(|start| line.trim_start().starts_with(start)))
        };
        if has(&["@@ -", "diff --git ", "+++ "]) {
            Self::Diff
        } else if has(&["Plan: ", "Previewing update"]) || text.contains("will perform the following actions")
        {
            Self::Plan
        } else {
            Self::Plain
        }
    }

    fn tone(self, line: &str) -> Option<&'static str> {
        let mark = match self {
            Self::Plain => return None,
            Self::Diff if ["+++ ", "--- ", "@@", "diff "].iter().any(|start| line.starts_with(start)) => "#",
            Self::Diff => line.get(..1).filter(|mark| matches!(*mark, "+" | "-"))?,
            Self::Plan => line.split_whitespace().next()?,
        };
        match mark {
            "+" => Some("good"),
            "-" | "-/+" | "+/-" | "+-" => Some("bad"),
            "~" => Some("warn"),
            "#" => Some("busy"),
            _ => None,
        }
    }
}

/// Whole, and in a box. The marks stay, so colour is never the only sign.
pub struct Coloured<'a>(pub &'a str);

impl Render for Coloured<'_> {
    fn render_to(&self, buffer: &mut String) {
        // Colour codes come before a line's mark.
        let text = readable(self.0);
        let style = Style::of(&text);
        // HTML drops a line feed that comes first in a `pre`.
        buffer.push_str("<pre>\n");
        for (place, line) in text.split_inclusive('\n').enumerate() {
            match style.tone(line).filter(|_| place < MOST_COLOURED_LINES) {
                Some(tone) => html! { span.(tone) { (line) } }.render_to(buffer),
                None => line.render_to(buffer),
            }
        }
        buffer.push_str("</pre>");
    }
}
