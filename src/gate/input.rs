//! A kind's typed inputs, and checking a requester's values against them.

use std::fmt;
use std::time::Duration;

use indexmap::IndexMap;
use regex::Regex;
use serde::{Deserialize, Serialize};
use serde_json::{Number, Value, json};

use super::{Json, Object, duration, number};

pub type Input = Object;

const MOST_BYTES: usize = 256 * 1024;
const MOST_LEVELS: usize = 32;

/// Of a name that an error repeats.
pub(super) const MOST_NAMED_CHARACTERS: usize = 200;

const TOO_LARGE: &str = "is over the limit of 256 KiB; send long text as an attachment";
const NOT_A_LIST: &str = "must be a list of strings";

/// A fault in one input, or in another value that was to be sent. The text never quotes the value, which may be private.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{origin}{}{field} {problem}", if field.is_empty() { "" } else { "." })]
pub struct InputError {
    pub origin: Origin,
    /// The input's name; empty for a fault of the whole.
    pub field: String,
    /// Completes a sentence that starts with the field: "must be at least 1".
    pub problem: String,
}

impl InputError {
    pub fn new(field: &str, problem: impl Into<String>) -> Self {
        let field = field.chars().take(MOST_NAMED_CHARACTERS).collect();
        Self { origin: Origin::Input, field, problem: problem.into() }
    }
}

/// Where a value that fills a placeholder comes from.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, strum::Display, strum::EnumString)]
#[strum(serialize_all = "snake_case")]
pub enum Origin {
    Input,
    Fact,
    Result,
    Requester,
    Undo,
    Gate,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum InputType {
    /// One line.
    String,
    Text,
    Integer,
    Number,
    Boolean,
    Enum,
    /// Of one-line strings.
    List,
    Json,
    /// A string such as `1h 30m`.
    Duration,
}

/// An input's `min` or `max`.
#[derive(Clone, Copy, Debug, PartialEq, Deserialize)]
#[serde(try_from = "toml::Value")]
pub enum Bound {
    Number(f64),
    Length(Duration),
}

impl TryFrom<toml::Value> for Bound {
    type Error = String;

    fn try_from(written: toml::Value) -> Result<Self, String> {
        match written {
            toml::Value::Integer(whole) => Ok(Self::Number(whole as f64)),
            toml::Value::Float(number) => Ok(Self::Number(number)),
            toml::Value::String(text) if text.trim().parse::<f64>().is_err() => {
                duration::parse(&text).map(Self::Length)
            }
            _ => Err(r#"must be a number without quotes, or a duration such as "8h""#.to_owned()),
        }
    }
}

impl Bound {
    /// A length counts in seconds.
    pub fn size(self) -> f64 {
        match self {
            Self::Number(number) => number,
            Self::Length(length) => length.as_secs_f64(),
        }
    }
}

impl fmt::Display for Bound {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Number(number) => number.fmt(f),
            Self::Length(length) => f.write_str(&duration::format(*length)),
        }
    }
}

/// A regular expression that a whole value must match.
#[derive(Clone, Debug, Deserialize)]
#[serde(try_from = "String")]
pub struct Pattern {
    written: String,
    anchored: Regex,
}

impl TryFrom<String> for Pattern {
    type Error = regex::Error;

    fn try_from(written: String) -> Result<Self, regex::Error> {
        // Checked alone first, so that `a)|(b` cannot step outside the anchors.
        Regex::new(&written)?;
        Ok(Self { anchored: Regex::new(&format!("^(?:{written})$"))?, written })
    }
}

#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct InputSpec {
    pub r#type: InputType,
    pub label: Option<String>,
    pub description: Option<String>,
    pub default: Option<Json>,
    #[serde(default)]
    pub optional: bool,
    #[serde(default)]
    pub editable: bool,
    /// Rules that release may read it.
    #[serde(default)]
    pub trusted: bool,
    /// Kept out of channels, logs and exports.
    #[serde(default)]
    pub private: bool,
    /// The heart of the action: an approver who empties it rejects the gate.
    #[serde(default)]
    pub body: bool,
    pub pattern: Option<Pattern>,
    pub min: Option<Bound>,
    pub max: Option<Bound>,
    /// In characters; for a list, of each item.
    pub max_length: Option<usize>,
    #[serde(default)]
    pub options: Vec<String>,
}

impl InputSpec {
    /// Whether a checked input can lack this value.
    pub fn may_be_absent(&self) -> bool {
        self.optional && self.default.is_none()
    }

    pub fn is_required(&self) -> bool {
        !self.optional && self.default.is_none()
    }

    /// The value as it will be used, or what is wrong with it.
    pub fn check(&self, value: Json) -> Result<Json, String> {
        let value = carry(&value)?;
        let is_an_option = |text: &str| self.options.iter().any(|option| option == text);
        match self.r#type {
            InputType::String | InputType::Text => {
                self.check_text(&value.as_str().ok_or("must be a string")?)?
            }
            InputType::Integer => {
                let given = value.as_number().ok_or("must be a number")?;
                return self.check_range(number::whole(&given).ok_or("must be a whole number")?);
            }
            InputType::Number => return self.check_range(value.as_number().ok_or("must be a number")?),
            InputType::Duration => {
                let length = value.as_str().and_then(|text| duration::parse(&text).ok());
                let length = length.ok_or("must be a length of time, such as 30m, 1h 30m or 2 days")?;
                self.check_bounds(length.as_secs_f64())?;
                return Ok(duration::format(length).as_str().into());
            }
            InputType::Boolean if value.as_bool().is_none() => return Err("must be true or false".into()),
            InputType::Enum if !value.as_str().is_some_and(|text| is_an_option(&text)) => {
                return Err(format!("must be one of: {}", self.options.join(", ")));
            }
            InputType::List if !value.is_list() => return Err(NOT_A_LIST.into()),
            InputType::List => {
                value.items().try_for_each(|item| self.check_text(&item.as_str().ok_or(NOT_A_LIST)?))?;
            }
            InputType::Boolean | InputType::Enum | InputType::Json => {}
        }
        Ok(value)
    }

    fn check_text(&self, text: &str) -> Result<(), String> {
        if self.r#type != InputType::Text && text.contains(['\n', '\r']) {
            return Err("must be on one line".into());
        }
        if let Some(most) = self.max_length.filter(|most| text.chars().count() > *most) {
            return Err(format!("must be at most {most} characters long"));
        }
        if let Some(pattern) = self.pattern.as_ref().filter(|pattern| !pattern.anchored.is_match(text)) {
            return Err(format!("must match {}", pattern.written));
        }
        Ok(())
    }

    fn check_range(&self, given: Number) -> Result<Json, String> {
        self.check_bounds(given.as_f64().ok_or("must be a number")?).map(|()| given.into())
    }

    fn check_bounds(&self, size: f64) -> Result<(), String> {
        match (self.min, self.max) {
            (Some(min), _) if size < min.size() => Err(format!("must be at least {min}")),
            (_, Some(max)) if size > max.size() => Err(format!("must be at most {max}")),
            _ => Ok(()),
        }
    }

    /// The description, and how a value is written where a plain box would not show that.
    pub fn guidance(&self) -> Option<String> {
        let format = match self.r#type {
            InputType::List => Some("One item on each line.".to_owned()),
            InputType::Duration => Some("A length of time, such as 30m or 2 days.".to_owned()),
            _ => None,
        };
        let bounds = [("least", self.min), ("most", self.max)];
        let bounds = bounds.into_iter().filter_map(|(end, bound)| Some(format!("At {end} {}.", bound?)));
        self.description
            .clone()
            .into_iter()
            .chain(format)
            .chain(bounds)
            .reduce(|all, next| format!("{all} {next}"))
    }

    fn schema(&self) -> Value {
        let pattern = self.pattern.as_ref().map(|pattern| pattern.anchored.as_str());
        let text =
            without_nulls(json!({ "type": "string", "maxLength": self.max_length, "pattern": pattern }));
        let mut schema = match self.r#type {
            InputType::String | InputType::Text | InputType::Duration => text,
            InputType::Integer | InputType::Number => {
                json!({ "type": self.r#type, "minimum": self.min.map(Bound::size), "maximum": self.max.map(Bound::size) })
            }
            InputType::Boolean => json!({ "type": "boolean" }),
            InputType::Enum => json!({ "type": "string", "enum": self.options }),
            InputType::List => json!({ "type": "array", "items": text }),
            InputType::Json => json!({}),
        };
        schema["title"] = json!(self.label);
        let is_a_length = self.r#type == InputType::Duration;
        schema["description"] = json!(if is_a_length { self.guidance() } else { self.description.clone() });
        schema["default"] = json!(self.default);
        without_nulls(schema)
    }
}

pub(super) fn without_nulls(mut object: Value) -> Value {
    if let Some(fields) = object.as_object_mut() {
        fields.retain(|_, value| !value.is_null());
    }
    object
}

/// What a kind accepts.
#[derive(Clone, Debug)]
pub enum Inputs {
    /// Any JSON object, shown whole.
    Any,
    Typed(IndexMap<String, InputSpec>),
}

impl Inputs {
    pub fn get(&self, name: &str) -> Option<&InputSpec> {
        let Self::Typed(specs) = self else { return None };
        specs.get(name)
    }

    pub fn iter(&self) -> impl Iterator<Item = (&String, &InputSpec)> {
        let specs = match self {
            Self::Any => None,
            Self::Typed(specs) => Some(specs),
        };
        specs.into_iter().flatten()
    }

    pub fn editable(&self) -> impl Iterator<Item = (&String, &InputSpec)> {
        self.iter().filter(|(_, spec)| spec.editable)
    }

    /// The names of those that are private.
    pub fn private(&self) -> impl Iterator<Item = &String> {
        self.iter().filter(|(_, spec)| spec.private).map(|(name, _)| name)
    }

    /// The input as it will be used: in the kind's order, with defaults, and `null` as absent.
    pub fn check(&self, given: Input) -> Result<Input, InputError> {
        if given.text().len() > MOST_BYTES {
            return Err(InputError::new("", TOO_LARGE));
        }
        self.check_values(&given)
    }

    /// For an input that was accepted once. Defaults and numbers in full may have taken it past the limit.
    pub(super) fn check_values(&self, given: &Input) -> Result<Input, InputError> {
        let Self::Typed(specs) = self else {
            for (name, value) in given.fields() {
                carry(&value).map_err(|why| InputError::new(&name, why))?;
            }
            let carried = exact_numbers(given).and_then(|input| Ok(input.try_into()?));
            return carried.map_err(|why| InputError::new("", why));
        };
        if let Some(stray) = given.keys().find(|name| !specs.contains_key(&**name)) {
            let known: Vec<_> = specs.keys().map(String::as_str).collect();
            let known = if known.is_empty() { "none".to_owned() } else { known.join(", ") };
            let problem = format!("is not an input of this kind, which takes: {known}");
            return Err(InputError::new(&stray, problem));
        }
        let mut checked = Vec::new();
        for (name, spec) in specs {
            match given.get(name).filter(|value| !value.is_null()).or_else(|| spec.default.clone()) {
                Some(value) => {
                    checked.push((name, spec.check(value).map_err(|why| InputError::new(name, why))?));
                }
                None if spec.optional => {}
                None => return Err(InputError::new(name, "is required")),
            }
        }
        Ok(checked.into_iter().collect())
    }

    /// The JSON Schema of what [`Self::check`] accepts.
    pub fn schema(&self) -> Value {
        let Self::Typed(specs) = self else { return json!({ "type": "object" }) };
        let properties: serde_json::Map<_, _> =
            specs.iter().map(|(name, spec)| (name.clone(), spec.schema())).collect();
        let required = specs.iter().filter(|(_, spec)| spec.is_required());
        let required: Vec<_> = required.map(|(name, _)| name).collect();
        json!({ "type": "object", "properties": properties, "required": required, "additionalProperties": false })
    }
}

/// Checks the depth and the numbers of one input's value. The input as a whole is the first level.
fn carry(value: &Json) -> Result<Json, String> {
    if value.depth() >= MOST_LEVELS {
        return Err(format!("is nested deeper than the limit of {MOST_LEVELS} levels"));
    }
    exact_numbers(value)
}

fn exact_numbers(value: &Json) -> Result<Json, String> {
    let mut room = MOST_BYTES.max(value.text().len());
    value.map_numbers(|given| {
        let exact = number::exact(&given).ok_or(
            "has a number that cannot be carried exactly in 64 bits; round it, or send it as a string",
        )?;
        // `1e-300` is written out in 302 bytes.
        room = room.checked_sub(exact.as_str().len()).ok_or(TOO_LARGE)?;
        Ok(exact)
    })
}
