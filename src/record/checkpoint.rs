//! A checkpoint: the log's name, its size and its root, as a signed note.

use std::fmt;

use signed_note::{Note, Signature, Verifier, VerifierList};
use tlog_tiles::Hash;

use super::{Frontier, Key, PublicKey};

/// Begins the line of each signature.
const DASH: &str = "—";

#[derive(Clone, Debug, PartialEq)]
pub struct Checkpoint {
    pub origin: String,
    pub size: u64,
    pub root: Hash,
    signatures: Vec<Signature>,
}

impl Checkpoint {
    /// A name that no other log has.
    pub fn new_origin() -> String {
        format!("signoff/{}", ulid::Ulid::generate())
    }

    /// It is unsigned without a key, or if `origin` is no text that a note can hold.
    pub fn of(origin: String, tree: &Frontier, key: Option<&Key>) -> Self {
        let unsigned = Self { origin, size: tree.size(), root: tree.root(), signatures: Vec::new() };
        let sign = |key: &Key| {
            let mut note = unsigned.note()?;
            note.add_sigs(&[&key.signer]).ok()?;
            Self::find_in(str::from_utf8(&note.to_bytes()).ok()?)
        };
        key.and_then(sign).unwrap_or(unsigned)
    }

    pub fn find_in(text: &str) -> Option<Self> {
        Self::all_in(text).into_iter().next()
    }

    /// A copy has often been through a chat, an email or JSON, so it may have other words and marks around it, and
    /// anything blank for its line ends.
    pub fn all_in(text: &str) -> Vec<Self> {
        let is_a_gap = |c: char| c.is_whitespace() || matches!(c, '\u{feff}' | '>' | '"' | '`');
        let words: Vec<_> =
            text.split("\\n").flat_map(|part| part.split(is_a_gap)).filter(|word| !word.is_empty()).collect();
        let found = (0..words.len()).filter_map(|start| {
            let [origin, size, root, rest @ ..] = &words[start..] else { return None };
            let size = size.parse().ok().filter(|size| *size <= Frontier::MOST_LEAVES)?;
            let lines = rest.chunks_exact(3).take_while(|line| line[0] == DASH);
            let signatures = lines.map_while(|line| Signature::from_bytes(line.join(" ").as_bytes()).ok());
            let root = Hash::parse_hash(root).ok()?;
            Some(Self { origin: (*origin).to_owned(), size, root, signatures: signatures.collect() })
        });
        found.collect()
    }

    pub fn is_signed(&self) -> bool {
        !self.signatures.is_empty()
    }

    pub fn is_signed_by(&self, keys: &[PublicKey]) -> bool {
        let is_by = |key: &PublicKey| {
            let verifiers = VerifierList::new(vec![Box::new(key.verifier()?) as Box<dyn Verifier>]);
            self.note()?.verify(&verifiers).ok()
        };
        keys.iter().any(|key| is_by(key).is_some())
    }

    fn note(&self) -> Option<Note> {
        let body = tlog_tiles::Checkpoint::new(&self.origin, self.size, self.root, "").ok()?;
        Note::new(&body.to_bytes(), &self.signatures).ok()
    }
}

impl fmt::Display for Checkpoint {
    /// An unsigned one is its three lines alone.
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let bytes =
            self.note().map(|note| if self.is_signed() { note.to_bytes() } else { note.text().to_vec() });
        f.write_str(&String::from_utf8_lossy(&bytes.unwrap_or_default()))
    }
}
