//! `[[rules]]`.

use std::num::NonZeroUsize;

use indexmap::IndexMap;

use super::document::{Fault, Key};
use super::people::People;
use super::{Agent, defined, file, rate};
use crate::gate::{Kind, Limit, Rate, spelling};
use crate::policy::{Condition, Mode, Name, Rule};

const MOST_NAME_CHARACTERS: usize = 100;

pub fn build(
    written: &[file::Rule],
    kinds: &IndexMap<String, Kind>,
    agents: &IndexMap<String, Agent>,
    people: &People,
) -> Result<Vec<Rule>, Fault> {
    Key::of("rules").each(written, |rule, key| {
        let name = &rule.name;
        let is_too_long = name.chars().count() > MOST_NAME_CHARACTERS;
        if name.trim().is_empty() || is_too_long || name.contains(char::is_control) {
            return Err(key.field("name").fault(format!("must be 1 to {MOST_NAME_CHARACTERS} characters")));
        }
        if written.iter().filter(|other| other.name == *name).count() > 1 {
            let problem = format!("two rules are called {name}; the record needs to tell them apart");
            return Err(key.field("name").fault(problem));
        }
        build_one(rule, kinds, agents, people, key).map_err(|fault| fault.in_rule(name))
    })
}

fn build_one(
    written: &file::Rule,
    kinds: &IndexMap<String, Kind>,
    agents: &IndexMap<String, Agent>,
    people: &People,
    key: &Key,
) -> Result<Rule, Fault> {
    let when = written.when.as_deref().map(Condition::compile).transpose();
    let rule = Rule {
        name: written.name.clone(),
        kinds: selection(written.kinds.as_deref(), "kinds", kinds, key)?,
        agents: selection(written.agents.as_deref(), "agents", agents, key)?,
        when: when.map_err(|why| key.field("when").fault(why))?,
        mode: mode(written, key)?,
        reason: written.reason.clone().filter(|reason| !reason.trim().is_empty()),
    };

    let may_open = |kind: &Kind| {
        let mut selected = rule.agents.iter().filter_map(|name| agents.get(name));
        rule.agents.is_empty() || selected.any(|agent| agent.kinds.contains(&kind.name))
    };
    let is_met = |kind: &&Kind| rule.kinds.contains(&kind.name) || (rule.kinds.is_empty() && may_open(kind));
    let met: Vec<_> = kinds.values().filter(is_met).collect();
    let when = key.field("when");
    rule.check(&met).map_err(|why| when.fault(why))?;
    rule.names().try_for_each(|name| match name {
        Name::Kind(name) => check_selected(name, "kinds", kinds, &rule.kinds, &when),
        Name::Agent(name) => check_selected(name, "agents", agents, &rule.agents, &when),
        Name::Person(name) => check_person(name, people, &when),
    })?;

    people.check_list(written.approvers.as_deref().unwrap_or_default(), &key.field("approvers"))?;
    for kind in &met {
        people.check_facts(
            written.approvers.as_deref().unwrap_or_default(),
            kind,
            &key.field("approvers"),
        )?;
    }
    for requirement in met.iter().filter_map(|kind| rule.requirement(kind)) {
        people.check_quorum(&requirement.approvers, requirement.quorum, key)?;
    }
    Ok(rule)
}

fn check_selected<T>(
    name: &str,
    section: &str,
    table: &IndexMap<String, T>,
    selected: &[String],
    key: &Key,
) -> Result<(), Fault> {
    let is_selected = |known: &&String| selected.is_empty() || selected.contains(known);
    let met: Vec<_> = table.keys().filter(is_selected).map(String::as_str).collect();
    if met.contains(&name) {
        return Ok(());
    }
    let hint = spelling::hint(name, met);
    Err(key.fault(format!("{name:?} is not among the rule's {section}; {hint}")))
}

/// A condition knows a person by one name, though a request may use any of several.
fn check_person(written: &str, people: &People, key: &Key) -> Result<(), Fault> {
    let fix = match people.find(written) {
        Some(person) if person.name == written => return Ok(()),
        Some(person) => format!("write {:?}", person.name),
        None => match spelling::nearest(written, people.listed().map(|person| person.name.as_str())) {
            Some(name) => format!("did you mean {name}?"),
            None => "write a name from [people], or a Slack id".to_owned(),
        },
    };
    Err(key.fault(format!("on_behalf_of is never {written:?}; {fix}")))
}

fn selection<T>(
    written: Option<&[String]>,
    section: &str,
    table: &IndexMap<String, T>,
    rule: &Key,
) -> Result<Vec<String>, Fault> {
    let key = rule.field(section);
    match written {
        None => Ok(Vec::new()),
        Some([]) => Err(key.fault("the list is empty; leave the key out to select all")),
        Some(names) => key.each(names, |name, key| defined(name, section, table, key).map(|_| name.clone())),
    }
}

fn mode(written: &file::Rule, key: &Key) -> Result<Mode, Fault> {
    use file::Mode::{Delay, Refuse, Release, Wait};
    let misplaced = [
        ("approvers", written.approvers.is_some() && written.mode != Wait, "wait"),
        ("quorum", written.quorum.is_some() && written.mode != Wait, "wait"),
        ("window", written.window.is_some() && written.mode != Delay, "delay"),
        ("limit", written.limit.is_some() && matches!(written.mode, Refuse | Wait), "release or delay"),
    ];
    if let Some((setting, _, modes)) = misplaced.into_iter().find(|(_, is_misplaced, _)| *is_misplaced) {
        return Err(key.field(setting).fault(format!("{setting} is only for the mode {modes}")));
    }
    let limit = written.limit.as_ref().map(|limit| rate::read(limit, "limit", key)).transpose()?;
    let limit = limit.map(|Rate { count, per }| Limit { rule: written.name.clone(), count, per });
    match (written.mode, written.window) {
        (Refuse, _) => Ok(Mode::Refuse),
        (Wait, _) => Ok(Mode::Wait {
            approvers: written.approvers.clone().unwrap_or_default(),
            quorum: written.quorum.map(NonZeroUsize::get),
        }),
        (Delay, Some(window)) => Ok(Mode::Delay { window: window.0, limit }),
        (Delay, None) => Err(key.field("mode").fault(r#"delay needs a window, such as window = "10m""#)),
        (Release, _) => Ok(Mode::Release { limit }),
    }
}
