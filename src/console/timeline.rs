//! A gate's events, as sentences.

use maud::{Markup, html};

use super::diff;
use super::parts::{self, Text};
use crate::gate::{ActorType, Event, EventType};

pub fn timeline(events: &[Event]) -> Markup {
    html! {
        h2 { "Timeline" }
        ol.timeline {
            @for event in events {
                li {
                    p { (sentence(event)) }
                    @if let Some(note) = &event.note { p.prose.note { (Text(note)) } }
                    @for change in &event.changes {
                        p.prose.note { (change.name) ": " (diff::words(change.from.as_ref(), change.to.as_ref())) }
                    }
                    @for admission in &event.admitted_as { p.meta { "Counted: " (Text(&admission.to_string())) } }
                    p.meta { (parts::time(event.at)) @if let Some(via) = event.via { " · " (via) } }
                }
            }
        }
    }
}

fn sentence(event: &Event) -> Markup {
    let did = |what: &str| html! { strong { (event.actor) } " " (what) };
    let happened = |what: &str| {
        html! { (what) @if event.actor.r#type != ActorType::System { " (" (event.actor) ")" } }
    };
    match event.r#type {
        EventType::Opened => did("asked"),
        EventType::Voted => did("said yes"),
        EventType::Commented => did("added a comment"),
        EventType::Edited => did("edited"),
        EventType::Approved => did("approved"),
        EventType::Answered => did("answered"),
        EventType::Rejected => did("rejected"),
        EventType::Refused => did("was turned down"),
        EventType::Withdrawn => did("withdrew it"),
        EventType::Parked => did("parked it"),
        EventType::Unparked => did("unparked it"),
        EventType::Extended => did("gave it more time"),
        EventType::GlassBroken => did("broke the glass"),
        EventType::Reviewed => did("reviewed the emergency"),
        EventType::Notifying => happened("It called for its notifiers"),
        EventType::Notified => happened("A notifier was sent"),
        EventType::TurnCame => happened("Its turn came"),
        EventType::Claimed => did("started the action"),
        EventType::EndedEarly => did("ended it early"),
        EventType::Undone => did("took it back"),
        EventType::UndoFailed => happened("It could not be taken back"),
        EventType::UndoCovered => happened("It became part of a longer grant"),
        EventType::Posted => happened("Posted in Slack"),
        EventType::DeliveryFailed => happened("A message did not get through"),
        EventType::Reminded => happened("Approvers were reminded"),
        EventType::ApproversChanged => happened("The approvers changed"),
        EventType::HandedOver => happened("Handed over to people"),
        EventType::WindowStarted => happened("The countdown started"),
        EventType::WindowStopped => happened("The countdown stopped"),
        EventType::Checking => happened("signoff had to look again"),
        EventType::Unrecognised => happened("The read-back missed this success"),
        EventType::Restored => happened("A backup was restored"),
        EventType::Unknown => happened("Outcome unknown"),
        other => {
            let mut name = other.to_string().replace('_', " ");
            name.get_mut(..1).map(str::make_ascii_uppercase);
            happened(&name)
        }
    }
}
