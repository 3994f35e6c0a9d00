//! The opening transaction, which counts what spans gates under locks that hold between nodes:
//! idempotency keys, superseding, repeats, `max_pending`, `rate`, and rules' limits.

use std::time::Duration;

use jiff::Timestamp;

use super::set_aside::{decode, select_gates};
use super::sql::{Target, sql};
use super::transaction::Transaction;
use super::{Committed, Result, Store, commit, repeats, subscriptions};
use crate::gate::{
    Actor, AttachedText, Attendance, Census, Change, Gate, GateId, Limit, PAUSE_AFTER_REJECTION, Rate,
    Refusal, Ruling, duration,
};
use crate::messages::{StoredGate, Update};

#[derive(Clone, Debug)]
pub struct Idempotency {
    pub key: String,
    pub request_hash: String,
}

pub struct Opening {
    pub draft: StoredGate,
    pub ruling: Ruling,
    pub attachments: Vec<AttachedText>,
    pub idempotency: Option<Idempotency>,
    /// How long a success holds its `once` key; `None` for ever.
    pub once_lasts: Option<Duration>,
    pub max_pending: usize,
    pub rate: Option<Rate>,
    pub attendance: Attendance,
    pub requester_is_a_stranger: bool,
}

pub enum Opened {
    /// The new gate, and the one that it replaced.
    New(Box<Committed>, Option<Box<Committed>>),
    /// The key was used before, with the same request.
    Repeated(GateId),
    /// The key was used before, with another request.
    KeyReused,
    Refused(Refusal),
}

impl Store {
    /// Takes the census, has `step` open the draft and close the pending gate that it replaces,
    /// and commits both.
    pub async fn open(
        &self,
        opening: Opening,
        step: impl FnOnce(&Opening, &Census, Option<&Gate>) -> Result<(Change, Option<Change>), Refusal>
        + Send
        + 'static,
    ) -> Result<Opened> {
        self.write(|transaction| {
            Box::pin(async move {
                let Opening { draft, idempotency, .. } = &opening;
                take_locks(transaction, &opening).await?;
                if let Some(key) = idempotency
                    && let Some(earlier) = earlier(transaction.into(), &draft.requester, key).await?
                {
                    return Ok(Ok(earlier));
                }
                if let Some(rate) = opening.rate
                    && let Some(refusal) =
                        over_rate(transaction.into(), &draft.requester, rate, draft.opened_at).await?
                {
                    return Ok(Ok(Opened::Refused(refusal)));
                }
                let replaced = pending_with_same_subject(transaction, draft).await?;
                let precedent =
                    repeats::precedent(transaction, draft, replaced.as_deref(), opening.once_lasts);
                let (repeat, earlier_card) = precedent.await?.unzip();
                let census =
                    Census { repeat, ..take_census(transaction, &opening, replaced.as_deref()).await? };
                let (opened, closed) = match step(&opening, &census, replaced.as_deref()) {
                    Ok(changes) => changes,
                    Err(refusal) => return Ok(Ok(Opened::Refused(refusal))),
                };
                if let Err(broken) = closed.iter().chain([&opened]).try_for_each(commit::check) {
                    return Ok(Err(broken));
                }
                let closed = match closed.zip(replaced) {
                    // Its row is locked, so this swap cannot lose.
                    Some((closed, old)) => {
                        commit::swap(transaction, Update::following(closed, old.messages)).await?
                    }
                    None => None,
                };
                let opened = Update::following(opened, draft.messages.repeating(earlier_card.flatten()));
                let key = idempotency.as_ref().map(|key| (key.key.as_str(), key.request_hash.as_str()));
                commit::insert(transaction, &opened, key).await?;
                for AttachedText { name, text } in opening.attachments {
                    let insert = "INSERT INTO attachments (gate_id, name, content) VALUES ($1, $2, $3)";
                    sql!(insert, &opened.change.gate.id, name, text).run(&mut *transaction).await?;
                }
                Ok(Ok(Opened::New(Box::new(opened.into()), closed.map(|closed| Box::new(closed.into())))))
            })
        })
        .await?
    }

    /// What an earlier use of this key came to, if there was one.
    pub async fn opened_with_key(&self, requester: &Actor, key: &Idempotency) -> Result<Option<Opened>> {
        earlier(self.at_a_glance(), requester, key).await
    }

    /// Lets this key open another gate, if it is this gate's.
    pub async fn release_key(&self, gate: &GateId, key_start: &'static str) -> Result<()> {
        let update = "UPDATE gates SET idempotency_key = NULL WHERE id = $1 AND idempotency_key LIKE $2";
        let update = sql!(update, gate, format!("{key_start}%"));
        self.write(|transaction| Box::pin(update.run(transaction))).await.map(drop)
    }

    /// The refusal that one more opening would meet.
    pub async fn over_rate(&self, requester: &Actor, rate: Rate) -> Result<Option<Refusal>> {
        over_rate(self.into(), requester, rate, self.now().await?).await
    }

    /// The other gates that hold rules back from letting this one through.
    pub async fn objections_to(&self, gate: &Gate, now: Timestamp) -> Result<Census> {
        Ok(Census { repeat: self.likeness_of(gate, now).await?, ..rejections(self.into(), gate, now).await? })
    }
}

/// Always the requester, then the `once` key, then rules by name, so that two openings cannot deadlock.
async fn take_locks(transaction: &mut Transaction, opening: &Opening) -> Result<()> {
    transaction.lock(&opening.draft.requester.key()).await?;
    if let Some(key) = &opening.draft.once_key {
        transaction.lock(key).await?;
    }
    let mut rules: Vec<_> =
        opening.ruling.limits.iter().map(|limit| Actor::rule(&limit.rule).key()).collect();
    rules.sort();
    for rule in rules {
        transaction.lock(&rule).await?;
    }
    Ok(())
}

async fn earlier(target: Target<'_>, requester: &Actor, key: &Idempotency) -> Result<Option<Opened>> {
    let select = "SELECT id, request_hash FROM gates WHERE requester = $1 AND idempotency_key = $2";
    let Some(row) = sql!(select, requester.key(), &key.key).first(target).await? else { return Ok(None) };
    let is_same = row.get::<&str>(1)? == key.request_hash;
    Ok(Some(if is_same { Opened::Repeated(GateId(row.get(0)?)) } else { Opened::KeyReused }))
}

async fn over_rate(
    target: Target<'_>,
    requester: &Actor,
    rate: Rate,
    now: Timestamp,
) -> Result<Option<Refusal>> {
    let since = duration::before(now, rate.per);
    let select = "SELECT opened_at FROM gates WHERE requester = $1 AND id >= $2 AND opened_at > $3
        ORDER BY id DESC LIMIT 1 OFFSET $4 - 1";
    let select = sql!(select, requester.key(), &GateId::first_at(since), since, rate.count);
    let Some(oldest_counted) = select.first(target).await? else { return Ok(None) };
    let wait = oldest_counted.time(0)?.duration_since(since).unsigned_abs();
    let retry_after = Duration::from_secs(wait.as_secs() + u64::from(wait.subsec_nanos() > 0));
    Ok(Some(Refusal::RateLimited { rate, retry_after }))
}

async fn pending_with_same_subject(
    transaction: &mut Transaction,
    draft: &Gate,
) -> Result<Option<StoredGate>> {
    let Some(subject) = &draft.subject else { return Ok(None) };
    let pending = select_gates!("state = 'pending' AND requester = $1 AND kind = $2 AND subject = $3");
    let mut select = sql!(pending, draft.requester.key(), &draft.kind, subject);
    select.push(if transaction.is_postgres() { " FOR UPDATE OF gates" } else { "" });
    // One that cannot be read cannot be decided either, so it needs no closing.
    Ok(select.all(transaction).await?.iter().find_map(|row| decode(row).ok()))
}

async fn take_census(
    transaction: &mut Transaction,
    opening: &Opening,
    replaced: Option<&Gate>,
) -> Result<Census> {
    let (draft, now) = (&opening.draft, opening.draft.opened_at);
    let mut census = Census::default();
    if opening.ruling.course.sparing_rule().is_some() {
        census = rejections(transaction.into(), draft, now).await?;
    }
    census.can_be_displayed = draft.messages.route.is_some();
    census.requester_is_a_stranger = opening.requester_is_a_stranger;
    census.attendance = opening.attendance.clone();
    for limit @ Limit { rule, per, .. } in &opening.ruling.limits {
        let count = "SELECT count(*) FROM releases WHERE rule = $1 AND at > $2";
        let row = sql!(count, rule, duration::before(now, *per)).one(&mut *transaction).await?;
        census.limits.push((limit.clone(), row.count(0)?));
    }
    let count = "SELECT count(*) FROM gates WHERE state = 'pending' AND requester = $1 AND expires_at > $2";
    let pending = sql!(count, draft.requester.key(), now).one(&mut *transaction).await?.count(0)?;
    let makes_room = replaced.is_some_and(|gate| gate.expires_at > now);
    census.pending = Some((pending.saturating_sub(makes_room.into()), opening.max_pending));
    if let Some(owner) = &draft.owner {
        census.owner_is_listening = subscriptions::is_listening(transaction, owner, draft, now).await?;
    }
    Ok(census)
}

async fn rejections(target: Target<'_>, gate: &Gate, now: Timestamp) -> Result<Census> {
    let counts = "SELECT (SELECT count(*) FROM rejections WHERE requester = $1 AND kind = $2 AND at > $3),
                         (SELECT count(*) FROM rejections WHERE subject = $4)";
    let since = duration::before(now, PAUSE_AFTER_REJECTION);
    let row =
        sql!(counts, gate.requester.key(), &gate.kind, since, gate.subject.as_deref()).one(target).await?;
    let (recently_rejected, subject_rejected) = (row.count(0)? > 0, row.count(1)? > 0);
    Ok(Census { recently_rejected, subject_rejected, ..Census::default() })
}
