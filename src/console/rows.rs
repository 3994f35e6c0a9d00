//! Gates as the rows of a list. Nothing is decided from one, since a list shows no action and can move.

use jiff::Timestamp;
use maud::{Markup, html};

use super::grant;
use super::parts::{self, Text};
use crate::gate::{Gate, Status};

pub fn list(rows: impl IntoIterator<Item = Markup>, if_none: &str) -> Markup {
    let mut rows = rows.into_iter().peekable();
    html! { @if rows.peek().is_none() { p.card.empty { (if_none) } } @else { ul.card.rows { @for row in rows { li { (row) } } } } }
}

pub fn of<'a>(gates: impl IntoIterator<Item = &'a Gate>, now: Timestamp, if_none: &str) -> Markup {
    list(gates.into_iter().map(|gate| row(gate, None, now)), if_none)
}

/// `kind` is the queue's filter, which the gate's page goes on with.
pub fn row(gate: &Gate, kind: Option<&str>, now: Timestamp) -> Markup {
    html! {
        a id=(gate.id) href=(parts::address_among(&gate.id, kind)) {
            span.title { (Text(gate.headline())) }
            (parts::badge(gate.status()))
            span.meta { (gate.kind) " · " (gate.requester) " · " (parts::time(gate.dated())) }
            span.meta.last { (remark(gate, now)) }
        }
    }
}

pub fn warning(text: Option<&String>) -> Markup {
    html! { @if let Some(text) = text { p.banner.warn role="status" { (text) } } }
}

pub fn remark(gate: &Gate, now: Timestamp) -> String {
    if let Some(remark) = grant::remark(gate, now) {
        return remark;
    }
    if let Some(decision) = gate.state.decision() {
        return decision.after_edits_by(gate.editor());
    }
    let doubt = gate.restore_warning().map(|_| "may already be done".to_owned());
    if gate.status() != Status::Pending {
        return doubt.unwrap_or_default();
    }
    let (votes, quorum) = gate.progress();
    let time = match gate.state.window_ends_at() {
        Some(at) => format!("goes ahead in {}", parts::time_left(at, now)),
        None => format!("{} left", parts::time_left(gate.expires_at, now)),
    };
    let parts = [
        doubt,
        (quorum > 1).then(|| format!("{votes} of {quorum}")),
        gate.is_parked().then(|| "parked".into()),
        Some(time),
    ];
    parts.into_iter().flatten().collect::<Vec<_>>().join(" · ")
}
