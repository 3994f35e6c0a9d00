//! The commit: one transaction swaps the gate, if its version is unchanged, and writes its messages, events
//! and jobs. Committing the server's claim is the only way to get a [`Permit`].

use tokio::time::Instant;

use super::announcement::Announcement;
use super::signals::Signal;
use super::sql::sql;
use super::transaction::Transaction;
use super::{Error, Result, Scope, Store, Task, alerts, columns, grants, outbox, proofs, turns};
use crate::gate::action::Action;
use crate::gate::{Change, Errand, Event, EventType, Gate, GateId};
use crate::messages::{StoredGate, Update};
use crate::seam::planted;

pub struct Committed {
    pub gate: StoredGate,
    pub events: Vec<Event>,
    /// Present if this commit took the gate from `approved` to `running` for the server.
    pub permit: Option<Permit>,
    /// Present if it began an attempt at the gate's undo.
    pub errand: Option<Errand>,
}

/// The right to send one action once. It cannot be cloned or built elsewhere, and sending
/// consumes it, so no retry can reach an effect.
#[derive(Debug)]
pub struct Permit {
    gate: GateId,
    action: Action,
    deadline: Instant,
}

impl Permit {
    pub fn gate_id(&self) -> &GateId {
        &self.gate
    }

    /// The action, and the moment after which nothing may be sent: by then the claim is about
    /// to lapse, and an admin may go on to find that nothing was done.
    pub fn into_parts(self) -> (Action, Instant) {
        (self.action, self.deadline)
    }
}

impl Store {
    /// Returns `None`, having changed nothing, if someone else changed the gate first.
    pub async fn commit(&self, mut update: Update) -> Result<Option<Committed>> {
        if update.is_empty() {
            return Ok(Some(update.into()));
        }
        check(&update.change)?;
        let gate = update.change.gate.id.clone();
        let permit = match update.change.claimed.take() {
            Some(action) => {
                Some(Permit { gate, deadline: self.deadline_for(&action, &update.change).await?, action })
            }
            None => None,
        };
        let if_lost = (permit.is_some() && planted!(PermitForTheLoser)).then(|| update.clone());
        let swapped = self.write(|transaction| Box::pin(swap(transaction, update))).await?;
        Ok(swapped.or(if_lost).map(|update| Committed { permit, ..update.into() }))
    }

    /// Counted from the step, as the claim's own end is, however long this process has stalled since.
    async fn deadline_for(&self, action: &Action, claim: &Change) -> Result<Instant> {
        let (instant, now) = (Instant::now(), self.now().await?);
        let spent = now.duration_since(claim.at()).try_into().unwrap_or_default();
        Ok(instant + action.timeout().saturating_sub(spent))
    }
}

impl From<Update> for Committed {
    fn from(Update { change, messages, .. }: Update) -> Self {
        let Change { gate, events, errand, .. } = change;
        Self { gate: StoredGate { gate, messages }, events, permit: None, errand }
    }
}

/// It comes before any write, since a failure after one would fail all that shares the transaction.
pub(super) fn check(change: &Change) -> Result<()> {
    change
        .check_invariants()
        .map_err(|invariant| Error::BrokenInvariant { gate: change.gate.id.clone(), invariant })
}

/// Writes an update to a stored gate, if it was made to the current version, and returns it as written.
pub(super) async fn swap(transaction: &mut Transaction, update: Update) -> Result<Option<Update>> {
    let Gate { id, version, .. } = &*update.change.before;
    if let Some(kin) = &update.change.kin
        && !grants::is_unchanged(transaction, id, kin).await?
    {
        return Ok(None);
    }
    if let Some(limit) = update.change.needs_room_within
        && !turns::is_next(transaction, &update.change.gate, limit).await?
    {
        return Ok(None);
    }
    // By itself, so that the next statement sees whatever this waited for.
    if transaction.is_postgres() {
        sql!("SELECT 1 FROM gates WHERE id = $1 FOR UPDATE", id).run(&mut *transaction).await?;
    }
    let columns = update.change.is_new_version().then(|| columns::changing(&update.change.gate));
    let mut select = sql!("SELECT version, messages.document");
    for (name, _) in columns.iter().flatten() {
        select.push(", ").push(name);
    }
    select.push(" FROM gates LEFT JOIN messages ON gate_id = id WHERE id = ").bind(id);
    let Some(row) = select.first(&mut *transaction).await? else { return Ok(None) };
    if row.get::<i64>(0)? != i64::from(*version) && !planted!(NoVersionCheck) {
        return Ok(None);
    }
    let stored = row.get::<Option<&str>>(1)?.and_then(|messages| serde_json::from_str(messages).ok());
    let has_row = stored.is_some();
    let update = match stored {
        Some(messages) => update.onto(messages),
        None => Some(update),
    };
    let Some(update) = update else { return Ok(None) };

    let gate = &update.change.gate;
    if let Some(columns) = columns {
        let mut swap = sql!("UPDATE gates SET document = $1", transaction.shared.recent.encode(gate)?);
        // SQLite rewrites the indexes of every column that is set, even to the value that it has.
        for (_, (name, value)) in (2..).zip(columns).filter(|(place, (_, value))| !value.is_in(&row, *place))
        {
            swap.push(", ").push(name).push(" = ").bind(value);
        }
        swap.push(" WHERE id = ").bind(&gate.id);
        transaction.put("gates", swap).await?;
    }
    if update.changes_messages() || !has_row {
        write_messages(transaction, &update).await?;
    }
    write_consequences(transaction, &update).await?;
    Ok(Some(update))
}

/// `key` is an idempotency key, and the hash of its request.
pub(super) async fn insert(
    transaction: &mut Transaction,
    update: &Update,
    key: Option<(&str, &str)>,
) -> Result<()> {
    let change @ Change { gate, .. } = &update.change;
    let (mut insert, mut values) =
        (sql!("INSERT INTO gates (document"), vec![transaction.shared.recent.encode(gate)?.into()]);
    for (name, value) in columns::fixed(gate, key).into_iter().chain(columns::changing(gate)) {
        insert.push(", ").push(name);
        values.push(value);
    }
    insert.push(") VALUES ").rows([values]);
    transaction.put("gates", insert).await?;
    for rule in &change.spent_limits {
        let insert = "INSERT INTO releases (rule, at) VALUES ($1, $2)";
        sql!(insert, rule, change.at()).run(&mut *transaction).await?;
    }
    write_messages(transaction, update).await?;
    write_consequences(transaction, update).await
}

async fn write_messages(transaction: &mut Transaction, update: &Update) -> Result<()> {
    let upsert = "INSERT INTO messages (gate_id, document) VALUES ($1, $2)
                  ON CONFLICT (gate_id) DO UPDATE SET document = excluded.document";
    let document = serde_json::to_string(&update.messages)?;
    transaction.put("messages", sql!(upsert, &update.change.gate.id, document)).await
}

async fn write_consequences(transaction: &mut Transaction, update: &Update) -> Result<()> {
    let Update { change, jobs, .. } = update;
    let gate = &change.gate;
    transaction.deferred.announcements.extend(Announcement::of(change));
    transaction.add_events_of(change)?;
    let tasks = jobs.iter().map(|(job, ready_at)| (Task::Slack(job.clone()), *ready_at));
    let pages = change.pages.iter().map(|notifier| (Task::Page { notifier: notifier.clone() }, change.at()));
    outbox::add(transaction, &gate.id, &gate.requester.key(), tasks.chain(pages).collect(), change.at())
        .await?;

    let (raised, ended) = update.alerts();
    for alert in raised {
        alerts::raise(transaction, &alert, change.at()).await?;
    }
    for alert in ended {
        alerts::end(transaction, alert.cause, &alert.subject, change.at()).await?;
    }

    let names: Vec<_> = new_scopes(change).iter().filter_map(Scope::name).collect();
    if !names.is_empty() {
        let mut insert = sql!("INSERT INTO audience (name, gate_id) VALUES ");
        insert.rows(names.into_iter().map(|name| [name.into(), (&gate.id).into()]));
        insert.push(" ON CONFLICT DO NOTHING");
        transaction.put("audience", insert).await?;
    }
    if change.events.iter().any(|event| event.r#type == EventType::Rejected && event.actor.is_person()) {
        let insert = "INSERT INTO rejections (requester, kind, subject, at) VALUES ($1, $2, $3, $4)";
        sql!(insert, gate.requester.key(), &gate.kind, gate.subject.as_deref(), change.at())
            .run(&mut *transaction)
            .await?;
    }
    if let Some(proof) = &change.proof {
        proofs::raise(transaction, proof, &gate.id).await?;
    }

    transaction.signal(Signal::gate(&gate.id));
    let moves_a_queue = gate.turn.is_some() && gate.status() != change.before.status();
    if moves_a_queue || gate.work_at().is_some_and(|due| due <= change.at()) {
        transaction.signal(Signal::Approved);
    }
    Ok(())
}

/// Those under which the `audience` table may not list the gate yet.
fn new_scopes(Change { before, gate, events, .. }: &Change) -> Vec<Scope> {
    use EventType::{ApproversChanged, Edited, Escalated, GlassBroken, Opened};
    let widens =
        |event: &Event| matches!(event.r#type, Opened | GlassBroken | Escalated | Edited | ApproversChanged);
    let (mut scopes, earlier) = (Scope::deciding(gate), Scope::deciding(before));
    scopes.retain(|scope| !earlier.contains(scope));
    if events.iter().any(widens) {
        scopes.extend(Scope::naming(gate));
    }
    scopes
}
