//! An approver's edits: from the text in a box to the next input.

use std::cell::LazyCell;
use std::collections::HashMap;

use serde::{Deserialize, Serialize};

use utoipa::ToSchema;

use super::audience::PRIVATE;
use super::{Gate, Input, InputError, InputSpec, InputType, Inputs, Json, Layout, number};

/// What it means to empty an input's box.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Emptied {
    RejectsTheGate,
    RemovesTheValue,
    RestoresTheProposal,
}

impl Emptied {
    pub fn hint(self) -> &'static str {
        match self {
            Self::RejectsTheGate => "Emptying this rejects the request.",
            Self::RemovesTheValue => "Emptying this leaves the value out.",
            Self::RestoresTheProposal => "Emptying this restores the requester's value.",
        }
    }
}

impl InputSpec {
    pub fn emptied(&self) -> Emptied {
        if self.body {
            Emptied::RejectsTheGate
        } else if self.may_be_absent() {
            Emptied::RemovesTheValue
        } else {
            Emptied::RestoresTheProposal
        }
    }

    /// What a box is prefilled with. A list has one item on each line.
    pub fn box_text(&self, value: Option<&Json>) -> String {
        let Some(value) = value else { return String::new() };
        let text = |value: &Json| value.as_str().map_or_else(|| value.to_string(), Into::into);
        if self.r#type == InputType::Json {
            Layout::suiting(value).json(value)
        } else if value.is_list() {
            let mut lines: String = value.items().map(|item| text(&item) + "\n").collect();
            lines.pop();
            lines
        } else {
            text(value)
        }
    }

    /// The edit that a submitted box stands for: `None` if it was left as shown, so that the
    /// value keeps its bytes whatever a client did to line endings, and `null` if it was emptied.
    pub fn read_box(&self, current: Option<&Json>, typed: &str) -> Result<Option<Json>, String> {
        let with_line_feeds = |text: &str| text.replace("\r\n", "\n").replace('\r', "\n");
        let typed = with_line_feeds(typed);
        let trimmed = typed.trim();
        let shown = with_line_feeds(&self.box_text(current));
        // A browser turns NUL into U+FFFD.
        if trimmed == shown.trim() || trimmed == shown.trim().replace('\0', "\u{fffd}") {
            return Ok(None);
        }
        Ok(Some(match self.r#type {
            _ if trimmed.is_empty() => Json::default(),
            InputType::Text => typed.into(),
            InputType::String | InputType::Enum | InputType::Duration => trimmed.into(),
            InputType::Integer | InputType::Number => number::read(trimmed)?.into(),
            InputType::Boolean => trimmed.parse::<bool>().map_err(|_| "must be true or false")?.into(),
            InputType::List => trimmed.lines().map(str::trim).filter(|item| !item.is_empty()).collect(),
            InputType::Json => serde_json::from_str(trimmed).map_err(|why| format!("must be JSON: {why}"))?,
        }))
    }
}

impl Inputs {
    /// The input that a request's form holds, or every fault in it. `typed` gives what is in each box.
    pub fn read_form<'a>(
        &'a self,
        typed: impl Fn(&str, &'a InputSpec) -> Result<&'a str, String>,
    ) -> Result<Input, Vec<InputError>> {
        let read = |name: &str, spec: &'a InputSpec| match spec.read_box(None, typed(name, spec)?)? {
            Some(value) if !value.is_null() => spec.check(value).map(Some),
            _ if spec.is_required() => Err("is required".to_owned()),
            _ => Ok(None),
        };
        let (mut input, mut faults) = (Input::new(), Vec::new());
        for (name, spec) in self.iter() {
            match read(name, spec) {
                Ok(value) => input.extend(value.map(|value| (name.clone(), value))),
                Err(problem) => faults.push(InputError::new(name, problem)),
            }
        }
        if faults.is_empty() { Ok(input) } else { Err(faults) }
    }
}

pub(super) enum Edited {
    Input(Input),
    BodyEmptied,
}

fn is_emptied(value: &Json) -> bool {
    value.is_null() || value.as_str().is_some_and(|text| text.trim().is_empty())
}

impl Inputs {
    /// The input whose emptying would make an approval with these edits a rejection.
    pub fn rejected_by(&self, edits: &Input) -> Option<&String> {
        let is_emptied = |name: &str| edits.get(name).is_some_and(|value| is_emptied(&value));
        self.editable().find(|(name, spec)| spec.body && is_emptied(name)).map(|(name, _)| name)
    }
}

/// Lays `edits` over the gate's input. `null` or a blank string is an emptied box.
pub(super) fn apply(inputs: &Inputs, gate: &Gate, edits: &Input) -> Result<Edited, InputError> {
    let mut next = gate.revision.input.clone();
    let current = LazyCell::new(|| HashMap::<_, _>::from_iter(gate.revision.input.fields()));
    for (name, value) in edits.fields() {
        let name = &*name;
        if current.get(name).map_or(value.is_null(), |current| *current == value) {
            continue;
        }
        let spec = inputs.get(name).filter(|spec| spec.editable);
        let spec =
            spec.ok_or_else(|| InputError::new(name, "is not editable; reject and ask for a new gate"))?;
        let value = match spec.emptied() {
            _ if !is_emptied(&value) => Some(value),
            Emptied::RejectsTheGate => return Ok(Edited::BodyEmptied),
            Emptied::RemovesTheValue => None,
            Emptied::RestoresTheProposal => gate.proposed_input().get(name),
        };
        next.insert(name.to_owned(), value.unwrap_or_default());
    }
    let checked = if next == gate.revision.input { inputs.check_values(&next) } else { inputs.check(next) };
    checked.map(Edited::Input)
}

/// An input's value before and after an edit, or a fact's when it was checked again. `None` is an absent value.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct InputChange {
    pub name: String,
    #[schema(value_type = Option<Value>)]
    pub from: Option<Json>,
    #[schema(value_type = Option<Value>)]
    pub to: Option<Json>,
}

impl Gate {
    /// How the current input differs from `earlier`, with private values masked.
    pub fn changes_since(&self, earlier: &Input) -> Vec<InputChange> {
        let current = &self.revision.input;
        if current == earlier {
            return Vec::new();
        }
        let masked = |input| mask(input, |name| self.private_inputs.iter().any(|private| private == name));
        let (masked_earlier, masked_current) = (masked(earlier), masked(current));
        let names = current.keys().chain(earlier.keys().filter(|name| !current.contains_key(name)));
        let changes = names.filter(|name| earlier.get(name) != current.get(name)).map(|name| {
            let (from, to) = (masked_earlier.get(&name), masked_current.get(&name));
            InputChange { name: name.into_owned(), from, to }
        });
        changes.collect()
    }
}

pub(super) fn mask(input: &Input, is_private: impl Fn(&str) -> bool) -> Input {
    let mut masked = input.clone();
    input.keys().filter(|name| is_private(name)).for_each(|name| masked.insert(name.into(), PRIVATE.into()));
    masked
}
