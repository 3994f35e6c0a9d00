//! Checking a database against its log: the leaves against the checkpoint, each event against its leaf, and each
//! gate against its events. It reads one batch at a time, from one snapshot.

mod gates;

use std::collections::{HashMap, HashSet};

use futures_util::FutureExt;

use super::{Context, Inspection};
use crate::gate::{Event, EventType, sha256_hex};
use crate::record::{Binding, Checkpoint, Fault, Frontier, Key, Order, PublicKey, Source, record_hash};
use crate::store::{self, Leaf, Result, Snapshot, Store, Written, document};

const MOST_NAMED: usize = 20;

/// What comes from outside the database.
pub struct Witnesses<'a> {
    /// With it, events are also held to the marks that they were written with.
    pub key: Option<&'a Key>,
    pub public_keys: &'a [PublicKey],
    pub checkpoints: &'a [Checkpoint],
}

/// How many leaves and gates have been checked, and of how many.
pub type Progress<'a> = &'a (dyn Fn(u64, u64) + Sync);

#[derive(Default)]
pub struct Verification {
    pub checkpoint: Option<Checkpoint>,
    /// The first few.
    pub faults: Vec<Fault>,
    pub has_more_faults: bool,
    pub gates: u64,
    pub deleted: u64,
    pub unsealed: u64,
    /// How many leaves no server vouched for, since they are from before the log or were adopted.
    pub inherited: u64,
    /// The latest restore and the latest change of key, each with its leaf.
    pub milestones: Vec<(u64, Event)>,
}

impl Inspection {
    pub async fn verify(&self, witnesses: &Witnesses<'_>, progress: Progress<'_>) -> Result<Verification> {
        if self.0.needs_migrating().await? {
            return Err(store::Error::OlderSchema);
        }
        verify(&self.0, witnesses, progress).await
    }
}

impl Context {
    /// What is wrong with the record, as far as this server's own key can tell.
    pub async fn faults_in_the_record(&self) -> Result<Vec<Fault>> {
        let key = self.store.notary().key();
        let public_keys = &Vec::from_iter(key.iter().map(|key| key.public.clone()));
        let witnesses = Witnesses { key: key.as_deref(), public_keys, checkpoints: &[] };
        Ok(verify(&self.store, &witnesses, &|_, _| {}).await?.faults)
    }
}

async fn verify(store: &Store, witnesses: &Witnesses<'_>, progress: Progress<'_>) -> Result<Verification> {
    let mut snapshot = store.snapshot().await?;
    let checkpoint = snapshot.log().checkpoint().await?;
    let size = checkpoint.as_ref().map_or(0, |checkpoint| checkpoint.size);
    let total = size + snapshot.count_gates().await?;
    let mut verification = Verification { checkpoint, ..Verification::default() };
    let mut marked_from = Some(0).filter(|_| witnesses.key.is_some() || witnesses.public_keys.is_empty());
    for r#type in [EventType::KeyChanged, EventType::Restored] {
        let milestone = snapshot.last_sealed(r#type, size).await?;
        if let Some((leaf, _)) = milestone.as_ref().filter(|_| r#type == EventType::KeyChanged) {
            marked_from = marked_from.and(Some(*leaf));
        }
        verification.milestones.extend(milestone);
    }
    let mut audit = Audit {
        snapshot,
        witnesses,
        verification,
        marked_from,
        order: Order::default(),
        latest_time: i64::MIN,
        excused: HashMap::new(),
    };

    audit.check_signature();
    audit.check_leaves(&|done| progress(done, total)).boxed().await?;
    audit.check_unsealed(size).boxed().await?;
    audit.check_gates(&|done| progress(size + done, total)).boxed().await?;
    for checkpoint in witnesses.checkpoints {
        audit.check_witness(checkpoint, size).boxed().await?;
    }
    if size + audit.verification.unsealed == 0 && !witnesses.public_keys.is_empty() {
        audit.verification.add(Fault::new("The record is empty, so the key has signed none of it."));
    }
    Ok(audit.verification)
}

struct Audit<'a> {
    snapshot: Snapshot,
    witnesses: &'a Witnesses<'a>,
    verification: Verification,
    /// From this leaf on, events have marks that can be checked.
    marked_from: Option<u64>,
    order: Order,
    /// Of any event so far, in milliseconds.
    latest_time: i64,
    /// For retention's events of which this batch has needed any: the hashes of what each deleted.
    excused: HashMap<i64, HashSet<[u8; 32]>>,
}

impl Verification {
    /// A gate is named once.
    fn add(&mut self, fault: Fault) {
        let is_new = self
            .faults
            .iter()
            .all(|known| *known != fault && (known.gate.is_none() || known.gate != fault.gate));
        match self.faults.len() < MOST_NAMED {
            true => self.faults.extend(is_new.then_some(fault)),
            false => self.has_more_faults |= is_new,
        }
    }
}

impl Audit<'_> {
    fn check_signature(&mut self) {
        let keys = self.witnesses.public_keys;
        let fault = match &self.verification.checkpoint {
            Some(checkpoint) if keys.is_empty() && checkpoint.is_signed() => {
                // No mark can be checked without the key either.
                self.marked_from = None;
                format!("The record is signed, and there is no key to check that by. Give --key, or set {}.", Key::VARIABLE)
            }
            Some(checkpoint) if !keys.is_empty() && !checkpoint.is_signed_by(keys) => {
                "The log's checkpoint is not signed by the key. The log was rebuilt without it, or this is the wrong key.".to_owned()
            }
            _ => return,
        };
        self.verification.add(Fault::new(fault));
    }

    async fn check_leaves(&mut self, progress: &(dyn Fn(u64) + Sync)) -> Result<()> {
        let (mut tree, mut next, mut is_whole) = (Frontier::empty(), 0, true);
        while let leaves = self.snapshot.log().leaves(next..u64::MAX).await?
            && !leaves.is_empty()
        {
            self.excused.clear();
            for leaf in leaves {
                if leaf.number != next {
                    self.verification
                        .add(Fault::new(format!("The log lacks leaf {next}: events were removed.")));
                }
                let stored = tree.push(leaf.hashes.first().copied().unwrap_or_default());
                is_whole &= leaf.number == next && stored == leaf.hashes;
                next = leaf.number + 1;
                self.check_leaf(&leaf).await?;
                self.check_time(&leaf);
            }
            progress(next);
        }
        let (size, root) = self
            .verification
            .checkpoint
            .as_ref()
            .map_or((0, Frontier::empty().root()), |it| (it.size, it.root));
        if next != size {
            self.verification
                .add(Fault::new(format!("The log has {next} leaves, and its checkpoint says {size}.")));
        } else if !is_whole || tree.root() != root {
            self.verification.add(Fault::new("The log's hashes do not lead to its checkpoint."));
        }
        Ok(())
    }

    async fn check_leaf(&mut self, leaf: &Leaf) -> Result<()> {
        let (number, hash) = (leaf.number, leaf.hashes.first().copied().unwrap_or_default());
        self.verification.inherited +=
            u64::from(matches!(leaf.source, Some(Source::Upgrade | Source::Adopted)));
        let Some((written, text)) = leaf.event.as_ref().zip(leaf.text()) else {
            self.verification.deleted += 1;
            if !self.is_excused(leaf.deleted_by, hash.0).await? {
                self.verification.add(Fault::of(
                    leaf.gate.as_ref(),
                    format!("an event was removed, and not by retention (leaf {number})."),
                ));
            }
            return Ok(());
        };
        let gate = written.entry.gate.as_ref();
        let event = event_of(written).filter(|_| {
            record_hash(text.as_bytes()) == hash && (leaf.source.is_some() || self.is_marked(written, number))
        });
        let Some(event) = event else {
            self.verification.add(Fault::of(
                leaf.gate.as_ref().or(gate),
                format!("an event was changed (leaf {number})."),
            ));
            return Ok(());
        };
        if let Err(fault) = self.order.check(number, gate, leaf.source) {
            self.verification.add(fault);
        }
        if gate.is_some() && !leaf.is_gate_stored {
            self.verification.add(Fault::of(gate, "it was removed, and not by retention."));
        }
        if let Some(digest) = event.digest.filter(|_| event.r#type == EventType::ConfigChanged)
            && self
                .snapshot
                .configuration(&digest)
                .await?
                .is_none_or(|text| format!("sha256:{}", sha256_hex(text)) != digest)
        {
            self.verification
                .add(Fault::new(format!("The configuration of {:.0} was changed or removed.", event.at)));
        }
        Ok(())
    }

    /// A leaf's time is not in its hash, and says which exports have it.
    fn check_time(&mut self, leaf: &Leaf) {
        let own = leaf.event.as_ref().map_or(leaf.latest_time, |event| event.at);
        let before = std::mem::replace(&mut self.latest_time, leaf.latest_time);
        if leaf.latest_time != Source::latest_time(leaf.source, before, own)
            && self.verification.faults.is_empty()
        {
            self.verification.add(Fault::new(format!("The time of leaf {} was changed.", leaf.number)));
        }
    }

    /// Yes if that cannot be told.
    fn is_marked(&self, event: &Written, number: u64) -> bool {
        self.marked_from.is_none_or(|from| number < from || event.entry.is_vouched_for_by(self.witnesses.key))
    }

    /// Retention's event is itself checked in its turn.
    async fn is_excused(&mut self, deleted_by: Option<i64>, hash: [u8; 32]) -> Result<bool> {
        let Some(id) = deleted_by else { return Ok(false) };
        if !self.excused.contains_key(&id) {
            let (binding, _) = self.snapshot.log().deletion(id).await?.unwrap_or_default();
            self.excused
                .insert(id, Binding::parse(binding.as_deref()).deleted_leaves().map(|hash| hash.0).collect());
        }
        Ok(self.excused.get(&id).is_some_and(|hashes| hashes.contains(&hash)))
    }

    /// Each is judged as the sealer will judge it.
    async fn check_unsealed(&mut self, size: u64) -> Result<()> {
        let mut after = i64::MIN;
        while let waiting = self.snapshot.log().unsealed(after).await?
            && let Some(last) = waiting.last()
        {
            after = last.id;
            let roots = self.snapshot.log().roots_before(&waiting).await?;
            for event in &waiting {
                let (number, entry) = (size + self.verification.unsealed, &event.entry);
                let source = match entry.mac {
                    None if entry.binding.is_none() && self.witnesses.public_keys.is_empty() => {
                        Some(Source::Upgrade)
                    }
                    Some(_) if self.is_marked(event, number) => {
                        (!entry.follows(&roots)).then_some(Source::Fork)
                    }
                    _ => Some(Source::Unknown),
                };
                if let Err(fault) = self.order.check(number, entry.gate.as_ref(), source) {
                    self.verification.add(fault);
                }
                self.verification.unsealed += 1;
            }
        }
        if self.snapshot.has_a_stray_admin_event().await? {
            self.verification.add(Fault::new("An admin event was added outside signoff."));
        }
        Ok(())
    }

    async fn check_witness(&mut self, witness: &Checkpoint, size: u64) -> Result<()> {
        if self.snapshot.log().with_nodes(|nodes| nodes.root(witness.size)).await? == Some(witness.root) {
            return Ok(());
        }
        let is_anothers =
            self.verification.checkpoint.as_ref().is_some_and(|own| own.origin != witness.origin);
        let restore = self.snapshot.last_sealed(EventType::Restored, witness.size).await?;
        let cause = match restore {
            _ if is_anothers => "It is another log's, or this log was begun afresh.".to_owned(),
            Some((leaf, event)) => format!(
                "The log forks at leaf {leaf}, where a backup was restored at {:.0}. That explains it only if the \
                 checkpoint is from before then.",
                event.at
            ),
            None if size < witness.size => format!("The log was cut back to {size} leaves."),
            None => "The log was rewritten.".to_owned(),
        };
        let lead = format!(
            "The log does not begin with the {} leaves of the checkpoint that you gave.",
            witness.size
        );
        self.verification.add(Fault::new(format!("{lead} {cause}")));
        Ok(())
    }
}

/// `None` if it cannot be read, or its columns say something else.
fn event_of(written: &Written) -> Option<Event> {
    let event = document::decode::<Event>(&written.entry.document).ok()?;
    (event.r#type.to_string() == written.r#type && event.at.as_millisecond() == written.at).then_some(event)
}
