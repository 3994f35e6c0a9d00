//! Reading the tables that describe a call or an effect, with their formulas.

use std::path::{Path, PathBuf};

use indexmap::IndexMap;

use super::check_name;
use super::document::{Document, Fault, Key};
use super::file::Heading;
use crate::gate::action::{CallTemplate, CallType, Effect, EffectType, Scope, Usage};
use crate::policy::Formula;

/// Of a kind's facts, and of its results: all of them go on its card.
pub const MOST_VALUES: usize = 20;

/// A kind's CEL, compiled. The core cannot hold it, since `policy` is above the core.
#[derive(Clone, Debug, Default)]
pub struct Formulas {
    /// By fact.
    pub facts: IndexMap<String, Formula>,
    /// The `success_when` of each lookup that has one.
    pub lookups: IndexMap<String, Formula>,
    pub results: IndexMap<String, Formula>,
    pub confirm: Option<Conditions>,
}

/// What a `confirm` makes of an answer.
#[derive(Clone, Debug)]
pub struct Conditions {
    pub succeeded_when: Formula,
    pub failed_when: Option<Formula>,
    pub not_run_when: Option<Formula>,
    pub results: IndexMap<String, Formula>,
}

#[derive(Clone, Copy)]
pub struct Source<'a> {
    pub document: &'a Document<'a>,
    /// Where relative paths start.
    pub folder: &'a Path,
}

impl Source<'_> {
    pub fn effect(
        &self,
        heading: &impl Heading,
        r#type: EffectType,
        scope: &Scope,
        key: &Key,
    ) -> Result<Effect, Fault> {
        let mut effect = self.document.read_under(heading, key, |rest| Effect::read(r#type, rest))?;
        effect.check(scope).map_err(|bad| key.has(&bad))?;
        match &mut effect {
            Effect::Call(call) => {
                success_when(call, key)?;
                self.place(call);
            }
            Effect::Email(email) => self.resolve(&mut email.ca_file),
            Effect::SlackMessage(_) => {}
            Effect::Tool(tools) => self.place(&mut tools.server),
        }
        Ok(effect)
    }

    /// A call that is not an effect.
    pub fn call(
        &self,
        heading: &impl Heading,
        r#type: CallType,
        usage: Usage,
        scope: &Scope,
        key: &Key,
    ) -> Result<CallTemplate, Fault> {
        let mut call =
            self.document.read_under(heading, key, |rest| CallTemplate::read(r#type, rest))?.used_as(usage);
        call.check(scope).map_err(|bad| key.has(&bad))?;
        self.place(&mut call);
        Ok(call)
    }

    fn place(&self, call: &mut CallTemplate) {
        match call {
            CallTemplate::Http(http) => self.resolve(&mut http.ca_file),
            CallTemplate::Command(command) => {
                if command.has_relative_program() {
                    command.cwd.get_or_insert_with(|| self.folder.to_owned());
                }
                self.resolve(&mut command.cwd);
            }
        }
    }

    fn resolve(&self, path: &mut Option<PathBuf>) {
        *path = path.take().map(|path| self.folder.join(path));
    }
}

pub fn success_when(call: &CallTemplate, key: &Key) -> Result<Option<Formula>, Fault> {
    let CallTemplate::Http(http) = call else { return Ok(None) };
    http.success_when
        .as_deref()
        .map(Formula::compile)
        .transpose()
        .map_err(|why| key.field("success_when").fault(why))
}

pub fn results(
    written: &IndexMap<String, String>,
    key: &Key,
    compile: impl Fn(&str) -> Result<Formula, String>,
) -> Result<IndexMap<String, Formula>, Fault> {
    if written.len() > MOST_VALUES {
        return Err(key.fault(format!("names more than the limit of {MOST_VALUES} results")));
    }
    let one = |(name, formula): (&String, &String)| {
        check_name(name, &key.field(name))?;
        Ok((name.clone(), compile(formula).map_err(|why| key.field(name).fault(why))?))
    };
    written.iter().map(one).collect()
}
