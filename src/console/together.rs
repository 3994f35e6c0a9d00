//! Several gates, read in full on one page and decided with one press.
//!
//! Each box that is ticked carries the digest that its gate was drawn with, and each gate goes down the one
//! decision path by itself. So nothing is decided that was not on the page, or that has changed since. A gate that
//! has been edited or restored never comes ticked, since the reader may have read it as it was before.

use axum::extract::{RawQuery, State};
use axum::http::StatusCode;
use futures_util::FutureExt;
use indexmap::IndexSet;
use maud::{Markup, html};

use super::controls::Verb;
use super::fields::Fields;
use super::form::{self, Returned, Shape};
use super::frame::{self, Tab};
use super::layout::{Failure, Page};
use super::parts::{self, Text};
use super::session::{Posted, Visitor};
use super::{act, asked};
use crate::gate::{Ballot, Control, Gate, GateId, Input, Refusal, Shown, Status, Viewer};
use crate::service::{self, Error, Service};

pub const MOST_GATES: usize = 50;

/// Once the page is this long, the rest of the gates are only named.
const MOST_BYTES: usize = 1024 * 1024;

pub async fn show(State(service): State<Service>, visitor: Visitor, query: RawQuery) -> Page {
    let fields = Fields::in_query(&query);
    page(&service, &visitor, ids(&fields)?, &Returned::new(fields.clone()), None).await
}

pub async fn decide(State(service): State<Service>, Posted(visitor, fields): Posted) -> Page {
    let (mut undecided, caller) = (ids(&fields)?, &visitor.caller);
    let verb = fields.get("do").and_then(|verb| verb.parse().ok());
    let verb =
        verb.filter(|verb| matches!(verb, Verb::Approve | Verb::Reject)).ok_or_else(Failure::forged)?;
    let (mut results, mut has_reached_all) = (Vec::new(), true);
    for id in undecided.clone() {
        let Some(digest) =
            fields.all("chosen").find_map(|chosen| chosen.strip_prefix(id.as_str())?.strip_prefix(' '))
        else {
            continue;
        };
        let (shown, comment) = (Shown::Digest(digest.to_owned()), fields.text("comment"));
        let ballot = match verb {
            Verb::Approve => Ballot::Approve { shown, comment, edits: Input::new() },
            _ => Ballot::Reject { shown: Some(shown), comment },
        };
        let decided = service.decisions.decide(caller, &id, ballot, false).boxed().await;
        let result = match service.as_told_to(caller, decided).boxed().await {
            // The comment would be refused for the rest as well.
            Err(error @ Error::Refused { refusal: Refusal::InvalidField { .. }, .. }) => {
                let returned = Returned::refused(fields, error, "comment");
                return page(&service, &visitor, undecided, &returned, Some(results)).await;
            }
            Ok(gate) => {
                undecided.shift_remove(&id);
                result(&id, Some(&gate), done(&gate), "")
            }
            Err(error) => {
                has_reached_all = false;
                let reworded = act::reworded(&error, caller).map(|fault| fault.message);
                let gate = if let Error::Refused { gate: Some(gate), .. } = &error {
                    Some(gate.gate.clone())
                } else {
                    None
                };
                if gate.as_ref().is_some_and(|gate| gate.status() != Status::Pending) {
                    undecided.shift_remove(&id);
                }
                result(
                    &id,
                    gate.as_deref(),
                    ("Not decided", "bad"),
                    &reworded.unwrap_or_else(|| Failure::from(error).message),
                )
            }
        };
        results.push(result);
    }
    let returned = match results.is_empty() {
        true => Returned::refused(
            fields,
            Error::BadRequest("No gate was ticked, so nothing was decided.".into()),
            "",
        ),
        false => Returned::new(fields.only(|name, _| name != "comment" || !has_reached_all)),
    };
    page(&service, &visitor, undecided, &returned, Some(results)).await
}

fn ids(fields: &Fields) -> Result<IndexSet<GateId>, Failure> {
    let ids: IndexSet<_> = fields.all("gate").take(MOST_GATES + 1).map(GateId::from).collect();
    match fields.all("gate").nth(MOST_GATES) {
        Some(_) => Err(Failure::new(
            StatusCode::BAD_REQUEST,
            format!("At most {MOST_GATES} gates can be read together."),
        )),
        None => Ok(ids),
    }
}

fn tick_for(gate: &Gate) -> String {
    format!("{} {}", gate.id, gate.revision.digest)
}

/// What came of the reader's press, and its tone.
fn done(gate: &Gate) -> (&'static str, &'static str) {
    match gate.status() {
        Status::Pending => ("Your yes is counted", "warn"),
        Status::Rejected => ("Rejected", "plain"),
        _ => ("Approved", "good"),
    }
}

fn result(id: &GateId, gate: Option<&Gate>, (label, tone): (&str, &str), why: &str) -> Markup {
    html! {
        a id=(id) href=(parts::address_of(id)) {
            span.title { (Text(gate.map_or(id.as_str(), Gate::headline))) }
            span.badge.(tone) { (label) }
            span.meta { (Text(why)) }
        }
    }
}

/// `results` is `None` until the form has been sent.
async fn page(
    service: &Service,
    visitor: &Visitor,
    ids: IndexSet<GateId>,
    returned: &Returned,
    results: Option<Vec<Markup>>,
) -> Page {
    let (mut gates, mut bytes, mut may_decide) = (Vec::new(), 0, false);
    for id in &ids {
        let is_ticked = |gate: &Gate| match results {
            None => gate.revision.number == 1 && returned.fields.get("sent").is_none(),
            Some(_) => returned.fields.all("chosen").any(|chosen| chosen == tick_for(gate)),
        };
        let (gate, is_offered) =
            match entry(service, visitor, id, bytes < MOST_BYTES, is_ticked).boxed().await {
                Err(error @ (Error::NotFound(_) | Error::Unchecked(_) | Error::SetAside(_))) => {
                    (html! { p.banner.plain { (Text(id.as_str())) ": " (error) } }, false)
                }
                entry => entry?,
            };
        (bytes, may_decide) = (bytes + gate.0.len(), may_decide || is_offered);
        gates.push(gate);
    }
    let kind = returned.fields.get("kind");
    let to_queue = parts::address_with("./", kind.map(|kind| ("kind", kind)));
    let results = results.unwrap_or_default();
    // Going back to the results then shows the same gates, with none ticked.
    let filters = ids.iter().map(|id| ("gate", id.as_str())).chain(kind.map(|kind| ("kind", kind)));
    let address = parts::address_with("together", filters);
    let unsent = returned.fields.text("comment").filter(|_| !may_decide);
    let form = html! {
        div.stack {
            @if let Some(kind) = kind { input type="hidden" name="kind" value=(kind); }
            @for id in &ids { input type="hidden" name="gate" value=(id); }
            @for gate in gates { (gate) }
            @if may_decide {
                div #comment .card {
                    (returned.field("comment", "").draw("Comment", "Optional. It goes on each ticked gate.", Shape::Text))
                }
            }
            (form::unsent(&Vec::from_iter(unsent.as_deref().map(|text| ("Comment", text)))))
        }
        @if may_decide {
            section.decide aria-label="Decision" {
                div.buttons {
                    button.primary name="do" value=(Verb::Approve) { "Approve " span data-ticked { "the" } " ticked" }
                    button.danger name="do" value=(Verb::Reject) { "Reject " span data-ticked { "the" } " ticked" }
                }
            }
        }
    };
    let content = html! {
        nav.steps aria-label="Queue" { a href=(to_queue) aria-keyshortcuts="u" { "Back to the queue" } }
        h1 { "Decide together" }
        (returned.banner())
        @if !results.is_empty() {
            h2 { "What came of each" }
            ul.card.rows.results { @for result in &results { li { (result) } } }
            @if !ids.is_empty() { h2.section { "Still to decide" } }
        } @else if ids.is_empty() {
            p.card.empty { "No gate is chosen. Tick some in the queue." }
        }
        (visitor.form(&format!("{address}&sent"), &address, returned, &form))
    };
    Ok(returned.respond(frame::page(visitor, Some(Tab::Queue), "Decide together", &content)))
}

/// One gate, and whether it can be decided here.
async fn entry(
    service: &Service,
    visitor: &Visitor,
    id: &GateId,
    has_room: bool,
    is_ticked: impl Fn(&Gate) -> bool,
) -> service::Result<(Markup, bool)> {
    let gate = &service.reading.gate(&visitor.caller, id).await?;
    let (config, now) = (service.config(), service.now().await?);
    let (standing, unchecked) = asked::standing(service, visitor, gate).await;
    let access = gate.access(Viewer::Known(&standing), config.kinds.get(&gate.kind));
    let obstacle = match access.check(Control::Agree) {
        Err(refusal) => Some(unchecked.map_or_else(|| refusal.to_string(), |error| error.to_string())),
        Ok(()) if !gate.questions.is_empty() || gate.held_by().is_some() => {
            Some("Answer this on its own page.".into())
        }
        Ok(()) => (!has_room).then(|| "There is no room for it here. Read it on its own page.".into()),
    };
    let heading = html! {
        header.spread {
            h2 { a href=(parts::address_of(id)) { (Text(gate.headline())) } }
            p.meta { (gate.kind) " · asked by " (gate.requester) " · " (super::rows::remark(gate, now)) }
        }
    };
    if let Some(obstacle) = obstacle {
        return Ok((html! { article.card.stack { (heading) p.meta { (Text(&obstacle)) } } }, false));
    }
    let entry = html! {
        article.card.stack {
            (heading)
            div.asked.stack { (asked::whole(service, visitor, gate, &access).await?) (super::standing::parties(gate)) }
            label.choice {
                input type="checkbox" name="chosen" value=(tick_for(gate)) checked[is_ticked(gate)];
                span { "Decide “" (Text(gate.headline())) "”" }
            }
            p.banner.warn data-if-drafted=(id) hidden { "What you typed on this gate's own page is not sent from here." }
        }
    };
    Ok((entry, true))
}
