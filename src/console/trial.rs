//! Trying a rule on a kind's history, before it goes into the configuration.

use axum::extract::{RawQuery, State};
use jiff::Timestamp;
use maud::{Markup, html};

use super::fields::Fields;
use super::form::{Returned, Shape};
use super::frame::{self, Tab};
use super::layout::Page;
use super::parts::{self, Text};
use super::session::Visitor;
use super::{admin, rows};
use crate::service::{Error, Service, Trial, start_of_period};

pub async fn show(State(service): State<Service>, visitor: Visitor, query: RawQuery) -> Page {
    let fields = Fields::in_query(&query);
    let (kind, days, now) =
        (fields.get("kind").unwrap_or_default(), admin::period(&fields), service.now().await?);
    let readable = service.reading.readable_by_a_release(&visitor.caller, kind)?;
    let (outcome, returned) = match fields.text("when") {
        None => (Markup::default(), Returned::default()),
        Some(when) => {
            match service.reading.try_rule(&visitor.caller, kind, &when, start_of_period(days, now)).await {
                Err(error @ Error::Refused { .. }) => {
                    (Markup::default(), Returned::refused(fields.clone(), error, "when"))
                }
                trial => (outcome(&trial?, kind, &when, days, now), Returned::new(fields.clone())),
            }
        }
    };
    let hint = match readable.is_empty() {
        true => {
            "This kind has no trusted input or fact for a rule to read. Write true to try it on every gate."
                .to_owned()
        }
        false => format!("A condition in CEL. It may read {}.", readable.join(", ")),
    };
    let when = returned.field("when", "").draw("Release when", &hint, Shape::Text);
    let content = html! {
        h1 { "Try a rule on " (Text(kind)) }
        p.meta { "See which of the gates that people decided in the last " (days) " days it would have let through. This changes nothing." }
        (returned.banner())
        form.card.stack.request action="try" {
            input type="hidden" name="kind" value=(kind);
            input type="hidden" name="days" value=(days);
            (when)
            div.buttons { button.primary { "Try it" } }
        }
        (outcome)
    };
    Ok(returned.respond(frame::page(&visitor, Some(Tab::Admin), "Try a rule", &content)))
}

fn outcome(trial: &Trial, kind: &str, when: &str, days: u16, now: Timestamp) -> Markup {
    let [name, kind, when] = [&format!("{kind}-without-asking"), kind, when].map(toml::Value::from);
    html! {
        section.banner.(if trial.overruled > 0 { "warn" } else { "plain" }) role="status" {
            h2 { "It would have released " (trial.released) " of " (parts::count(trial.decided, "gate")) }
            @if trial.overruled > 0 {
                p { "A person rejected or edited " (trial.overruled) " of those." }
            } @else if trial.released > 0 {
                p { "People approved all of those unchanged." }
            }
            @if trial.is_cut { p { "There are too many to try them all, so these are from the newest." } }
        }
        @if !trial.examples.is_empty() { (rows::of(&trial.examples, now, "")) }
        h2.section { "To use it" }
        p { "Add this to the configuration. " code { "signoff explain --since " (days) "d" } " then replays the history with limits and pauses too." }
        (parts::verbatim(&format!("[[rules]]\nname = {name}\nkinds = [{kind}]\nwhen = {when}\nmode = \"release\"")))
    }
}
