//! Finding the gate that another repeats.

use std::time::Duration;

use jiff::Timestamp;

use super::set_aside::{decode, select_gates};
use super::sql::{Row, Sql, sql};
use super::transaction::Transaction;
use super::{Error, Result, Store};
use crate::gate::{Gate, GateId, Repeat, Status, duration, repeat};
use crate::messages::{MessageRef, Messages};

/// The repeat, and the earlier gate's card.
pub(super) type Precedent = (Repeat, Option<MessageRef>);

macro_rules! latest_with {
    ($column:literal) => {
        concat!(
            "SELECT id, state, (SELECT document FROM messages WHERE gate_id = id) FROM gates WHERE ",
            $column,
            " = $1 AND stood_at > $2 AND id <> $3 ORDER BY stood_at DESC LIMIT 1"
        )
    };
}

impl Store {
    /// Another gate that asks for the same as this stored one.
    pub(super) async fn likeness_of(&self, gate: &Gate, now: Timestamp) -> Result<Option<Repeat>> {
        let Some(select) = same_input(gate, gate.id.as_str(), now) else { return Ok(None) };
        Ok(select.first(self).await?.map(|row| read(&row, false)).transpose()?.map(|(repeat, _)| repeat))
    }
}

/// A gate from a backup that may have been performed is a precedent too. It holds no key, since nobody could free it,
/// but it warns whoever decides and keeps rules from releasing. `key_lasts` is how long a success holds its key.
pub(super) async fn precedent(
    transaction: &mut Transaction,
    draft: &Gate,
    replaced: Option<&Gate>,
    key_lasts: Option<Duration>,
) -> Result<Option<Precedent>> {
    let known = known_precedent(transaction, draft, replaced, key_lasts).await?;
    if known.as_ref().is_some_and(|(repeat, _)| repeat.by_key || repeat.is_uncertain()) {
        return Ok(known);
    }
    if let Some(gate) = replaced.filter(|gate| gate.restored_at.is_some()) {
        return Ok(Some((
            Repeat { of: Some(gate.id.clone()), state: Status::Superseded, reason: None, by_key: false },
            None,
        )));
    }
    let Some(key) = &draft.once_key else { return Ok(known) };
    let select = sql!(
        latest_with!("state IN ('expired', 'withdrawn', 'superseded') AND once_key"),
        key,
        held_since(draft, key_lasts),
        ""
    );
    Ok(select.first(transaction).await?.map(|row| read(&row, false)).transpose()?.or(known))
}

fn held_since(draft: &Gate, key_lasts: Option<Duration>) -> Timestamp {
    key_lasts.map_or(Timestamp::MIN, |lasts| duration::before(draft.opened_at, lasts))
}

/// A draft never repeats the gate that it replaces.
async fn known_precedent(
    transaction: &mut Transaction,
    draft: &Gate,
    replaced: Option<&Gate>,
    key_lasts: Option<Duration>,
) -> Result<Option<Precedent>> {
    let (now, replaced) = (draft.opened_at, replaced.map_or("", |gate| gate.id.as_str()));
    if let Some(key) = &draft.once_key {
        let since = held_since(draft, key_lasts);
        let holder = latest_with!("state NOT IN ('expired', 'withdrawn', 'superseded') AND once_key");
        if let Some(row) = sql!(holder, key, since, replaced).first(&mut *transaction).await? {
            return read(&row, true).map(Some);
        }
        // Second, so that a key which retention is just moving is found in one place or the other.
        let spent = sql!("SELECT 1 FROM spent_keys WHERE once_key = $1 AND succeeded_at > $2", key, since);
        if spent.first(&mut *transaction).await?.is_some() {
            return Ok(Some((
                Repeat { of: None, state: Status::Succeeded, reason: None, by_key: true },
                None,
            )));
        }
    }
    let Some(select) = same_input(draft, replaced, now) else { return Ok(None) };
    let Some(row) = select.first(&mut *transaction).await? else { return Ok(None) };
    let (mut repeat, card) = read(&row, false)?;
    if repeat.state == Status::Rejected {
        let earlier = sql!(select_gates!("id = $1"), row.get::<&str>(0)?).first(transaction).await?;
        let earlier = earlier.and_then(|row| decode(&row).ok());
        repeat.reason = earlier.and_then(|gate| gate.state.decision()?.comment.clone());
    }
    Ok(Some((repeat, card)))
}

fn same_input(gate: &Gate, except: &str, now: Timestamp) -> Option<Sql> {
    let hash = gate.revision.input_hash.as_ref()?;
    Some(sql!(latest_with!("input_hash"), hash, duration::before(now, repeat::MEMORY), except))
}

fn read(row: &Row, by_key: bool) -> Result<Precedent> {
    let state = row.get::<&str>(1)?.parse::<Status>().map_err(|why| Error::Unreadable(why.to_string()))?;
    let messages = row.get::<Option<&str>>(2)?.and_then(|text| serde_json::from_str::<Messages>(text).ok());
    let card = messages.and_then(|messages| messages.cards.into_iter().next()).map(|card| card.message);
    Ok((Repeat { of: Some(GateId(row.get(0)?)), state, reason: None, by_key }, card))
}
