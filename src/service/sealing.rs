//! The sealer's work: committed events become leaves, under a new checkpoint.
//!
//! Whoever can write to the database could otherwise have the server sign their changes. So it builds only on a
//! checkpoint that its own key signed, and an event that it cannot vouch for says so in its leaf.

use futures_util::FutureExt;
use secrecy::SecretString;

use super::{Error, Result, Sealing, random_bytes};
use crate::gate::{Alert, Cause, EventType, duration};
use crate::record::{Checkpoint, Frontier, Key, PublicKey, Source, record_hash};
use crate::seam::planted;
use crate::store::{NewLeaf, Recipient, Written};

/// Whether an operator has said that the log is to be taken as it is.
#[derive(Clone, Copy, PartialEq)]
enum Trust {
    OnlyOurs,
    AsItIs,
}

/// The latest checkpoint, as stored and as read.
struct Head {
    text: Option<String>,
    checkpoint: Option<Checkpoint>,
}

impl Sealing {
    /// Every process that writes events calls this first. It fails unless the log is this key's, or is unsigned and
    /// there is no key.
    pub async fn use_key(&self, secret: Option<SecretString>) -> Result<()> {
        self.store.notary().set_key(secret.map(parse_key).transpose()?);
        let head = self.head().await?;
        let waiting =
            if head.text.is_none() { self.store.log().unsealed(i64::MIN).await? } else { Vec::new() };
        head.check_is_ours(self.store.notary().key().as_deref(), waiting.first())
    }

    /// Seals all that is waiting. If the log is not sound, the admins are told instead.
    pub async fn seal(&self) -> Result<()> {
        match self.seal_all(Trust::OnlyOurs).await {
            Err(Error::Record(why)) => {
                Ok(self.store.raise_alert(Alert::of_the_database(Cause::UnsealedRecord, why)).await?)
            }
            Ok(true) => Ok(self.store.end_alert(Cause::UnsealedRecord, Alert::DATABASE).await?),
            sealed => sealed.map(drop),
        }
    }

    /// Sends the checkpoint to those whom `[record]` names, if it is time to.
    pub async fn send_checkpoint(&self) -> Result<()> {
        let Some(record) = &self.config().record else { return Ok(()) };
        let channel =
            record.to.channel.iter().filter(|_| self.directory.is_some()).cloned().map(Recipient::Channel);
        let to = channel.chain(record.to.notify.iter().cloned().map(Recipient::Notifier)).collect();
        let now = self.now().await?;
        Ok(self.store.send_checkpoint(to, duration::before(now, record.every), now).await?)
    }

    /// The latest, if there is one yet.
    pub async fn checkpoint(&self) -> Result<Option<Checkpoint>> {
        Ok(self.head().await?.checkpoint)
    }

    /// A key with this log's name.
    pub async fn new_key(&self) -> Result<Key> {
        // The first seal is what names it.
        self.seal_if_ours().await?;
        new_key(&self.checkpoint().await?.map_or_else(Checkpoint::new_origin, |checkpoint| checkpoint.origin))
    }

    /// Has `key` sign the log from now on, whoever signed it before. No server may be running.
    pub async fn hand_over(&self, key: Key) -> Result<PublicKey> {
        // So that the old key still says which of the waiting events were its own.
        self.seal_if_ours().await?;
        let public = key.public.clone();
        self.store.notary().set_key(Some(key));
        self.store
            .add_admin_event(self.host_event(EventType::KeyChanged).await?.noting(public.to_string()))
            .await?;
        self.seal_all(Trust::AsItIs).await?;
        Ok(public)
    }

    async fn seal_if_ours(&self) -> Result<()> {
        match self.seal_all(Trust::OnlyOurs).await {
            Err(Error::Record(_)) => Ok(()),
            sealed => sealed.map(drop),
        }
    }

    async fn head(&self) -> Result<Head> {
        let text = self.store.log().checkpoint_text().await?;
        let checkpoint = text.as_deref().and_then(Checkpoint::find_in);
        checkpoint.iter().for_each(|checkpoint| self.store.notary().note(checkpoint));
        Ok(Head { text, checkpoint })
    }

    /// Returns whether anything was waiting.
    async fn seal_all(&self, trust: Trust) -> Result<bool> {
        // Under load there is always a little more, which is left to make a batch of the next round's.
        let end = self.store.log().last_unsealed().await?;
        loop {
            // In this order: while the head stands, no other node has sealed what was read after it.
            let head = self.head().await?;
            let Some(end) = end else { return Ok(false) };
            let waiting = self.store.log().unsealed(i64::MIN).await?;
            let Some(last) = waiting.last().map(|event| event.id) else { return Ok(true) };
            let is_sealed = self.seal_batch(head, waiting, trust).boxed().await?;
            if (is_sealed && last >= end) || self.stopping.is_cancelled() {
                return Ok(true);
            }
        }
    }

    /// Returns false if another node was first.
    async fn seal_batch(&self, head: Head, mut waiting: Vec<Written>, trust: Trust) -> Result<bool> {
        let key = self.store.notary().key();
        let (key, mut log) = (key.as_deref(), self.store.log());
        if trust == Trust::OnlyOurs {
            head.check_is_ours(key, waiting.first())?;
        }
        let size = head.checkpoint.as_ref().map_or(0, |checkpoint| checkpoint.size);
        let is_as_signed = |tree: &Frontier| {
            head.checkpoint.as_ref().is_none_or(|checkpoint| checkpoint.root == tree.root())
        };
        let tree = log
            .with_nodes(|nodes| nodes.frontier(size))
            .await?
            .filter(|tree| trust == Trust::AsItIs || is_as_signed(tree));
        let (previous, mut latest_time) = match size.checked_sub(1) {
            Some(last) => log.standing_at(last).await?.unwrap_or_default(),
            None => (Some(Source::Upgrade), i64::MIN),
        };
        let has_leaves_past_it = log.standing_at(size).await?.is_some();
        let Some(mut tree) = tree.filter(|_| !has_leaves_past_it) else {
            let stands = log.checkpoint_text().await? == head.text;
            return if stands {
                Err(Error::Record("The log does not match its checkpoint.".to_owned()))
            } else {
                Ok(false)
            };
        };

        let is_old = |event: &&Written| event.entry.mac.is_none() && previous == Some(Source::Upgrade);
        let old = waiting.iter().take_while(is_old).count();
        let mut roots = log.roots_before(&waiting).await?;
        roots.retain(|after, _| *after == size || !planted!(OlderRootsForgotten));
        let inherited = self.inherit(&mut waiting[..old]).boxed().await?;

        let mut leaves = Vec::new();
        for Written { id, entry, at, .. } in waiting {
            let source = match entry.is_vouched_for_by(key) {
                _ if leaves.len() < old => Some(Source::Upgrade),
                true if entry.follows(&roots) => None,
                _ if trust == Trust::AsItIs => Some(Source::Adopted),
                true => Some(Source::Fork),
                false => Some(Source::Unknown),
            };
            let number = tree.size();
            let hashes = tree.push(record_hash(entry.leaf(number, source).as_bytes()));
            latest_time = Source::latest_time(source, latest_time, at);
            leaves.push(NewLeaf { number, event: id, gate: entry.gate, source, latest_time, hashes });
        }
        let origin =
            head.checkpoint.map(|checkpoint| checkpoint.origin).or_else(|| Some(key?.origin().to_owned()));
        let checkpoint = Checkpoint::of(origin.unwrap_or_else(Checkpoint::new_origin), &tree, key);
        let is_sealed = self.store.append(head.text, &leaves, &inherited, &checkpoint).await?;
        if is_sealed {
            self.store.notary().note(&checkpoint);
        }
        Ok(is_sealed)
    }
}

impl Head {
    /// A log with no checkpoint yet belongs to whoever wrote its `first` event.
    fn check_is_ours(&self, key: Option<&Key>, first: Option<&Written>) -> Result<()> {
        let is_ours = match (&self.checkpoint, key) {
            (Some(checkpoint), Some(key)) => checkpoint.is_signed_by(std::slice::from_ref(&key.public)),
            (Some(checkpoint), None) => !checkpoint.is_signed(),
            (None, _) if self.text.is_some() => false,
            (None, _) => first.is_none_or(|it| {
                it.entry.is_vouched_for_by(key) || (key.is_none() && it.entry.mac.is_none())
            }),
        };
        let (variable, adopt) = (Key::VARIABLE, "signoff record key --adopt");
        is_ours.then_some(()).ok_or_else(|| {
            Error::Record(match key {
                None => format!("The record is signed, and {variable} is not set. Set it. If the key is lost, run `{adopt}`."),
                Some(_) => format!(
                    "The record is not signed by the key in {variable}. If that key is new to this database, run \
                     `{adopt}`. If it is not, someone has rewritten the record, and `signoff verify` says more."
                ),
            })
        })
    }
}

pub fn new_key(origin: &str) -> Result<Key> {
    Key::from_seed(origin, random_bytes()?)
        .ok_or_else(|| Error::Record(format!("No key can have the log's name, {origin:?}.")))
}

pub fn parse_key(secret: SecretString) -> Result<Key> {
    let problem = || {
        format!(
            "{} is not a key that `signoff record key` made. One starts with PRIVATE+KEY+.",
            Key::VARIABLE
        )
    };
    Key::parse(secret).ok_or_else(|| Error::Record(problem()))
}
