//! `[people]` and `[groups]`: from the names in a list to the people that they stand for.

use std::collections::{HashMap, HashSet};
use std::num::NonZeroUsize;

use indexmap::IndexMap;

use super::document::{Fault, Key};
use super::file;
use crate::gate::{Actor, EntryType, Gate, Kind, Reach, spelling};

const ANYONE: &str = "anyone";
const ACTS_FOR: &str = "acts_for";
const FACT: &str = "fact.";

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Role {
    pub admin: bool,
    pub auditor: bool,
    pub max_pending: Option<usize>,
}

/// An approver list with its groups expanded.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Members {
    pub people: Vec<Actor>,
    /// The ids of Slack user groups.
    pub user_groups: Vec<String>,
    /// Addresses that are not in `[people]`, for Slack to resolve.
    pub emails: Vec<String>,
    pub rosters: Vec<String>,
    /// The facts on the list. Their people are among `people`, if the list is a gate's.
    pub facts: Vec<String>,
    pub anyone: bool,
}

impl Members {
    /// The people, unless some must be looked up.
    pub fn if_all_known(self) -> Option<Vec<Actor>> {
        let is_all = self.user_groups.is_empty() && self.emails.is_empty() && self.rosters.is_empty();
        (is_all && !self.anyone).then_some(self.people)
    }

    /// As a list that stands for the same people, and names no group of the file's.
    pub fn into_list(self) -> Vec<String> {
        let people = self.people.into_iter().map(|person| person.id);
        let anyone = self.anyone.then(|| ANYONE.to_owned());
        people.chain(self.user_groups).chain(self.emails).chain(self.rosters).chain(anyone).collect()
    }
}

/// Whether this is a user's id as Slack writes it.
pub fn is_slack_user_id(text: &str) -> bool {
    is_slack_id(text, &['U', 'W'])
}

fn is_slack_id(text: &str, initials: &[char]) -> bool {
    let is_id_character = |c: char| c.is_ascii_uppercase() || c.is_ascii_digit();
    (3..=32).contains(&text.len()) && text.starts_with(initials) && text.chars().all(is_id_character)
}

/// Reads an id where a name could also stand. In lower case it needs a digit second, so that a
/// mistyped `wendy` or `sales` is reported and not taken for an id.
pub(super) fn slack_id(written: &str, initials: &[char]) -> Option<String> {
    let id = written.to_ascii_uppercase();
    let is_no_word = id == written || written.chars().nth(1).is_some_and(|second| second.is_ascii_digit());
    (is_no_word && is_slack_id(&id, initials)).then_some(id)
}

fn is_email(text: &str) -> bool {
    text.parse::<lettre::Address>().is_ok()
}

fn folded(reference: &str) -> String {
    reference.trim().to_lowercase()
}

/// What one entry of a list stands for.
enum Entry<'a> {
    Anyone,
    ActsFor,
    Person(Actor),
    Group(&'a [String]),
    UserGroup(String),
    Email(String),
    Roster(String),
    Fact(String),
}

#[derive(Clone, Debug, Default)]
pub struct People {
    listed: Vec<(Actor, Role)>,
    /// Every name, id and alias in lower case, with its index in `listed`.
    references: HashMap<String, usize>,
    /// By id.
    emails: HashMap<String, String>,
    /// By name in lower case.
    groups: IndexMap<String, Vec<String>>,
    /// Likewise.
    rosters: Vec<String>,
}

impl People {
    pub fn new(file::File { people, groups, rosters, .. }: &file::File) -> Result<Self, Fault> {
        let mut all = Self::default();
        for (name, person) in people {
            all.add_person(name, person, &Key::of("people").field(name))?;
        }
        for name in rosters.keys() {
            all.check_free(name, &Key::of("rosters").field(name))?;
            all.rosters.push(folded(name));
        }
        let key_of = |group: &str| Key::of("groups").field(group);
        for (name, members) in groups {
            all.check_free(name, &key_of(name))?;
            all.groups.insert(folded(name), members.clone());
        }
        for (name, members) in groups {
            all.check_list(members, &key_of(name))?;
            if all.reach(members).contains(&folded(name)) {
                return Err(key_of(name).fault("contains itself, directly or through another group"));
            }
        }
        Ok(all)
    }

    fn add_person(&mut self, name: &str, person: &file::Person, key: &Key) -> Result<(), Fault> {
        let slack = person.slack.as_ref().map(|id| id.trim().to_ascii_uppercase());
        if slack.as_ref().is_some_and(|id| !is_slack_user_id(id)) {
            let fix = "must be a member id such as U0123ABCD; in Slack, open the profile and Copy member ID";
            return Err(key.field("slack").fault(fix));
        }
        if person.email.as_ref().is_some_and(|email| !is_email(email.trim())) {
            return Err(key.field("email").fault("must be one address, such as ana@example.com"));
        }
        let aliases = person.aliases.iter().enumerate();
        let references = [(name, key.clone())]
            .into_iter()
            .chain(slack.as_deref().map(|id| (id, key.field("slack"))))
            .chain(person.email.as_deref().map(|email| (email, key.field("email"))))
            .chain(aliases.map(|(index, alias)| (alias.as_str(), key.field("aliases").item(index))));
        let references: Vec<_> = references.collect();
        references.iter().try_for_each(|(reference, key)| self.check_free(reference, key))?;

        let index = self.listed.len();
        self.references.extend(references.iter().map(|(reference, _)| (folded(reference), index)));
        let id = slack.or_else(|| slack_id(name, &['U', 'W'])).unwrap_or_else(|| name.to_owned());
        self.emails.extend(person.email.as_ref().map(|email| (id.clone(), email.trim().to_owned())));
        let max_pending = person.max_pending.map(NonZeroUsize::get);
        let role = Role { admin: person.admin, auditor: person.auditor, max_pending };
        self.listed.push((Actor::person(id, name), role));
        Ok(())
    }

    fn check_free(&self, name: &str, key: &Key) -> Result<(), Fault> {
        let problem = if name.trim().is_empty() || name.contains(char::is_control) {
            "cannot be a name".to_owned()
        } else if [ANYONE, ACTS_FOR].contains(&folded(name).as_str()) {
            "has its own meaning in a list of approvers; choose another name".to_owned()
        } else if let Some((holder, _)) = self.entry_of(name) {
            format!("already stands for {holder} in [people]; a name, id or alias can mean only one person")
        } else if self.groups.contains_key(&folded(name)) {
            "is already a group; letter case does not tell names apart".to_owned()
        } else if self.rosters.contains(&folded(name)) {
            "is already a roster".to_owned()
        } else {
            return Ok(());
        };
        Err(key.fault(format!("{name:?} {problem}")))
    }

    fn entry_of(&self, reference: &str) -> Option<&(Actor, Role)> {
        self.listed.get(*self.references.get(&folded(reference))?)
    }

    pub fn listed(&self) -> impl Iterator<Item = &Actor> {
        self.listed.iter().map(|(person, _)| person)
    }

    pub fn find(&self, reference: &str) -> Option<Actor> {
        let unlisted = || slack_id(reference.trim(), &['U', 'W']).map(|id| Actor::person(id.clone(), id));
        self.entry_of(reference).map(|(person, _)| person.clone()).or_else(unlisted)
    }

    /// The email addresses of someone who is listed without a Slack id.
    pub fn addresses_without_slack<'a>(&'a self, actor: &Actor) -> impl Iterator<Item = &'a str> + use<'a> {
        let index = self.references.get(&folded(&actor.id)).copied();
        let index = index.filter(|_| actor.is_person() && !is_slack_user_id(&actor.id));
        let theirs = self.references.iter().filter(move |(_, holder)| Some(**holder) == index);
        theirs.map(|(reference, _)| reference.as_str()).filter(|reference| is_email(reference))
    }

    pub fn email_of(&self, person: &Actor) -> Option<&String> {
        self.emails.get(&person.id)
    }

    /// `None` for anyone who has no entry.
    pub fn role(&self, actor: &Actor) -> Option<Role> {
        self.entry_of(&actor.id).filter(|(person, _)| person.is(actor)).map(|(_, role)| *role)
    }

    fn entry(&self, written: &str) -> Option<Entry<'_>> {
        let name = folded(written);
        match name.as_str() {
            ANYONE => Some(Entry::Anyone),
            ACTS_FOR => Some(Entry::ActsFor),
            _ => (self.groups.get(&name).map(|members| Entry::Group(members)))
                .or_else(|| self.rosters.contains(&name).then(|| Entry::Roster(name.clone())))
                .or_else(|| self.find(written).map(Entry::Person))
                .or_else(|| slack_id(written.trim(), &['S']).map(Entry::UserGroup))
                .or_else(|| is_email(&name).then_some(Entry::Email(name)))
                .or_else(|| written.trim().strip_prefix(FACT).map(|fact| Entry::Fact(fact.to_owned()))),
        }
    }

    /// Visits each entry of `list`, and of the groups in it, once and in the order written.
    fn visit<'a>(&'a self, list: &'a [String], mut visit: impl FnMut(Entry)) -> HashSet<String> {
        let mut seen = HashSet::new();
        let mut stack: Vec<_> = list.iter().rev().collect();
        while let Some(written) = stack.pop() {
            match self.entry(written).filter(|_| {
                seen.insert(if written.starts_with(FACT) { written.clone() } else { folded(written) })
            }) {
                Some(Entry::Group(members)) => stack.extend(members.iter().rev()),
                Some(entry) => visit(entry),
                None => {}
            }
        }
        seen
    }

    /// Every name that `list` leads to, in lower case.
    fn reach(&self, list: &[String]) -> HashSet<String> {
        self.visit(list, |_| {})
    }

    pub fn includes_acts_for(&self, list: &[String]) -> bool {
        self.reach(list).contains(ACTS_FOR)
    }

    /// Whom an outside service has named. Each name stands for one person at most, and never for a group.
    pub fn named<'a>(&self, names: impl IntoIterator<Item = &'a String>) -> Members {
        let mut members = Members::default();
        for name in names {
            match self.find(name) {
                Some(person) if !members.people.contains(&person) => members.people.push(person),
                None if is_email(&folded(name)) && !members.emails.contains(&folded(name)) => {
                    members.emails.push(folded(name))
                }
                _ => {}
            }
        }
        members
    }

    /// Someone without an entry goes by their Slack id, and has no name beside it.
    pub fn has_left(&self, person: &Actor) -> bool {
        let had_an_entry = person.is_person() && (person.name != person.id || !is_slack_user_id(&person.id));
        had_an_entry && !self.listed().any(|listed| listed.is(person))
    }

    pub fn members(&self, list: &[String], gate: Option<&Gate>) -> Members {
        let acts_for = gate.and_then(|gate| gate.acts_for.as_ref());
        let mut members = Members::default();
        let mut people = IndexMap::new();
        self.visit(list, |entry| match entry {
            Entry::Anyone => members.anyone = true,
            Entry::ActsFor => people.extend(acts_for.map(|person| (person.id.clone(), person.clone()))),
            Entry::Person(person) => people.extend([(person.id.clone(), person)]),
            Entry::UserGroup(id) => members.user_groups.push(id),
            Entry::Email(address) => members.emails.push(address),
            Entry::Roster(name) => members.rosters.push(name),
            Entry::Fact(name) => {
                let named = gate.iter().flat_map(|gate| &gate.named).filter(|named| named.fact == name);
                let present = named.flat_map(|named| &named.people).filter(|person| !self.has_left(person));
                people.extend(present.map(|person| (person.id.clone(), person.clone())));
                members.facts.push(name);
            }
            Entry::Group(_) => {}
        });
        Members { people: people.into_values().collect(), ..members }
    }

    pub fn type_of(&self, entry: &str) -> EntryType {
        match self.entry(entry) {
            Some(Entry::Anyone) => EntryType::Anyone,
            Some(Entry::ActsFor) => EntryType::ActsFor,
            Some(Entry::Group(_)) => EntryType::Group,
            Some(Entry::UserGroup(_)) => EntryType::UserGroup,
            Some(Entry::Roster(_)) => EntryType::Roster,
            Some(Entry::Fact(_)) => EntryType::Fact,
            Some(Entry::Person(_) | Entry::Email(_)) | None => EntryType::Person,
        }
    }

    pub fn knows(&self, entry: &str) -> bool {
        self.entry(entry).is_some()
    }

    pub fn check_list(&self, list: &[String], key: &Key) -> Result<(), Fault> {
        let Some((index, name)) = list.iter().enumerate().find(|(_, name)| !self.knows(name)) else {
            return Ok(());
        };
        let people = self.listed().map(|person| person.name.as_str());
        let known = people
            .chain(self.groups.keys().chain(&self.rosters).map(String::as_str))
            .chain([ANYONE, ACTS_FOR]);
        let fix = match spelling::nearest(name, known) {
            Some(meant) => format!("did you mean {meant}?"),
            None => "add it there, or write a Slack id (U… for a person, S… for a user group)".to_owned(),
        };
        Err(key.item(index).fault(format!("{name:?} is not in [people] or [groups]; {fix}")))
    }

    /// Refuses a fact on the list that could not safely say who decides this kind.
    pub fn check_facts(&self, list: &[String], kind: &Kind, key: &Key) -> Result<(), Fault> {
        for name in self.members(list, None).facts {
            let problem = match kind.fact(&name) {
                None => {
                    let hint = spelling::hint(&name, kind.facts().map(|spec| spec.name.as_str()));
                    format!("which no lookup of {} gives; {hint}", kind.name)
                }
                Some(spec) if !spec.trusted => {
                    "which is not trusted, so a requester could choose who decides".to_owned()
                }
                Some(spec) if spec.reach == Reach::Private => {
                    "which is private, but cards say who is asked".to_owned()
                }
                Some(_) => continue,
            };
            return Err(key.fault(format!("holds fact.{name}, {problem}")));
        }
        Ok(())
    }

    /// Refuses a quorum that the list could not reach whoever asked.
    pub fn check_quorum(&self, list: &[String], quorum: usize, key: &Key) -> Result<(), Fault> {
        let members = Some(self.members(list, None)).filter(|members| members.facts.is_empty());
        let Some(people) = members.and_then(Members::if_all_known) else { return Ok(()) };
        let most = people.len() + usize::from(self.includes_acts_for(list));
        match most {
            _ if most >= quorum => Ok(()),
            0 => Err(key.field("approvers").fault("holds nobody; list the people or groups who may decide")),
            _ => Err(key.field("quorum").fault(format!(
                "a quorum of {quorum} cannot be reached by the {most} in {}; lower it or add approvers",
                list.join(", ")
            ))),
        }
    }
}
