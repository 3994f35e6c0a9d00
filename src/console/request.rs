//! Asking for something: the kinds on offer, and a form made from one kind's inputs.

use axum::extract::{RawQuery, State};
use axum::http::StatusCode;
use axum::response::{IntoResponse, Redirect, Response};
use maud::html;

use super::fields::Fields;
use super::form::{Fault, Returned, Shape, sentence};
use super::frame::{self, Tab};
use super::inputs::{self, input_field};
use super::layout::{Failure, Page};
use super::parts::{self, Text};
use super::session::{Posted, Visitor};
use crate::gate::{InputError, Kind};
use crate::service::{Form, Service};

const REASON: &str = Form::REASON;

pub async fn show(State(service): State<Service>, visitor: Visitor, query: RawQuery) -> Page {
    if let Some(name) = Fields::in_query(&query).get("kind") {
        let kind = service.openings.offered(&visitor.caller, name).await?;
        return Ok(form(&visitor, &kind, &Returned::default()));
    }
    let kinds = service.openings.offered_to(&visitor.caller).await?;
    let content = html! {
        h1 { "What do you need?" }
        @if kinds.is_empty() {
            p.card.empty { "There is nothing for you to request here. An admin can add you to a kind's requesters." }
        } @else {
            ul.card.rows {
                @for kind in &kinds {
                    li { a href=(parts::address_with("request", [("kind", kind.name.as_str())])) {
                        span.title { (Text(kind.caption())) }
                        span.meta.last { (kind.name) }
                    } }
                }
            }
        }
    };
    Ok(frame::page(&visitor, Some(Tab::Request), "Request", &content))
}

pub async fn submit(State(service): State<Service>, Posted(visitor, fields): Posted) -> Page {
    let kind = service.openings.offered(&visitor.caller, fields.get("kind").unwrap_or_default()).await?;
    let again = |faults: &[InputError]| {
        let fault = |InputError { field, problem, .. }: &InputError| Fault {
            field: Some(if field == REASON { field.clone() } else { input_field(field) }),
            message: sentence(problem),
        };
        let faults = faults.iter().map(fault).collect();
        Ok(form(
            &visitor,
            &kind,
            &Returned::with_faults(fields.clone(), StatusCode::UNPROCESSABLE_ENTITY, faults),
        ))
    };
    let input = match kind.inputs.read_form(|name, _| Ok(fields.get(&input_field(name)).unwrap_or_default()))
    {
        Ok(input) => input,
        Err(faults) => return again(&faults),
    };
    let key = format!("console:{}", fields.text("key").ok_or_else(Failure::forged)?);
    match service
        .openings
        .submit(&visitor.caller, &kind.name, Form { key, input, reason: fields.text(REASON) })
        .await
    {
        Ok(gate) => Ok(Redirect::to(&parts::address_of(&gate.id)).into_response()),
        Err(error) if let Some(fault) = Form::fault_in(&error, &kind) => again(&[fault]),
        Err(error) => Ok(form(&visitor, &kind, &Returned::refused(fields, error, ""))),
    }
}

fn form(visitor: &Visitor, kind: &Kind, returned: &Returned) -> Response {
    let key = returned.fields.text("key").unwrap_or_else(|| ulid::Ulid::generate().to_string());
    let hint =
        format!("{}Those who decide will read this.", if kind.context_required { "" } else { "Optional. " });
    let boxes = html! {
        div.card.stack.request {
            input type="hidden" name="kind" value=(kind.name);
            input type="hidden" name="key" value=(key);
            @for (name, spec) in kind.inputs.iter() {
                @let advice = spec.may_be_absent().then_some("Optional.");
                (inputs::control(returned, name, spec, &spec.box_text(spec.default.as_ref()), advice))
            }
            (returned.field(REASON, "").draw("Reason", &hint, Shape::Text))
            div.buttons { button.primary { "Send the request" } }
        }
    };
    let address = parts::address_with("request", [("kind", kind.name.as_str())]);
    let content = html! {
        h1 { (Text(kind.caption())) }
        (returned.banner())
        (visitor.plain_form(&address, &address, returned, &boxes))
    };
    returned.respond(frame::page(visitor, Some(Tab::Request), kind.caption(), &content))
}
