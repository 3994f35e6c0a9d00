//! The admins' page: what needs an operator, how each kind is decided, TTLs, and messages that did not get through.

use axum::extract::{RawQuery, State};
use axum::response::{IntoResponse, Redirect};
use maud::{Markup, html};

use super::charts;
use super::frame::{self, Tab};
use super::layout::{Failure, Page};
use super::parts::{self, Text};
use super::session::{Fields, Posted, Visitor};
use crate::gate::GateId;
use crate::service::{Carrier, FailedDelivery, Service};
use crate::wire::{KindView, OpenAlert, TtlSource};

const PERIODS: [u16; 3] = [7, 30, 90];
const USUAL_PERIOD: u16 = 30;
const MOST_ALERTS: usize = 100;

pub async fn show(State(service): State<Service>, visitor: Visitor, query: RawQuery) -> Page {
    page(&service, &visitor, &Fields::in_query(&query), None).await
}

pub async fn set_ttl(State(service): State<Service>, Posted(visitor, fields): Posted) -> Page {
    let ttl = fields.get("reset").is_none().then(|| fields.get("ttl").unwrap_or_default());
    match service.kinds.set_ttl(&visitor.caller, fields.get("kind").unwrap_or_default(), ttl).await {
        Ok(_) => Ok(Redirect::to("admin#ttls").into_response()),
        Err(error) => {
            let failure = Failure::from(error);
            Ok((failure.status, page(&service, &visitor, &fields, Some(&failure)).await?).into_response())
        }
    }
}

async fn page(service: &Service, visitor: &Visitor, fields: &Fields, refused: Option<&Failure>) -> Page {
    let days = fields.get("days").and_then(|days| days.parse().ok()).filter(|days| PERIODS.contains(days));
    let days = days.unwrap_or(USUAL_PERIOD);
    let oversight = service.reading.oversight(&visitor.caller, days).await?;
    let kinds = service.kinds.seen_by(&visitor.caller).await?;
    let alerts = service.alerting.open_alerts(&visitor.caller).await?;
    let content = html! {
        @if !alerts.is_empty() { (needing_someone(&alerts)) }
        div.spread {
            h1 { "How gates are decided" }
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
        @if let Some(failure) = refused { (failure.banner()) }
        div.card.rows {
            @for kind in &kinds {
                @let is_refused = refused.is_some() && fields.get("kind") == Some(&kind.name);
                (ttl_form(visitor, kind, fields.get("ttl").filter(|_| is_refused)))
            }
        }

        @if !oversight.proofs.is_empty() {
            h2.section { "Read-backs" }
            div.card.stack {
                @for (kind, proof, gate) in &oversight.proofs {
                    p {
                        @if proof.needs_an_admin() { span.badge.bad { "Needs you" } " " }
                        strong { (kind) } ": its confirm " (proof.meaning()) ". "
                        @if let Some(gate) = gate { a href=(parts::address_of(gate)) { "See the gate" } }
                    }
                }
            }
        }

        h2.section { "Failed deliveries" }
        (failed_deliveries(&oversight.failed_deliveries))
    };
    Ok(frame::page(visitor, Some(Tab::Admin), "Admin", &content))
}

fn needing_someone(alerts: &[OpenAlert]) -> Markup {
    html! {
        h2 #alerts { "Needs someone " span.count { (alerts.len()) } }
        ul.card.rows.alerts {
            @for OpenAlert { alert, raised_at } in alerts.iter().take(MOST_ALERTS) {
                li { a href=[address_if_a_gate(&alert.subject.as_str().into())] {
                    span { (Text(&alert.detail)) " " (alert.cause.advice()) }
                    span.badge.bad { (alert.cause.label()) }
                    span.meta { (alert.subject) " · " (parts::time(*raised_at)) }
                } }
            }
        }
        @if alerts.len() > MOST_ALERTS { p.more { "These are the oldest. " code { "signoff alerts" } " lists all." } }
    }
}

fn address_if_a_gate(id: &GateId) -> Option<String> {
    id.is_well_formed().then(|| parts::address_of(id))
}

fn ttl_form(visitor: &Visitor, kind: &KindView, mistyped: Option<&str>) -> Markup {
    html! {
        form.ttl method="post" action="admin" {
            (visitor.csrf_field())
            input type="hidden" name="kind" value=(kind.name);
            span { span.title { (kind.name) } " " span.meta { (kind.ttl_source) } }
            input name="ttl" value=(mistyped.unwrap_or(&kind.ttl)) aria-label={ "TTL of " (kind.name) } required
                aria-invalid=[mistyped.map(|_| "true")] autofocus[mistyped.is_some()];
            button { "Save" }
            button.quiet name="reset" formnovalidate disabled[kind.ttl_source != TtlSource::Admin] { "Reset" }
        }
    }
}

fn failed_deliveries(failures: &[FailedDelivery]) -> Markup {
    if failures.is_empty() {
        return html! { p.card.empty { "No card, reply or webhook has failed in this period." } };
    }
    html! {
        ul.card.rows {
            @for FailedDelivery { gate, error, at, retrying } in failures {
                li { a href=[address_if_a_gate(gate)] {
                    span { (Text(error)) }
                    @if retrying.is_some() { span.badge.warn { "Retrying" } } @else { span.badge.bad { "Failed" } }
                    span.meta { (gate) " · " (parts::time(*at)) }
                    @if let Some((carrier, failures)) = retrying {
                        @let what = if *carrier == Carrier::Slack { "to Slack".to_owned() } else { carrier.to_string() };
                        span.meta.last { (what) " · " (parts::count(*failures, "attempt")) }
                    }
                } }
            }
        }
    }
}
