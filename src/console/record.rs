//! For auditors and admins: the record's checkpoint, and each change to the configuration.

use std::time::Duration;

use axum::extract::{RawQuery, State};
use maud::{Markup, html};
use similar::TextDiff;

use super::attachment::Coloured;
use super::fields::Fields;
use super::frame;
use super::layout::Page;
use super::parts;
use super::session::Visitor;
use crate::gate::short_digest;
use crate::service::{ConfigChange, Service};
use crate::wire::ConfigQuery;

const CHANGES_ON_A_PAGE: usize = 10;

/// Past this, the rest of a diff is shown as replaced whole.
const PATIENCE: Duration = Duration::from_millis(200);

pub fn address_of(digest: &str) -> String {
    parts::address_with("record", [("config", digest)])
}

pub async fn show(State(service): State<Service>, visitor: Visitor, query: RawQuery) -> Page {
    let (fields, caller) = (Fields::in_query(&query), &visitor.caller);
    if let digest @ Some(_) = fields.text("config") {
        let config = service.reading.configuration(caller, &ConfigQuery { at: None, digest }).await?;
        let content = html! {
            nav.steps aria-label="Record" { a href="record" { "Back to the record" } }
            h1 { "Configuration " (short_digest(&config.digest)) }
            (parts::verbatim(&config.text))
        };
        return Ok(frame::page(&visitor, None, "Configuration", &content));
    }
    let offset: usize = fields.get("from").and_then(|offset| offset.parse().ok()).unwrap_or_default();
    let (changes, has_more) =
        service.reading.configuration_changes(caller, offset, CHANGES_ON_A_PAGE).await?;
    let checkpoint = service.sealing.checkpoint().await?;
    let content = html! {
        h1 { "Record" }
        @if let Some(checkpoint) = checkpoint {
            h2 { "Latest checkpoint" }
            p.meta { "Keep a copy somewhere else. " code { "signoff verify --checkpoint FILE" } " then shows that nothing up to here has changed." }
            (parts::verbatim(checkpoint.to_string().trim_end()))
            @if !checkpoint.is_signed() { p.banner.warn { "It is not signed. " code { "signoff record key" } " makes a key." } }
        }
        h2.section { "Changes to the configuration" }
        div.stack { @for change in &changes { (of_change(change)) } }
        @if has_more { p.more { a rel="next" href={ "record?from=" (offset.saturating_add(CHANGES_ON_A_PAGE)) } { "Older changes" } } }
    };
    Ok(frame::page(&visitor, None, "Record", &content))
}

fn of_change(ConfigChange { at, after, before }: &ConfigChange) -> Markup {
    html! {
        article.card.stack {
            header.spread {
                h3 { (parts::time(*at)) }
                @if let Some(after) = after { a href=(address_of(&after.digest)) { "Read all of " (short_digest(&after.digest)) } }
            }
            @match (before, after) {
                (_, None) => p.meta { "This was before the upgrade from which texts are kept." },
                (None, _) => p.meta { "This is the first one whose text is kept." },
                (Some(before), Some(after)) => {
                    (Coloured(&TextDiff::configure().timeout(PATIENCE).diff_lines(&before.text, &after.text).unified_diff().to_string()))
                },
            }
        }
    }
}
