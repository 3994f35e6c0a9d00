//! Credentials: making tokens, and turning one into a caller.

use std::time::Duration;

use futures_util::FutureExt;
use secrecy::SecretString;

use super::offboarding::holder_now;
use super::{Credentials, Error, Result, random_hex};
use crate::gate::{Actor, Caller, Event, EventType, Via, duration, sha256_hex};
use crate::slack_client::Freshness;
use crate::store::{Purpose, Token};

pub const PERSON_TOKEN_LIFE: Duration = Duration::from_hours(12);

/// A new token. Its secret is shown once and kept nowhere.
pub struct Minted {
    pub token: Token,
    pub secret: SecretString,
}

impl Credentials {
    pub async fn authenticate(&self, secret: &str, purpose: Purpose, via: Via) -> Result<Caller> {
        Ok(self.look_up(secret, purpose, via).boxed().await?.1)
    }

    /// The id of the token with this secret, and the caller that it makes.
    pub(super) async fn look_up(&self, secret: &str, purpose: Purpose, via: Via) -> Result<(String, Caller)> {
        let now = self.now().await?;
        let valid =
            |token: Option<Token>| token.filter(|token| token.is_valid(now)).ok_or(Error::Unauthenticated);
        let token = valid(self.store.token_with_hash(&sha256_hex(secret), purpose).await?)?;
        if let Some(maker) = &token.made_with {
            valid(self.store.token(maker).await?)?;
        }
        let actor = holder_now(&token, &self.config()).ok_or(Error::Unauthenticated)?;
        let api_token = if purpose == Purpose::Api { Some(token.id.clone()) } else { token.made_with };
        let caller = Caller { token: api_token, ..Caller::new(actor, via) };
        self.check_active(&caller, now, Freshness::Recent).await?;
        Ok((token.id, caller))
    }

    /// Makes a token for `holder`. `by` is `None` on the server's host, where the database itself
    /// is the credential; anyone else can make tokens only for themselves. A person's always expires.
    pub async fn mint(
        &self,
        holder: &Actor,
        purpose: Purpose,
        life: Option<Duration>,
        by: Option<&Caller>,
    ) -> Result<Minted> {
        let (token, event) = self.draft_token(holder, purpose, life, by).await?;
        let secret = format!("signoff_{}", random_hex()?);
        self.store.add_token(&token, (purpose, &sha256_hex(&secret)), event, None).await?;
        Ok(Minted { token, secret: secret.into() })
    }

    /// A token that is not stored yet, and the event of its making.
    pub(super) async fn draft_token(
        &self,
        holder: &Actor,
        purpose: Purpose,
        life: Option<Duration>,
        by: Option<&Caller>,
    ) -> Result<(Token, Event)> {
        if by.is_some_and(|caller| !caller.actor.is_person() || !caller.actor.is(holder)) {
            return Err(Error::forbidden("Only a person can ask for a token, and only for themselves."));
        }
        let now = self.now().await?;
        let is_listed = self.config().is_listed(holder);
        // Anyone who shares a channel with the app can reach it through Slack, guests included.
        if let Some(directory) = self.directory.as_ref().filter(|_| by.is_some_and(|by| by.via == Via::Slack))
            && !is_listed
            && !directory.is_full_member(&holder.id, now).await?
        {
            return Err(Error::forbidden(
                "Only full members of the workspace, and people in [people], can sign in.",
            ));
        }
        let life = life.or(holder.is_person().then_some(PERSON_TOKEN_LIFE));
        let token = Token {
            id: format!("tok_{}", self.new_id(now)),
            holder: holder.clone(),
            created_at: now,
            expires_at: life.map(|life| duration::after(now, life)),
            revoked_at: None,
            made_with: by.and_then(|caller| caller.token.clone()),
            was_listed: is_listed,
        };
        let what = match purpose {
            Purpose::Api => "Token",
            Purpose::Login => "Sign-in link",
            Purpose::Session => "Console session",
        };
        let event = match by {
            Some(_) => self.admin_event(EventType::TokenCreated, by).await?,
            None => self.host_event(EventType::TokenCreated).await?,
        };
        let event = event.noting(format!("{what} {} for {}.", token.id, holder.key()));
        Ok((token, event))
    }

    /// Returns whether the token was valid until this call.
    pub async fn revoke(&self, token_id: &str, by: Option<&Caller>) -> Result<bool> {
        Ok(self.store.revoke_token(token_id, self.revocation(token_id, by).await?).await?)
    }

    pub(super) async fn revocation(&self, token_id: &str, by: Option<&Caller>) -> Result<Event> {
        Ok(self.admin_event(EventType::TokenRevoked, by).await?.noting(format!("{token_id}.")))
    }

    /// Every API token, and the console's links and sessions that still work.
    pub async fn revocable(&self) -> Result<Vec<Token>> {
        let (mut tokens, now) = (self.store.tokens(Purpose::Api).await?, self.now().await?);
        for purpose in [Purpose::Login, Purpose::Session] {
            tokens.extend(self.store.tokens(purpose).await?.into_iter().filter(|token| token.is_valid(now)));
        }
        Ok(tokens)
    }
}
