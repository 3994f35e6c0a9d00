//! The parsed TOML with its positions, and errors that point into it.
//!
//! No error quotes a line of the file, which could hold a secret that was pasted there by mistake.

use std::fmt;
use std::io;
use std::path::PathBuf;

use serde::Deserialize;
use serde_path_to_error::{Segment, Track};
use toml::Spanned;
use toml::de::{DeTable, DeValue, ValueDeserializer};

use super::file::Heading;
use crate::gate::action::BadKey;
use crate::gate::{spelling, visible};

/// Reads like `signoff.toml, line 12: kinds.refund.tll: unknown key; did you mean ttl?`.
#[derive(Debug, thiserror::Error)]
pub enum ConfigError {
    #[error("cannot read {}: {why}{}", path.display(), fix_for(why))]
    Unreadable { path: PathBuf, why: io::Error },
    #[error("line {line}: this is not valid TOML: {problem}")]
    Syntax { line: usize, problem: String },
    #[error("line {line}: {}", visible(&format!("{key}: {problem}")))]
    Invalid { line: usize, key: Key, problem: String },
    #[error("{}, {error}", path.display())]
    InFile { path: PathBuf, error: Box<Self> },
}

fn fix_for(why: &io::Error) -> &'static str {
    match why.kind() {
        io::ErrorKind::NotFound => "; name the file with --config, or make one with `signoff init`",
        io::ErrorKind::InvalidData => "; save it as UTF-8",
        _ => "",
    }
}

/// The way to a value, such as `kinds.refund.escalate[0].to`.
#[derive(Clone, Debug, Default)]
pub struct Key(Vec<Step>);

#[derive(Clone, Debug)]
enum Step {
    Field(String),
    Item(usize),
}

impl Key {
    pub fn of(section: &str) -> Self {
        Self::default().field(section)
    }

    pub fn field(&self, name: &str) -> Self {
        self.then(Step::Field(name.to_owned()))
    }

    pub fn item(&self, index: usize) -> Self {
        self.then(Step::Item(index))
    }

    fn then(&self, step: Step) -> Self {
        Self(self.0.iter().cloned().chain([step]).collect())
    }

    /// Reads each item of the list at this key.
    pub fn each<T, U>(
        &self,
        items: &[T],
        read: impl Fn(&T, &Self) -> Result<U, Fault>,
    ) -> Result<Vec<U>, Fault> {
        items.iter().enumerate().map(|(index, item)| read(item, &self.item(index))).collect()
    }

    pub fn fault(&self, problem: impl Into<String>) -> Fault {
        Fault { key: self.clone(), problem: problem.into() }
    }

    /// For a fault in the call or effect at this key.
    pub fn has(&self, bad: &BadKey) -> Fault {
        self.field(bad.key).fault(bad.to_string())
    }
}

impl fmt::Display for Key {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.iter().enumerate().try_for_each(|(depth, step)| match step {
            Step::Field(name) if depth == 0 => f.write_str(name),
            Step::Field(name) => write!(f, ".{name}"),
            Step::Item(index) => write!(f, "[{index}]"),
        })
    }
}

/// What is wrong at a key, before its line is known.
#[derive(Clone, Debug)]
pub struct Fault {
    key: Key,
    problem: String,
}

impl Fault {
    pub fn in_rule(self, name: &str) -> Self {
        Self { problem: format!("in the rule {name}, {}", self.problem), ..self }
    }
}

pub struct Document<'a> {
    pub text: &'a str,
    pub root: Spanned<DeValue<'a>>,
}

impl<'a> Document<'a> {
    pub fn parse(text: &'a str) -> Result<Self, ConfigError> {
        let table = DeTable::parse(text).map_err(|error| {
            let at = error.span().map_or(0, |span| span.start);
            ConfigError::Syntax { line: line_of(text, at), problem: error.message().to_owned() }
        })?;
        let mut root = Spanned::new(table.span(), DeValue::Table(table.into_inner()));
        quote_times(root.get_mut());
        Ok(Self { text, root })
    }

    pub fn read<T: Deserialize<'a>>(&self) -> Result<T, Fault> {
        self.read_at(&Key::default())
    }

    pub fn read_at<T: Deserialize<'a>>(&self, key: &Key) -> Result<T, Fault> {
        deserialize(self.nearest_value(key).clone(), key, &[], |from| T::deserialize(from))
    }

    /// Reads the keys of the table at `key` that are not its heading's.
    pub fn read_under<H: Heading, T>(
        &self,
        _: &H,
        key: &Key,
        read: impl FnOnce(Reader<'a, '_>) -> Result<T, toml::de::Error>,
    ) -> Result<T, Fault> {
        let mut value = self.nearest_value(key).clone();
        if let DeValue::Table(table) = value.get_mut() {
            H::KEYS.iter().for_each(|name| drop(table.remove(*name)));
        }
        deserialize(value, key, H::KEYS, read)
    }

    pub fn locate(&self, Fault { key, problem }: Fault) -> ConfigError {
        let line = line_of(self.text, self.nearest_value(&key).span().start);
        ConfigError::Invalid { line, key, problem }
    }

    /// The value at `key`, or the table that lacks it.
    fn nearest_value(&self, key: &Key) -> &Spanned<DeValue<'a>> {
        let values = key.0.iter().scan(&self.root, |value, step| {
            *value = match step {
                Step::Field(name) => value.get_ref().get(name.as_str()),
                Step::Item(index) => value.get_ref().get(*index),
            }?;
            Some(*value)
        });
        values.last().unwrap_or(&self.root)
    }
}

fn line_of(text: &str, offset: usize) -> usize {
    1 + text.bytes().take(offset).filter(|byte| *byte == b'\n').count()
}

/// Makes `from = 09:00` mean the same as `from = "09:00"`, and a date in a `json` table a string.
fn quote_times(value: &mut DeValue) {
    match value {
        DeValue::Datetime(time) => *value = DeValue::String(time.to_string().into()),
        DeValue::Array(items) => items.iter_mut().for_each(|item| quote_times(item.get_mut())),
        DeValue::Table(table) => table.iter_mut().for_each(|(_, field)| quote_times(field.get_mut())),
        _ => {}
    }
}

type Reader<'a, 'b> = serde_path_to_error::Deserializer<'b, 'b, ValueDeserializer<'a>>;

/// `other_keys` have been taken out of the table, but a misspelt key may be meant for one.
fn deserialize<'a, T>(
    value: Spanned<DeValue<'a>>,
    at: &Key,
    other_keys: &[&str],
    read: impl FnOnce(Reader<'a, '_>) -> Result<T, toml::de::Error>,
) -> Result<T, Fault> {
    let mut track = Track::new();
    read(serde_path_to_error::Deserializer::new(value.into(), &mut track)).map_err(|error| {
        let key = track.path().iter().fold(at.clone(), |key, segment| match segment {
            Segment::Map { key: name } => key.field(name),
            Segment::Seq { index } => key.item(*index),
            Segment::Enum { .. } | Segment::Unknown => key,
        });
        key.fault(reword(error.message(), other_keys))
    })
}

/// Puts serde's messages into the words of someone editing TOML.
fn reword(message: &str, other_keys: &[&str]) -> String {
    let quoted: Vec<_> = message.split('`').skip(1).step_by(2).collect();
    match (message.split(['`', ':']).next().unwrap_or_default().trim_end(), quoted.split_first()) {
        ("unknown field", Some((written, known))) => {
            format!("unknown key; {}", spelling::hint(written, known.iter().chain(other_keys).copied()))
        }
        ("unknown variant", Some((written, known))) => {
            format!("{written:?} is not possible here; {}", spelling::hint(written, known.iter().copied()))
        }
        ("missing field", Some((name, _))) => format!("the key {name} is missing; add it"),
        ("invalid type" | "invalid value", _) => match message.rsplit("expected ").next().unwrap_or_default()
        {
            "a sequence" => "must be a list, in [square brackets]".to_owned(),
            "a string" | "path string" => "must be a string, in \"quotes\"".to_owned(),
            "a boolean" => "must be true or false, without quotes".to_owned(),
            "f64" => "must be a number, without quotes".to_owned(),
            "usize" | "a nonzero usize" => "must be a whole number above zero, without quotes".to_owned(),
            expected if expected == "a map" || expected.starts_with("struct ") => {
                "must be a table".to_owned()
            }
            expected => format!("must be {expected}"),
        },
        _ => message.split_whitespace().collect::<Vec<_>>().join(" "),
    }
}
