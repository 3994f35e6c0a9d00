//! The values that placeholders name: which ones a template may use, and what they are for one gate.

use std::fmt;

use jiff::{RoundMode, Timestamp, TimestampRound, Unit};

use super::text::{Escape, Mark, Part};
use crate::gate::{
    Brief, Detail, Fact, FactSpec, GateId, Input, InputError, InputType, Inputs, Json, Layout, Object,
    Origin, Reach, ToolDefinition, spelling,
};

/// Such as `input.amount`.
#[derive(Clone, Debug, PartialEq)]
pub struct Name {
    pub origin: Origin,
    pub name: String,
}

impl Name {
    pub fn error(&self, problem: impl Into<String>) -> InputError {
        InputError { origin: self.origin, ..InputError::new(&self.name, problem) }
    }
}

impl fmt::Display for Name {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}.{}", self.origin, self.name)
    }
}

/// The part of the configuration that a template is in.
#[derive(Clone, Copy, PartialEq)]
pub enum Place {
    Kind,
    Notifier,
    Roster,
}

/// What a template may use.
#[derive(Clone)]
pub struct Scope<'a> {
    pub place: Place,
    pub inputs: &'a Inputs,
    /// `None` in a lookup, since all of them run side by side.
    pub facts: Option<Vec<&'a FactSpec>>,
    /// `None` wherever the effect may not have answered yet.
    pub results: Option<Vec<&'a str>>,
    /// Whether `undo.due_at` is known, as it is in the effect of a kind that has an undo.
    pub due_at: bool,
}

pub struct Declared {
    pub may_be_absent: bool,
    pub is_private: bool,
}

impl<'a> Scope<'a> {
    pub fn of(inputs: &'a Inputs) -> Self {
        Self { place: Place::Kind, inputs, facts: None, results: None, due_at: false }
    }

    /// For a call that belongs to no kind.
    pub fn within(place: Place) -> Self {
        Self { place, ..Self::of(&Inputs::Any) }
    }

    /// The error completes "uses input.amount, which".
    pub fn find(&self, Name { origin, name }: &Name) -> Result<Declared, String> {
        let declared = |may_be_absent, is_private| Declared { may_be_absent, is_private };
        match origin {
            _ if self.place == Place::Roster => {
                Err("a roster cannot use: its answer is for every gate".into())
            }
            Origin::Gate if self.place == Place::Notifier && Brief::NAMES.contains(&name.as_str()) => {
                Ok(declared(false, false))
            }
            _ if self.place == Place::Notifier => {
                Err(format!("a notifier cannot use; it has gate.id, gate.{}", Brief::NAMES.join(", gate.")))
            }
            Origin::Gate => Err("does not exist here; use gate.id".into()),
            Origin::Input => {
                let spec = self.inputs.get(name).ok_or("the kind does not declare")?;
                Ok(declared(spec.may_be_absent(), spec.private))
            }
            Origin::Fact => {
                let facts = self.facts.as_ref().ok_or("is not known yet: lookups run side by side")?;
                let spec = facts.iter().find(|spec| spec.name == *name);
                let hint = || spelling::hint(name, facts.iter().map(|spec| spec.name.as_str()));
                let spec = spec.ok_or_else(|| format!("none of the kind's lookups gives; {}", hint()))?;
                Ok(declared(spec.optional, spec.reach == Reach::Private))
            }
            Origin::Requester if name.parse::<Detail>().is_ok() => Ok(declared(false, false)),
            Origin::Requester => {
                Err("does not exist; use requester.email, requester.slack or requester.name".into())
            }
            Origin::Undo if name != "due_at" => Err("does not exist; use undo.due_at".into()),
            Origin::Undo if self.due_at => Ok(declared(false, false)),
            Origin::Undo => Err("only the effect of a kind that has an undo can use".into()),
            Origin::Result => {
                let results =
                    self.results.as_ref().ok_or("only an undo, or a confirm with always = true, can use")?;
                let is_named = results.contains(&name.as_str());
                is_named.then(|| declared(false, false)).ok_or("is not among the effect's results".into())
            }
        }
    }

    pub fn is_private(&self, name: &Name) -> bool {
        self.find(name).is_ok_and(|declared| declared.is_private)
    }
}

/// What placeholders stand for.
#[derive(Clone, Copy)]
pub struct Values<'a> {
    pub gate: &'a GateId,
    pub inputs: &'a Inputs,
    pub input: &'a Input,
    pub layout: Layout,
    pub facts: &'a [Fact],
    pub results: Option<&'a Object>,
    pub requester: Option<&'a Object>,
    pub due_at: Option<Timestamp>,
    /// What `gate.NAME` stands for in a notifier.
    pub brief: Option<&'a Object>,
    pub tool: Option<&'a ToolDefinition>,
    /// Values from here are not known yet, and a place is kept for each.
    pub defers: Option<Origin>,
}

impl<'a> Values<'a> {
    /// With nothing but the input.
    pub fn new(gate: &'a GateId, inputs: &'a Inputs, input: &'a Input, layout: Layout) -> Self {
        Self {
            gate,
            inputs,
            input,
            layout,
            facts: &[],
            results: None,
            requester: None,
            due_at: None,
            brief: None,
            tool: None,
            defers: None,
        }
    }

    pub(super) fn get(&self, Name { origin, name }: &Name) -> Option<Json> {
        match origin {
            Origin::Input => self.input.get(name),
            Origin::Fact => self.fact(name).map(|fact| fact.value.clone()),
            Origin::Result => self.results?.get(name),
            Origin::Requester => self.requester?.get(name),
            Origin::Gate => self.brief?.get(name),
            // Rounded up, so that a target which ends the grant by itself is not early.
            Origin::Undo => {
                let second = TimestampRound::new().smallest(Unit::Second).mode(RoundMode::Ceil);
                Some(self.due_at?.round(second).ok()?.to_string().as_str().into())
            }
        }
    }

    /// The place that is kept for a value which is not known yet.
    pub(super) fn deferred(&self, name: &Name, escape: Option<Escape>) -> Option<Part> {
        (self.defers == Some(name.origin)).then(|| Part::Later { name: name.to_string(), escape })
    }

    pub(super) fn required(&self, name: &Name) -> Result<Json, InputError> {
        self.get(name).ok_or_else(|| name.error("is required"))
    }

    /// A string as it is, and anything else as JSON.
    pub(super) fn text(&self, name: &Name) -> Result<String, InputError> {
        self.required(name).map(|value| value.as_str().map_or_else(|| value.to_string(), Into::into))
    }

    pub(super) fn is_list(&self, name: &Name) -> bool {
        match name.origin {
            Origin::Input => self.inputs.get(&name.name).is_some_and(|spec| spec.r#type == InputType::List),
            _ => self.get(name).is_some_and(|value| value.is_list()),
        }
    }

    pub(super) fn mark(&self, Name { origin, name }: &Name) -> Mark {
        match (origin, self.fact(name)) {
            (Origin::Input, _) if self.inputs.get(name).is_some_and(|spec| spec.private) => Mark::Private,
            (Origin::Fact, Some(fact)) => Mark::Fact { name: name.clone(), reach: fact.reach },
            _ => Mark::Plain,
        }
    }

    /// `text`, for as many readers as the value that it came from.
    pub(super) fn part(&self, name: &Name, text: String) -> Part {
        self.mark(name).on(text)
    }

    fn fact(&self, name: &str) -> Option<&Fact> {
        self.facts.iter().find(|fact| fact.name == name)
    }
}
