//! Reading the record's log, for auditors and admins.

use std::collections::BTreeSet;

use futures_util::FutureExt;

use super::{Error, Reading, Result};
use crate::gate::Caller;
use crate::record::{Checkpoint, Deletion, Hash, RunProof, stub};
use crate::store::{Leaf, Log};
use crate::wire::{LeafPage, LeafQuery};

impl Reading {
    pub async fn checkpoint(&self, caller: &Caller) -> Result<Checkpoint> {
        self.check_sees_all(caller, "read the record's log")?;
        // So that it covers what has just happened. A database that takes no writes can still be read.
        self.sealing().seal().await.ok();
        self.sealing().checkpoint().await?.ok_or_else(damaged)
    }

    /// One run of leaves, and the line that proves it.
    pub async fn leaves(&self, caller: &Caller, query: &LeafQuery) -> Result<LeafPage> {
        let (checkpoint, mut log) = (self.checkpoint(caller).await?, self.store.log());
        let (mut first, mut end) = (query.from.unwrap_or_default(), checkpoint.size);
        if first > end {
            let why = format!(
                "The log has only {end} leaves, so it has no leaf {first} yet. Was a backup restored?"
            );
            return Err(Error::BadRequest(why));
        }
        if let Some(since) = query.since {
            first = first.max(log.first_from(since, checkpoint.size).await?);
        }
        if let Some(until) = query.until {
            end = log.first_from(until, checkpoint.size).await?;
        }

        let (mut lines, mut deletions) = (Vec::new(), BTreeSet::new());
        let mut latest_deletion = None;
        for leaf in log.leaves(first..end).await? {
            if let Some(id) = leaf.deleted_by.filter(|id| latest_deletion.replace(*id) != Some(*id)) {
                match log
                    .deletion(id)
                    .await?
                    .map(|(_, number)| number.filter(|number| *number < checkpoint.size))
                {
                    // It was deleted a moment ago, and the next checkpoint will cover that.
                    Some(None) => break,
                    number => deletions.extend(number.flatten()),
                }
            }
            lines.push(line(&leaf, first + lines.len() as u64)?);
        }
        let next = first + lines.len() as u64;
        if next > first {
            let proof = prove(&mut log, &checkpoint, first..next, deletions).boxed().await?;
            lines.push(serde_json::to_string(&proof).map_err(|_| damaged())?);
        } else if first < end && latest_deletion.is_none() {
            return Err(damaged());
        }
        let roots =
            log.with_nodes(|nodes| [first, next].map(|size| Some(nodes.root(size)?.to_string()))).await?;
        let [Some(starts_with), Some(ends_with)] = roots else { return Err(damaged()) };
        Ok(LeafPage { lines, next, has_more: next < end, starts_with, ends_with })
    }
}

fn line(leaf: &Leaf, expected: u64) -> Result<String> {
    let text = leaf.text().or_else(|| Some(stub(leaf.number, *leaf.hashes.first()?)));
    text.filter(|_| leaf.number == expected).ok_or_else(damaged)
}

async fn prove(
    log: &mut Log<'_>,
    checkpoint: &Checkpoint,
    run: std::ops::Range<u64>,
    deleting: BTreeSet<u64>,
) -> Result<RunProof> {
    let texts = |hashes: Option<Vec<Hash>>| {
        Ok::<_, Error>(hashes.ok_or_else(damaged)?.iter().map(Hash::to_string).collect())
    };
    let mut deletions = Vec::new();
    for number in deleting {
        let leaf = log.leaves(number..number + 1).await?.first().and_then(Leaf::text).ok_or_else(damaged)?;
        let inclusion = texts(log.with_nodes(|nodes| nodes.inclusion(number, checkpoint.size)).await?)?;
        deletions.push(Deletion { leaf, inclusion });
    }
    let (before, consistency) = log
        .with_nodes(|nodes| (nodes.frontier(run.start), nodes.consistency(run.end, checkpoint.size)))
        .await?;
    Ok(RunProof {
        checkpoint: checkpoint.to_string(),
        first: run.start,
        subtrees: texts(before.map(|tree| tree.subtrees()))?,
        consistency: texts(consistency)?,
        deletions,
    })
}

fn damaged() -> Error {
    Error::Record("The record's log is damaged. Run `signoff verify` on the server's host.".to_owned())
}
