//! A `command` call: a program and its arguments, with no shell.

use std::path::PathBuf;
use std::time::Duration;

use indexmap::IndexMap;
use serde::Deserialize;

use super::template::{BadKey, Piece, Slot, Template};
use super::text::{Escape, Text};
use super::values::{Name, Values};
use crate::gate::layout::in_lines;
use crate::gate::{Audience, InputError, duration};

/// A value with more is quoted on one line, which takes a fraction of the room.
const MOST_LINES_SHOWN: usize = 10_000;

#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct CommandTemplate {
    argv: Vec<Template>,
    /// The whole environment: nothing is inherited.
    #[serde(default)]
    env: IndexMap<String, Template>,
    pub cwd: Option<PathBuf>,
    stdin: Option<Template>,
    #[serde(default, deserialize_with = "duration::deserialize_optional")]
    pub(super) timeout: Option<Duration>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct CommandCall {
    pub argv: Vec<Text>,
    pub env: Vec<(String, Text)>,
    pub cwd: Option<PathBuf>,
    pub stdin: Option<Text>,
    pub timeout: Option<Duration>,
}

impl CommandTemplate {
    pub(super) fn of_a_server(
        argv: Vec<Template>,
        env: IndexMap<String, Template>,
        cwd: Option<PathBuf>,
        timeout: Option<Duration>,
    ) -> Self {
        Self { argv, env, cwd, stdin: None, timeout }
    }

    pub(super) fn templates(&self) -> Vec<(&'static str, &Template, Slot)> {
        let slot = |index| if index == 0 { Slot::AdminOnly } else { Slot::Required };
        let argv = self.argv.iter().enumerate().map(|(index, argument)| ("argv", argument, slot(index)));
        // PATH decides which program runs.
        let slot = |name| if name == "PATH" { Slot::AdminOnly } else { Slot::Keyed };
        let env = self.env.iter().map(|(name, value)| ("env", value, slot(name)));
        argv.chain(env).chain(self.stdin.iter().map(|stdin| ("stdin", stdin, Slot::Keyed))).collect()
    }

    pub(super) fn check(&self) -> Result<(), BadKey> {
        if self.argv.first().and_then(Template::constant).is_none_or(|program| program.is_empty()) {
            return Err(BadKey::new("argv", "must start with a fixed program"));
        }
        let is_name =
            |name: &str| !name.is_empty() && name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_');
        if let Some(name) = self.env.keys().find(|name| !is_name(name)) {
            return Err(BadKey::new("env", format!("has {name:?}, which is not a variable's name")));
        }
        if self.cwd.as_ref().is_some_and(|cwd| cwd.to_string_lossy().contains("{{")) {
            return Err(BadKey::new("cwd", "is a fixed folder and takes no placeholders"));
        }
        match self.argv.iter().find_map(input_in_option_name) {
            Some(name) => Err(BadKey::new(
                "argv",
                format!(
                    "lets {name} name an option; make it an argument of its own, \
                 or write --option={{{{ {name} }}}}"
                ),
            )),
            None => Ok(()),
        }
    }

    /// Whether the program is named like `./deploy.sh`, and so depends on the folder it starts in.
    pub fn has_relative_program(&self) -> bool {
        let program = self.argv.first().and_then(Template::constant).unwrap_or_default();
        program.contains('/') && !program.starts_with('/')
    }

    pub(super) fn build(&self, values: &Values) -> Result<CommandCall, InputError> {
        let present = |template: &&Template| !template.is_absent(values);
        let env = self.env.iter().filter(|(_, value)| present(value));
        Ok(CommandCall {
            argv: self.argv.iter().map(|template| argument(template, values)).collect::<Result<_, _>>()?,
            env: env
                .map(|(name, value)| Ok((name.clone(), word(value, values)?)))
                .collect::<Result<_, InputError>>()?,
            cwd: self.cwd.clone(),
            stdin: self.stdin.as_ref().filter(present).map(|stdin| stdin.render_text(values)).transpose()?,
            timeout: self.timeout,
        })
    }
}

/// The input that could choose an option: in `--no-{{ input.x }}`, or in `-v{{ input.x }}`, where
/// letters may be further options and nothing at all lets `-v` take the next argument.
fn input_in_option_name(argument: &Template) -> Option<&Name> {
    let mut before = argument.0.iter().take_while(|piece| !matches!(piece, Piece::Value(_)));
    let is_option = matches!(argument.0.first(), Some(Piece::Literal(start)) if start.starts_with('-'));
    let is_named = before.any(|piece| matches!(piece, Piece::Literal(text) if text.contains('=')));
    argument.names().next().filter(|_| is_option && !is_named)
}

fn word(template: &Template, values: &Values) -> Result<Text, InputError> {
    let vet = |value: &str| if value.contains('\0') { Err("cannot hold a NUL character") } else { Ok(()) };
    template.render(values, Escape::None, vet)
}

fn argument(template: &Template, values: &Values) -> Result<Text, InputError> {
    let text = word(template, values)?;
    match template.0.first() {
        Some(Piece::Value(name)) if text.show(Audience::Approvers).starts_with('-') => {
            Err(name.error("starts an argument, so it cannot begin with - like an option"))
        }
        _ => Ok(text),
    }
}

impl CommandCall {
    pub(super) fn map<E>(&self, change: &impl Fn(&Text) -> Result<Text, E>) -> Result<Self, E> {
        let env = self.env.iter().map(|(name, value)| Ok((name.clone(), change(value)?)));
        Ok(Self {
            argv: self.argv.iter().map(change).collect::<Result<_, _>>()?,
            env: env.collect::<Result<_, _>>()?,
            stdin: self.stdin.as_ref().map(change).transpose()?,
            ..self.clone()
        })
    }

    pub(super) fn texts(&self) -> Vec<&Text> {
        self.argv.iter().chain(self.env.iter().map(|(_, value)| value)).chain(&self.stdin).collect()
    }

    /// Written as a shell would need it, so that the bounds of each argument are plain. One of
    /// several lines is named in its place, and follows the command.
    pub(super) fn show(&self, audience: Audience) -> String {
        let (mut words, mut lines) = (Vec::new(), Vec::new());
        for (index, word) in self.argv.iter().map(|text| text.show(audience)).enumerate() {
            if is_shown_in_lines(&word) {
                words.push(format!("<argument {index}>"));
                lines.push(format!("Argument {index}: {}", in_lines(&word, 1)));
            } else {
                words.push(quote(&word));
            }
        }
        lines.insert(0, format!("Run: {}", words.join(" ")));
        lines.extend(self.cwd.iter().map(|cwd| format!("In: {}", cwd.display())));
        for (name, value) in &self.env {
            let value = value.show(audience);
            let value =
                if is_shown_in_lines(&value) { in_lines(&value, 1).to_string() } else { quote(&value) };
            lines.push(format!("With: {name}={value}"));
        }
        lines.extend(self.stdin.iter().map(|stdin| format!("Standard input:\n{}", stdin.show(audience))));
        lines.join("\n")
    }
}

fn is_shown_in_lines(word: &str) -> bool {
    (1..MOST_LINES_SHOWN).contains(&word.matches('\n').count())
}

/// A line break is spelt out, so that a value cannot pass for the next line of the action.
fn quote(word: &str) -> String {
    match shlex::try_quote(word) {
        Ok(quoted) if !word.contains(['\n', '\r']) => quoted.into_owned(),
        _ => format!("\"{}\"", Escape::Json.apply(word)),
    }
}
