//! Saying that you are away, or back.

use axum::extract::State;
use axum::response::{IntoResponse, Redirect};
use maud::html;

use super::frame::{self, Tab};
use super::layout::{Failure, Page};
use super::parts;
use super::session::{Posted, Visitor};
use crate::service::Service;

pub async fn show(State(service): State<Service>, visitor: Visitor) -> Page {
    page(&service, &visitor, None).await
}

pub async fn submit(State(service): State<Service>, Posted(visitor, fields): Posted) -> Page {
    let saved = match fields.get("until") {
        Some(until) => service.staffing.go_away(&visitor.caller, until).await.map(drop),
        None => service.staffing.come_back(&visitor.caller).await,
    };
    let Err(failure) = saved.map_err(Failure::from) else { return Ok(Redirect::to("away").into_response()) };
    let refused = Some((&failure, fields.get("until").unwrap_or_default()));
    Ok((failure.status, page(&service, &visitor, refused).await?).into_response())
}

async fn page(service: &Service, visitor: &Visitor, refused: Option<(&Failure, &str)>) -> Page {
    let back_at = service.staffing.away_until(&visitor.caller.actor).await?;
    let content = html! {
        h1 { "Away" }
        p.meta { "While you are away, you are not called on, and gates that need you escalate at once. You can still decide." }
        @if let Some((failure, _)) = refused { (failure.banner()) }
        @if let Some(back_at) = back_at {
            form.banner.warn.stack method="post" action="away" {
                (visitor.csrf_field())
                p { "You are away until " (parts::time(back_at)) "." }
                div.buttons { button { "I’m back" } }
            }
        }
        form.card.stack.request method="post" action="away" {
            (visitor.csrf_field())
            label {
                "The day that you are back"
                input type="date" name="until" value=[refused.map(|(_, typed)| typed)] required;
            }
            div.buttons { button.primary { "Save" } }
        }
    };
    Ok(frame::page(visitor, Some(Tab::Away), "Away", &content))
}
