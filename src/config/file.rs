//! The shape of the file, as it is written. `docs/reference/configuration.md` says what each key means.

use std::fmt;
use std::num::NonZeroUsize;
use std::path::PathBuf;
use std::time::Duration;

use indexmap::IndexMap;
use serde::{Deserialize, Deserializer, de};

use crate::gate::action::{CallType, EffectType, Template};
use crate::gate::{InputSpec, Performer, Via, duration};

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct File {
    pub public_url: Option<String>,
    pub retention: Option<Length>,
    pub defaults: Kind,
    pub people: IndexMap<String, Person>,
    pub groups: IndexMap<String, Vec<String>>,
    pub rosters: IndexMap<String, RosterHeading>,
    pub notifiers: IndexMap<String, NotifierHeading>,
    pub alerts: Option<Alerts>,
    pub record: Option<Record>,
    pub secrets: IndexMap<String, Secret>,
    pub agents: IndexMap<String, Agent>,
    pub hours: IndexMap<String, Hours>,
    pub kinds: IndexMap<String, Kind>,
    pub rules: Vec<Rule>,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields, expecting = r#"a table, such as { slack = "U0123ABCD" }"#)]
pub struct Person {
    pub slack: Option<String>,
    pub email: Option<String>,
    pub aliases: Vec<String>,
    pub admin: bool,
    pub auditor: bool,
    pub max_pending: Option<NonZeroUsize>,
}

#[derive(Deserialize)]
#[serde(
    deny_unknown_fields,
    expecting = r#"a table that says where the secret is, such as { env = "NAME" }"#
)]
pub struct Secret {
    pub env: Option<String>,
    pub file: Option<PathBuf>,
    pub command: Option<Vec<String>>,
    pub timeout: Option<Length>,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Agent {
    pub kinds: Vec<String>,
    pub channels: Vec<String>,
    pub acts_for: Option<String>,
    pub max_pending: Option<NonZeroUsize>,
    pub rate: Option<String>,
    pub webhook_origins: Vec<String>,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Alerts {
    pub channel: Option<String>,
    pub notify: Vec<String>,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Record {
    pub channel: Option<String>,
    pub notify: Vec<String>,
    pub every: Option<Length>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Hours {
    pub zone: String,
    pub days: Option<Vec<String>>,
    pub from: String,
    pub to: String,
    #[serde(default)]
    pub closed: Vec<String>,
}

/// A kind, or `[defaults]`.
#[derive(Default, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Kind {
    pub description: Option<String>,
    pub summary: Option<Template>,
    pub inputs: Option<IndexMap<String, InputSpec>>,
    #[serde(default)]
    pub lookups: IndexMap<String, LookupHeading>,
    pub once: Option<Once>,
    pub effect: Option<EffectHeading>,
    pub confirm: Option<ConfirmHeading>,
    pub undo: Option<UndoHeading>,
    pub performer: Option<Performer>,
    pub approvers: Option<Vec<String>>,
    pub quorum: Option<NonZeroUsize>,
    pub requesters: Option<Vec<String>>,
    pub self_approval: Option<bool>,
    pub break_glass: Option<Vec<String>>,
    pub concurrency: Option<NonZeroUsize>,
    pub via: Option<Vec<Via>>,
    pub channel: Option<String>,
    pub ttl: Option<Length>,
    pub max_ttl: Option<Length>,
    pub hours: Option<String>,
    pub escalate: Option<Vec<Step>>,
    pub start_within: Option<Length>,
    pub finish_within: Option<Length>,
    pub context_required: Option<bool>,
    pub on_behalf_of_required: Option<bool>,
    pub owners: Option<Vec<String>>,
    pub owner_ttl: Option<Length>,
}

/// Some of a table's keys. The rest are read once its type is known.
pub trait Heading {
    const KEYS: &[&str];
}

#[derive(Deserialize)]
pub struct EffectHeading {
    pub r#type: EffectType,
    #[serde(default)]
    pub results: IndexMap<String, String>,
    pub confirm: Option<ConfirmHeading>,
}

impl Heading for EffectHeading {
    const KEYS: &[&str] = &["type", "results", "confirm"];
}

#[derive(Deserialize)]
pub struct UndoHeading {
    pub r#type: CallType,
    pub after: Template,
}

impl Heading for UndoHeading {
    const KEYS: &[&str] = &["type", "after"];
}

#[derive(Deserialize)]
pub struct RosterHeading {
    pub r#type: CallType,
    pub members: String,
    pub cache: Option<Length>,
}

impl Heading for RosterHeading {
    const KEYS: &[&str] = &["type", "members", "cache"];
}

#[derive(Clone, Copy, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum NotifierType {
    Http,
    Command,
    Email,
}

#[derive(Deserialize)]
pub struct NotifierHeading {
    pub r#type: NotifierType,
    pub resolve: Option<ResolveHeading>,
}

impl Heading for NotifierHeading {
    const KEYS: &[&str] = &["type", "resolve"];
}

#[derive(Deserialize)]
pub struct ResolveHeading {
    pub r#type: NotifierType,
}

impl Heading for ResolveHeading {
    const KEYS: &[&str] = &["type"];
}

#[derive(Deserialize)]
pub struct LookupHeading {
    pub r#type: CallType,
    #[serde(default)]
    pub optional: bool,
    #[serde(default)]
    pub facts: IndexMap<String, Fact>,
}

impl Heading for LookupHeading {
    const KEYS: &[&str] = &["type", "optional", "facts"];
}

#[derive(Deserialize)]
pub struct ConfirmHeading {
    pub r#type: CallType,
    pub succeeded_when: Option<String>,
    pub failed_when: Option<String>,
    pub not_run_when: Option<String>,
    pub every: Option<Length>,
    pub within: Option<Length>,
    #[serde(default)]
    pub always: bool,
    #[serde(default)]
    pub results: IndexMap<String, String>,
}

impl Heading for ConfirmHeading {
    const KEYS: &[&str] =
        &["type", "succeeded_when", "failed_when", "not_run_when", "every", "within", "always", "results"];
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields, expecting = r#"a table, such as { value = "response.json.status" }"#)]
pub struct Fact {
    pub value: String,
    pub label: Option<String>,
    #[serde(default)]
    pub trusted: bool,
    #[serde(default)]
    pub private: bool,
    #[serde(default)]
    pub share: bool,
    pub recheck: Option<bool>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields, expecting = r#"a table, such as { key = "{{ input.order }}", for = "30d" }"#)]
pub struct Once {
    pub key: Template,
    pub r#for: Option<Length>,
    #[serde(default)]
    pub unless: Vec<String>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields, expecting = r#"a table, such as { after = "30m", to = ["leads"] }"#)]
pub struct Step {
    #[serde(deserialize_with = "length_or_zero")]
    pub after: Length,
    pub every: Option<Length>,
    #[serde(default)]
    pub to: Vec<String>,
    #[serde(default)]
    pub notify: Vec<String>,
    pub channel: Option<String>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Rule {
    pub name: String,
    pub kinds: Option<Vec<String>>,
    pub agents: Option<Vec<String>>,
    pub when: Option<String>,
    pub mode: Mode,
    pub reason: Option<String>,
    pub approvers: Option<Vec<String>>,
    pub quorum: Option<NonZeroUsize>,
    pub window: Option<Length>,
    pub limit: Option<String>,
}

#[derive(Clone, Copy, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Mode {
    Refuse,
    Wait,
    Delay,
    Release,
}

/// A length of time.
#[derive(Clone, Copy)]
pub struct Length(pub Duration);

impl<'de> Deserialize<'de> for Length {
    fn deserialize<D: Deserializer<'de>>(from: D) -> Result<Self, D::Error> {
        from.deserialize_str(LengthVisitor(duration::parse))
    }
}

fn length_or_zero<'de, D: Deserializer<'de>>(from: D) -> Result<Length, D::Error> {
    from.deserialize_str(LengthVisitor(duration::parse_or_zero))
}

struct LengthVisitor(fn(&str) -> Result<Duration, String>);

impl de::Visitor<'_> for LengthVisitor {
    type Value = Length;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(r#"a duration with its unit, in quotes, such as "30m""#)
    }

    fn visit_str<E: de::Error>(self, text: &str) -> Result<Length, E> {
        self.0(text).map(Length).map_err(E::custom)
    }
}
