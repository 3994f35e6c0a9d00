//! Small pieces that several pages use.

use std::time::Duration;

use jiff::Timestamp;
use maud::{Markup, Render, html};

pub use crate::gate::spelling::count;
use crate::gate::{Actor, GateId, Status, duration, readable, visible};

/// Words that are not ours: escaped like all text, and with hidden characters spelt out.
pub struct Text<'a>(pub &'a str);

impl Render for Text<'_> {
    fn render_to(&self, buffer: &mut String) {
        readable(self.0).render_to(buffer);
    }
}

/// The same for what will be sent, where colour codes and Windows line ends count too.
pub struct Exact<'a>(pub &'a str);

impl Render for Exact<'_> {
    fn render_to(&self, buffer: &mut String) {
        visible(self.0).render_to(buffer);
    }
}

/// An action in a box, whole and exactly as written.
pub fn verbatim(text: &str) -> impl Render {
    Boxed(Exact(text))
}

/// Text that is only read, such as an attachment, whole and in a box.
pub fn document(text: &str) -> impl Render {
    Boxed(Text(text))
}

/// Written straight into the page, since it may be megabytes.
struct Boxed<T>(T);

impl<T: Render> Render for Boxed<T> {
    fn render_to(&self, buffer: &mut String) {
        // HTML drops a line feed that comes first in a `pre`.
        buffer.push_str("<pre>\n");
        self.0.render_to(buffer);
        buffer.push_str("</pre>");
    }
}

/// `./` keeps whatever an id holds from being read as a scheme.
pub fn address_of(gate: &GateId) -> String {
    format!("./{}", percent_encoding::utf8_percent_encode(gate.as_str(), SEGMENT))
}

/// The same, for a reader who is working through the gates of one kind.
pub fn address_among(gate: &GateId, kind: Option<&str>) -> String {
    address_with(&address_of(gate), kind.map(|kind| ("kind", kind)))
}

const SEGMENT: &percent_encoding::AsciiSet = &percent_encoding::NON_ALPHANUMERIC.remove(b'_');

pub fn address_with<'a>(page: &str, query: impl IntoIterator<Item = (&'a str, &'a str)>) -> String {
    let query = form_urlencoded::Serializer::new(String::new()).extend_pairs(query).finish();
    if query.is_empty() { page.to_owned() } else { format!("{page}?{query}") }
}

/// Whether it would push what follows off a screen.
pub fn is_long(text: &str) -> bool {
    text.len() > 2000 || text.lines().nth(30).is_some()
}

/// A state's name for people, and the class that colours it.
pub fn describe(status: Status) -> (&'static str, &'static str) {
    let tone = match status {
        Status::Pending | Status::Unknown => "warn",
        Status::Answered | Status::Succeeded => "good",
        Status::Rejected | Status::Failed => "bad",
        Status::Approved | Status::Running => "busy",
        Status::Expired | Status::Withdrawn | Status::Superseded | Status::NotRun => "plain",
    };
    (status.label(), tone)
}

pub fn badge(status: Status) -> Markup {
    let (label, tone) = describe(status);
    html! { span.badge.(tone) { (label) } }
}

/// In UTC, until the script puts it in the reader's zone.
pub fn time(at: Timestamp) -> Markup {
    html! { time datetime=(format!("{at:.0}")) { (at.strftime("%-d %b %Y, %H:%M UTC")) } }
}

/// A length of time in its two largest units.
pub fn roughly(length: Duration) -> String {
    let exact = duration::format(Duration::from_secs(length.as_secs()));
    exact.split(' ').take(2).collect::<Vec<_>>().join(" ")
}

/// To the minute, so that a live page does not change every second.
pub fn time_left(until: Timestamp, now: Timestamp) -> String {
    match until.duration_since(now).as_mins().try_into() {
        Ok(minutes @ 1..) => roughly(Duration::from_mins(minutes)),
        _ => "under a minute".to_owned(),
    }
}

pub fn names<'a>(actors: impl IntoIterator<Item = &'a Actor>) -> String {
    actors.into_iter().map(Actor::to_string).collect::<Vec<_>>().join(" and ")
}

/// The options of a `select`, as pairs of value and label.
pub fn options<'a>(choices: impl IntoIterator<Item = (&'a str, &'a str)>, chosen: &str) -> Markup {
    html! {
        @for (value, label) in choices { option value=(value) selected[value == chosen] { (Text(label)) } }
    }
}
