//! Where a gate stands: its decision and outcome, and the facts beside them.

use jiff::Timestamp;
use maud::{Markup, html};
use serde_json::Value;

use super::checked;
use super::parts::{self, Text};
use crate::gate::{
    Answer, Choice, Decision, Ending, Gate, Outcome, Performer, Question, State, Waiting, duration,
};
use crate::messages::StoredGate;
use crate::service::{Carrier, Missing};

/// What has happened, for the top of the page. A gate that simply waits has no news.
pub fn news(gate: &StoredGate, missing: &[Missing], now: Timestamp) -> Markup {
    let (_, tone) = parts::describe(gate.status());
    let performer = if gate.performer == Performer::Server { "signoff" } else { &gate.requester.name };
    let news = match &gate.state {
        State::Pending(waiting) => return while_waiting(gate, waiting, missing, now),
        State::Answered { decision, answers: Some(answers) } => html! {
            h2 { "Answered" }
            (decided(gate, decision))
            dl.answers {
                @for question in &gate.questions {
                    dt { (Text(&question.label)) }
                    @if let Some(given) = answers.get(&question.id) { (answer(question, given)) }
                }
            }
        },
        State::Answered { decision, answers: None } => {
            html! { h2 { "The answer is yes" } (decided(gate, decision)) }
        }
        State::Rejected { decision } => html! { h2 { "Rejected" } (decided(gate, decision)) },
        State::Expired => html! { h2 { "Expired" } p { "Nobody decided in time." } },
        State::Withdrawn { by, reason, at } => html! {
            h2 { "Withdrawn" }
            p { "By " (by) ", " (parts::time(*at)) "." }
            (quote(reason.as_deref()))
        },
        State::Superseded { by, .. } => html! {
            h2 { "Superseded" }
            p { "The requester replaced this with " a href=(parts::address_of(by)) { "a newer gate" } "." }
        },
        State::Approved { decision, start_by } if let Some(awaits) = gate.awaits() => html! {
            h2 { "Waiting for its turn" }
            p { (awaits) " If its turn has not come by " (parts::time(*start_by)) ", it is not run." }
            (decided(gate, decision))
        },
        State::Approved { decision, .. } => {
            html! {
                h2 { "Waiting for " (performer) " to start" }
                @if let Some((condition, trouble)) = gate.hindrance() {
                    p.prose { "It starts once " (condition) ". " (Text(trouble)) }
                }
                (decided(gate, decision))
            }
        }
        State::Running { decision, .. } if let Some(until) = gate.reads_back_until() => html! {
            h2 { "signoff is checking what became of it" }
            p { "It looks until " (parts::time(until)) ". The action will not be sent again." }
            (decided(gate, decision))
        },
        State::Running { decision, .. } => {
            html! { h2 { (performer) " is doing it now" } (decided(gate, decision)) }
        }
        State::Done { decision, outcome, .. } => ended(outcome, &decided(gate, decision)),
    };
    html! { section.banner.(tone) { (news) } }
}

fn while_waiting(gate: &StoredGate, waiting: &Waiting, missing: &[Missing], now: Timestamp) -> Markup {
    // The rest are an admin's business.
    let missing: Vec<_> = missing.iter().filter(|message| message.carrier == Carrier::Slack).collect();
    let shortfall = gate.messages.caveats.shortfall.as_ref();
    html! {
        @if let Some(window) = &waiting.window {
            p.banner.warn {
                @if let Some(awaited) = gate.window_awaits() {
                    "The countdown has not started. Once " (awaited) " in Slack, this goes ahead after " (duration::format(window.length))
                } @else {
                    "This goes ahead in " (parts::time_left(gate.deadline(), now))
                }
                " unless someone stops it, by rule " code { (window.rule) } "."
            }
        }
        @if !missing.is_empty() || shortfall.is_some() {
            div.banner.plain {
                @for Missing { what, why, .. } in missing { p { (Text(what)) " is not in Slack. " (Text(why)) } }
                @if let Some(shortfall) = shortfall { p { (Text(shortfall)) } }
            }
        }
    }
}

/// Whom a gate is for, where its details are not beside it.
pub fn parties(gate: &Gate) -> Markup {
    html! {
        @if gate.on_behalf_of.is_some() || gate.subject.is_some() || !gate.votes.is_empty() {
            dl.facts { (for_whom(gate)) }
        }
    }
}

fn for_whom(gate: &Gate) -> Markup {
    html! {
        @if !gate.votes.is_empty() { dt { "Yes from" } dd { (parts::names(gate.votes.iter().map(|vote| &vote.by))) } }
        @if let Some(person) = &gate.on_behalf_of {
            dt { "Asked for" }
            dd { (person) @if gate.acts_for.is_none() { ", says " (gate.requester) } }
        }
        @if let Some(subject) = &gate.subject { dt { "Subject" } dd { (Text(subject)) } }
    }
}

fn decided(gate: &Gate, decision: &Decision) -> Markup {
    html! {
        p {
            (decision.after_edits_by(gate.editor()))
            @if let Some(via) = decision.via { " through " (via) }
            ", " (parts::time(decision.at)) "."
        }
        (quote(decision.comment.as_deref()))
    }
}

fn ended(outcome: &Outcome, decided: &Markup) -> Markup {
    html! {
        h2 { (parts::describe(outcome.state.into()).0) ": " (Text(&outcome.summary)) }
        @if let Some(by) = &outcome.by { p { "This is what " (by) " reported." } }
        (checked::values(outcome))
        @if let Some(error) = &outcome.error { p.prose { (Text(error)) } }
        @if outcome.state == Ending::Unknown { p { "It may or may not have happened. signoff will not try again." } }
        (decided)
        @if let Some(output) = outcome.output.as_ref().filter(|output| !output.trim().is_empty()) {
            details #output { summary { "What came back" } (parts::document(output)) }
        }
    }
}

fn answer(question: &Question, given: &Answer) -> Markup {
    let values = given.value.as_array().map_or(std::slice::from_ref(&given.value), Vec::as_slice);
    let label = |value: &str| question.options.iter().find(|choice| choice.value == value).map(Choice::text);
    html! {
        @for value in values.iter().filter_map(Value::as_str) {
            dd.prose { (Text(label(value).as_deref().unwrap_or(value))) }
        }
        @if given.note.is_some() { dd { (quote(given.note.as_deref())) } }
    }
}

fn quote(words: Option<&str>) -> Markup {
    html! { @if let Some(words) = words { blockquote.prose { (Text(words)) } } }
}

pub fn facts(gate: &Gate, slack_names: &[(&str, String)], now: Timestamp) -> Markup {
    html! {
        h2 { "Details" }
        dl.facts {
            @if let Some(waiting) = gate.state.waiting() {
                dt { "Expires" }
                dd { "in " (parts::time_left(gate.expires_at, now)) ", " (parts::time(gate.expires_at)) }
                @if let Some(by) = &waiting.parked_by { dt { "Parked" } dd { "by " (by) ", so no reminders" } }
                @if let Some(owner) = gate.held_by() { dt { "For now" } dd { "for " (owner) " to answer" } }
            }
            @for (index, need) in gate.requirements.iter().enumerate() {
                dt { @if index == 0 { "Needs" } @else { "And" } }
                dd {
                    @if need.quorum > 1 { (need.quorum) " of " }
                    (need.approvers.join(if need.quorum > 1 { ", " } else { " or " }))
                    @if let Some(rule) = &need.rule { ", by rule " code { (rule) } }
                    @if gate.state.waiting().is_some() && !gate.votes.is_empty() {
                        " (" (gate.votes_towards(index).min(need.quorum)) " of " (need.quorum) " so far)"
                    }
                }
            }
            (for_whom(gate))
            @if !gate.barred.is_empty() { dt { "Barred" } dd { (parts::names(&gate.barred)) } }
            @if !slack_names.is_empty() {
                dt { "In Slack" }
                dd { @for (id, name) in slack_names { p { (id) " is “" (Text(name)) "”" } } }
            }
            dt { "Id" } dd { code { (gate.id) } }
        }
    }
}
