//! JSON from outside, kept as its own compact text.
//!
//! A tree of values takes fifty times the bytes of `[0,0,0]`, and `serde_json::Value` gives two
//! keys meanings of its own. [`Json`] costs its length, shares that with its clones and its parts,
//! and treats every key alike.
//!
//! The text is always what `serde_json` would write: no spaces, one spelling for each string, no
//! key twice, and numbers as they came. So finding a part needs no parser, only [`tokens`].

mod members;
mod object;
mod read;
#[cfg(test)]
mod tests;
mod write;

use std::borrow::Cow;
use std::fmt;
use std::ops::Range;
use std::sync::Arc;

use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::{Number, Value};

pub use self::members::Members;
pub use self::object::Object;
pub use self::read::first_items;

#[derive(Clone)]
pub struct Json {
    whole: Arc<String>,
    part: Range<usize>,
}

impl Json {
    pub fn of(value: &impl Serialize) -> serde_json::Result<Self> {
        serde_json::to_string(value).map(Self::from_compact)
    }

    fn from_compact(mut text: String) -> Self {
        text.shrink_to_fit();
        Self { part: 0..text.len(), whole: Arc::new(text) }
    }

    pub fn text(&self) -> &str {
        &self.whole[self.part.clone()]
    }

    pub fn read<T: DeserializeOwned>(&self) -> serde_json::Result<T> {
        serde_json::from_str(self.text())
    }

    pub fn is_null(&self) -> bool {
        self.text() == "null"
    }

    pub fn is_list(&self) -> bool {
        self.text().starts_with('[')
    }

    pub fn is_object(&self) -> bool {
        self.text().starts_with('{')
    }

    pub fn as_bool(&self) -> Option<bool> {
        self.text().parse().ok()
    }

    pub fn as_number(&self) -> Option<Number> {
        number(self.text())
    }

    pub fn as_str(&self) -> Option<Cow<'_, str>> {
        string(self.text())
    }

    /// A list's items. Anything else has none.
    pub fn items(&self) -> impl Iterator<Item = Self> {
        members(if self.is_list() { self.text() } else { "" }).map(|item| self.share(item))
    }

    /// An object's keys and values. Anything else has none.
    pub fn fields(&self) -> impl Iterator<Item = (Cow<'_, str>, Self)> {
        fields(self.text()).filter_map(|(key, value)| Some((string(key)?, self.share(value))))
    }

    /// Reads through the object, so many look-ups are better served by [`Self::fields`].
    pub fn get(&self, key: &str) -> Option<Self> {
        self.fields().find_map(|(name, value)| (name == key).then_some(value))
    }

    /// The same with another value at this path of keys, if there is one there and `replace` gives another.
    pub fn replace_at(&self, path: &[&str], replace: impl FnOnce(&Self) -> Option<Self>) -> Option<Self> {
        let Some((key, rest)) = path.split_first() else { return replace(self) };
        let mut object = Object::try_from(self.clone()).ok()?;
        object.insert((*key).to_owned(), self.get(key)?.replace_at(rest, replace)?);
        Some(object.into())
    }

    pub fn tokens(&self) -> impl Iterator<Item = &str> {
        tokens(self.text())
    }

    /// Every key, string and number in it, one on each line.
    pub fn scalars(&self) -> String {
        let mut lines = String::new();
        for token in self.tokens().filter(|token| !matches!(*token, "{" | "}" | "[" | "]" | "," | ":")) {
            lines += serde_json::from_str::<String>(token).as_deref().unwrap_or(token);
            lines.push('\n');
        }
        lines
    }

    /// At any depth, and this one included.
    pub fn holds_more_values_than(&self, most: usize) -> bool {
        let mut tokens = self.tokens().peekable();
        let starts_a_value = std::iter::from_fn(|| {
            let token = tokens.next()?;
            Some(!matches!(token, "," | ":" | "]" | "}") && tokens.peek() != Some(&":"))
        });
        starts_a_value.filter(|starts| *starts).nth(most).is_some()
    }

    /// With keys sorted and no needless zeros, so that equal values have equal text.
    pub fn canonical(&self) -> Self {
        let trimmed = |number: Number| match number.as_str() {
            text if text.contains('.') && !text.contains(['e', 'E']) => {
                text.trim_end_matches('0').trim_end_matches('.').parse()
            }
            _ => Ok(number),
        };
        self.map_numbers(trimmed).unwrap_or_else(|_| self.clone()).sorted()
    }

    /// On one line, as people read it: text without its quotes, and a list or an object with commas.
    pub fn in_words(&self) -> String {
        let plain = |value: &Self| value.as_str().map_or_else(|| value.to_string(), Into::into);
        let items = self.items().map(|item| plain(&item));
        let parts = items.chain(self.fields().map(|(name, value)| format!("{name}: {}", plain(&value))));
        let text = match self.is_list() || self.is_object() {
            true => parts.flat_map(|part| [", ".to_owned(), part]).skip(1).collect(),
            false => plain(self),
        };
        text.split_whitespace().flat_map(|word| [" ", word]).skip(1).collect()
    }

    /// How many lists and objects lie around the deepest point.
    pub fn depth(&self) -> usize {
        let depths = self.tokens().scan(0, |depth, token| {
            *depth = deepen(*depth, token.as_bytes()[0]);
            Some(*depth)
        });
        depths.max().unwrap_or_default()
    }

    /// The same with its numbers replaced, unless `replace` refuses one. Those that are plain
    /// digits within 32 bits stay as they are.
    pub fn map_numbers<E>(&self, mut replace: impl FnMut(Number) -> Result<Number, E>) -> Result<Self, E> {
        let mut text = String::new();
        for token in self.tokens() {
            match token.parse::<u32>().err().and_then(|_| number(token)) {
                Some(number) => text.push_str(replace(number)?.as_str()),
                None => text.push_str(token),
            }
        }
        Ok(if text == self.text() { self.clone() } else { Self::from_compact(text) })
    }

    /// `part` is a slice of this value's text.
    fn share(&self, part: &str) -> Self {
        let start = part.as_ptr().addr() - self.whole.as_ptr().addr();
        Self { whole: Arc::clone(&self.whole), part: start..start + part.len() }
    }
}

/// Each bracket, comma, colon, string, number and word of compact JSON.
fn tokens(mut text: &str) -> impl Iterator<Item = &str> {
    std::iter::from_fn(move || {
        let length = token_end(text.as_bytes(), 0);
        let token;
        (token, text) = text.split_at(length);
        (length > 0).then_some(token)
    })
}

/// Where the token that starts at `start` ends.
fn token_end(text: &[u8], start: usize) -> usize {
    let mut at = start;
    while at < text.len() {
        match text[at] {
            b'[' | b']' | b'{' | b'}' | b',' | b':' => return if at == start { at + 1 } else { at },
            b'"' => {
                at += 1;
                while text[at] != b'"' {
                    at += if text[at] == b'\\' { 2 } else { 1 };
                }
                return at + 1;
            }
            _ => at += 1,
        }
    }
    at
}

/// The depth after a token that starts with `first`.
fn deepen(depth: usize, first: u8) -> usize {
    match first {
        b'[' | b'{' => depth + 1,
        b']' | b'}' => depth - 1,
        _ => depth,
    }
}

/// The items of a list, or the keys and values of an object in turn.
fn members(container: &str) -> impl Iterator<Item = &str> {
    let (text, mut start) = (container.as_bytes(), 1);
    std::iter::from_fn(move || {
        let (mut end, mut depth) = (start, 0);
        while end + 1 < text.len() {
            (depth, end) = (deepen(depth, text[end]), token_end(text, end));
            if depth == 0 {
                let member = &container[start..end];
                start = end + 1;
                return Some(member);
            }
        }
        None
    })
}

fn fields(text: &str) -> impl Iterator<Item = (&str, &str)> {
    let mut members = members(if text.starts_with('{') { text } else { "" });
    std::iter::from_fn(move || members.next().zip(members.next()))
}

/// What a token says, if it is a string.
pub(super) fn string(token: &str) -> Option<Cow<'_, str>> {
    let inside = token.strip_prefix('"')?.strip_suffix('"')?;
    if inside.contains('\\') { serde_json::from_str(token).ok().map(Cow::Owned) } else { Some(inside.into()) }
}

fn number(token: &str) -> Option<Number> {
    matches!(token.as_bytes(), [b'-' | b'0'..=b'9', ..]).then(|| token.parse().ok())?
}

/// The order of keys does not count.
impl PartialEq for Json {
    fn eq(&self, other: &Self) -> bool {
        self.text() == other.text()
            || (self.part.len() == other.part.len() && self.sorted().text() == other.sorted().text())
    }
}

impl Default for Json {
    fn default() -> Self {
        Value::Null.into()
    }
}

impl fmt::Display for Json {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.text())
    }
}

impl fmt::Debug for Json {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.text())
    }
}

macro_rules! from_what_makes_a_value {
    ($($from:ty),*) => {
        $(impl From<$from> for Json {
            fn from(value: $from) -> Self {
                Self::from_compact(Value::from(value).to_string())
            }
        })*
    };
}

from_what_makes_a_value!(Value, Number, u32, bool, String, &str, Cow<'_, str>, Vec<String>);

impl<T: Into<Self>> FromIterator<T> for Json {
    fn from_iter<I: IntoIterator<Item = T>>(items: I) -> Self {
        let mut text = String::from("[");
        for (index, item) in items.into_iter().enumerate() {
            text.extend([if index == 0 { "" } else { "," }, item.into().text()]);
        }
        Self::from_compact(text + "]")
    }
}
