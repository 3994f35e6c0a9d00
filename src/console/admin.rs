//! The admins' page: what needs one of them, how each kind is decided, and TTLs.

use axum::extract::{RawQuery, State};
use axum::response::{IntoResponse, Redirect};
use futures_util::FutureExt;
use maud::{Markup, html};

use super::fields::Fields;
use super::form::{Returned, Shape};
use super::frame::{self, Tab};
use super::layout::Page;
use super::session::{Posted, Visitor};
use super::{attention, charts, parts};
use crate::service::Service;
use crate::wire::{KindView, TtlSource};

const PERIODS: [u16; 3] = [7, 30, 90];
const USUAL_PERIOD: u16 = 30;

pub fn period(fields: &Fields) -> u16 {
    fields
        .get("days")
        .and_then(|days| days.parse().ok())
        .filter(|days| PERIODS.contains(days))
        .unwrap_or(USUAL_PERIOD)
}

pub async fn show(State(service): State<Service>, visitor: Visitor, query: RawQuery) -> Page {
    page(&service, &visitor, period(&Fields::in_query(&query)), &Returned::default()).await
}

pub async fn submit(State(service): State<Service>, Posted(visitor, fields): Posted) -> Page {
    if let Some(subject) = fields.get("retry") {
        service.deliveries.try_again(&visitor.caller, &subject.into()).await?;
        return Ok(Redirect::to("admin").into_response());
    }
    let ttl = fields.get("reset").is_none().then(|| fields.get("ttl").unwrap_or_default());
    match service.kinds.set_ttl(&visitor.caller, fields.get("kind").unwrap_or_default(), ttl).await {
        Ok(_) => Ok(Redirect::to("admin#ttls").into_response()),
        Err(error) => page(&service, &visitor, USUAL_PERIOD, &Returned::refused(fields, error, "ttl")).await,
    }
}

async fn page(service: &Service, visitor: &Visitor, days: u16, returned: &Returned) -> Page {
    let oversight = service.reading.oversight(&visitor.caller, days).await?;
    let kinds = service.kinds.seen_by(&visitor.caller).await?;
    let attention = attention::list(service, visitor, &oversight).boxed().await?;
    let untouched = Returned::default();
    let ttls = html! {
        @for kind in &kinds {
            (ttl_form(visitor, kind, if returned.fields.get("kind") == Some(&kind.name) { returned } else { &untouched }))
        }
    };
    let content = html! {
        div.spread { h1 { "Admin" } a href="record" { "The record" } }
        (returned.banner())
        (attention)

        div.spread.section {
            h2 { "How gates are decided" }
            nav aria-label="Period" {
                @for period in PERIODS {
                    a href={ "admin?days=" (period) } aria-current=[(period == days).then_some("true")] { (period) " days" }
                }
            }
        }
        @for (kind, record) in &oversight.kinds { (charts::record(kind, record, oversight.since)) }
        @if oversight.kinds.is_empty() { p.card.empty { "No gate was opened in this period." } }

        h2 #ttls .section { "TTLs" }
        p.meta { "How long a new gate waits for a decision. Gates that are open keep their deadlines." }
        div.card.rows { (ttls) }

        @if !oversight.proofs.is_empty() {
            h2.section { "Read-backs" }
            div.card.stack {
                @for (kind, proof, gate) in &oversight.proofs {
                    p {
                        strong { (kind) } ": its confirm " (proof.meaning()) ". "
                        @if let Some(gate) = gate { a href=(parts::address_of(gate)) { "See the gate" } }
                    }
                }
            }
        }
    };
    Ok(returned.respond(frame::page(visitor, Some(Tab::Admin), "Admin", &content)))
}

fn ttl_form(visitor: &Visitor, kind: &KindView, returned: &Returned) -> Markup {
    let content = html! {
        div.ttl {
            input type="hidden" name="kind" value=(kind.name);
            (returned.field("ttl", &kind.ttl).draw(&kind.name, &kind.ttl_source.to_string(), Shape::Line("text")))
            button { "Save" }
            button.quiet name="reset" disabled[kind.ttl_source != TtlSource::Admin] { "Reset" }
        }
    };
    visitor.plain_form("admin", &format!("ttl {}", kind.name), returned, &content)
}
