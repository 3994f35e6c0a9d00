//! The commit: one transaction swaps the gate, if its version is unchanged, and adds its events
//! and jobs. Committing the server's claim is the only way to get a [`Permit`].

use tokio::time::Instant;

use super::signals::Signal;
use super::sql::{Value, sql, variant_name};
use super::transaction::Transaction;
use super::{Idempotency, Result, Scope, Store, outbox};
use crate::gate::effect::Action;
use crate::gate::{Actor, Change, Event, EventType, Gate, GateId, Performer, Status};

pub struct Committed {
    pub gate: Gate,
    pub events: Vec<Event>,
    /// Present if this commit took the gate from `approved` to `running` for the server.
    pub permit: Option<Permit>,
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
    pub async fn commit(&self, mut change: Change) -> Result<Option<Committed>> {
        if change.is_empty() {
            return Ok(Some(change.into()));
        }
        let claimed = match change.claimed.take() {
            Some(action) => Some((self.deadline_for(&action, &change).await?, action)),
            None => None,
        };
        let kept = self
            .write(|transaction| Box::pin(async { Ok(keep(transaction, &change).await?.then_some(change)) }))
            .await?;
        Ok(kept.map(|change| Committed {
            permit: claimed.map(|(deadline, action)| Permit {
                gate: change.gate.id.clone(),
                action,
                deadline,
            }),
            ..change.into()
        }))
    }

    /// Counted from the step, as the claim's own end is, however long this process has stalled since.
    async fn deadline_for(&self, action: &Action, claim: &Change) -> Result<Instant> {
        let (instant, now) = (Instant::now(), self.now().await?);
        let spent = now.duration_since(claim.at()).try_into().unwrap_or_default();
        Ok(instant + action.timeout().saturating_sub(spent))
    }
}

impl From<Change> for Committed {
    fn from(change: Change) -> Self {
        Self { gate: change.gate, events: change.events, permit: None }
    }
}

/// Writes a change to a stored gate. Returns whether it was made to the current version.
pub(super) async fn keep(transaction: &mut Transaction, change: &Change) -> Result<bool> {
    let gate = &change.gate;
    if gate.version != change.from_version {
        let mut swap = sql!(
            "UPDATE gates SET (version, state, due_at, held_by, verdict, decided_at, decided_by, decider_type,
                document) = "
        );
        swap.rows([changing_columns(gate)?]);
        swap.push(" WHERE id = ").bind(&gate.id).push(" AND version = ").bind(change.from_version);
        if swap.run(&mut *transaction).await? == 0 {
            return Ok(false);
        }
    }
    keep_consequences(transaction, change).await?;
    Ok(true)
}

pub(super) async fn keep_new(
    transaction: &mut Transaction,
    change: &Change,
    key: Option<&Idempotency>,
) -> Result<()> {
    let gate = &change.gate;
    let fixed_columns: [Value; 9] = [
        (&gate.id).into(),
        (&gate.kind).into(),
        gate.requester.key().into(),
        gate.subject.as_deref().into(),
        variant_name(gate.performer)?.into(),
        gate.opened_at.into(),
        gate.expires_at.into(),
        key.map(|key| key.key.as_str()).into(),
        key.map(|key| key.request_hash.as_str()).into(),
    ];
    let mut insert = sql!(
        "INSERT INTO gates (id, kind, requester, subject, performer, opened_at, expires_at, idempotency_key,
            request_hash, version, state, due_at, held_by, verdict, decided_at, decided_by, decider_type,
            document) VALUES "
    );
    insert.rows([fixed_columns.into_iter().chain(changing_columns(gate)?)]);
    insert.run(&mut *transaction).await?;
    for rule in &change.spent_limits {
        sql!("INSERT INTO releases (rule, at) VALUES ($1, $2)", rule, change.at())
            .run(&mut *transaction)
            .await?;
    }
    keep_consequences(transaction, change).await
}

fn changing_columns(gate: &Gate) -> Result<[Value; 9]> {
    let decision = gate.state.decision();
    let decider = decision.and_then(|decision| decision.by.first());
    // Each id and name on a line of its own, so that a filter can look for a whole one.
    let lines =
        |by: &[Actor]| by.iter().map(|actor| format!("\n{}\n{}\n", actor.id, actor.name)).collect::<String>();
    Ok([
        gate.version.into(),
        gate.status().to_string().into(),
        gate.due_at().into(),
        gate.held_by().map(|owner| Actor::agent(owner).key()).into(),
        decision.map(|decision| variant_name(decision.verdict)).transpose()?.into(),
        decision.map(|decision| decision.at).into(),
        decision.map(|decision| lines(&decision.by)).into(),
        decider.map(|decider| variant_name(decider.r#type)).transpose()?.into(),
        serde_json::to_string(gate)?.into(),
    ])
}

async fn keep_consequences(transaction: &mut Transaction, change: &Change) -> Result<()> {
    let gate = &change.gate;
    transaction.postscript.add_change(change)?;
    outbox::add_slack_jobs(transaction, change).await?;

    let names = Scope::names_for(gate);
    let widens = |event: &Event| {
        use EventType::{ApproversChanged, Edited, Escalated, Opened};
        matches!(event.r#type, Opened | Escalated | Edited | ApproversChanged)
    };
    if !names.is_empty() && change.events.iter().any(widens) {
        let mut insert = sql!("INSERT INTO audience (name, gate_id) VALUES ");
        insert
            .rows(names.into_iter().map(|name| [name.into(), (&gate.id).into()]))
            .push(" ON CONFLICT DO NOTHING");
        insert.run(&mut *transaction).await?;
    }
    if change.events.iter().any(|event| event.r#type == EventType::Rejected && event.actor.is_person()) {
        let insert = "INSERT INTO rejections (requester, kind, subject, at) VALUES ($1, $2, $3, $4)";
        sql!(insert, gate.requester.key(), &gate.kind, gate.subject.as_deref(), change.at())
            .run(&mut *transaction)
            .await?;
    }

    transaction.signal(Signal::gate(&gate.id));
    if gate.status() == Status::Approved && gate.performer == Performer::Server {
        transaction.signal(Signal::Approved);
    }
    Ok(())
}
