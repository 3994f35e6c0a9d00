//! Forms that come back: with all that was typed, and each fault at its field.

use std::collections::HashSet;

use axum::http::StatusCode;
use axum::response::{IntoResponse, Response};
use maud::{Markup, html};
use parking_lot::Mutex;

use super::fields::Fields;
use super::layout::Failure;
use super::parts::{self, Text};
use crate::gate::Refusal;
use crate::service::Error;

pub struct Fault {
    /// The name of the field at fault.
    pub field: Option<String>,
    pub message: String,
}

/// The default is a form that has not been sent yet.
#[derive(Default)]
pub struct Returned {
    pub fields: Fields,
    pub faults: Vec<Fault>,
    pub status: StatusCode,
    /// The fields that the page has drawn so far.
    drawn: Mutex<HashSet<String>>,
}

impl Returned {
    pub fn new(fields: Fields) -> Self {
        Self { fields, ..Self::default() }
    }

    pub fn with_faults(fields: Fields, status: StatusCode, faults: Vec<Fault>) -> Self {
        Self { faults, status, ..Self::new(fields) }
    }

    /// If a value is what was refused, the fault is `field`'s.
    pub fn refused(fields: Fields, error: Error, field: &str) -> Self {
        let problem = match &error {
            Error::Refused { refusal: Refusal::InvalidField { problem, .. }, .. } => Some(sentence(problem)),
            _ => None,
        };
        let Failure { status, message } = error.into();
        let fault =
            Fault { field: problem.is_some().then(|| field.to_owned()), message: problem.unwrap_or(message) };
        Self::with_faults(fields, status, vec![fault])
    }

    pub fn respond(&self, page: Response) -> Response {
        (self.status, page).into_response()
    }

    /// `was` is what the field holds until someone types in it.
    pub fn field<'a>(&'a self, name: &str, was: &'a str) -> Field<'a> {
        self.drawn.lock().insert(name.to_owned());
        let mut faults = self.faults.iter().enumerate();
        let fault = faults.find(|(_, fault)| fault.field.as_deref() == Some(name));
        Field { name: name.to_owned(), was, fields: &self.fields, fault }
    }

    pub fn has_drawn(&self, field: &str) -> bool {
        self.drawn.lock().contains(field)
    }

    /// The faults that no field shows. Draw it after the fields, and put it above them.
    pub fn banner(&self) -> Markup {
        let loose = self
            .faults
            .iter()
            .filter(|fault| fault.field.as_ref().is_none_or(|field| !self.has_drawn(field)));
        html! { @for fault in loose { p.banner.bad.refusal role="alert" tabindex="-1" autofocus { (Text(&fault.message)) } } }
    }
}

/// A problem completes a sentence that starts with its field, unless it quotes what was typed.
pub fn sentence(problem: &str) -> String {
    let completes = ["is ", "must ", "may ", "needs ", "has "].iter().any(|verb| problem.starts_with(verb));
    format!("{}{}.", if completes { "This " } else { "" }, problem.trim_end_matches('.'))
}

pub enum Shape<'a> {
    /// With the `type` of its `input`.
    Line(&'a str),
    Text,
    /// Pairs of value and label.
    Select(Vec<(&'a str, &'a str)>),
}

pub struct Field<'a> {
    name: String,
    was: &'a str,
    fields: &'a Fields,
    /// With its place among the form's faults.
    fault: Option<(usize, &'a Fault)>,
}

impl Field<'_> {
    /// Whether it holds something that its reader must not miss.
    pub fn is_in_use(&self) -> bool {
        self.fault.is_some() || self.typed().is_some()
    }

    fn typed(&self) -> Option<&str> {
        self.fields.get(&self.name).filter(|typed| *typed != self.was)
    }

    fn fault_id(&self) -> Option<String> {
        self.fault.map(|(place, _)| format!("fault-{place}"))
    }

    fn takes_focus(&self) -> bool {
        matches!(self.fault, Some((0, _)))
    }

    fn fault(&self) -> Markup {
        html! { @if let Some((_, fault)) = self.fault { p.fault id=[self.fault_id()] { (Text(&fault.message)) } } }
    }

    pub fn draw(&self, label: &str, hint: &str, shape: Shape) -> Markup {
        let (name, text) = (&self.name, self.typed().unwrap_or(self.was));
        // For the script, to which a returned value would otherwise look untouched.
        let was = self.typed().map(|_| self.was);
        let (invalid, fault, focus) = (self.fault.map(|_| "true"), self.fault_id(), self.takes_focus());
        html! {
            div.field {
                label {
                    span { (Text(label)) } " " span.meta { (Text(hint)) }
                    @match shape {
                        Shape::Line(r#type) => input type=(r#type) name=(name) value=(text) data-was=[was]
                            aria-invalid=[invalid] aria-describedby=[fault] autofocus[focus];,
                        // HTML drops a line feed that comes first in a `textarea`.
                        Shape::Text => textarea name=(name) rows=(text.lines().count().clamp(2, 20)) data-was=[was]
                            aria-invalid=[invalid] aria-describedby=[fault] autofocus[focus] { "\n" (text) },
                        Shape::Select(choices) => select name=(name) data-was=[was]
                            aria-invalid=[invalid] aria-describedby=[fault] autofocus[focus] { (parts::options(choices, text)) },
                    }
                }
                (self.fault())
            }
        }
    }

    /// Radio buttons or checkboxes, as pairs of value and label.
    pub fn choices(&self, r#type: &str, choices: impl IntoIterator<Item = (String, Markup)>) -> Markup {
        html! {
            @for (place, (value, label)) in choices.into_iter().enumerate() {
                @let is_picked = self.fields.all(&self.name).any(|sent| sent == value);
                label.choice {
                    input type=(r#type) name=(self.name) value=(value) checked[is_picked] data-was=[is_picked.then_some("")]
                        aria-invalid=[self.fault.map(|_| "true")] aria-describedby=[self.fault_id()]
                        autofocus[place == 0 && self.takes_focus()];
                    span { (label) }
                }
            }
            (self.fault())
        }
    }
}

/// What was typed in fields that are no longer there, as pairs of label and text. The script adds to it.
pub fn unsent(texts: &[(&str, &str)]) -> Markup {
    html! {
        section #unsent .card.stack hidden[texts.is_empty()] {
            h2 { "What you had typed was not sent" }
            @for (label, text) in texts { label { (Text(label)) textarea readonly { "\n" (text) } } }
        }
    }
}
