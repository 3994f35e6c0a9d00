//! An event as the log takes it, and the leaf that is made of it.
//!
//! A leaf's bytes are put together from stored text that is never written again, so they are the same in every
//! version.

use std::collections::HashMap;

use hmac::Mac;
use indexmap::IndexMap;
use serde::{Deserialize, Serialize};
use serde_json::json;
use tlog_tiles::Hash;
use ulid::Ulid;

use super::{Fault, Frontier, Key};
use crate::gate::{Change, Event, EventType, Gate, GateId, Input, Json, Object, Status, Viewer, sha256_hex};

/// A larger input enters its leaf as one hash.
const MOST_INPUT_BYTES: usize = 16 * 1024;

/// What a leaf says besides its event.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Binding {
    /// No two events share one, so a copy of a row cannot pass for another event.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub id: Option<String>,
    /// The size and the root of the log, as its writer last knew them.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub follows: Option<(u64, String)>,
    #[serde(skip_serializing_if = "Option::is_none")]
    kind: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    headline: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    input: Option<Json>,
    /// These three are on the last event of each change to what [`Gate::attestation`] covers.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub state: Option<Status>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub before: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub after: Option<String>,
    /// For retention's event: each gate that it deleted, with the hashes of that gate's leaves.
    #[serde(skip_serializing_if = "IndexMap::is_empty")]
    pub deleted: IndexMap<GateId, Vec<String>>,
}

impl Binding {
    /// One for each of the change's events.
    pub fn of_each(change: &Change) -> Vec<Self> {
        let Change { before, gate, events, .. } = change;
        let mut bindings: Vec<_> = events.iter().map(|event| Self::of(event, gate)).collect();
        if let Some(last) = bindings.last_mut().filter(|_| change.is_new_version()) {
            last.before = (before.version > 0).then(|| before.attestation());
            last.attest(gate);
        }
        bindings
    }

    /// For an opening or an edit, what was asked.
    pub fn of(event: &Event, gate: &Gate) -> Self {
        let is_current = event.digest.as_ref() == Some(&gate.revision.digest);
        let (input, kind) = match event.r#type {
            EventType::Opened => (gate.proposed_input(), Some(gate.kind.clone())),
            EventType::Edited if is_current => (&gate.revision.input, None),
            _ => return Self::default(),
        };
        let headline = Some(if is_current { gate.headline() } else { &gate.title }.to_owned());
        Self { kind, headline, input: Some(without_private_values(input, gate)), ..Self::default() }
    }

    pub fn deleting(deleted: IndexMap<GateId, Vec<String>>) -> Self {
        Self { deleted, ..Self::default() }
    }

    pub fn attest(&mut self, gate: &Gate) {
        (self.state, self.after) = (Some(gate.status()), Some(gate.attestation()));
    }

    pub fn deleted_leaves(&self) -> impl Iterator<Item = Hash> {
        self.deleted.values().flatten().filter_map(|hash| Hash::parse_hash(hash).ok())
    }

    /// The empty one, if there is no text or it cannot be read.
    pub fn parse(text: Option<&str>) -> Self {
        text.and_then(|text| serde_json::from_str(text).ok()).unwrap_or_default()
    }

    /// `None` for the empty one.
    pub fn text(&self) -> Option<String> {
        serde_json::to_string(self).ok().filter(|text| text != "{}")
    }
}

fn without_private_values(input: &Input, gate: &Gate) -> Json {
    if input.text().len() > MOST_INPUT_BYTES {
        return gate.salted_hash("", input.text()).into();
    }
    let mut shown = input.clone();
    for (name, value) in gate.private_inputs.iter().filter_map(|name| Some((name, input.get(name)?))) {
        shown.insert(name.clone(), gate.salted_hash(name, value.text()).into());
    }
    shown.into()
}

/// Why a leaf is not simply an event that a server vouched for.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, strum::Display, strum::EnumString)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Source {
    /// It is from before there was a log.
    Upgrade,
    /// It was waiting when an operator had a key adopt the log.
    Adopted,
    /// Something else put it into the database.
    Unknown,
    /// A server wrote it after leaves that this log does not have.
    Fork,
}

impl Source {
    /// The latest time of any event up to a leaf, given that before it. A forged event's own does not count.
    pub fn latest_time(source: Option<Self>, before: i64, own: i64) -> i64 {
        if source == Some(Self::Unknown) { before } else { before.max(own) }
    }
}

/// The log's root at some of its sizes.
pub type Roots = HashMap<u64, Hash>;

/// The columns of an event that its leaf is made of.
#[derive(Clone, Debug)]
pub struct Entry {
    pub gate: Option<GateId>,
    pub document: String,
    pub binding: Option<String>,
    /// Present if the note may repeat a private value. The leaf then has its hash, salted with this.
    pub veil: Option<String>,
    pub mac: Option<String>,
}

impl Entry {
    pub fn veil_for(event: &Event, gate: &Gate) -> Option<String> {
        gate.access(Viewer::Public, None).hides_note_of(event).then(Self::new_veil)
    }

    pub fn new_veil() -> String {
        format!("{}{}", Ulid::generate(), Ulid::generate())
    }

    /// Only a holder of the key can make it, so whoever else writes to the database cannot have an event sealed
    /// as signoff's.
    pub fn mac_by(&self, key: Option<&Key>) -> String {
        let mut mac = Key::mac(key);
        let gate = self.gate.as_ref().map(GateId::as_str);
        for part in [gate, Some(&self.document), self.binding.as_deref(), self.veil.as_deref()] {
            mac.update(part.unwrap_or_default().as_bytes());
            mac.update(&[0xff]);
        }
        hex::encode(&mac.finalize().into_bytes()[..16])
    }

    pub fn is_vouched_for_by(&self, key: Option<&Key>) -> bool {
        self.mac.as_ref().is_some_and(|mac| *mac == self.mac_by(key))
    }

    /// The size and the root of the log that it was written after.
    pub fn predecessors(&self) -> Option<(u64, Hash)> {
        #[derive(Deserialize)]
        struct Partly {
            follows: (u64, Hash),
        }
        let Partly { follows } = serde_json::from_str(self.binding.as_deref()?).ok()?;
        Some(follows).filter(|(size, _)| *size <= Frontier::MOST_LEAVES)
    }

    pub fn follows(&self, roots: &Roots) -> bool {
        self.predecessors().is_some_and(|(size, root)| roots.get(&size) == Some(&root))
    }

    /// One line of JSON.
    pub fn leaf(&self, number: u64, source: Option<Source>) -> String {
        let veiled = self.veil.as_deref().map(|veil| self.veiled(veil));
        let event = veiled.as_deref().unwrap_or(&self.document);
        let (gate, binding) = (json!(self.gate), self.binding.as_deref().unwrap_or("{}"));
        let source = source.map(|source| format!(r#","source":"{source}""#)).unwrap_or_default();
        format!(r#"{{"number":{number},"gate":{gate}{source},"event":{event},"binding":{binding}}}"#)
    }

    fn veiled(&self, veil: &str) -> String {
        let hash = format!("sha256:{}", sha256_hex(format!("{veil}\0{}", self.document)));
        let mut event: Object = serde_json::from_str(&self.document).unwrap_or_default();
        event.insert("note".to_owned(), hash.into());
        event.text().to_owned()
    }
}

/// What must hold of leaves in a row, whatever the tree says. The sealer takes what it finds in the database, so
/// these are what show that the database was changed before a seal.
#[derive(Default)]
pub struct Order {
    has_left_the_upgrade: bool,
    was_cut: bool,
}

impl Order {
    pub fn check(&mut self, number: u64, gate: Option<&GateId>, source: Option<Source>) -> Result<(), Fault> {
        let is_inherited = source == Some(Source::Upgrade);
        if source == Some(Source::Unknown) || (is_inherited && self.has_left_the_upgrade) {
            return Err(Fault::of(
                gate,
                format!("an event was added or changed outside signoff (leaf {number})."),
            ));
        }
        self.has_left_the_upgrade |= !is_inherited;
        if source == Some(Source::Fork) && !std::mem::replace(&mut self.was_cut, true) {
            return Err(Fault::new(format!(
                "Events were removed, and the log was sealed again: leaf {number} was written after leaves that it lacks."
            )));
        }
        Ok(())
    }
}
