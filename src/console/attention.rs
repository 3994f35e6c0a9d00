//! The top of the admins' page: everything that needs one of them.

use futures_util::FutureExt;
use jiff::Timestamp;
use maud::{Markup, html};

use super::parts::{self, Text};
use super::session::Visitor;
use crate::gate::{Alert, Cause, GateId};
use crate::service::{self, Missing, Oversight, Prospect, Service};
use crate::wire::{ListQuery, OpenAlert, UndoFilter};

const MOST_ALERTS: usize = 100;

pub async fn list(service: &Service, visitor: &Visitor, oversight: &Oversight) -> service::Result<Markup> {
    let mut alerts = service.alerting.open_alerts(&visitor.caller).await?;
    // Each of those has its line among the missing messages.
    alerts.retain(|open| open.alert.cause != Cause::UndeliveredCard);
    // An alert is raised only once an undo has failed several times.
    let failing = ListQuery { undo: Some(UndoFilter::Failing), ..ListQuery::default() };
    let failing = service.reading.list(&visitor.caller, &failing).await?;
    let (mut failing, more_are_failing) = (failing.gates, failing.next_cursor.is_some());
    failing.retain(|gate| {
        !alerts.iter().any(|open| open.alert.cause == Cause::FailingUndo && open.alert.subject == gate.id.0)
    });
    let (missing, has_more) = service.deliveries.missing(&visitor.caller, oversight.since).boxed().await?;

    let mut lines: Vec<_> = alerts
        .iter()
        .take(MOST_ALERTS)
        .map(|OpenAlert { alert, raised_at }| of_alert(alert, Some(*raised_at)))
        .collect();
    lines.extend(failing.iter().filter_map(|gate| {
        Some(of_alert(&gate.alert(Cause::FailingUndo, gate.owed_undo()?.error()?), None))
    }));
    for (kind, proof, gate) in oversight.proofs.iter().filter(|(_, proof, _)| proof.needs_an_admin()) {
        lines.push(line(
            gate.as_ref(),
            &format!("{kind}: its confirm {}.", proof.meaning()),
            "Read-back in doubt",
            None,
        ));
    }
    let unreadable = "Its stored record cannot be read. signoff doctor says more.";
    lines.extend(oversight.set_aside.iter().map(|gate| line(Some(gate), unreadable, "Set aside", None)));
    let total = lines.len() + alerts.len().saturating_sub(MOST_ALERTS) + missing.len();
    Ok(html! {
        h2 #alerts { "Needs someone" @if total > 0 { " " span.count { (total) @if has_more || more_are_failing { "+" } } } }
        @if total == 0 { p.card.empty { "No outcome is unknown, no undo is failing and no message is missing." } }
        @if !lines.is_empty() { ul.card.rows.alerts { @for line in lines { li { (line) } } } }
        @if alerts.len() > MOST_ALERTS { p.more { "These are the oldest. " code { "signoff alerts" } " lists all." } }
        @if more_are_failing { p.more { code { "signoff list --undo failing" } " lists every undo that is failing." } }
        @if !missing.is_empty() {
            h3 #missing { "Missing messages" }
            form method="post" action="admin" {
                (visitor.csrf_field())
                ul.card.rows.missing { @for message in &missing { li { (of_message(message)) } } }
            }
            @if has_more { p.more { "These are the newest." } }
        }
    })
}

fn of_alert(alert: &Alert, raised_at: Option<Timestamp>) -> Markup {
    let detail = format!("{}. {}", alert.detail.trim_end_matches('.'), alert.cause.advice());
    line(Some(&alert.subject.as_str().into()), &detail, alert.cause.label(), raised_at)
}

fn line(subject: Option<&GateId>, detail: &str, label: &str, since: Option<Timestamp>) -> Markup {
    html! {
        a href=[subject.and_then(address_if_a_gate)] {
            span { (Text(detail)) }
            span.badge.bad { (label) }
            span.meta { @if let Some(subject) = subject { (subject) } @if let Some(since) = since { " · " (parts::time(since)) } }
        }
    }
}

fn of_message(Missing { subject, what, why, prospect, .. }: &Missing) -> Markup {
    html! {
        a href=[address_if_a_gate(subject)] {
            span { strong { (Text(what)) " is missing." } " " (Text(why)) }
            @match prospect {
                Prospect::Retrying(_) => span.badge.warn { "Retrying" },
                Prospect::GivenUp => span.badge.bad { "Refused" },
                Prospect::Blocked => span.badge.bad { "Cannot be sent" },
            }
            span.meta { (subject) @if let Prospect::Retrying(failures) = prospect { " · " (parts::count(*failures, "attempt")) } }
        }
        @if *prospect != Prospect::Blocked { button name="retry" value=(subject) { "Try again" } }
    }
}

fn address_if_a_gate(id: &GateId) -> Option<String> {
    id.is_well_formed().then(|| parts::address_of(id))
}
