//! A gate's page: what is asked and the exact action first, then the means to decide, then the record.

use axum::extract::{Path, RawQuery, State};
use axum::response::Response;
use maud::{Markup, html};

use super::controls::{Controls, Returned};
use super::layout::Page;
use super::parts::{self, Text};
use super::session::{Fields, Visitor};
use super::{checked, diff, emergency, frame, grant, standing, timeline};
use crate::gate::{Attachment, Gate, GateId, Performer, Viewer};
use crate::service::{self, Service};

/// Attachments are on the page while they fit in this. Each of the rest has a page of its own.
const MOST_ATTACHED_BYTES: usize = 64 * 1024;

pub async fn show(State(service): State<Service>, visitor: Visitor, Path(id): Path<GateId>) -> Page {
    Ok(page(&service, &visitor, &id, None).await?)
}

pub async fn page(
    service: &Service,
    visitor: &Visitor,
    id: &GateId,
    returned: Option<&Returned>,
) -> service::Result<Response> {
    let gate = &service.reading.gate(&visitor.caller, id).await?;
    let events = service.reading.events(&visitor.caller, id).await?;
    let attachments = attachments(service, visitor, gate).await?;
    let (config, now) = (service.config(), service.now().await?);
    let mut involved: Vec<_> = gate.on_behalf_of.iter().collect();
    involved.extend(events.iter().map(|event| &event.actor).chain(&gate.barred));
    let slack_names = service.slack_names(involved, now).await;
    let (standing, unchecked) = match service.decisions.standing(&visitor.caller, gate).await {
        Ok(standing) => (standing, None),
        Err(error) => (service.unlisted(&visitor.caller), Some(error)),
    };
    let access = gate.access(Viewer::Known(&standing), config.kinds.get(&gate.kind));
    let controls = Controls { visitor, gate, access: &access, unchecked, returned };
    // While there is a digest to approve, the script leaves this part as the reader saw it.
    let digest = gate.state.waiting().map(|_| &gate.revision.digest);

    let content = html! {
        header #heading .heading data-live {
            p.meta { (parts::badge(gate.status())) " " (gate.kind) " · asked by " (gate.requester) }
            h1 { (Text(gate.headline())) }
        }
        @if let Some(failure) = returned.and_then(|form| form.failure.as_ref()) { (failure.banner()) }
        div.columns {
            div {
                div #standing data-live aria-live="polite" { (standing::news(gate, now)) (grant::standing(gate, now)) (emergency::standing(gate)) }
                div #ending data-live { (controls.review()) (controls.ending()) }
                div #request data-live data-digest=[digest] data-touched[returned.is_some()] {
                    div.card.stack {
                        (checked::facts(gate))
                        @let has_summary = gate.revision.summary.is_some();
                        @if has_summary { (reasons(gate)) }
                        (action(gate, access.action()))
                        (grant::plan(&access))
                        (diff::changes(gate))
                        @if !has_summary { (reasons(gate)) }
                        (attachments)
                        (controls.decision())
                        (controls.glass())
                    }
                }
                div #finding data-live { (controls.finding()) }
            }
            aside {
                div #facts data-live { (standing::facts(gate, &slack_names, now)) }
                div #housekeeping data-live { (controls.housekeeping()) }
                div #timeline data-live { (timeline::timeline(&events)) }
            }
        }
    };
    Ok(frame::page(visitor, None, gate.headline(), &content))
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
                @if let Some(context) = &gate.context { p.prose { (Text(context)) } }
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

async fn attachments(service: &Service, visitor: &Visitor, gate: &Gate) -> service::Result<Markup> {
    let mut room = MOST_ATTACHED_BYTES;
    let mut sections = Vec::new();
    for Attachment { name, bytes, .. } in &gate.attachments {
        let body = if let Some(left) = room.checked_sub(*bytes) {
            room = left;
            let text = service.reading.attachment(&visitor.caller, &gate.id, name).await?;
            html! { (parts::document(&text)) }
        } else {
            let address = parts::address_with("attachment", [("gate", gate.id.as_str()), ("name", name)]);
            html! { p { a href=(address) { "Read all " (bytes.div_ceil(1024)) " KiB of " (Text(name)) } } }
        };
        sections.push(html! { section { h2 { "Attached: " code { (Text(name)) } } (body) } });
    }
    Ok(html! { @for section in sections { (section) } })
}

pub async fn attachment(State(service): State<Service>, visitor: Visitor, query: RawQuery) -> Page {
    let fields = Fields::in_query(&query);
    let (id, name) = (fields.get("gate").unwrap_or_default().into(), fields.get("name").unwrap_or_default());
    let text = service.reading.attachment(&visitor.caller, &id, name).await?;
    let content = html! {
        header.heading {
            p.meta { a href=(parts::address_of(&id)) { "Back to the gate" } }
            h1 { (Text(name)) }
        }
        (parts::document(&text))
    };
    Ok(frame::page(&visitor, None, name, &content))
}
