//! A statement and its values, for either database. Every `$` in its text begins a placeholder.

use std::borrow::Cow;
use std::fmt::Write;

use jiff::Timestamp;
use serde::Serialize;

use super::Result;
use super::row::Row;
use crate::gate::GateId;

pub struct Sql {
    pub(super) text: Cow<'static, str>,
    pub(super) values: Vec<Value>,
}

#[derive(Clone, Debug)]
pub enum Value {
    Integer(Option<i64>),
    Text(Option<String>),
}

impl Value {
    pub fn is_in(&self, row: &Row, column: usize) -> bool {
        match self {
            Self::Integer(integer) => row.get::<Option<i64>>(column).is_ok_and(|stored| stored == *integer),
            Self::Text(text) => row.get::<Option<&str>>(column).is_ok_and(|stored| stored == text.as_deref()),
        }
    }
}

#[derive(Default)]
pub struct Answer {
    pub rows: Vec<Row>,
    /// How many rows it changed, if it is a statement that changes any.
    pub changed: u64,
}

impl Sql {
    pub fn new(text: &'static str, values: Vec<Value>) -> Self {
        Self { text: text.into(), values }
    }

    pub fn push(&mut self, text: &'static str) -> &mut Self {
        self.text.to_mut().push_str(text);
        self
    }

    /// Appends a placeholder for `value`.
    pub fn bind(&mut self, value: impl Into<Value>) -> &mut Self {
        self.values.push(value.into());
        // Writing to a string cannot fail.
        let _ = write!(self.text.to_mut(), "${}", self.values.len());
        self
    }

    /// Appends `(a, b), (c, d)`.
    pub fn rows<R: IntoIterator<Item = Value>>(&mut self, rows: impl IntoIterator<Item = R>) -> &mut Self {
        for (index, row) in rows.into_iter().enumerate() {
            self.push(if index == 0 { "(" } else { ", (" });
            for (index, value) in row.into_iter().enumerate() {
                self.push(if index == 0 { "" } else { ", " }).bind(value);
            }
            self.push(")");
        }
        self
    }

    /// For PostgreSQL: one statement that also makes these writes. None of them sees what another writes.
    pub(super) fn along_with(self, writes: impl Iterator<Item = Self>) -> Self {
        let mut whole = Self::new("", Vec::new());
        for (index, write) in writes.enumerate() {
            let _ =
                write!(whole.text.to_mut(), "{} write_{index} AS (", if index == 0 { "WITH" } else { "," });
            whole.append(write).push(") ");
        }
        whole.append(self);
        whole
    }

    /// Renumbers its placeholders to follow those that are here already.
    fn append(&mut self, Self { text, values }: Self) -> &mut Self {
        let mut pieces = text.split('$');
        self.text.to_mut().extend(pieces.next());
        for piece in pieces {
            let (digits, rest) = piece.split_at(piece.bytes().take_while(u8::is_ascii_digit).count());
            let number = self.values.len() + digits.parse::<usize>().unwrap_or_default();
            let _ = write!(self.text.to_mut(), "${number}{rest}");
        }
        self.values.extend(values);
        self
    }

    /// Appends a table whose column `value` is a JSON list for each row. One value binds far sooner than thousands.
    pub fn json_rows(&mut self, rows: &impl Serialize, is_postgres: bool) -> Result<&mut Self> {
        let (start, end) = match is_postgres {
            true => ("json_array_elements(CAST(", " AS json)) AS given(value)"),
            false => ("json_each(", ") AS given"),
        };
        Ok(self.push(start).bind(serde_json::to_string(rows)?).push(end))
    }
}

impl From<Option<String>> for Value {
    /// PostgreSQL cannot hold a NUL. Nothing stored has one, so a search for one finds nothing.
    fn from(text: Option<String>) -> Self {
        Self::Text(text.map(|text| if text.contains('\0') { text.replace('\0', "\u{fffd}") } else { text }))
    }
}

macro_rules! value_from {
    ($($from:ty => |$it:ident| $value:expr,)*) => {
        $(impl From<$from> for Value {
            fn from($it: $from) -> Self {
                $value
            }
        })*
    };
}

value_from! {
    String => |text| Some(text).into(),
    &str => |text| text.to_owned().into(),
    &String => |text| text.clone().into(),
    Option<&str> => |text| text.map(str::to_owned).into(),
    &GateId => |id| id.as_str().into(),
    i64 => |integer| Self::Integer(Some(integer)),
    bool => |flag| i64::from(flag).into(),
    u32 => |integer| i64::from(integer).into(),
    u64 => |number| i64::try_from(number).unwrap_or(i64::MAX).into(),
    usize => |count| i64::try_from(count).unwrap_or(i64::MAX).into(),
    Timestamp => |time| Some(time).into(),
    Option<Timestamp> => |time| Self::Integer(time.map(Timestamp::as_millisecond)),
}
