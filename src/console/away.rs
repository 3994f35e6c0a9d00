//! Saying that you are away, or back.

use axum::extract::State;
use axum::response::{IntoResponse, Redirect};
use maud::html;

use super::form::{Returned, Shape};
use super::frame::{self, Tab};
use super::layout::Page;
use super::parts;
use super::session::{Posted, Visitor};
use crate::service::Service;

pub async fn show(State(service): State<Service>, visitor: Visitor) -> Page {
    page(&service, &visitor, &Returned::default()).await
}

pub async fn submit(State(service): State<Service>, Posted(visitor, fields): Posted) -> Page {
    let saved = match fields.get("until") {
        Some(until) => service.staffing.go_away(&visitor.caller, until, fields.zone()).await.map(drop),
        None => service.staffing.come_back(&visitor.caller).await,
    };
    match saved {
        Ok(()) => Ok(Redirect::to("away").into_response()),
        Err(error) => page(&service, &visitor, &Returned::refused(fields, error, "until")).await,
    }
}

async fn page(service: &Service, visitor: &Visitor, returned: &Returned) -> Page {
    let form = html! {
        div.card.stack.request {
            input type="hidden" name="zone";
            (returned.field("until", "").draw("The day that you are back", "", Shape::Line("date")))
            div.buttons { button.primary { "Save" } }
        }
    };
    let back_at = service.staffing.away_until(&visitor.caller.actor).await?;
    let content = html! {
        h1 { "Away" }
        p.meta { "While you are away, you are not called on, and gates that need you escalate at once. You can still decide." }
        (returned.banner())
        @if let Some(back_at) = back_at {
            form.banner.warn.stack method="post" action="away" {
                (visitor.csrf_field())
                p { "You are away until " (parts::time(back_at)) "." }
                div.buttons { button { "I’m back" } }
            }
        }
        (visitor.plain_form("away", "away", returned, &form))
    };
    Ok(returned.respond(frame::page(visitor, Some(Tab::Away), "Away", &content)))
}
