//! Placeholders, such as `{{ input.NAME }}`, `{{ secret.NAME }}` and `{{ gate.id }}`, with no logic.
//!
//! A template is parsed once, from the admin's text. Values are only ever appended to the result,
//! so nothing that a requester writes is expanded.

use std::fmt;

use serde::Deserialize;

use super::text::{Escape, Part, Text};
use super::values::{Name, Place, Scope, Values};
use crate::gate::{InputError, Json, Origin};

/// How to write `{{` itself.
const BRACES: &str = r#""{{""#;

/// Of one value in a sentence, so that a long one cannot push the others out of sight.
const MOST_CHARACTERS_SAID: usize = 100;

#[derive(Clone, Debug, PartialEq)]
pub enum Piece {
    Literal(String),
    Value(Name),
    Secret(String),
    GateId,
}

#[derive(Clone, Debug, Deserialize)]
#[serde(try_from = "String")]
pub struct Template(pub Vec<Piece>);

/// What a place in an effect can take.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Slot {
    /// A value under a key, which an absent optional input drops.
    Keyed,
    Required,
    /// It is not sent, so any value may be missing from it.
    Anywhere,
    /// Decides where or as whom the action is sent, so no input may stand in it.
    AdminOnly,
}

impl TryFrom<String> for Template {
    type Error = String;

    fn try_from(written: String) -> Result<Self, String> {
        let is_name =
            |name: &str| !name.is_empty() && name.chars().all(|c| c.is_alphanumeric() || "_-".contains(c));
        let mut pieces = Vec::new();
        let mut rest = written.as_str();
        while let Some((before, opened)) = rest.split_once("{{") {
            let (inside, after) = opened.split_once("}}").ok_or("a {{ has no }} to close it")?;
            pieces.push(Piece::Literal(before.to_owned()));
            pieces.push(match inside.trim().split_once('.') {
                Some(("gate", "id")) => Piece::GateId,
                Some((origin, name)) if is_name(name) && let Ok(origin) = origin.parse() => {
                    Piece::Value(Name { origin, name: name.to_owned() })
                }
                Some(("secret", name)) if is_name(name) => Piece::Secret(name.to_owned()),
                None if inside.trim() == BRACES => Piece::Literal("{{".to_owned()),
                _ => {
                    let known =
                        r#"{{ input.NAME }}, {{ fact.NAME }}, {{ secret.NAME }}, {{ gate.id }}, or {{ "{{" }} for the braces"#;
                    return Err(format!("{{{{{inside}}}}} is not a placeholder; use {known}"));
                }
            });
            rest = after;
        }
        pieces.push(Piece::Literal(rest.to_owned()));
        pieces.retain(|piece| !matches!(piece, Piece::Literal(text) if text.is_empty()));
        Ok(Self(pieces))
    }
}

impl fmt::Display for Template {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.iter().try_for_each(|piece| match piece {
            Piece::Literal(text) => f.write_str(text),
            Piece::Value(name) => write!(f, "{{{{ {name} }}}}"),
            Piece::Secret(name) => write!(f, "{{{{ secret.{name} }}}}"),
            Piece::GateId => f.write_str("{{ gate.id }}"),
        })
    }
}

impl Template {
    pub fn names(&self) -> impl Iterator<Item = &Name> {
        self.0.iter().filter_map(|piece| match piece {
            Piece::Value(name) => Some(name),
            _ => None,
        })
    }

    pub fn inputs(&self) -> impl Iterator<Item = &str> {
        self.names().filter(|name| name.origin == Origin::Input).map(|name| name.name.as_str())
    }

    pub fn uses_gate_id(&self) -> bool {
        self.0.contains(&Piece::GateId)
    }

    /// A fault in the text as a whole. An input is blamed before a fact, since the requester can change it.
    pub(super) fn blame(&self, problem: impl Into<String>) -> InputError {
        match self.names().min_by_key(|name| name.origin) {
            Some(name) => name.error(problem),
            None => InputError::new("", problem),
        }
    }

    pub fn secrets(&self) -> impl Iterator<Item = &str> {
        self.0.iter().filter_map(|piece| match piece {
            Piece::Secret(name) => Some(name.as_str()),
            _ => None,
        })
    }

    /// The value's name, if the template is that value and nothing else.
    pub fn whole_value(&self) -> Option<&Name> {
        match self.0.as_slice() {
            [Piece::Value(name)] => Some(name),
            _ => None,
        }
    }

    /// The text between the placeholders.
    pub fn fixed_text(&self) -> String {
        let literals = self.0.iter().filter_map(|piece| match piece {
            Piece::Literal(text) => Some(text.as_str()),
            _ => None,
        });
        literals.collect()
    }

    /// The text, if the template has no placeholders.
    pub fn constant(&self) -> Option<String> {
        self.0.iter().all(|piece| matches!(piece, Piece::Literal(_))).then(|| self.fixed_text())
    }

    /// Whether the template is an optional value that is missing, so that its key is dropped.
    pub fn is_absent(&self, values: &Values) -> bool {
        self.whole_value()
            .is_some_and(|name| values.get(name).is_none() && values.defers != Some(name.origin))
    }

    pub fn check(&self, slot: Slot, scope: &Scope) -> Result<(), String> {
        if scope.place == Place::Roster && self.uses_gate_id() {
            return Err("uses gate.id, but a roster's answer is for every gate".to_owned());
        }
        for name in self.names() {
            let declared = scope.find(name).map_err(|why| format!("uses {name}, which {why}"))?;
            if slot == Slot::AdminOnly {
                return Err(format!("uses {name}, but a requester may not choose this"));
            }
            let drops_a_key = slot == Slot::Keyed && self.whole_value().is_some();
            if declared.may_be_absent && slot != Slot::Anywhere && !drops_a_key {
                let or =
                    if name.origin == Origin::Input { "give it a default" } else { "require its lookup" };
                return Err(format!(
                    "uses the optional {name} where leaving it out would drop no key; \
                     make it the whole value of a key, or {or}"
                ));
            }
        }
        Ok(())
    }

    /// Fills in the values, escaped, once `vet` has passed each one's text.
    pub fn render(
        &self,
        values: &Values,
        escape: Escape,
        vet: impl Fn(&str) -> Result<(), &'static str>,
    ) -> Result<Text, InputError> {
        let mut text = Text::default();
        for piece in &self.0 {
            match piece {
                Piece::Literal(literal) => text.push_str(literal),
                Piece::GateId => text.push_str(values.gate.as_str()),
                Piece::Secret(name) => text.push(Part::Secret { name: name.clone(), escape }),
                Piece::Value(name) if let Some(later) = values.deferred(name, Some(escape)) => {
                    text.push(later)
                }
                Piece::Value(name) => {
                    let value = values.text(name)?;
                    vet(&value).map_err(|problem| name.error(problem))?;
                    text.push(values.part(name, escape.apply(&value).into_owned()));
                }
            }
        }
        Ok(text)
    }

    /// For a place that can hold any text.
    pub fn render_text(&self, values: &Values) -> Result<Text, InputError> {
        self.render(values, Escape::None, |_| Ok(()))
    }

    /// For people to read on one line. Any value may be missing.
    pub fn sentence(&self, values: &Values) -> Text {
        let mut text = Text::default();
        for piece in &self.0 {
            match piece {
                Piece::Literal(literal) => text.push_str(literal),
                Piece::GateId => text.push_str(values.gate.as_str()),
                Piece::Secret(name) => text.push(Part::Secret { name: name.clone(), escape: Escape::None }),
                Piece::Value(name) => match values.get(name) {
                    Some(value) => text.push(values.part(name, in_short(&value))),
                    None if name.origin == Origin::Input => text.push_str("(not given)"),
                    None => text.push_str("(not checked)"),
                },
            }
        }
        text
    }

    /// The values alone, in order: two gates have the same list exactly if they fill the template alike.
    pub fn values(&self, values: &Values) -> Json {
        self.names().map(|name| values.get(name).unwrap_or_default()).collect()
    }

    /// For a header, in which a line break would start another.
    pub fn render_line(&self, values: &Values) -> Result<Text, InputError> {
        self.render(values, Escape::None, |value| match value.contains(char::is_control) {
            true => Err("goes into a header, so it cannot hold line breaks or control characters"),
            false => Ok(()),
        })
    }
}

fn in_short(value: &Json) -> String {
    let mut words = value.in_words();
    if let Some((cut, _)) = words.char_indices().nth(MOST_CHARACTERS_SAID) {
        words.replace_range(cut.., "…");
    }
    words
}

/// What is wrong with one key of an effect, whatever a requester sends.
#[derive(Debug, thiserror::Error)]
#[error("{key} {problem}")]
pub struct BadKey {
    pub key: &'static str,
    problem: String,
}

impl BadKey {
    pub fn new(key: &'static str, problem: impl Into<String>) -> Self {
        Self { key, problem: problem.into() }
    }

    /// Fails with the first key whose placeholders do not fit.
    pub(super) fn among(templates: Vec<(&'static str, &Template, Slot)>, scope: &Scope) -> Result<(), Self> {
        let check = |(key, template, slot): (_, &Template, _)| {
            template.check(slot, scope).map_err(|problem| Self::new(key, problem))
        };
        templates.into_iter().try_for_each(check)
    }
}
