//! The queue: what waits on the reader, soonest deadline first, and then the rest of what is open.

use axum::extract::{RawQuery, State};
use axum::response::{IntoResponse, Redirect};
use futures_util::FutureExt;
use jiff::Timestamp;
use maud::{Markup, html};

use super::fields::Fields;
use super::frame::{self, Tab};
use super::layout::Page;
use super::parts::{self, Text};
use super::session::Visitor;
use super::{history, rows, together};
use crate::gate::GateId;
use crate::messages::StoredGate;
use crate::service::{self, Line, Queue, Service, Survey};
use crate::wire::{ListQuery, UndoFilter};

/// Of a line that is not the one being paged through.
const GLIMPSE: usize = 8;

/// Each with its name in an address, and its heading.
const LINES: [(Line, &str, &str); 3] = [
    (Line::Mine, "", "Waiting on you"),
    (Line::Unknown, "unknown", "Outcome unknown"),
    (Line::Others, "open", "Also open"),
];

const KEYS: [(&str, &str); 4] =
    [("j", "Down"), ("k", "Up"), ("x", "Choose this gate"), ("t", "Read the chosen gates together")];

struct View<'a> {
    survey: Survey<'a>,
    kind: Option<&'a str>,
    /// The name of the line that is paged through.
    line: &'a str,
    offset: usize,
    now: Timestamp,
}

pub async fn show(State(service): State<Service>, visitor: Visitor, query: RawQuery) -> Page {
    let fields = Fields::in_query(&query);
    let view = View {
        survey: service.reading.survey(&visitor.caller, true).boxed().await?,
        kind: fields.get("kind").filter(|kind| !kind.is_empty()),
        line: fields
            .get("line")
            .filter(|line| LINES.iter().any(|(_, name, _)| name == line))
            .unwrap_or_default(),
        offset: fields.get("from").and_then(|offset| offset.parse().ok()).unwrap_or_default(),
        now: service.now().await?,
    };
    let [mine, unknown, others] = LINES;
    let waiting = view.page(mine).await?;
    let (unknown, others) = (view.section(unknown).await?, view.section(others).await?);
    let ended = view.ended(&service, &visitor).boxed().await?;
    let ids = || waiting.gates.iter().map(|(id, _)| ("gate", id.as_str()));
    let content = html! {
        div #queue data-live {
            h1 { (mine.2) @if waiting.total > 0 { " " span.count { (count(&waiting)) } } }
            (view.kinds())
            (rows::warning(waiting.warning.as_ref()))
            form action="together" {
                @if let Some(kind) = view.kind { input type="hidden" name="kind" value=(kind); }
                (rows::list(waiting.gates.iter().map(|(_, row)| row.clone()), "Nothing is waiting on you."))
                @if waiting.gates.len() > 1 {
                    div.buttons.chosen {
                        button #read-chosen aria-keyshortcuts="t" { "Read the chosen together" }
                        a.button href=(parts::address_with("together", ids().chain(view.filter()))) {
                            "Read these " (waiting.gates.len()) " together"
                        }
                    }
                }
            }
            (view.paging(mine.1, &waiting))
            (unknown) (others) (ended)
        }
        (frame::keys(&KEYS))
    };
    let title = if waiting.total == 0 { "Queue".to_owned() } else { format!("({}) Queue", count(&waiting)) };
    Ok(frame::page(&visitor, Some(Tab::Queue), &title, &content))
}

/// Leads to the gate that waits on the reader after this one or before it, or else to the queue.
pub async fn next(State(service): State<Service>, visitor: Visitor, query: RawQuery) -> Page {
    let fields = Fields::in_query(&query);
    let (kind, id) = (fields.get("kind"), fields.get("after").or(fields.get("before")).unwrap_or_default());
    let gate = service.reading.gate(&visitor.caller, &id.into()).await?;
    let survey = service.reading.survey(&visitor.caller, false).boxed().await?;
    let address = match survey.beside(&gate, kind, fields.get("after").is_none()).await? {
        Some(id) => parts::address_among(&id, kind),
        None => parts::address_with("./", kind.map(|kind| ("kind", kind))),
    };
    Ok(Redirect::to(&address).into_response())
}

fn count<T>(queue: &Queue<T>) -> String {
    format!("{}{}", queue.total, if queue.is_cut { "+" } else { "" })
}

impl View<'_> {
    fn filter(&self) -> Option<(&str, &str)> {
        self.kind.map(|kind| ("kind", kind))
    }

    async fn page(&self, (line, name, _): (Line, &str, &str)) -> service::Result<Queue<(GateId, Markup)>> {
        let places = match name == self.line {
            true => self.offset..self.offset.saturating_add(together::MOST_GATES),
            false => 0..GLIMPSE,
        };
        let draw = |gate: StoredGate| {
            let row = html! {
                @if line == Line::Mine {
                    label.pick { input type="checkbox" name="gate" value=(gate.id) aria-label={ "Choose " (Text(gate.headline())) }; }
                }
                (rows::row(&gate, self.kind, self.now))
            };
            (gate.gate.id, row)
        };
        self.survey.page(line, self.kind, places, draw).boxed().await
    }

    async fn section(&self, line @ (_, name, heading): (Line, &str, &str)) -> service::Result<Markup> {
        let page = self.page(line).await?;
        Ok(html! {
            @if page.total > 0 {
                h2.section id=(name) { (heading) " " span.count { (count(&page)) } }
                (rows::list(page.gates.iter().map(|(_, row)| row.clone()), ""))
                (self.paging(name, &page))
            }
        })
    }

    fn paging<T>(&self, line: &str, page: &Queue<T>) -> Markup {
        let address = |offset: usize| {
            let offset = offset.to_string();
            let place = [("line", line), ("from", &offset)]
                .into_iter()
                .filter(|(_, value)| !matches!(*value, "" | "0"));
            format!("{}#{line}", parts::address_with("./", place.chain(self.filter())))
        };
        let end = page.offset + page.gates.len();
        html! {
            @if page.gates.len() < page.total {
                p.more {
                    (page.offset + 1) " to " (end) " of " (count(page)) ", soonest deadline first."
                    @if line != self.line {
                        a href=(address(0)) { "See them all" }
                    } @else {
                        @if page.offset > 0 { a rel="prev" href=(address(page.offset.saturating_sub(together::MOST_GATES))) { "Sooner" } }
                        @if end < page.total { a rel="next" href=(address(end)) { "Later" } }
                    }
                }
            }
        }
    }

    fn kinds(&self) -> Markup {
        let mut kinds = self.survey.kinds();
        kinds.extend(self.kind.filter(|kind| !kinds.contains_key(kind)).map(|kind| (kind, 0)));
        html! {
            @if kinds.len() > 1 || self.kind.is_some() {
                nav.kinds aria-label="Kinds" {
                    a href="./" aria-current=[self.kind.is_none().then_some("true")] { "All kinds" }
                    @for (kind, waiting) in kinds {
                        a href=(parts::address_with("./", [("kind", kind)])) aria-current=[(self.kind == Some(kind)).then_some("true")] {
                            (Text(kind)) @if waiting > 0 { " " span.badge.plain { (waiting) } }
                        }
                    }
                }
            }
        }
    }

    /// What is granted for now, and what settled last.
    async fn ended(&self, service: &Service, visitor: &Visitor) -> service::Result<Markup> {
        let some =
            || ListQuery { limit: Some(GLIMPSE), kind: self.kind.map(str::to_owned), ..ListQuery::default() };
        let granted = service
            .reading
            .list(&visitor.caller, &ListQuery { undo: Some(UndoFilter::Owed), ..some() })
            .await?;
        let query = ListQuery { state: Some(history::SETTLED.to_owned()), ..some() };
        let settled =
            service.reading.history(&visitor.caller, &query, Timestamp::MIN..Timestamp::MAX).await?;
        let more = |state, label: &str| {
            html! { p.more { a href=(parts::address_with("history", [("state", state)].into_iter().chain(self.filter()))) { (label) } } }
        };
        let list = |page: &service::Page| rows::of(page.gates.iter().map(|gate| &*gate.gate), self.now, "");
        Ok(html! {
            @if !granted.gates.is_empty() {
                h2.section { "Granted for now" }
                (list(&granted))
                @if granted.next_cursor.is_some() { (more(history::GRANTED, "See all that are granted")) }
            }
            @if !settled.gates.is_empty() {
                h2.section { "Settled" }
                (list(&settled))
                (more("", "Search the history"))
            }
            (rows::warning(settled.warning().as_ref()))
        })
    }
}
