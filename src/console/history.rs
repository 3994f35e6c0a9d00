//! The history: every gate that the reader may see, the latest first, and the search of it.

use std::ops::Range;

use axum::extract::{RawQuery, State};
use axum::http::StatusCode;
use futures_util::FutureExt;
use jiff::Timestamp;
use jiff::civil::Date;
use jiff::tz::TimeZone;
use maud::{Markup, html};

use super::fields::Fields;
use super::form::{Fault, Returned, Shape};
use super::frame::{self, Tab};
use super::layout::Page;
use super::session::Visitor;
use super::{parts, rows};
use crate::service::{Error, Service};
use crate::wire::{ListQuery, UndoFilter};

const OPEN: &str = "pending,approved,running,unknown";
pub const SETTLED: &str = "answered,rejected,expired,withdrawn,superseded,succeeded,failed,not_run";

/// The history's own name for what the queue shows first.
const MINE: &str = "mine";
/// And for the grants that are still to be taken back.
pub const GRANTED: &str = "granted";

pub async fn show(State(service): State<Service>, visitor: Visitor, query: RawQuery) -> Page {
    let fields = Fields::in_query(&query);
    let now = service.now().await?;
    let found = match period(&fields) {
        Ok(during) => {
            match service.reading.history(&visitor.caller, &list_query(&fields), during).boxed().await {
                Err(error @ Error::Refused { .. }) => Err(Returned::refused(fields.clone(), error, "search")),
                page => Ok(page?),
            }
        }
        Err(fault) => Err(Returned::with_faults(fields.clone(), StatusCode::BAD_REQUEST, vec![fault])),
    };
    let (page, returned) = match found {
        Ok(page) => (Some(page), Returned::new(fields.clone())),
        Err(returned) => (None, returned),
    };
    let form = search_form(&service, &returned);
    let content = html! {
        div.spread { h1 { "History" } @if service.sees_all(&visitor.caller) { a href="record" { "The record" } } }
        (returned.banner())
        (form)
        @if let Some(page) = &page {
            (rows::warning(page.warning().as_ref()))
            // One request looks at only so many gates, so an empty page need not be the last.
            @let if_none = match page.next_cursor {
                Some(_) => "No match among these gates. There may be one among the older ones.",
                None => "No gate matches.",
            };
            (rows::of(page.gates.iter().map(|gate| &*gate.gate), now, if_none))
            @if let Some(cursor) = &page.next_cursor {
                @let filters = fields.iter().filter(|(name, _)| *name != "cursor");
                p.more { a rel="next" href=(parts::address_with("history", filters.chain([("cursor", cursor.as_str())]))) { "Older gates" } }
            }
        }
    };
    Ok(returned.respond(frame::page(&visitor, Some(Tab::History), "History", &content)))
}

fn period(fields: &Fields) -> Result<Range<Timestamp>, Fault> {
    let midnight = |name: &str, pick: fn(Date) -> Result<Date, jiff::Error>| {
        let read = |day: String| {
            Ok(pick(day.parse()?)?.to_zoned(fields.zone().unwrap_or(TimeZone::UTC))?.timestamp())
        };
        let refuse = |_: jiff::Error| Fault {
            field: Some(name.to_owned()),
            message: "This must be a date such as 2027-03-01.".to_owned(),
        };
        fields.text(name).map(read).transpose().map_err(refuse)
    };
    Ok(midnight("from", Ok)?.unwrap_or(Timestamp::MIN)
        ..midnight("to", Date::tomorrow)?.unwrap_or(Timestamp::MAX))
}

fn list_query(fields: &Fields) -> ListQuery {
    let (search, state) = (fields.text("search"), fields.text("state"));
    let is_id = search.as_ref().is_some_and(|text| text.to_lowercase().starts_with("gate_0"));
    let [is_mine, is_granted] = [MINE, GRANTED].map(|name| state.as_deref() == Some(name));
    ListQuery {
        id_prefix: search.clone().filter(|_| is_id),
        words: search.filter(|_| !is_id),
        waiting_on_me: Some(is_mine),
        undo: is_granted.then_some(UndoFilter::Owed),
        state: state.filter(|_| !is_mine && !is_granted),
        kind: fields.text("kind"),
        requester: fields.text("requester"),
        decided_by: fields.text("decided_by"),
        cursor: fields.text("cursor"),
        ..ListQuery::default()
    }
}

fn search_form(service: &Service, returned: &Returned) -> Markup {
    let each_state = OPEN.split(',').chain(SETTLED.split(','));
    let each_state = each_state.filter_map(|name| Some((name, parts::describe(name.parse().ok()?).0)));
    let states = [("", "Any"), (MINE, "Waiting on you"), (OPEN, "Open"), (GRANTED, "Granted for now")];
    let config = service.config();
    let kinds = [("", "Any")].into_iter().chain(config.kinds.keys().map(|kind| (&**kind, &**kind)));
    let further = [
        ("requester", "Asked by", "text"),
        ("decided_by", "Decided by", "text"),
        ("from", "From", "date"),
        ("to", "Up to", "date"),
    ];
    let further = further.map(|(name, label, r#type)| (returned.field(name, ""), label, r#type));
    let zone = returned.fields.zone();
    let zone = zone.as_ref().and_then(TimeZone::iana_name).unwrap_or("UTC");
    html! {
        form.search role="search" action="history" {
            div.line {
                (returned.field("search", "").draw("Words or id", "", Shape::Line("search")))
                (returned.field("state", "").draw("State", "", Shape::Select(states.into_iter().chain(each_state).collect())))
                (returned.field("kind", "").draw("Kind", "", Shape::Select(kinds.collect())))
                button { "Search" }
            }
            details open[further.iter().any(|(field, ..)| field.is_in_use())] {
                summary { "More filters" }
                div.line { @for (field, label, r#type) in &further { (field.draw(label, "", Shape::Line(r#type))) } }
                input type="hidden" name="zone" value=(zone);
                p.meta { "A gate's date is when it settled, or else when it opened. Days are those of " span data-zone { (zone) } "." }
            }
        }
    }
}
