//! From any deserializer to compact text, with no tree in between.

use std::fmt;
use std::hash::{BuildHasher, RandomState};
use std::marker::PhantomData;

use indexmap::IndexMap;
use serde::de::{DeserializeSeed, Error, IgnoredAny, MapAccess, SeqAccess, Visitor};
use serde::{Deserialize, Deserializer};
use serde_json::{Number, Value};

use super::{Json, object, string};

/// `serde_json` hands over a number with a fraction as an object with this one key. Its digits come
/// as an owned string, which is never how it hands over a string that was in the text.
const NUMBER_KEY: &str = "\"$serde_json::private::Number\"";

impl<'de> Deserialize<'de> for Json {
    fn deserialize<D: Deserializer<'de>>(from: D) -> Result<Self, D::Error> {
        Self::transcribe(from, false)
    }
}

impl Json {
    fn transcribe<'de, D: Deserializer<'de>>(from: D, sorts: bool) -> Result<Self, D::Error> {
        let mut text = String::new();
        Scribe { text: &mut text, sorts }.deserialize(from)?;
        Ok(Self::from_compact(text))
    }

    /// With the keys of every object in order, unless it is nested deeper than a request can be.
    pub fn sorted(&self) -> Self {
        let sorted = Self::transcribe(&mut serde_json::Deserializer::from_str(self.text()), true);
        sorted.unwrap_or_else(|_| self.clone())
    }
}

/// Appends one value to `text`. Its result is the number that an owned string spelt, if one did.
struct Scribe<'a> {
    text: &'a mut String,
    sorts: bool,
}

impl Scribe<'_> {
    fn again(&mut self) -> Scribe<'_> {
        Scribe { text: self.text, sorts: self.sorts }
    }

    fn write<E>(self, scalar: impl ToString) -> Result<Option<Number>, E> {
        self.text.push_str(&scalar.to_string());
        Ok(None)
    }

    /// Puts the bracket in place of the comma that follows each member.
    fn close(&mut self, bracket: char) {
        if self.text.ends_with(',') {
            self.text.pop();
        }
        self.text.push(bracket);
    }

    /// Rewrites the object that was just written, if it needs that. A repeated key keeps its first
    /// place and its last value. `marks` are where each key and value starts, and the object's end.
    fn tidy(&mut self, marks: &[usize]) {
        let after = |mark: usize| &self.text[marks[mark]..marks[mark + 1] - 1];
        let keys = (0..marks.len() - 1).step_by(2);
        let mut keys: Vec<_> = match are_surely_distinct(keys.clone().map(after)) {
            true if !self.sorts => return,
            true => keys.collect(),
            false => {
                let mut distinct = IndexMap::new();
                // One at a time, so that no room is set aside for repeats.
                for key in keys {
                    distinct.insert(after(key), key);
                }
                distinct.into_values().collect()
            }
        };
        if self.sorts {
            keys.sort_unstable_by_key(|key| string(after(*key)));
        }
        let tidied = object::join(keys.into_iter().map(|key| (after(key), after(key + 1))));
        self.text.replace_range(marks[0] - 1.., &tidied);
    }
}

/// By sorting their hashes, which takes a fraction of the memory of a set.
fn are_surely_distinct<'a>(keys: impl Iterator<Item = &'a str>) -> bool {
    let hasher = RandomState::new();
    let mut hashes: Vec<_> = keys.map(|key| hasher.hash_one(key)).collect();
    hashes.sort_unstable();
    hashes.is_sorted_by(|one, next| one != next)
}

impl<'de> DeserializeSeed<'de> for Scribe<'_> {
    type Value = Option<Number>;

    fn deserialize<D: Deserializer<'de>>(self, from: D) -> Result<Self::Value, D::Error> {
        from.deserialize_any(self)
    }
}

macro_rules! visit_as_displayed {
    ($($method:ident($scalar:ty)),*) => {
        $(fn $method<E>(self, scalar: $scalar) -> Result<Self::Value, E> {
            self.write(scalar)
        })*
    };
}

impl<'de> Visitor<'de> for Scribe<'_> {
    type Value = Option<Number>;

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("any JSON value")
    }

    visit_as_displayed!(visit_bool(bool), visit_i64(i64), visit_u64(u64), visit_i128(i128), visit_u128(u128));

    fn visit_unit<E>(self) -> Result<Self::Value, E> {
        self.write(Value::Null)
    }

    fn visit_f64<E>(self, number: f64) -> Result<Self::Value, E> {
        self.write(Value::from(number))
    }

    fn visit_str<E: Error>(self, text: &str) -> Result<Self::Value, E> {
        self.text.push_str(&serde_json::to_string(text).map_err(E::custom)?);
        Ok(None)
    }

    fn visit_string<E: Error>(self, text: String) -> Result<Self::Value, E> {
        self.visit_str(&text).map(|_| text.parse().ok())
    }

    fn visit_seq<A: SeqAccess<'de>>(mut self, mut items: A) -> Result<Self::Value, A::Error> {
        self.text.push('[');
        while items.next_element_seed(self.again())?.is_some() {
            self.text.push(',');
        }
        self.close(']');
        Ok(None)
    }

    fn visit_map<A: MapAccess<'de>>(mut self, mut fields: A) -> Result<Self::Value, A::Error> {
        let start = self.text.len();
        self.text.push('{');
        let mut marks = vec![self.text.len()];
        while fields.next_key_seed(self.again())?.is_some() {
            let may_be_a_number = self.text[start + 1..] == *NUMBER_KEY;
            self.text.push(':');
            marks.push(self.text.len());
            if let Some(number) = fields.next_value_seed(self.again())?.filter(|_| may_be_a_number) {
                self.text.truncate(start);
                return self.write(number);
            }
            self.text.push(',');
            marks.push(self.text.len());
        }
        self.close('}');
        if marks.len() > 3 {
            self.tidy(&marks);
        }
        Ok(None)
    }
}

/// The first `most` items of a list. The rest are passed over, and take no memory. A list that has
/// a limit is read with one to spare, so that the check of that limit still refuses it.
pub fn first_items<'de, D: Deserializer<'de>, T: Deserialize<'de>>(
    from: D,
    most: usize,
) -> Result<Vec<T>, D::Error> {
    struct First<T>(usize, PhantomData<T>);

    impl<'de, T: Deserialize<'de>> Visitor<'de> for First<T> {
        type Value = Vec<T>;

        fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
            f.write_str("a list")
        }

        fn visit_seq<A: SeqAccess<'de>>(self, mut items: A) -> Result<Vec<T>, A::Error> {
            let first = std::iter::from_fn(|| items.next_element().transpose()).take(self.0);
            let first = first.collect::<Result<Vec<T>, _>>()?;
            while first.len() == self.0 && items.next_element::<IgnoredAny>()?.is_some() {}
            Ok(first)
        }
    }

    from.deserialize_seq(First(most, PhantomData))
}
