//! `signoff.toml`, turned into checked values.
//!
//! Loading has two steps. [`file`] gives the shape, so an unknown key or a wrong type is refused
//! as it is read. Then each section is checked against the others. Either way an error names the
//! key, its line and the fix. A `Config` never changes: reloading makes a new one.

mod agents;
mod calls;
mod channel;
mod confirm;
mod document;
mod doubts;
mod file;
mod hours;
mod inputs;
mod kinds;
mod lookups;
mod masking;
mod notifiers;
mod people;
mod rate;
mod rosters;
mod rules;
mod secrets;
mod tools;
mod undo;
mod wording;

use std::path::Path;
use std::time::Duration;

use indexmap::{IndexMap, IndexSet};
use jiff::Timestamp;
use url::Url;

pub use self::agents::Agent;
use self::calls::Source;
pub use self::calls::{Conditions, Formulas};
pub use self::document::ConfigError;
use self::document::{Document, Fault, Key};
use self::file::File;
pub use self::kinds::TtlOrigin;
pub use self::notifiers::{Alerts, Record};
use self::people::People;
pub use self::people::{Members, Role, is_slack_user_id};
pub use self::rosters::Roster;
pub use self::secrets::{SecretError, Secrets, secret_variable};
use crate::gate::{
    self, Actor, Detail, EntryType, Fact, Gate, Json, Kind, Notifier, Object, Rate, Requirement, Rulebook,
    Ruling,
};
use crate::policy::{self, Mode, Rule};

/// Far more than people could decide, so only a loop meets it.
const MAX_PENDING: usize = 10_000;

#[derive(Clone, Debug)]
pub struct Config {
    pub public_url: Option<Url>,
    pub retention: Option<Duration>,
    pub kinds: IndexMap<String, Kind>,
    /// By kind.
    pub formulas: IndexMap<String, Formulas>,
    pub agents: IndexMap<String, Agent>,
    pub rules: Vec<Rule>,
    pub rosters: IndexMap<String, Roster>,
    pub notifiers: IndexMap<String, Notifier>,
    /// Without it, admins are told directly.
    pub alerts: Option<Alerts>,
    /// Without it, checkpoints are not sent out.
    pub record: Option<Record>,
    pub secrets: Secrets,
    /// The SHA-256 of the text.
    pub fingerprint: String,
    /// The text as the record keeps it, and what names that.
    pub masked_text: String,
    pub digest: String,
    /// What is allowed but probably not meant, each with its key and line.
    pub warnings: Vec<String>,
    people: People,
    ttl_origins: IndexMap<String, TtlOrigin>,
}

impl Config {
    pub fn load(path: &Path) -> Result<Self, ConfigError> {
        let unreadable = |why| ConfigError::Unreadable { path: path.to_owned(), why };
        let text = std::fs::read_to_string(path).map_err(unreadable)?;
        // What a failed `>` leaves behind. In force, it would withdraw every pending gate.
        if text.trim().is_empty() {
            return Err(unreadable(std::io::Error::other("the file is empty")));
        }
        let folder = std::path::absolute(path).map_err(unreadable)?;
        let parsed = Self::parse(&text, folder.parent().unwrap_or(&folder));
        parsed.map_err(|error| ConfigError::InFile { path: path.to_owned(), error: error.into() })
    }

    /// Relative paths in `text` start from `folder`. No file or variable is read.
    pub fn parse(text: &str, folder: &Path) -> Result<Self, ConfigError> {
        // TOML keeps a CRLF inside a string, so the editor would otherwise change what an effect sends.
        let text = &text.replace("\r\n", "\n");
        let document = Document::parse(text)?;
        let mut config = Self::build(&document, folder).map_err(|fault| document.locate(fault))?;
        config.fingerprint = gate::sha256_hex(text);
        config.masked_text = masking::without_credentials(&document);
        config.digest = format!("sha256:{}", gate::sha256_hex(&config.masked_text));
        config.warnings =
            doubts::of(&config).into_iter().map(|doubt| document.locate(doubt).to_string()).collect();
        Ok(config)
    }

    fn build(document: &Document, folder: &Path) -> Result<Self, Fault> {
        let file: File = document.read()?;
        let people = People::new(&file)?;
        let source = Source { document, folder };
        let notifiers = notifiers::build(&file.notifiers, source)?;
        let (kinds, formulas) = kinds::build(&file, &people, source)?;
        let agents = agents::build(&file.agents, &kinds, &people)?;
        Ok(Self {
            public_url: file.public_url.as_deref().map(public_url).transpose()?,
            retention: file.retention.map(|written| retention(written.0)).transpose()?,
            rules: rules::build(&file.rules, &kinds, &agents, &people)?,
            secrets: Secrets::new(&file.secrets, folder)?,
            rosters: rosters::build(&file.rosters, source)?,
            alerts: file.alerts.as_ref().map(|written| notifiers::alerts(written, &notifiers)).transpose()?,
            record: file.record.as_ref().map(|written| notifiers::record(written, &notifiers)).transpose()?,
            notifiers,
            fingerprint: String::new(),
            masked_text: String::new(),
            digest: String::new(),
            warnings: Vec::new(),
            ttl_origins: kinds::ttl_origins(&file),
            kinds,
            formulas,
            agents,
            people,
        })
    }

    /// Finds a person by name, Slack id, alias or email, in any letter case. A Slack id needs no
    /// entry in `[people]`.
    pub fn person(&self, reference: &str) -> Option<Actor> {
        self.people.find(reference)
    }

    /// The holder of a Slack account, whom an alias that looks like its id does not make somebody else.
    pub fn slack_user(&self, id: &str) -> Actor {
        self.person(id).filter(|person| person.id == id).unwrap_or_else(|| Actor::person(id, id))
    }

    /// Everyone in `[people]`.
    pub fn people(&self) -> impl Iterator<Item = &Actor> {
        self.people.listed()
    }

    /// The email addresses of someone who is in `[people]` without a Slack id.
    pub fn addresses_without_slack(&self, actor: &Actor) -> Vec<&str> {
        self.people.addresses_without_slack(actor).collect()
    }

    /// What `requester.NAME` stands for, as far as the file can tell.
    pub fn details_of(&self, person: &Actor) -> Object {
        if !person.is_person() {
            return Object::new();
        }
        let details = [
            (Detail::Email, self.people.email_of(person)),
            (Detail::Slack, is_slack_user_id(&person.id).then_some(&person.id)),
            (Detail::Name, self.is_listed(person).then_some(&person.name)),
        ];
        let known =
            |(detail, value): (Detail, Option<&String>)| Some((detail.to_string(), Json::from(&**value?)));
        details.into_iter().filter_map(known).collect()
    }

    /// What the kind's templates need of the requester, and what its rules may read.
    pub fn details_used_by(&self, kind: &Kind) -> Vec<Detail> {
        let rules = self.rules.iter().filter(|rule| rule.selects_kind(&kind.name));
        kind.details_needed().chain(rules.flat_map(Rule::details_read)).collect()
    }

    pub fn role(&self, actor: &Actor) -> Role {
        self.people.role(actor).unwrap_or_default()
    }

    pub fn is_listed(&self, person: &Actor) -> bool {
        self.people.role(person).is_some()
    }

    /// The list that this requester must be on for a rule to let its gate through, if there is one. Any
    /// member of the workspace can get a token, and an auditor is in `[people]` only to read.
    pub fn list_that_vouches_for<'a>(&self, requester: &Actor, kind: &'a Kind) -> Option<&'a [String]> {
        let is_known = self.people.role(requester).is_some_and(|role| role.admin || !role.auditor);
        let list = kind.requesters.as_ref().or((!is_known).then_some(&kind.approvers));
        list.filter(|_| requester.is_person()).map(Vec::as_slice)
    }

    /// Whether they are told of this kind: people are of all, and an agent of its own.
    pub fn offers(&self, requester: &Actor, kind: &str) -> bool {
        let agent = self.agents.get(&requester.id);
        requester.is_person() || agent.is_some_and(|agent| agent.kinds.iter().any(|allowed| allowed == kind))
    }

    /// How many of this requester's gates may be pending at once.
    pub fn max_pending(&self, requester: &Actor) -> usize {
        let agent = self.agents.get(&requester.id).filter(|_| requester.is_agent());
        agent.map_or(self.role(requester).max_pending, |agent| agent.max_pending).unwrap_or(MAX_PENDING)
    }

    pub fn rate(&self, requester: &Actor) -> Option<Rate> {
        self.agents.get(&requester.id).filter(|_| requester.is_agent())?.rate
    }

    /// Who is on an approver list, as far as the file and the gate can tell.
    pub fn members(&self, list: &[String], gate: Option<&Gate>) -> Members {
        self.people.members(list, gate)
    }

    pub fn type_of_entry(&self, entry: &str) -> EntryType {
        self.people.type_of(entry)
    }

    /// The people whom a roster or a fact has named, and the addresses that only Slack could place.
    pub fn named<'a>(&self, names: impl IntoIterator<Item = &'a String>) -> Members {
        self.people.named(names)
    }

    /// Whom each of the gate's facts names, for those that are on a list that could come to decide it.
    pub fn named_by_facts(&self, gate: &Gate, kind: &Kind) -> Vec<(String, Members)> {
        let by_rules = self.requirements_of_rules(&kind.name).into_iter().flat_map(|need| need.approvers);
        let listed = self.members(&kind.deciders().cloned().chain(by_rules).collect::<Vec<_>>(), None).facts;
        let named = |fact: &Fact| {
            let names: Vec<String> =
                fact.value.read().or_else(|_| fact.value.read().map(|one| vec![one])).unwrap_or_default();
            (fact.name.clone(), self.named(&names))
        };
        gate.facts.iter().filter(|fact| listed.contains(&fact.name)).map(named).collect()
    }

    /// Where the console's page of this name is, if `public_url` says.
    pub fn console_url(&self, page: &str) -> Option<String> {
        Some(format!("{}/console/{page}", self.public_url.as_ref()?.as_str().trim_end_matches('/')))
    }

    /// What every `wait` rule that selects this kind would add, whatever its condition.
    pub fn requirements_of_rules(&self, kind: &str) -> Vec<Requirement> {
        let Some(kind) = self.kinds.get(kind) else { return Vec::new() };
        let rules = self.rules.iter().filter(|rule| rule.selects_kind(&kind.name));
        rules.filter_map(|rule| rule.requirement(kind)).collect()
    }

    pub fn has_veto_windows(&self) -> bool {
        self.rules.iter().any(|rule| matches!(rule.mode, Mode::Delay { .. }))
    }

    pub fn ttl_origin(&self, kind: &str) -> TtlOrigin {
        self.ttl_origins.get(kind).copied().unwrap_or(TtlOrigin::BuiltIn)
    }

    /// The names of the secrets that its calls use.
    pub fn secrets_in_use(&self) -> IndexSet<&str> {
        let rosters = self.rosters.values().flat_map(|roster| roster.call.secrets());
        let notifiers = self.notifiers.values().flat_map(Notifier::secrets);
        self.kinds.values().flat_map(Kind::secrets).chain(rosters).chain(notifiers).collect()
    }

    /// Reads every secret that is used, so that a missing one is found before an approval.
    pub async fn check_secrets(&self) -> Result<(), SecretError> {
        for name in self.secrets_in_use() {
            self.secrets.read(name).await?;
        }
        Ok(())
    }
}

impl Rulebook for Config {
    fn kind(&self, name: &str) -> Option<&Kind> {
        self.kinds.get(name)
    }

    fn ruling(&self, gate: &Gate, now: Timestamp) -> Ruling {
        self.kind(&gate.kind).map(|kind| policy::ruling(&self.rules, gate, kind, now)).unwrap_or_default()
    }

    fn approvers_of_rule(&self, rule: &str) -> Option<&[String]> {
        match &self.rules.iter().find(|candidate| candidate.name == rule)?.mode {
            Mode::Wait { approvers, quorum } if !approvers.is_empty() || quorum.is_some() => Some(approvers),
            _ => None,
        }
    }

    fn people_on(&self, list: &[String], gate: &Gate) -> Option<Vec<Actor>> {
        self.members(list, Some(gate)).if_all_known()
    }

    fn spelt_out(&self, list: &[String], gate: &Gate) -> Vec<String> {
        self.members(list, Some(gate)).into_list()
    }

    fn has_left(&self, person: &Actor) -> bool {
        self.people.has_left(person)
    }

    fn admins(&self) -> Vec<Actor> {
        self.people().filter(|person| self.role(person).admin).cloned().collect()
    }

    fn digest(&self) -> Option<String> {
        Some(self.digest.clone())
    }
}

/// Whoever writes "18M" for months must not lose the record after eighteen minutes.
fn retention(length: Duration) -> Result<Duration, Fault> {
    if length >= Duration::from_hours(24) {
        return Ok(length);
    }
    let length = gate::duration::format(length);
    Err(Key::of("retention")
        .fault(format!("is only {length}, and m means minutes; write 1 day or more, such as \"400 days\"")))
}

fn public_url(written: &str) -> Result<Url, Fault> {
    let url = web_url(written).filter(|url| url.query().is_none() && url.fragment().is_none());
    url.ok_or_else(|| Key::of("public_url").fault("must be an address such as https://signoff.example.com"))
}

fn web_url(written: &str) -> Option<Url> {
    let is_plain = |url: &Url| url.username().is_empty() && url.password().is_none();
    Url::parse(written).ok().filter(|url| matches!(url.scheme(), "http" | "https") && is_plain(url))
}

/// Names end up in URLs, tool names and placeholders, so they are kept plain.
fn check_name(name: &str, key: &Key) -> Result<(), Fault> {
    let is_plain = |c: char| c.is_ascii_alphanumeric() || c == '_' || c == '-';
    if name.len() <= 64 && name.starts_with(|c| is_plain(c) && c != '-') && name.chars().all(is_plain) {
        return Ok(());
    }
    Err(key.fault(format!("{name:?} cannot be a name; use up to 64 letters, digits, _ and -")))
}

/// Looks up a name that must be a key of the top-level table `section`.
fn defined<'a, T>(
    name: &str,
    section: &str,
    table: &'a IndexMap<String, T>,
    key: &Key,
) -> Result<&'a T, Fault> {
    table.get(name).ok_or_else(|| {
        let hint = gate::spelling::hint(name, table.keys().map(String::as_str));
        key.fault(format!("there is no [{section}.{name}]; {hint}"))
    })
}

#[cfg(test)]
mod tests;
