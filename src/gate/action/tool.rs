//! An `mcp` effect: a server whose tools are gated, and one call of one of them.

use std::path::PathBuf;
use std::time::Duration;

use indexmap::IndexMap;
use regex::Regex;
use serde::Deserialize;

use super::call::{Call, CallTemplate};
use super::command::CommandTemplate;
use super::http::HttpTemplate;
use super::template::{BadKey, Slot, Template};
use super::values::{Name, Scope, Values};
use crate::gate::tool::{ARGUMENTS, TOOL, no_such_tool};
use crate::gate::{Audience, GateId, Input, InputError, Inputs, Json, Layout, Origin, duration};

/// Under the half minute after which impatient clients give up.
const DEFAULT_HOLD: Duration = Duration::from_secs(25);
const DIGITS_OF_HASH_SHOWN: usize = 12;

#[derive(Clone, Debug, Deserialize)]
#[serde(try_from = "Written")]
pub struct ToolEffect {
    pub server: CallTemplate,
    pub pass: Vec<ToolPattern>,
    pub hide: Vec<ToolPattern>,
    /// How long an agent's call waits for its gate.
    pub hold: Duration,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Written {
    argv: Option<Vec<Template>>,
    env: Option<IndexMap<String, Template>>,
    cwd: Option<PathBuf>,
    url: Option<Template>,
    headers: Option<IndexMap<String, Template>>,
    ca_file: Option<PathBuf>,
    #[serde(default)]
    pass: Vec<ToolPattern>,
    #[serde(default)]
    hide: Vec<ToolPattern>,
    #[serde(default, deserialize_with = "duration::deserialize_optional")]
    hold: Option<Duration>,
    #[serde(default, deserialize_with = "duration::deserialize_optional")]
    timeout: Option<Duration>,
}

impl TryFrom<Written> for ToolEffect {
    type Error = &'static str;

    fn try_from(written: Written) -> Result<Self, Self::Error> {
        let Written { argv, env, cwd, url, headers, ca_file, pass, hide, hold, timeout } = written;
        let server = match (argv, url) {
            (Some(_), None) if headers.is_some() || ca_file.is_some() => {
                return Err("headers and ca_file go with url; give a program its secrets in env");
            }
            (None, Some(_)) if env.is_some() || cwd.is_some() => {
                return Err("env and cwd go with argv; give a url its secrets in headers");
            }
            (Some(argv), None) => CallTemplate::Command(CommandTemplate::of_a_server(
                argv,
                env.unwrap_or_default(),
                cwd,
                timeout,
            )),
            (None, Some(url)) => {
                let server = HttpTemplate::of_a_server(url, headers.unwrap_or_default(), ca_file, timeout);
                CallTemplate::Http(Box::new(server))
            }
            _ => {
                return Err(
                    "needs exactly one of argv, for a program to start, and url, for a server that runs",
                );
            }
        };
        Ok(Self { server, pass, hide, hold: hold.unwrap_or(DEFAULT_HOLD) })
    }
}

/// A tool's name, in which `*` stands for any characters.
#[derive(Clone, Debug, Deserialize)]
#[serde(try_from = "String")]
pub struct ToolPattern {
    pub written: String,
    anchored: Regex,
}

impl TryFrom<String> for ToolPattern {
    type Error = String;

    fn try_from(written: String) -> Result<Self, String> {
        if written.is_empty() || written.contains(|c: char| c.is_whitespace() || ",?[]{}|^$".contains(c)) {
            return Err(format!("{written:?} is not one tool's name; the only wildcard is *"));
        }
        let parts: Vec<_> = written.split('*').map(regex::escape).collect();
        let anchored = Regex::new(&format!("(?s)^{}$", parts.join(".*"))).map_err(|why| why.to_string())?;
        Ok(Self { written, anchored })
    }
}

impl ToolPattern {
    pub fn matches(&self, tool: &str) -> bool {
        self.anchored.is_match(tool)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Treatment {
    Hidden,
    Passed,
    Gated,
}

#[derive(Clone, Debug)]
pub struct ToolAction {
    pub server: Call,
    pub name: String,
    pub arguments: Json,
    /// The hash of the tool's definition.
    pub definition: String,
}

impl ToolEffect {
    /// A wildcard passes only what the server says is read-only, since it also matches tools yet to come.
    pub fn treatment(&self, tool: &str, is_read_only: bool) -> Treatment {
        let passes =
            |pattern: &ToolPattern| pattern.matches(tool) && (is_read_only || !pattern.written.contains('*'));
        if self.hide.iter().any(|pattern| pattern.matches(tool)) {
            Treatment::Hidden
        } else if self.pass.iter().any(passes) {
            Treatment::Passed
        } else {
            Treatment::Gated
        }
    }

    /// How the server is started or reached, which is the same for every gate.
    pub fn server_call(&self) -> Result<Call, InputError> {
        self.server.build(&Values::new(&GateId::from(""), &Inputs::Any, &Input::new(), Layout::default()))
    }

    pub(super) fn templates(&self) -> Vec<(&'static str, &Template, Slot)> {
        self.server.templates()
    }

    pub(super) fn check(&self, scope: &Scope) -> Result<(), BadKey> {
        let varies = |template: &Template| template.names().next().is_some() || template.uses_gate_id();
        match self.templates().into_iter().find(|(_, template, _)| varies(template)) {
            Some((key, ..)) => {
                Err(BadKey::new(key, "may use only secrets: one server takes every gate's call"))
            }
            None => self.server.check(scope),
        }
    }

    pub(super) fn build(&self, values: &Values) -> Result<ToolAction, InputError> {
        let input = |name: &str| Name { origin: Origin::Input, name: name.to_owned() };
        let name = values.text(&input(TOOL))?;
        let definition = values.tool.filter(|_| self.treatment(&name, false) != Treatment::Hidden);
        Ok(ToolAction {
            server: self.server_call()?,
            arguments: values.required(&input(ARGUMENTS))?,
            definition: definition.ok_or_else(no_such_tool)?.hash.clone(),
            name,
        })
    }
}

impl ToolAction {
    pub(super) fn show(&self, audience: Audience) -> String {
        let hash = self.definition.trim_start_matches("sha256:");
        format!(
            "Call the tool {}{}\n\nAs defined in {hash:.DIGITS_OF_HASH_SHOWN$}, by this MCP server:\n{}",
            self.name,
            Layout::suiting(&self.arguments).fields(&self.arguments),
            self.server.show(audience),
        )
    }
}
