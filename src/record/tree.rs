//! The Merkle tree, with only as much of it in memory as one task needs.

use std::cell::RefCell;
use std::collections::HashMap;

use tlog_tiles::{Error, Hash, HashReader, split_stored_hash_index};

/// The root of a whole subtree. It is stored with the subtree's last leaf, after those of the levels below.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Node {
    pub leaf: u64,
    pub level: u8,
}

impl Node {
    fn at(index: u64) -> Self {
        let (level, place) = split_stored_hash_index(index);
        Self { leaf: ((place + 1) << level) - 1, level }
    }
}

/// Some nodes of the tree.
#[derive(Default)]
pub struct Nodes {
    known: HashMap<Node, Hash>,
    lacking: RefCell<Vec<Node>>,
}

impl Nodes {
    /// The nodes that `work` reads.
    pub fn needed_by<T>(work: impl Fn(&Self) -> T) -> Vec<Node> {
        let none = Self::default();
        work(&none);
        none.lacking.into_inner()
    }

    pub fn insert(&mut self, node: Node, hash: Hash) {
        self.known.insert(node, hash);
    }

    pub fn root(&self, size: u64) -> Option<Hash> {
        tlog_tiles::tree_hash(size, self).ok()
    }

    pub fn frontier(&self, size: u64) -> Option<Frontier> {
        Frontier::of(size, &self.read_hashes(&tlog_tiles::sub_tree_index(0, size, Vec::new())).ok()?)
    }

    /// Shows that the tree of `size` leaves begins with that of `earlier`.
    pub fn consistency(&self, earlier: u64, size: u64) -> Option<Vec<Hash>> {
        tlog_tiles::prove_tree(size, earlier, self).ok()
    }

    pub fn inclusion(&self, leaf: u64, size: u64) -> Option<Vec<Hash>> {
        tlog_tiles::prove_record(size, leaf, self).ok()
    }
}

impl HashReader for Nodes {
    fn read_hashes(&self, indexes: &[u64]) -> Result<Vec<Hash>, Error> {
        let nodes = || indexes.iter().copied().map(Node::at);
        self.lacking.borrow_mut().extend(nodes().filter(|node| !self.known.contains_key(node)));
        nodes().map(|node| self.known.get(&node).copied().ok_or(Error::IndexesNotInTree)).collect()
    }
}

/// All that it takes to add to a tree and to give its root: the latest whole subtree of each level.
#[derive(Clone)]
pub struct Frontier {
    size: u64,
    levels: Vec<Hash>,
}

impl Frontier {
    /// More than any log will hold, and few enough that no index overflows.
    pub const MOST_LEAVES: u64 = 1 << 56;

    pub fn empty() -> Self {
        Self { size: 0, levels: vec![Hash::default(); u64::BITS as usize] }
    }

    /// `subtrees` are as [`Self::subtrees`] gives them.
    pub fn of(size: u64, subtrees: &[Hash]) -> Option<Self> {
        let mut frontier = Self { size, ..Self::empty() };
        for (level, hash) in levels_of(size).zip(subtrees) {
            frontier.levels[level] = *hash;
        }
        (size <= Self::MOST_LEAVES && subtrees.len() == levels_of(size).count()).then_some(frontier)
    }

    /// The roots of the whole subtrees that make up the tree, from the left.
    pub fn subtrees(&self) -> Vec<Hash> {
        levels_of(self.size).map(|level| self.levels[level]).collect()
    }

    pub fn size(&self) -> u64 {
        self.size
    }

    /// Adds a leaf's hash, and returns what is to be stored with it.
    pub fn push(&mut self, leaf: Hash) -> Vec<Hash> {
        // Reading from a frontier cannot fail.
        let stored = tlog_tiles::stored_hashes_for_record_hash(self.size, leaf, self).unwrap_or_default();
        self.levels[..stored.len()].copy_from_slice(&stored);
        self.size += 1;
        stored
    }

    pub fn root(&self) -> Hash {
        tlog_tiles::tree_hash(self.size, self).unwrap_or_default()
    }
}

impl HashReader for Frontier {
    fn read_hashes(&self, indexes: &[u64]) -> Result<Vec<Hash>, Error> {
        Ok(indexes.iter().map(|index| self.levels[usize::from(Node::at(*index).level)]).collect())
    }
}

fn levels_of(size: u64) -> impl Iterator<Item = usize> {
    (0..u64::BITS as usize).rev().filter(move |level| size >> level & 1 == 1)
}

pub fn write_hashes(hashes: &[Hash]) -> String {
    hashes.iter().map(Hash::to_string).collect::<Vec<_>>().join(" ")
}

/// Empty unless each one can be read.
pub fn parse_hashes(text: &str) -> Vec<Hash> {
    text.split(' ').map(Hash::parse_hash).collect::<Result<_, _>>().unwrap_or_default()
}
