//! How JSON, and text of several lines, are laid out for people.

use std::borrow::Cow;
use std::fmt::{self, Write};

use serde::{Deserialize, Serialize};

use super::{Json, json};

pub(super) const INDENT: &str = "  ";

/// Starts each line of a value, so that none can pass for what surrounds it.
const GUTTER: &str = "│ ";

// Indenting a long list that lies deep makes it thirty times its size, and no easier to read.
const MOST_GROWTH: usize = 4;
const ALWAYS_INDENTED_BYTES: usize = 64 * 1024;
const MOST_INDENTED_BYTES: usize = 384 * 1024;

/// A request's JSON body is sent as it is shown, so the digest depends on this.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Layout {
    #[default]
    Indented,
    Compact,
}

impl Layout {
    pub fn suiting(json: &Json) -> Self {
        let room = (json.text().len() * MOST_GROWTH).clamp(ALWAYS_INDENTED_BYTES, MOST_INDENTED_BYTES);
        if indent(json, Lines::Unfolded, &mut Room(room)).is_ok() { Self::Indented } else { Self::Compact }
    }

    pub fn json(self, json: &Json) -> String {
        self.write(json, Lines::Escaped)
    }

    /// Like JSON, but for reading only: a string of several lines is shown as those lines.
    pub fn outline(self, json: &Json) -> String {
        self.write(json, Lines::Unfolded)
    }

    /// An object for reading: each field starts an indented line, and text is as it was written.
    pub(super) fn fields(self, object: &Json) -> String {
        let field = |(name, value): (Cow<str>, Json)| {
            let is_a_word =
                !name.is_empty() && name.chars().all(|c| c.is_alphanumeric() || "_-.".contains(c));
            let name = if is_a_word { name.into_owned() } else { Json::from(name).to_string() };
            let value = match value.as_str() {
                Some(text) if reads_as_text(&text) => text.into_owned(),
                _ => self.outline(&value),
            };
            format!("\n{name}: {value}").replace('\n', &format!("\n{INDENT}"))
        };
        object.fields().map(field).collect()
    }

    fn write(self, json: &Json, lines: Lines) -> String {
        match self {
            Self::Indented => fmt::from_fn(|out| indent(json, lines, out)).to_string(),
            Self::Compact => json.to_string(),
        }
    }
}

/// Whether a string without its quotes could not be taken for any other value.
fn reads_as_text(text: &str) -> bool {
    let looks_like_json =
        text.starts_with(['"', '[', '{', '(']) || serde_json::from_str::<Json>(text).is_ok();
    !(text.is_empty() || looks_like_json || text.trim() != text || text.contains(char::is_control))
}

/// What becomes of the line breaks in a string.
#[derive(Clone, Copy, PartialEq)]
enum Lines {
    Escaped,
    Unfolded,
}

fn indent(json: &Json, lines: Lines, out: &mut impl Write) -> fmt::Result {
    let (mut tokens, mut depth, mut previous) = (json.tokens().peekable(), 0, "");
    let mut follows_lines = false;
    while let Some(token) = tokens.next() {
        let (has_opened, closes) = (matches!(previous, "[" | "{"), matches!(token, "]" | "}"));
        depth = depth + usize::from(has_opened) - usize::from(closes);
        if previous == "," || has_opened != closes {
            new_line(depth, out)?;
        }
        let may_unfold = lines == Lines::Unfolded && tokens.peek() != Some(&":");
        let unfolded = may_unfold.then(|| json::string(token)).flatten().filter(|text| text.contains('\n'));
        match (token, &unfolded) {
            (_, Some(text)) => write!(out, "{}", in_lines(text, depth + 1))?,
            // It would read as the end of the last line.
            (",", _) if follows_lines => {}
            (":", _) => out.write_str(": ")?,
            _ => out.write_str(token)?,
        }
        (previous, follows_lines) = (token, unfolded.is_some());
    }
    Ok(())
}

/// How many lines `text` has, and then each exactly as it is, behind a gutter.
pub(super) fn in_lines(text: &str, depth: usize) -> impl fmt::Display {
    fmt::from_fn(move |out| {
        write!(out, "({} lines)", text.split('\n').count())?;
        text.split('\n').try_for_each(|line| {
            new_line(depth, out)?;
            write!(out, "{GUTTER}{line}")
        })
    })
}

fn new_line(depth: usize, out: &mut impl Write) -> fmt::Result {
    out.write_char('\n')?;
    (0..depth).try_for_each(|_| out.write_str(INDENT))
}

/// Keeps nothing, and fails once it has been given this many bytes.
struct Room(usize);

impl Write for Room {
    fn write_str(&mut self, text: &str) -> fmt::Result {
        self.0 = self.0.checked_sub(text.len()).ok_or(fmt::Error)?;
        Ok(())
    }
}
