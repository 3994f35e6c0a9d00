//! A kind's typed inputs, and checking a requester's values against them.

use indexmap::IndexMap;
use regex::Regex;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::number;

pub type Input = serde_json::Map<String, Value>;

const MOST_BYTES: usize = 256 * 1024;
const MOST_LEVELS: usize = 32;

/// A fault in one input. The text never quotes the value, which may be private.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{}{field} {problem}", if field.is_empty() { "input" } else { "input." })]
pub struct InputError {
    /// The input's name; empty for a fault of the whole.
    pub field: String,
    /// Completes a sentence that starts with the field: "must be at least 1".
    pub problem: String,
}

impl InputError {
    pub fn new(field: &str, problem: impl Into<String>) -> Self {
        Self { field: field.to_owned(), problem: problem.into() }
    }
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
    pub default: Option<Value>,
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
    pub min: Option<f64>,
    pub max: Option<f64>,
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

    /// The value as it will be used, or what is wrong with it.
    pub fn check(&self, value: Value) -> Result<Value, String> {
        match (self.r#type, carry(value, 1)?) {
            (InputType::String | InputType::Text, Value::String(text)) => self.check_text(text),
            (InputType::String | InputType::Text, _) => Err("must be a string".into()),
            (InputType::Integer, Value::Number(given)) => {
                self.check_range(number::whole(&given).ok_or("must be a whole number")?)
            }
            (InputType::Number, Value::Number(given)) => self.check_range(given),
            (InputType::Integer | InputType::Number, _) => Err("must be a number".into()),
            (InputType::Boolean, value @ Value::Bool(_)) | (InputType::Json, value) => Ok(value),
            (InputType::Boolean, _) => Err("must be true or false".into()),
            (InputType::Enum, Value::String(text)) if self.options.contains(&text) => Ok(text.into()),
            (InputType::Enum, _) => Err(format!("must be one of: {}", self.options.join(", "))),
            (InputType::List, Value::Array(items)) => items
                .into_iter()
                .map(|item| match item {
                    Value::String(text) => self.check_text(text),
                    _ => Err("must be a list of strings".into()),
                })
                .collect(),
            (InputType::List, _) => Err("must be a list of strings".into()),
        }
    }

    fn check_text(&self, text: String) -> Result<Value, String> {
        if self.r#type != InputType::Text && text.contains(['\n', '\r']) {
            return Err("must be on one line".into());
        }
        if let Some(most) = self.max_length.filter(|most| text.chars().count() > *most) {
            return Err(format!("must be at most {most} characters long"));
        }
        match &self.pattern {
            Some(pattern) if !pattern.anchored.is_match(&text) => {
                Err(format!("must match {}", pattern.written))
            }
            _ => Ok(text.into()),
        }
    }

    fn check_range(&self, given: serde_json::Number) -> Result<Value, String> {
        let value = given.as_f64().ok_or("must be a number")?;
        match (self.min, self.max) {
            (Some(min), _) if value < min => Err(format!("must be at least {min}")),
            (_, Some(max)) if value > max => Err(format!("must be at most {max}")),
            _ => Ok(given.into()),
        }
    }

    fn schema(&self) -> Value {
        let mut text = json!({
            "type": "string",
            "maxLength": self.max_length,
            "pattern": self.pattern.as_ref().map(|pattern| pattern.anchored.as_str()),
        });
        drop_nulls(&mut text);
        let mut schema = match self.r#type {
            InputType::String | InputType::Text => text,
            InputType::Integer | InputType::Number => {
                json!({ "type": self.r#type, "minimum": self.min, "maximum": self.max })
            }
            InputType::Boolean => json!({ "type": "boolean" }),
            InputType::Enum => json!({ "type": "string", "enum": self.options }),
            InputType::List => json!({ "type": "array", "items": text }),
            InputType::Json => json!({}),
        };
        schema["title"] = json!(self.label);
        schema["description"] = json!(self.description);
        schema["default"] = json!(self.default);
        drop_nulls(&mut schema);
        schema
    }
}

fn drop_nulls(object: &mut Value) {
    if let Some(fields) = object.as_object_mut() {
        fields.retain(|_, value| !value.is_null());
    }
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
        match self {
            Self::Any => None,
            Self::Typed(specs) => specs.get(name),
        }
    }

    pub fn iter(&self) -> impl Iterator<Item = (&String, &InputSpec)> {
        let specs = match self {
            Self::Any => None,
            Self::Typed(specs) => Some(specs),
        };
        specs.into_iter().flatten()
    }

    /// The names of those that are private.
    pub fn private(&self) -> impl Iterator<Item = &String> {
        self.iter().filter(|(_, spec)| spec.private).map(|(name, _)| name)
    }

    /// The input as it will be used: in the kind's order, with defaults, and `null` as absent.
    pub fn check(&self, mut given: Input) -> Result<Input, InputError> {
        if serde_json::to_string(&given).map_or(true, |json| json.len() > MOST_BYTES) {
            return Err(InputError::new("", "is over the limit of 256 KiB; send long text as an attachment"));
        }
        let Self::Typed(specs) = self else {
            let check = |(name, value): (String, Value)| match carry(value, 1) {
                Ok(value) => Ok((name, value)),
                Err(problem) => Err(InputError::new(&name, problem)),
            };
            return given.into_iter().map(check).collect();
        };
        if let Some(stray) = given.keys().find(|name| !specs.contains_key(*name)) {
            let known: Vec<_> = specs.keys().map(String::as_str).collect();
            let known = if known.is_empty() { "none".to_owned() } else { known.join(", ") };
            return Err(InputError::new(
                stray,
                format!("is not an input of this kind, which takes: {known}"),
            ));
        }
        let mut checked = Input::new();
        for (name, spec) in specs {
            match given.remove(name).filter(|value| !value.is_null()).or_else(|| spec.default.clone()) {
                Some(value) => {
                    checked
                        .insert(name.clone(), spec.check(value).map_err(|why| InputError::new(name, why))?);
                }
                None if spec.optional => {}
                None => return Err(InputError::new(name, "is required")),
            }
        }
        Ok(checked)
    }

    /// The JSON Schema of what [`Self::check`] accepts.
    pub fn schema(&self) -> Value {
        let Self::Typed(specs) = self else { return json!({ "type": "object" }) };
        let properties: Input = specs.iter().map(|(name, spec)| (name.clone(), spec.schema())).collect();
        let required: Vec<_> = specs
            .iter()
            .filter(|(_, spec)| !spec.optional && spec.default.is_none())
            .map(|(name, _)| name)
            .collect();
        json!({ "type": "object", "properties": properties, "required": required, "additionalProperties": false })
    }
}

/// Checks depth and numbers all the way down. `level` counts the containers around `value`.
fn carry(value: Value, level: usize) -> Result<Value, String> {
    match value {
        Value::Array(_) | Value::Object(_) if level >= MOST_LEVELS => {
            Err(format!("is nested deeper than the limit of {MOST_LEVELS} levels"))
        }
        Value::Array(items) => items.into_iter().map(|item| carry(item, level + 1)).collect(),
        Value::Object(fields) => {
            fields.into_iter().map(|(key, item)| Ok((key, carry(item, level + 1)?))).collect()
        }
        Value::Number(given) => number::exact(&given).map(Value::Number).ok_or_else(|| {
            "has a number that cannot be carried exactly in 64 bits; round it, or send it as a string".into()
        }),
        other => Ok(other),
    }
}
