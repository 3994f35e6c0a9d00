//! A gate's page: what is asked and the exact action first, then the means to decide, then the record.

use axum::extract::{Path, RawQuery, State};
use axum::response::Response;
use maud::{Markup, html};

use super::controls::{Controls, Verb};
use super::decision::{answer_field, note_field};
use super::fields::Fields;
use super::form::{self, Returned};
use super::inputs::input_field;
use super::layout::Page;
use super::parts::{self, Text};
use super::session::Visitor;
use super::{asked, emergency, frame, grant, standing, timeline};
use crate::gate::{Gate, GateId, Viewer, short_digest};
use crate::service::{self, Service};

const KEYS: [(&str, &str); 8] = [
    ("n", "Next gate"),
    ("p", "Previous gate"),
    ("u", "Up to the queue"),
    ("c", "Write a comment"),
    ("e", "Go to the edits"),
    ("a", "Go to Approve. Enter presses it."),
    ("r", "Go to Reject"),
    ("s", "Go to Stop"),
];

pub async fn show(
    State(service): State<Service>,
    visitor: Visitor,
    Path(id): Path<GateId>,
    query: RawQuery,
) -> Page {
    let kind = Fields::in_query(&query).text("kind");
    Ok(page(&service, &visitor, &id, kind.as_deref(), &Returned::default()).await?)
}

/// `kind` is the filter of the queue that the reader is working through.
pub async fn page(
    service: &Service,
    visitor: &Visitor,
    id: &GateId,
    kind: Option<&str>,
    returned: &Returned,
) -> service::Result<Response> {
    let gate = &service.reading.gate(&visitor.caller, id).await?;
    let events = service.reading.events(&visitor.caller, id).await?;
    let missing = service.deliveries.missing_of(gate).await?;
    let (config, now) = (service.config(), service.now().await?);
    let mut involved: Vec<_> = gate.on_behalf_of.iter().collect();
    involved.extend(events.iter().map(|event| &event.actor).chain(&gate.barred));
    let slack_names = service.slack_names(involved, now).await;
    let (standing, unchecked) = asked::standing(service, visitor, gate).await;
    let access = gate.access(Viewer::Known(&standing), config.kinds.get(&gate.kind));
    let asked = asked::whole(service, visitor, gate, &access).await?;
    let controls = Controls { visitor, gate, access: &access, unchecked, returned };
    // While there is a digest to approve, the script leaves this part as the reader saw it.
    let digest = gate.state.waiting().map(|_| &gate.revision.digest);
    let filter = || kind.map(|kind| ("kind", kind));
    let beside = |side| parts::address_with("next", [(side, id.as_str())].into_iter().chain(filter()));

    let main = html! {
        div #standing data-live aria-live="polite" {
            (standing::news(gate, &missing, now)) (grant::standing(gate, now)) (emergency::standing(gate))
        }
        div #ending data-live { (controls.review()) (controls.ending()) }
        div #request data-live data-digest=[digest] {
            @if let Some(digest) = digest { input type="hidden" name="digest" value=(digest); }
            div.card.stack { (asked) (controls.boxes()) (controls.glass()) }
        }
        div #finding data-live { (controls.finding()) }
    };
    // An action may be large, so each copy of it goes as soon as it is part of the next.
    drop(asked);
    let aside = html! {
        div #facts data-live {
            (standing::facts(gate, &slack_names, now))
            @if service.sees_all(&visitor.caller) { (configurations(gate)) }
        }
        div #housekeeping data-live { (controls.housekeeping()) }
        div #timeline data-live { (timeline::timeline(&events)) }
    };
    let columns = html! {
        div.columns {
            div.first {
                (main)
                (unsent(gate, returned))
                section.decide aria-label="Decision" {
                    p #outdated .banner.warn role="alert" hidden {
                        "Someone has edited this since you opened it. "
                        a href=(parts::address_among(id, kind)) { "Read it again" } ", then decide."
                    }
                    div #clock data-live { (controls.clock(gate, now)) }
                    div #buttons .buttons data-live { (controls.buttons(&beside("after"))) }
                }
            }
            aside { (aside) (frame::keys(&KEYS)) }
        }
    };
    drop(main);
    let content = html! {
        nav.steps aria-label="Queue" {
            a href=(parts::address_with("./", filter())) aria-keyshortcuts="u" { "Back to the queue" }
            a href=(beside("before")) aria-keyshortcuts="p" { "Previous" }
            a href=(beside("after")) aria-keyshortcuts="n" { "Next" }
        }
        // A refusal is about the gate in this state, and goes with it.
        header #heading .heading data-live data-about={ (gate.status()) " " (gate.revision.digest) } {
            p.meta { (parts::badge(gate.status())) " " (gate.kind) " · asked by " (gate.requester) }
            h1 { (Text(gate.headline())) }
        }
        (returned.banner())
        (visitor.form(&parts::address_among(id, kind), id.as_str(), returned, &columns))
    };
    drop(columns);
    Ok(frame::page(visitor, None, gate.headline(), &content))
}

/// What was typed in boxes that the page no longer has.
fn unsent(gate: &Gate, returned: &Returned) -> Markup {
    let words = Verb::WITH_WORDS
        .into_iter()
        .filter_map(Verb::box_for_words)
        .map(|(name, label)| (name.to_owned(), label));
    let answers = gate.questions.iter().map(|question| {
        let field = if question.options.is_empty() { answer_field } else { note_field };
        (field(&question.id), question.label.as_str())
    });
    let prefix = input_field("");
    let inputs =
        returned.fields.iter().filter_map(|(name, _)| Some((name.to_owned(), name.strip_prefix(&prefix)?)));
    let gone = words.chain(answers).chain(inputs).filter(|(name, _)| !returned.has_drawn(name));
    let texts = gone.filter_map(|(name, label)| Some((label, returned.fields.get(&name)?)));
    form::unsent(&texts.filter(|(_, text)| !text.trim().is_empty()).collect::<Vec<_>>())
}

/// Links to the configurations under which the gate was opened and decided.
fn configurations(gate: &Gate) -> Markup {
    let decided = gate.state.decision().and_then(|decision| decision.config.as_ref());
    let named = [
        ("Opened", gate.config.as_ref()),
        ("Decided", decided.filter(|it| Some(*it) != gate.config.as_ref())),
    ];
    html! {
        @for (act, digest) in named.into_iter().filter_map(|(act, digest)| Some((act, digest?))) {
            p.meta { (act) " under configuration " a href=(super::record::address_of(digest)) { (short_digest(digest)) } }
        }
    }
}
