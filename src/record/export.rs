//! An export of the log, and how it is checked with nothing but a public key.
//!
//! It is runs of leaves, each followed by a line that proves the run. So it can be written and checked as a stream.

use std::cmp::Reverse;
use std::collections::HashSet;
use std::ops::Range;

use serde::{Deserialize, Serialize};
use tlog_tiles::{Hash, check_record, check_tree, record_hash};

use super::{Binding, Checkpoint, Fault, Frontier, Order, PublicKey, Source};
use crate::gate::GateId;

/// Far more than a server puts into one run.
const MOST_IN_A_RUN: usize = 100_000;

/// The line that ends a run. Hashes are in Base64.
#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct RunProof {
    pub checkpoint: String,
    /// The number of the run's first leaf.
    pub first: u64,
    /// The roots of the whole subtrees that hold all the leaves before that one.
    pub subtrees: Vec<String>,
    /// That the checkpoint's tree begins with the tree that ends with the run.
    pub consistency: Vec<String>,
    pub deletions: Vec<Deletion>,
}

/// A leaf in which retention says that it deleted some of the run's.
#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Deletion {
    pub leaf: String,
    pub inclusion: Vec<String>,
}

/// The line for a leaf of which only the hash is left.
pub fn stub(number: u64, hash: Hash) -> String {
    format!(r#"{{"number":{number},"deleted":"{hash}"}}"#)
}

#[derive(Deserialize)]
struct Line {
    number: Option<u64>,
    deleted: Option<Hash>,
    gate: Option<GateId>,
    source: Option<Source>,
    #[serde(default)]
    binding: Binding,
}

/// Takes an export line by line.
pub struct ExportCheck<'a> {
    keys: &'a [PublicKey],
    /// The checkpoints from elsewhere that the export has yet to reach, the smallest last.
    witnesses: Vec<&'a Checkpoint>,
    /// How many of them it has been found to agree with.
    pub agreed: usize,
    /// The numbers of the leaves so far.
    pub leaves: Range<u64>,
    pub deleted: u64,
    pub latest: Option<Checkpoint>,
    /// As of the end of the last run.
    tree: Option<Frontier>,
    /// The hashes of the leaves since, and whether each is a stub's.
    run: Vec<(Hash, bool)>,
    order: Order,
}

impl<'a> ExportCheck<'a> {
    /// With no keys, no signature is asked for.
    pub fn new(keys: &'a [PublicKey], witnesses: &'a [Checkpoint]) -> Self {
        let (agreed, leaves, deleted, latest, tree, run, order) = Default::default();
        let mut witnesses = Vec::from_iter(witnesses);
        witnesses.sort_by_key(|witness| Reverse(witness.size));
        Self { keys, witnesses, agreed, leaves, deleted, latest, tree, run, order }
    }

    pub fn read(&mut self, text: &str) -> Result<(), Fault> {
        let foreign = |_| Fault::new("This is no line of `signoff record export`.");
        let line: Line = serde_json::from_str(text).map_err(foreign)?;
        let Some(number) = line.number.filter(|number| *number < Frontier::MOST_LEAVES) else {
            return self.prove(&serde_json::from_str(text).map_err(foreign)?);
        };
        if self.leaves.is_empty() {
            self.leaves = number..number;
        }
        if number != self.leaves.end {
            return Err(Fault::new(format!(
                "Leaf {} should be here, and this is leaf {number}.",
                self.leaves.end
            )));
        }
        if self.run.len() == MOST_IN_A_RUN {
            return Err(self.unproven());
        }
        self.leaves.end += 1;
        if let Some(hash) = line.deleted.filter(|hash| text == stub(number, *hash)) {
            self.deleted += 1;
            self.run.push((hash, true));
            return Ok(());
        }
        self.run.push((record_hash(text.as_bytes()), false));
        self.order.check(number, line.gate.as_ref(), line.source)
    }

    pub fn finish(&self) -> Result<(), Fault> {
        match self.run.as_slice() {
            [_, ..] => Err(self.unproven()),
            _ if self.leaves.is_empty() => Err(Fault::new("It holds no leaf.")),
            _ => Ok(()),
        }
    }

    fn first_unproven(&self) -> u64 {
        self.leaves.end - self.run.len() as u64
    }

    fn unproven(&self) -> Fault {
        Fault::new(format!("No proof follows leaf {}.", self.first_unproven()))
    }

    fn prove(&mut self, proof: &RunProof) -> Result<(), Fault> {
        let (first, last) = (self.first_unproven(), self.leaves.end.saturating_sub(1));
        if self.run.is_empty() || proof.first < first {
            return Err(Fault::new(format!("Leaf {} is missing.", proof.first)));
        }
        if proof.first > first {
            return Err(self.unproven());
        }
        let checkpoint = Checkpoint::find_in(&proof.checkpoint);
        let checkpoint = checkpoint.filter(|it| self.keys.is_empty() || it.is_signed_by(self.keys));
        let checkpoint =
            checkpoint.ok_or_else(|| Fault::new("This checkpoint is not signed by a key that you gave."))?;
        let mismatch = || {
            Fault::new(format!(
                "Leaves {first} to {last} are not as they were sealed: one was changed or reformatted, or the last is missing."
            ))
        };

        let mut tree = Frontier::of(first, &hashes(&proof.subtrees)).ok_or_else(mismatch)?;
        if self.tree.as_ref().is_some_and(|before| before.root() != tree.root()) {
            return Err(Fault::new(format!(
                "The log forks before leaf {first}, as it does when a backup is restored."
            )));
        }
        let run = std::mem::take(&mut self.run);
        self.compare(&tree)?;
        for (hash, _) in &run {
            tree.push(*hash);
            self.compare(&tree)?;
        }
        let Checkpoint { size, root, .. } = checkpoint;
        check_tree(&hashes(&proof.consistency), size, root, tree.size(), tree.root())
            .map_err(|_| mismatch())?;

        let deleted: HashSet<_> = proof.deletions.iter().flat_map(|it| it.leaves_in(&checkpoint)).collect();
        if let Some((number, _)) =
            (first..).zip(run).find(|(_, (hash, is_stub))| *is_stub && !deleted.contains(&hash.0))
        {
            return Err(Fault::new(format!("Leaf {number} is left out, and retention did not delete it.")));
        }
        (self.tree, self.latest) = (Some(tree), Some(checkpoint));
        Ok(())
    }

    fn compare(&mut self, tree: &Frontier) -> Result<(), Fault> {
        while let Some(witness) = self.witnesses.pop_if(|witness| witness.size <= tree.size()) {
            if witness.size == tree.size() && witness.root != tree.root() {
                return Err(Fault::new(format!(
                    "The export does not agree with your checkpoint of {} leaves.",
                    witness.size
                )));
            }
            self.agreed += usize::from(witness.size == tree.size());
        }
        Ok(())
    }
}

impl Deletion {
    /// None unless it is proven, and is signoff's own.
    fn leaves_in(&self, Checkpoint { size, root, .. }: &Checkpoint) -> Vec<[u8; 32]> {
        let Ok(Line { number: Some(number), source: None | Some(Source::Adopted), binding, .. }) =
            serde_json::from_str(&self.leaf)
        else {
            return Vec::new();
        };
        let is_proven =
            check_record(&hashes(&self.inclusion), *size, *root, number, record_hash(self.leaf.as_bytes()));
        binding.deleted_leaves().filter(|_| is_proven.is_ok()).map(|hash| hash.0).collect()
    }
}

/// One that cannot be read is left out, which no proof survives.
fn hashes(texts: &[String]) -> Vec<Hash> {
    texts.iter().filter_map(|text| Hash::parse_hash(text).ok()).collect()
}
