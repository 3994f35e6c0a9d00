//! Tokens, which are stored only as hashes.

use jiff::Timestamp;
use serde::Serialize;

use super::sql::{Row, Sql, sql};
use super::transaction::Transaction;
use super::{Result, Store, document};
use crate::gate::{Actor, Event};

/// What a token opens. One kind is never accepted in place of another.
#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::Display)]
#[strum(serialize_all = "snake_case")]
pub enum Purpose {
    Api,
    /// A one-time link to the console.
    Login,
    /// A browser's cookie.
    Session,
}

#[derive(Clone, Debug, Serialize)]
pub struct Token {
    pub id: String,
    pub holder: Actor,
    pub created_at: Timestamp,
    pub expires_at: Option<Timestamp>,
    pub revoked_at: Option<Timestamp>,
    /// The id of the API token that asked for this one, which ends when that one does.
    #[serde(skip)]
    pub made_with: Option<String>,
    /// The holder had an entry in `[people]`, with which the token ends.
    #[serde(skip)]
    pub was_listed: bool,
}

impl Token {
    pub fn is_valid(&self, now: Timestamp) -> bool {
        self.revoked_at.is_none() && self.expires_at.is_none_or(|expiry| now < expiry)
    }
}

fn read(row: &Row) -> Result<Token> {
    Ok(Token {
        id: row.get(0)?,
        holder: row.document(1)?,
        created_at: row.time(2)?,
        expires_at: row.optional_time(3)?,
        revoked_at: row.optional_time(4)?,
        made_with: row.get(5)?,
        was_listed: row.flag(6)?,
    })
}

macro_rules! select_where {
    ($condition:literal) => {
        concat!(
            "SELECT id, holder, created_at, expires_at, revoked_at, made_with, was_listed FROM tokens WHERE ",
            $condition
        )
    };
}

impl Store {
    /// `spent` is the id of a token that is revoked in exchange, with the event of that. Returns false, having
    /// added nothing, if it was revoked already.
    pub async fn add_token(
        &self,
        token: &Token,
        (purpose, hash): (Purpose, &str),
        event: Event,
        spent: Option<(String, Event)>,
    ) -> Result<bool> {
        let insert = sql!(
            "INSERT INTO tokens (id, hash, purpose, holder, created_at, expires_at, made_with, was_listed)
             VALUES ($1, $2, $3, $4, $5, $6, $7, $8)",
            &token.id,
            hash,
            purpose.to_string(),
            document::encode(&token.holder)?,
            token.created_at,
            token.expires_at,
            token.made_with.as_deref(),
            token.was_listed,
        );
        self.write(|transaction| {
            Box::pin(async move {
                if let Some((id, event)) = spent
                    && !run_audited(transaction, revoke(&id, event.at), &event).await?
                {
                    return Ok(false);
                }
                run_audited(transaction, insert, &event).await
            })
        })
        .await
    }

    /// Returns whether this call was the one that revoked it.
    pub async fn revoke_token(&self, id: &str, event: Event) -> Result<bool> {
        self.write_audited(revoke(id, event.at), event).await
    }

    pub async fn token_with_hash(&self, hash: &str, purpose: Purpose) -> Result<Option<Token>> {
        let select = select_where!("hash = $1 AND purpose = $2");
        sql!(select, hash, purpose.to_string())
            .first(self.at_a_glance())
            .await?
            .as_ref()
            .map(read)
            .transpose()
    }

    pub async fn token(&self, id: &str) -> Result<Option<Token>> {
        sql!(select_where!("id = $1"), id).first(self).await?.as_ref().map(read).transpose()
    }

    pub async fn tokens(&self, purpose: Purpose) -> Result<Vec<Token>> {
        sql!(select_where!("purpose = $1 ORDER BY id"), purpose.to_string()).read(self, read).await
    }

    /// The tokens, links and sessions that work at `now`.
    pub async fn valid_tokens(&self, now: Timestamp) -> Result<Vec<Token>> {
        let select = select_where!("revoked_at IS NULL AND coalesce(expires_at > $1, TRUE)");
        sql!(select, now).read(self, read).await
    }

    /// Runs an admin's change and, if it changed anything, records `event` with it.
    pub(super) async fn write_audited(&self, statement: Sql, event: Event) -> Result<bool> {
        self.write(|transaction| Box::pin(async move { run_audited(transaction, statement, &event).await }))
            .await
    }
}

fn revoke(id: &str, at: Timestamp) -> Sql {
    sql!("UPDATE tokens SET revoked_at = $2 WHERE id = $1 AND revoked_at IS NULL", id, at)
}

async fn run_audited(transaction: &mut Transaction, statement: Sql, event: &Event) -> Result<bool> {
    let changed = statement.run(&mut *transaction).await? > 0;
    if changed {
        transaction.add_admin_event(event)?;
    }
    Ok(changed)
}
