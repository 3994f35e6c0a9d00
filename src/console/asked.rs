//! All that someone must be shown of a gate before they decide it, on its own page or among others.

use futures_util::FutureExt;
use maud::{Markup, html};

use super::parts::{self, Text};
use super::session::Visitor;
use super::{attachment, checked, diff, grant};
use crate::gate::{Access, Gate, Performer, Standing};
use crate::service::{self, Service};

/// With the reason, if it is not known whether they are an approver.
pub async fn standing(
    service: &Service,
    visitor: &Visitor,
    gate: &Gate,
) -> (Standing, Option<service::Error>) {
    match service.decisions.standing(&visitor.caller, gate).boxed().await {
        Ok(standing) => (standing, None),
        Err(error) => (service.unlisted(&visitor.caller), Some(error)),
    }
}

pub async fn whole(
    service: &Service,
    visitor: &Visitor,
    gate: &Gate,
    access: &Access<'_>,
) -> service::Result<Markup> {
    let attachments = attachment::sections(service, visitor, gate).await?;
    let has_summary = gate.revision.summary.is_some();
    Ok(html! {
        (checked::facts(gate))
        @if has_summary { (reasons(gate)) }
        (action(gate, access.action()))
        (grant::plan(access))
        (diff::changes(gate))
        @if !has_summary { (reasons(gate)) }
        (attachments)
    })
}

fn action(gate: &Gate, action: Option<&str>) -> Markup {
    let caption = match (gate.performer, gate.state.waiting()) {
        (Performer::Nobody, _) => "About",
        (_, None) => "The action",
        (Performer::Server, _) => "On approval, signoff does exactly this",
        (Performer::Requester, _) => "On approval, the requester may do this",
    };
    html! {
        @if let Some(action) = action {
            section.action { h2 { (caption) } (parts::verbatim(action)) }
        }
    }
}

fn reasons(gate: &Gate) -> Markup {
    let has_summary = gate.revision.summary.is_some();
    let title = Some(&gate.title).filter(|title| has_summary && !title.is_empty());
    let has_words = title.is_some() || gate.context.is_some();
    html! {
        @if has_words || gate.context_omitted || gate.reasons_now().next().is_some() {
            section {
                h2 { @if has_summary && has_words { "The requester says" } @else { "Why" } }
                @if let Some(title) = title { p.prose { (Text(title)) } }
                @match &gate.context {
                    Some(context) if parts::is_long(context) => details id={ (gate.id) "-context" } open {
                        summary { (parts::count(context.lines().count(), "line")) }
                        p.prose { (Text(context)) }
                    },
                    Some(context) => p.prose { (Text(context)) },
                    None => {},
                }
                @if gate.context_omitted {
                    p.meta { "The requester gave more context than a gate can hold, and some was left out." }
                }
                @for reason in gate.reasons_now() {
                    p.rule { "Rule " code { (reason.rule) } ": " (Text(&reason.text)) }
                }
            }
        }
    }
}
