//! `[rosters]`: lookups that say who is on call.

use std::time::Duration;

use indexmap::IndexMap;

use super::calls::{self, Source};
use super::check_name;
use super::document::{Fault, Key};
use super::file::RosterHeading;
use crate::gate::action::{CallTemplate, Place, Scope, Usage};
use crate::policy::Formula;

const DEFAULT_CACHE: Duration = Duration::from_mins(1);

#[derive(Clone, Debug)]
pub struct Roster {
    /// In lower case, as lists know it.
    pub name: String,
    pub call: CallTemplate,
    pub success_when: Option<Formula>,
    pub members: Formula,
    /// How old an answer may be, counted from when it was asked for.
    pub cache: Duration,
}

pub fn build(
    written: &IndexMap<String, RosterHeading>,
    source: Source,
) -> Result<IndexMap<String, Roster>, Fault> {
    let build_one = |(name, heading): (&String, &RosterHeading)| {
        let key = Key::of("rosters").field(name);
        check_name(name, &key)?;
        let call =
            source.call(heading, heading.r#type, Usage::Lookup, &Scope::within(Place::Roster), &key)?;
        let roster = Roster {
            name: name.to_lowercase(),
            success_when: calls::success_when(&call, &key)?,
            members: Formula::compile(&heading.members).map_err(|why| key.field("members").fault(why))?,
            cache: heading.cache.map_or(DEFAULT_CACHE, |length| length.0),
            call,
        };
        Ok((roster.name.clone(), roster))
    };
    written.iter().map(build_one).collect()
}
